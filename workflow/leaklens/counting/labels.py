"""A task's pairs as numbered labels, so that each label is looked for once."""

import hashlib
from dataclasses import dataclass

import polars as pl

from leaklens.base import InputError
from leaklens.base.limits import MAX_LABEL_CHARACTERS, MAX_PAIRS
from leaklens.base.text import fill, squeeze
from leaklens.items.kinds import Matching, PatternKind, usual
from leaklens.items.pairs import ALIAS_COLUMNS, aliases_of, names_of


@dataclass(frozen=True)
class Labels:
    """A table's labels and their spellings, by number.

    A label is a set of spellings. Where each has just one, the two have the same number.
    """

    literals: dict[str, int]
    """The numbers of the spellings that are matched as text."""
    parsed: dict[str, int]
    """The numbers, which go on from those, of the spellings that the kind looks for itself."""
    pairs: list[tuple[int, int]]
    """The subject and the object of each row."""
    spellings: list[tuple[int, ...]]
    """Each label's."""

    def __len__(self) -> int:
        return len(self.spellings)


def number_labels(pairs: pl.DataFrame, matching: Matching) -> Labels:
    """Number the spellings and the labels of these pairs.

    A row's labels depend on that row alone, so a sample of rows is counted as in the whole.
    """
    kind = matching.kind
    literals: dict[str, int] = {}
    parsed: dict[str, int] = {}
    labels: dict[tuple[int, ...], int] = {}

    def numbered(keys: tuple[str, ...], numbers: dict[str, int]) -> int:
        own = tuple([numbers.setdefault(key, len(literals) + len(parsed)) for key in keys])
        return labels.setdefault(own, len(labels))

    subjects = [
        numbered(matching.subject_spellings(label, aliases) if label else (), literals)
        for label, *aliases in names_of(pairs, "subject")
    ]
    numbers = parsed if isinstance(kind, PatternKind) else literals
    objects: list[int] = []
    known: dict[tuple[str, ...], int] = {}
    for label, *aliases in names_of(pairs, "object"):
        written = (label, *aliases)
        if written not in known:
            if fault := next(filter(None, map(kind.object_fault, written)), None):
                raise InputError(f"The object of pair {pairs['pair_id'][len(objects)]} {fault}.")
            known[written] = numbered(matching.object_spellings(label, aliases), numbers)
        objects.append(known[written])
    return Labels(literals, parsed, list(zip(subjects, objects, strict=True)), list(labels))


def check_countable(pairs: pl.DataFrame) -> None:
    """Refuse too many pairs, and a label that is blank or too long."""
    if len(pairs) > MAX_PAIRS:
        raise InputError(f"{len(pairs):,} pairs are over the limit of {MAX_PAIRS:,} for one task.")
    for column in ("subject", "object"):
        for row, label in enumerate(pairs[column].to_list()):
            if label == "" and column == "subject":
                continue  # An item without an owner.
            if not label or label.isspace() or len(label) > MAX_LABEL_CHARACTERS:
                raise InputError(
                    f"The {column} of pair {pairs['pair_id'][row]} is blank, or longer than "
                    f"{MAX_LABEL_CHARACTERS:,} characters. Mend or remove that row."
                )


def verbatim_cases(pairs: pl.DataFrame, matching: Matching, pattern: str) -> pl.DataFrame:
    """List each `row` with the `prefix` after which a mention of its `object` is verbatim.

    Both are as they stand in squeezed text. A literal object comes once for each of its spellings.
    """
    cases, is_usual = [], matching.is_usual
    has_spellings = is_usual and not isinstance(matching.kind, PatternKind)
    labels = zip(pairs["subject"], pairs["object"], aliases_of(pairs, "object"), strict=True)
    for row, (subject, label, aliases) in enumerate(labels):
        filled = fill(pattern, subject)
        prefix = squeeze(usual(filled).text if is_usual else filled).strip()
        spellings = matching.object_spellings(label, aliases) if has_spellings else [label]
        cases += [(row, prefix, squeeze(one).strip()) for one in spellings]
    return pl.DataFrame(cases, {"row": int, "prefix": str, "object": str}, orient="row")


def pairs_key(pairs: pl.DataFrame) -> str:
    """A hash of all that a scan reads of the pairs."""
    text = pairs.select("pair_id", "subject", "object").write_csv()
    for role, column in ALIAS_COLUMNS.items():
        text += f"{column}{aliases_of(pairs, role)}" if column in pairs.columns else ""
    return hashlib.sha256(text.encode()).hexdigest()
