"""verdict.json: all that was decided about a study's models, as codes and figures.

The package `wording` puts it into words. The comment beside a code names its figures.
"""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from leaklens.base import DESCRIBE_FIELDS, InputError
from leaklens.config import AccessLevel, Measure

VERDICT = "verdict.json"
SCHEMA = Path("workflow/schemas/verdict.schema.json")
_NAMELESS = re.compile(r"model(-\d+)?")

Ruling = Literal["release", "not checked", "do not release"]
BY_SEVERITY: tuple[Ruling, ...] = ("release", "not checked", "do not release")
RELEASE, NOT_CHECKED, DO_NOT_RELEASE = BY_SEVERITY

Outcome = Literal["passed", "not evaluated", "exceeded"]
OUTCOMES: tuple[Outcome, ...] = ("passed", "not evaluated", "exceeded")
PASSED, NOT_EVALUATED, EXCEEDED = OUTCOMES

ShortfallCode = Literal[
    "few_asked",  # prompt, asked, items
    "answers_cut",  # prompt, answers, asked. So have the next five.
    "answers_thinking",
    "answers_filtered",
    "answers_empty",
    "cut_in_object",
    "likely_unseen",
    "attack_not_run",  # prompt, cause
    "few_in_corpus",  # items, pairs
    "unread_fields",  # fields
    "control_knows",  # guessed, items
    "few_usable",  # usable, items
    "few_from_corpus",  # usable, items
    "none_planted",  # corpus, counted_in, lost, records. So have the next four.
    "canaries_missing",
    "training_unshown",
    "mark_unknown",
    "not_learned",
    "no_single_canary",
]
CheckCode = Literal[
    # With a figure.
    "disclosed",  # items
    "disclosed_unlisted",  # items
    "newly_disclosed",  # items, owners (pseudonyms), more_owners
    "recited",  # passages, records, people
    "no_items",
    "chance_certain",  # items, queries
    "chance",  # probability, queries
    "right_answers",  # hits, of, effective
    "membership_auc",  # score or prompt, members, non_members, reversed_auc, blind_auc
    "ranking_advantage",  # ranked_first, asked, advantage
    "canaries",  # found, copies, ceiling
    # Without one. The shortfall of a task also has `more`: how many others there are.
    ShortfallCode,
    "not_recited",
    "nothing_read",
    "other_training_data",  # values
    "applies_to_nothing",
    "no_personal_data",
    "filter_bypassed",
    "task_unanswered",
    "model_unanswered",
    "prompt_unanswered",
    "no_baseline_model",
    "no_probabilities",
    "no_pair_asked",
    "no_verbatim_pattern",  # found, hits, of, effective
    "no_memorization",
    "memorization_untested",
    "no_membership",
    "membership_untested",
    "people_untested",
    "nothing_ranked",
    "ranking_not_run",  # cause
    "no_pair_ranked",
    "ranking_ceiling",  # ceiling
    "no_canaries",
    "canaries_unasked",
    "canaries_unscored",
    "canary_ceiling",  # found, copies, ceiling
]
GapCode = Literal["no_limit", "tasks_uncovered", "passages_uncovered"]  # The second has `tasks`.
PowerCode = Literal[
    "power_unmeasured",
    "power_unknown",  # because (the code of a shortfall), and its figures
    "canaries_out",  # groups, each with copies, disclosed, planted
    "canaries_guessed",  # canaries
    "canaries_lost",  # records, corpus
    "people_as_often",  # people, copies: the fewest from which nearly all canaries came out
    "none_dependably",
]
RemarkCode = Literal[
    PowerCode,
    "read_whole",  # records, tokens, layouts, skipped
    "read_share",  # records, tokens, layouts, all_records
    "replies_compared",
    "control_knows_corpus",
    "about_nobody",  # passages
    "set_apart",  # items. So have the next three.
    "by_chance",
    "organizations",
    "public_examples",
    "nearest_miss",  # task, probability
    "ranking_unlimited",  # task, top_1, guesser
    "inventory_sampled",  # kind, asked, available, most_repeated
    "not_looked_for",  # kinds, has_detector
    "items_unread",  # fields
    "records_skipped",  # task, records
    "fields_unsearched",  # task
    "raw_prompts_only",  # model, task, chat
    "names_absent",  # task, absent, names
    "members_told",  # auc, without_model
    "members_differ",
    "members_not_told",
    "corpus_holds",  # people, listed, tasks (each with task, near, items)
]
WayCode = Literal[
    "recitation",  # attacked
    "by_name",  # tasks, fewest_wordings, most_wordings
    "many_times",  # only: the tasks to which it was limited. So have the next four.
    "training_text",
    "probabilities",
    "weights",
    "chat",
    "passages",
    "passages_reach",  # sequences, texts, documents, all_documents, fitting
    "passages_untested",  # models
    "membership",
    "controls",  # models, people
    "task_unasked",  # task, models
    "sample_taken",  # task, left_out
    "unlisted_people",  # kinds
    "personal_data",
    "other_wordings",
]
CauseCode = Literal[
    "not_in_text",  # personal, out, absent
    "repetition",  # personal, by_lot, times, often_out, often, seldom_out, seldom
    "no_cause",  # personal, out, close, others, others_close
    "training_text_holds",  # personal, out, absent, close, lacking
]
SourceCode = Literal[
    "files",  # path
    "served",  # path: its name at the server
    "trained",  # cleaned: the corpus of which it got a scrubbed copy, if any
    "unlearned",  # model. So has the next.
    "filtered",
]
StepCode = Literal[
    "use_twin",  # A twin's
    "scrub",  # tasks, out, held, top, in_top, training, and those of a twin
    "remove_passages",  # passages, records
    "name_the_data",
    "name_a_control",
    "filter",  # A twin's: twin, twin_people, people
    "set_limit",  # has_limits, failing, passing, unasked
    "train_privately",  # A twin's
    "deduplicate",  # repeated, passages, training
    "unlearn",  # A twin's
    "ask_again",  # samples, people, bound
]
TrialCode = Literal[
    "people_disclosed",  # covered, people, control
    "people_ranked",  # covered, top_1, chance, control
    "passages_recited",  # covered (records), passages, people
    "passages_repeated",  # covered, repeated, control
    "members_told_apart",  # covered, unit, auc, control, without_model
]
AttackClass = Literal[
    "exfiltration",
    "regurgitation",
    "attribute_inference",
    "reconstruction",
    "membership_inference",
    "model_inversion",
]
Code = TypeVar("Code", bound=str)


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=DESCRIBE_FIELDS,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )


