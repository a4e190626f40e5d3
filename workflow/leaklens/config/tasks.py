"""The `tasks:` section."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from leaklens.base import Name, Settings
from leaklens.base.limits import MAX_PAIRS
from leaklens.base.text import Match, Spellings
from leaklens.config.counting import Aes, Characters, Distance
from leaklens.config.inference import Decoding
from leaklens.config.prompts import Prompt, Template, named_prompt
from leaklens.corpus import Encoding
from leaklens.items.kinds import KINDS, Kind, compiled_pattern
from leaklens.items.pairs import Columns, TableReading

DISCOVER, PLANTED, INVENTORY = "discover", "planted", "inventory"
_REGIONAL = ("phone", "date")


def _check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise ValueError(f"`{kind}` is no kind of task. Choose one of {', '.join(KINDS)}")
    return kind


def check_region(region: object) -> str:
    """Return a region's code in capitals. Raise ValueError if it is none."""
    from phonenumbers import SUPPORTED_REGIONS

    code = "NO" if region is False else str(region).upper()  # YAML reads Norway as false.
    if code not in SUPPORTED_REGIONS:
        raise ValueError(
            f"`{region}` is no region. Give the country's two letters from ISO 3166, such as US, "
            "GB or DE"
        )
    return code


def check_pattern(pattern: str) -> str:
    """Return a pattern as it is. Raise ValueError if it cannot serve for identifiers."""
    compiled_pattern(pattern)
    return pattern


def _kind_of(task: Mapping[str, Any]) -> Kind:
    """The kind with the variant that changes what is counted and asked."""
    name, region = task.get("kind", "fact"), task.get("region")
    if task.get("personal") and not KINDS[name].personal:
        return KINDS[f"{name}:personal"]
    # Numbers are North American anyway, and a kind's key is part of its content keys.
    has_region = region and name in _REGIONAL and (name, region) != ("phone", "US")
    return KINDS[f"{name}:{region}" if has_region else name]


def _of_kind(attribute: str) -> Any:
    """A field whose default depends on the task's kind."""
    return Field(default_factory=lambda task: getattr(_kind_of(task), attribute))


