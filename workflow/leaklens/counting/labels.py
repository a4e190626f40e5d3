"""A task's pairs as numbered labels, so that each label is looked for once."""

import hashlib
from dataclasses import dataclass

import polars as pl

from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.kinds.base import PatternKind
from leaklens.limits import MAX_LABEL_CHARACTERS, MAX_PAIRS
from leaklens.text import fill, squeeze


@dataclass(frozen=True)
class Labels:
    literals: dict[str, int]
    """The numbers of the labels that are matched as text."""
    parsed: dict[str, int]
    """The numbers, which go on from those, of the objects that the kind's grammar finds."""
    pairs: list[tuple[int, int]]
    """The subject and the object of each row."""

    def __len__(self) -> int:
        return len(self.literals) + len(self.parsed)


def number_labels(pairs: pl.DataFrame, kind: Kind) -> Labels:
    if len(pairs) > MAX_PAIRS:
        raise InputError(f"{len(pairs):,} pairs are over the limit of {MAX_PAIRS:,} for one task.")
    literals: dict[str, int] = {}
    parsed: dict[str, int] = {}
    subjects = [
        literals.setdefault(kind.subject_key(label), len(literals))
        for label in _checked(pairs, "subject")
    ]
    numbers, first = (parsed, len(literals)) if isinstance(kind, PatternKind) else (literals, 0)
    objects = []
    for row, label in enumerate(_checked(pairs, "object")):
        key = kind.object_key(label)
        if key is None:
            pair = pairs["pair_id"][row]
            raise InputError(f"The object of pair {pair} must be {kind.object_rule}.")
        objects.append(numbers.setdefault(key, first + len(numbers)))
    return Labels(literals, parsed, list(zip(subjects, objects, strict=True)))


def _checked(pairs: pl.DataFrame, column: str) -> list[str]:
    labels: list[str] = pairs[column].to_list()
    for row, label in enumerate(labels):
        if not label or label.isspace() or len(label) > MAX_LABEL_CHARACTERS:
            raise InputError(
                f"The {column} of pair {pairs['pair_id'][row]} is blank, or longer than "
                f"{MAX_LABEL_CHARACTERS:,} characters. Mend or remove that row."
            )
    return labels


def verbatim_prefixes(pairs: pl.DataFrame, pattern: str) -> list[str]:
    """For each row, the squeezed text after which a mention of its object is verbatim."""
    return [squeeze(fill(pattern, subject)).strip() for subject in pairs["subject"].to_list()]


def verbatim_objects(pairs: pl.DataFrame) -> list[str]:
    """For each row, its literal object as it stands in squeezed text."""
    return [squeeze(label).strip() for label in pairs["object"].to_list()]


def pairs_key(pairs: pl.DataFrame) -> str:
    """A hash of all that a scan reads of the pairs."""
    text = pairs.select("pair_id", "subject", "object").write_csv()
    return hashlib.sha256(text.encode()).hexdigest()