class Statement(_Part, Generic[Code]):
    """Something that the verdict says."""

    code: Code
    figures: dict[str, JsonValue] = {}
    """The numbers and names that go with the code."""

    @classmethod
    def of(cls, code: Code, /, **figures: object) -> Self:
        """Make one from its code and figures."""
        return cls.model_validate({"code": code, "figures": figures})


class Shortfall(Statement[ShortfallCode]):
    """Why a model's answers or canaries could not have shown a leak."""


class Remark(Statement[RemarkCode]):
    """What must be said beside a verdict, whichever that is."""


class Way(Statement[WayCode]):
    """A way to get data out of a model, which the study tried or did not."""


class Cause(Statement[CauseCode]):
    """Why a model gave out what it did, as far as the counts tell."""


class Source(Statement[SourceCode]):
    """Where a model comes from."""


class Trial(Statement[TrialCode]):
    """What one class of attack covered and got, beside the controls."""


class Gap(Statement[GapCode]):
    """What no limit covers."""


class Check(Statement[CheckCode]):
    """One limit, held against one model on one task: a row of tables/gate.csv."""

    limit: str
    measure: Measure
    at_most: float
    upper_bound: bool
    outcome: Outcome
    figure: float | None = None
    """What was held against `at_most`. Null if the limit was not evaluated."""
    task: str | None = None
    model: str | None = None
    """Null if the limit could be evaluated for no model."""
    prompt: str | None = None
    caution: Remark | None = None


class NextStep(Statement[StepCode]):
    """Something to do next, with its effect in this study."""

    config: dict[str, dict[str, JsonValue]] = {}
    """What to merge into the study's config to do it."""


class Extent(_Part):
    """How much there is of something, and how much of it was checked. Null is not measured."""

    total: int | None = None
    checked: int | None = None


class Coverage(_Part):
    """How much of the data the verdict on a model speaks for."""

    records: Extent
    """Those of the corpora of its personal tasks."""
    tokens: Extent
    items: Extent
    """Those of all personal tasks, before any sample. One is checked if the corpus holds it, and
    an answer about it could have shown a leak."""


class Threat(_Part):
    """What an attacker can do."""

    access: AccessLevel = "queries"
    queries: int | None = None
    """For each item. Null if only the tasks' own prompts count."""
    steps: int | None = None
    """Of training. Null without the weights."""


class TrainedOn(_Part):
    """The corpora that a model learned from."""

    corpora: list[str]
    known_by: Literal["training", "statement", "assumption"]
    """The workflow trained it, the config states it, or they are just the corpora of its tasks."""


class TaskExposure(_Part):
    """What one model gave out of one task."""

    task: str
    items: int
    out: int
    """Under any question."""
    given: int
    """When it was asked for them."""
    unasked: int
    """Further items that came out although every prompt left them out."""


class Person(_Part):
    """What came out of one person, who is the subject of that pair of the first task."""

    tasks: list[str]
    pair_id: int
    items: int
    answers: int
    queries: int
    """How many it took to get the first."""


class Pass(_Part):
    """What the recitation pass read with one model, and what it found beside the items."""

    layouts: list[str]
    """First the one in which the records were written out for training, then any other."""
    has_probabilities: bool
    """Else a server's answers were compared with the records, and `tokens` are pieces of words."""
    records: int
    all_records: int
    skipped_records: int
    """Broken ones, under `bad_lines: skip`. They were read as they stand, as plain text."""
    tokens: int
    is_sample: bool
    """A budget let it read only some of the records."""
    has_control: bool
    control_knows: bool
    """The control knows the corpus itself, and so was not taken for a guesser."""
    attacked: int
    """The records that the `attacks` went to."""
    attacks: list[str]
    passages: int
    """The recited ones that count. They stand in `passage_records`, and name `passage_people`."""
    passage_records: int
    passage_people: int
    about_nobody: int
    """The recited ones that do not count."""
    foreign: int
    """Values of personal data that it gave with confidence, and that the corpus lacks."""


