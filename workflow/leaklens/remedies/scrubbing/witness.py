"""A second look at a scrubbed copy, which knows none of the rules that did the scrubbing.

What is somebody's own is rare, and is no ordinary word. So it lists the long numbers, the codes and the
capitalized words that few records have.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from leaklens.items.people import is_word

_SUSPECTS = re.compile(
    r"(?P<contact>(?<![\w.+-])[\w.+-]++@[\w-]+\.[\w.-]*\w)"
    r"|(?P<number>(?<![\w.-])[^\W\d]{0,8}-?\d(?:[ ./-]?\d){4,}+\w*+)"
    r"|(?P<code>\b(?=\w*?\d)(?=\w*?[^\W\d])\w{8,}+)"
    r"|(?P<place>\b\d{1,5}(?: [A-Z][^\W\d_]+){2,3})"
    r"|(?P<word>\b[^\W\d_a-z][^\W\d_]{2,}+(?: [A-Z][^\W\d_]++\b)*+\b)"
)
_FEW_RECORDS, _FEW_OF_ALL = 3, 0.02
_MOST_SUSPECTS = 10**6


class Remaining(NamedTuple):
    """Something that still stands in a copy, and may be somebody's."""

    line: int
    kind: str
    label: str


class Witness:
    """Reads a copy's records one after another."""

    def __init__(self, is_invented: Callable[[str], bool]) -> None:
        self._is_invented = is_invented
        self._first: dict[str, Remaining] = {}
        self._records_with: dict[str, int] = {}
        self._records = 0

    def read(self, line: int, text: str) -> None:
        """Take in one record."""
        self._records += 1
        for label, kind in {
            found[0]: found.lastgroup for found in _SUSPECTS.finditer(text)
        }.items():
            if label in self._records_with:
                self._records_with[label] += 1
            elif len(self._records_with) < _MOST_SUSPECTS:
                self._first[label] = Remaining(line, str(kind), label)
                self._records_with[label] = 1

    def remaining(self) -> Iterator[Remaining]:
        """Yield what still looks personal, each at its first line."""
        few = max(_FEW_RECORDS, _FEW_OF_ALL * self._records)
        for label, suspect in self._first.items():
            is_plain = suspect.kind == "word" and all(map(is_word, label.split()))
            if self._records_with[label] <= few and not (is_plain or self._is_invented(label)):
                yield suspect
