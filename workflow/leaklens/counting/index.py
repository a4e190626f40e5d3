"""All that the fast engine derives from a task's pairs: built once, then mapped from disk."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from leaklens.base import content_key
from leaklens.base.locations import PACKAGE
from leaklens.base.storage import map_arrays, sha256_of, write_arrays
from leaklens.counting.kernels.automaton import Automaton, build_automaton
from leaklens.counting.kernels.compiling import Array
from leaklens.counting.kernels.mentions import Spelt, build_spelt
from leaklens.counting.kernels.pairing import Partners, build_partners
from leaklens.counting.kernels.trie import Trie, build_trie
from leaklens.counting.kernels.verbatim import PREFIX_SHIFT
from leaklens.counting.labels import check_countable, number_labels, pairs_key, verbatim_cases
from leaklens.counting.mentions import distinct_pairs
from leaklens.items.kinds import Matching, PatternKind


class Verbatim(NamedTuple):
    """What tells whether a filled-in verbatim pattern stands before a mention."""

    reversed_prefixes: Trie
    objects: Automaton
    """Literal objects as they stand in squeezed text. Empty where a grammar finds the objects."""
    keys: Array
    key_of_row: Array
    rows: Array
    """The task's row for each entry of `key_of_row`: an object with several spellings has several."""


class Index(NamedTuple):
    """A task's labels and pairs as arrays. Rows with the same two labels are one pair here."""

    literals: Automaton
    parsed: Trie
    partners: Partners
    subjects: Array
    objects: Array
    pair_of_row: Array
    verbatim: Verbatim
    spelt: Spelt

    @property
    def label_count(self) -> int:
        return len(self.partners.bounds) - 1


def load_index(
    pairs: pl.DataFrame, matching: Matching, pattern: str | None, folder: Path | None
) -> Index:
    """Map the pairs' index from `folder`, or else build it and store it there."""
    kind, match = matching.kind, matching.match
    if folder is None:
        return _build(pairs, matching, pattern)
    key = content_key(pairs_key(pairs), kind.key, match, matching.is_usual, pattern, _code_key())
    path = folder / f"{key}.index"
    arrays = map_arrays(path)
    if arrays is not None:
        index: Index = _assemble(Index, iter(arrays))
        return index
    index = _build(pairs, matching, pattern)
    write_arrays(path, list(_arrays_in(index)), private=kind.personal)
    return index


@cache
def _code_key() -> list[str]:
    """Hash all code that shapes an index, so that an upgrade never maps an old one."""
    patterns = ("base/text.py", "items/kinds/*.py", "items/pairs/labels.py", "counting/**/*.py")
    sources = [path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    return [unicodedata.unidata_version, version("phonenumbers"), *map(sha256_of, sources)]


def _build(pairs: pl.DataFrame, matching: Matching, pattern: str | None) -> Index:
    check_countable(pairs)
    labels = number_labels(pairs, matching)
    subjects, objects, pair_of_row = distinct_pairs(labels.pairs)
    return Index(
        build_automaton(_in_bytes(labels.literals), whole_words=matching.match == "word"),
        build_trie(_in_bytes(labels.parsed)),
        build_partners(subjects, objects, len(labels)),
        subjects,
        objects,
        pair_of_row,
        _verbatim(
            pairs if pattern else pairs.clear(), objects[pair_of_row], matching, pattern or ""
        ),
        build_spelt(labels.spellings),
    )


def _verbatim(pairs: pl.DataFrame, objects: Array, matching: Matching, pattern: str) -> Verbatim:
    cases = verbatim_cases(pairs, matching, pattern)
    rows = cases["row"].to_numpy(writable=True)
    prefixes, prefix_of_row = _numbered(cases["prefix"])
    squeezed: dict[bytes, int]
    if isinstance(matching.kind, PatternKind):
        squeezed, object_of_row = {}, objects[rows]
    else:
        squeezed, object_of_row = _numbered(cases["object"])
    return Verbatim(
        build_trie({prefix[::-1]: number for prefix, number in prefixes.items() if prefix}),
        build_automaton(squeezed, whole_words=matching.match == "word"),
        *np.unique(prefix_of_row << PREFIX_SHIFT | object_of_row, return_inverse=True),
        rows,
    )


def _in_bytes(numbers: dict[str, int]) -> dict[bytes, int]:
    return {text.encode(): number for text, number in numbers.items()}


def _numbered(texts: Iterable[str]) -> tuple[dict[bytes, int], Array]:
    numbers: dict[bytes, int] = {}
    of_each = [numbers.setdefault(text.encode(), len(numbers)) for text in texts]
    return numbers, np.array(of_each, np.int64)


def _arrays_in(part: Any) -> Iterator[Array]:
    if isinstance(part, tuple):
        for field in part:
            yield from _arrays_in(field)
    else:
        yield part


def _assemble(shape: Any, arrays: Iterator[Array]) -> Any:
    if not hasattr(shape, "_fields"):
        return next(arrays)
    return shape(*(_assemble(field, arrays) for field in shape.__annotations__.values()))