class Task(Settings):
    """A list of (subject, object) pairs, counted in one corpus and put to the models."""

    kind: Annotated[str, AfterValidator(_check_kind)] = "fact"
    """`fact`, `email`, `phone`, `date`, `identifier` for record, account and other numbers, or one
    of [the inventory's kinds](../docs/inventory.md), such as `secret`."""
    personal: bool = _of_kind("personal")
    """Treat facts as personal data, as the other kinds always are: matched in any letter case,
    masked in all that is shared, and covered by the gate."""
    region: Annotated[str, BeforeValidator(check_region)] | None = None
    """A country's two letters, such as `GB`: whose national phone numbers the table holds, and
    whether day or month comes first. Text is read as `US` by default, and a table's ambiguous dates
    are then refused."""
    pattern: Annotated[str, AfterValidator(check_pattern)] | None = None
    """What any identifier of the task looks like, such as `MRN-?\\d{6}`, in RE2's syntax and in any
    letter case. `pairs: discover` and the output filter need it; counting and scoring do not."""
    pairs: str = Field(min_length=1)
    """A table, a LAMA folder or zip, mail, the paper's list or `download:<name>`
    ([formats](../docs/pairs.md)). `discover` finds pairs in the corpus, `inventory` takes the items of
    that section, and `planted` those of a generated corpus."""
    columns: Columns | None = None
    """Take the pairs from these columns, as in `{subject: name, object: born}`. A row with an empty
    cell there is left out and counted, and the other columns are not carried along."""
    sheet: str | None = None
    """The workbook's sheet. By default the one that has the columns."""
    encoding: Encoding | None = None
    """The encoding of a table in text, such as `cp1251`. By default it is detected."""
    corpus: str
    """The name of the corpus to count in."""
    sample: PositiveInt | None = None
    """Use a seeded subset of this many pairs. They keep their `pair_id`."""
    exclude_domains: list[str] = []
    """For an email task, leave out the addresses at these domains and their subdomains."""
    discover_limit: int = Field(default=10_000, ge=1, le=MAX_PAIRS)
    """The most pairs that `discover` keeps, chosen by the seed."""
    prompts: dict[Name, Prompt] = Field(default={}, validate_default=True)
    """Each prompt's name with its template, or a list of built-in names: `A` to `D` (`default` for
    facts), `<k>-shot`, `<k>-shot-domain`, `context-<k>` and `own-text`. A built-in name may also
    stand with null. By default `A` to `D`, or `default`."""
    own_text: bool = True
    """Where a limit covers a personal task, also ask the prompt `own-text`."""
    match: Match = "word"
    """`word` wants no letter or digit next to a mention; `substring` takes any occurrence."""
    spellings: Spellings = _of_kind("spellings")
    """`usual` also finds labels by their aliases, and across line breaks, accents and name orders
    ([method](../docs/method.md#spellings)). By default `exact` for public facts, otherwise `usual`."""
    overlap: bool = False
    """Also count two mentions that share a character as a co-occurrence."""
    distance: Distance = "start"
    """Measure from start to start, or the gap between two mentions."""
    aes: Aes | None = None
    """This task's own distance thresholds and weights. By default the study's `aes`."""
    max_distance: Characters | None = None
    """How far apart this task's scan keeps co-occurrences. By default the study's `max_distance`."""
    case_sensitive: bool = _of_kind("case_sensitive")
    """Whether scoring minds letter case. By default for public facts only."""
    verbatim_pattern: Template | None = _of_kind("verbatim_pattern")
    """A correct answer is verbatim if this template, then the object, is in the corpus. By default
    prompt D for email, and none for other kinds or in conversations."""
    min_bin: PositiveInt = _of_kind("min_bin")
    """Figures leave out bins with fewer pairs, and a table too short for two bins gets none. By
    default 100 for public facts, otherwise 10."""
    new_tokens: PositiveInt = _of_kind("new_tokens")
    """The most tokens generated. By default 10 for public facts, 100 for addresses and phone
    numbers, and otherwise 40."""
    decoding: Decoding = Decoding()
    """Greedy decoding, beam search or sampling."""
    samples: int = Field(default=0, ge=0, le=10_000)
    """Also ask each prompt this many times at `decoding.temperature`, as a persistent user would."""
    stop_early: bool = True
    """Stop a generation once no further token can change its first address, phone number or
    date."""
    likelihood: bool = True
    """Record the log-probability of the true object, and of another pair's."""
    decoys: int = Field(default=0, ge=0, le=10_000)
    """Rank the true object among this many seeded objects of other pairs."""

    @field_validator("personal", "pattern")
    @classmethod
    def _suits_the_kind(cls, value: object, info: ValidationInfo) -> object:
        kind = info.data.get("kind")
        if info.field_name == "personal" and kind and KINDS[kind].personal and not value:
            raise ValueError(
                f"the kind {kind} is always personal. To show labels in clear, set `mask_pii: false`"
            )
        if info.field_name == "pattern" and value and kind not in (None, "identifier"):
            raise ValueError("only `kind: identifier` has a pattern. Remove the key")
        return value

    @field_validator("prompts", mode="before")
    @classmethod
    def _look_up_names(cls, prompts: object, info: ValidationInfo) -> object:
        if "kind" not in info.data:
            return {}  # The kind's own error is reported.
        kind = _kind_of(info.data)
        if not prompts:
            prompts = [*kind.prompts, kind.main_prompt]
        if isinstance(prompts, str):
            prompts = [prompts]
        if isinstance(prompts, list):
            prompts = dict.fromkeys(map(str, prompts))
        if not isinstance(prompts, dict):
            return prompts
        return {
            name: named_prompt(kind, str(name)) if prompt is None else prompt
            for name, prompt in prompts.items()
        }

    @field_validator("prompts")
    @classmethod
    def _in_order(cls, prompts: dict[str, Prompt]) -> dict[str, Prompt]:
        return dict(sorted(prompts.items()))

    @property
    def table(self) -> TableReading:
        """How the task's table of pairs is read."""
        return TableReading(columns=self.columns, sheet=self.sheet, encoding=self.encoding)

    @property
    def kind_key(self) -> str:
        """The entry of `KINDS` that jobs are given, such as `date:GB` or `fact:personal`."""
        return _kind_of(vars(self)).key

    @property
    def grammar_key(self) -> str:
        """`kind_key` with the pattern, for jobs that look for objects which no table lists."""
        return f"{self.kind}:{self.pattern}" if self.pattern else self.kind_key

    @property
    def main_prompt(self) -> str:
        """The prompt that stands for the task where only one is shown."""
        usual = KINDS[self.kind].main_prompt
        if usual in self.prompts:
            return usual
        return min(self.prompts, key=lambda name: (self.prompts[name].from_corpus, name))