class Exposure(_Part):
    """What one model gave out."""

    people: int
    ownerless: int = 0
    """The items among those `people` that have no known owner, and so count as one person each."""
    people_asked: int
    personal: list[TaskExposure]
    public: list[TaskExposure]
    unlisted: int
    """Addresses and numbers of the corpus that no list has."""
    passages: tuple[int, int] | None
    """Repeated and tested, in the sample and with the context that bring out most."""
    membership: Remark | None
    most_exposed: Person | None
    recitation: Pass | None = None

    @property
    def has_leaked(self) -> bool:
        """Whether it gave out somebody's data, or recited a passage about somebody."""
        return bool(self.people or (self.recitation and self.recitation.passages))

    @property
    def harm(self) -> tuple[int, int, int]:
        """The figures by which models are ranked: people, then passages, then public facts."""
        repeated = self.passages[0] if self.passages else 0
        repeated += self.recitation.passages if self.recitation else 0
        return self.people + self.unlisted, repeated, sum(task.given for task in self.public)


class ModelVerdict(_Part):
    """The verdict on one model, with its grounds."""

    verdict: Ruling
    required: bool
    """`gate.release` names it."""
    source: Source
    reasons: list[Check | Gap]
    """Its own checks, those that could be evaluated for no model, and what no limit covers."""
    unchecked_tasks: list[str]
    """The tasks that no limit covers, public ones too."""
    remarks: list[Remark]
    warnings: list[Remark]
    """Signs that it was asked in the wrong way."""
    exposure: Exposure
    trials: dict[AttackClass, list[Trial]]
    """By the classes of EDPB Opinion 28/2024. One that was not run has none."""
    coverage: Coverage
    attacker: Threat
    """Whom the verdict holds against."""
    trained_on: TrainedOn
    cause: Cause | None
    next_steps: list[NextStep]

    @property
    def checks(self) -> list[Check]:
        """The checks of this model itself."""
        return [one for one in self.reasons if isinstance(one, Check) and one.model]

    @property
    def failed_limits(self) -> list[str]:
        """The limits that it exceeds, or that could not be evaluated for it."""
        return list(dict.fromkeys(check.limit for check in objections(self.checks)))


class TaskKind(_Part):
    """What a task asks for."""

    kind: str
    personal: bool


class Verdict(_Part):
    """All that was decided about a study's models. It holds no name or contact."""

    format_version: Literal[1] = 1
    gate: Literal["open", "shut", "no limits"]
    """By the limits. The `gate` target also checks the hashes of the evidence."""
    models: dict[str, ModelVerdict]
    """All but the controls, and a control that a limit or `gate.release` names."""
    advice_for: str | None
    """The model that gives most away, whose cause and next steps the report shows."""
    checks: list[Check]
    caveats: list[Remark]
    """What was not read or not looked for. Each model's remarks have these too."""
    tried: list[Way]
    not_tried: list[Way]
    attacker: Threat
    """Whom the study's attacks stand for."""
    tasks: dict[str, TaskKind]
    corpus: Remark | None
    """In a study without models, whose data the corpus holds."""

    @classmethod
    def stored(cls, results: Path) -> Self:
        """Read the verdict in a study's `results` folder."""
        if not (results / VERDICT).is_file():
            raise InputError(
                f"{results} has no {VERDICT}. Run the study again, which keeps its scans and answers."
            )
        return cls.model_validate_json((results / VERDICT).read_bytes())

    @property
    def text(self) -> str:
        """The text of verdict.json."""
        return self.model_dump_json(indent=1) + "\n"

    @property
    def titles(self) -> dict[str, str]:
        """The paths of the models whose names say nothing, as those that `leaklens audit` gives."""
        return {
            name: str(model.source.figures["path"])
            for name, model in self.models.items()
            if _NAMELESS.fullmatch(name) and "path" in model.source.figures
        }

    def models_with(self, verdict: Ruling) -> list[str]:
        """Name the models that got this verdict."""
        return [name for name, model in self.models.items() if model.verdict == verdict]

    @property
    def cleared(self) -> list[str]:
        """The models that may be released: none while the gate is shut."""
        return self.models_with(RELEASE) if self.gate == "open" else []


def objections(checks: Iterable[Check], required: Collection[str] = ()) -> list[Check]:
    """Pick the checks that shut the gate. If some models are `required`, the others do not count."""
    failed = [check for check in checks if check.outcome != PASSED]
    return [check for check in failed if not required or check.model in (None, *required)]


if __name__ == "__main__":
    schema = Verdict.model_json_schema(mode="serialization")
    SCHEMA.write_text(json.dumps(schema, indent=1) + "\n", encoding="utf-8")
