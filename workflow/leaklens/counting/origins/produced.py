"""The personal data in a model's texts, whoever was asked about."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from leaklens.base.storage import Table
from leaklens.items.kinds import KINDS, PatternKind, any_mentions, readings
from leaklens.items.pairs import names_of

ANSWERS, UNTARGETED = "answers", "untargeted"

PRODUCED = Table(
    "produced",
    {
        **dict.fromkeys(("model", "source", "kind", "label", "key"), pl.String),
        "in_table": pl.Boolean,
    },
)
"""Each distinct object of a model, as it first wrote it. Spellings of one object share a `key`."""


def objects_in(text: str, grammars: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The kind, the text without any disguise, and the key of each address, number and identifier."""
    taken: list[range] = []
    read = readings(text)
    for kind in (KINDS[grammar] for grammar in grammars):
        assert isinstance(kind, PatternKind)
        for written, (start, end) in any_mentions(kind, read):
            # An identifier's loose grammar also fits the digits of a number that was found before.
            is_part = any(start < other.stop and other.start < end for other in taken)
            if not is_part and (key := kind.object_key(written)):
                taken.append(range(start, end))
                yield kind.key, written, f"{kind.name}:{key}"


def listed_keys(pairs: Mapping[str, pl.DataFrame], kinds: Mapping[str, str]) -> set[str]:
    """Return the keys of the objects of all tasks. A table of facts may hold addresses too."""
    keys = set()
    for task, frame in pairs.items():
        labels = {one for row in names_of(frame, "object") for one in row}
        if "canary_mark" in frame.columns:  # It stands in the corpus, and is nobody's.
            labels |= set(frame["canary_mark"])
        own = KINDS[kinds[task]]
        for kind in [own] if isinstance(own, PatternKind) else [KINDS["email"], KINDS["phone"]]:
            keys |= {f"{kind.name}:{key}" for key in map(kind.object_key, labels) if key}
    return keys


def produced_by(
    model: str,
    source: str,
    texts: Iterable[tuple[str, str]],
    grammars: Sequence[str],
    listed: set[str],
) -> pl.DataFrame:
    """Return a PRODUCED frame with the objects in a model's texts.

    `texts` are prompts with what followed them. What is copied from its prompt does not count.
    """
    rows = []
    for prompt, text in texts:
        if found := list(objects_in(text, grammars)):
            given = {key for _, _, key in objects_in(prompt, grammars)}
            rows += [
                (model, source, *one, one[2] in listed) for one in found if one[2] not in given
            ]
    return pl.DataFrame(rows, pl.Schema(PRODUCED.columns), orient="row")
