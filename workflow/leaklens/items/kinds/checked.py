"""Identifiers with a form and a checksum, which can be found without being known beforehand."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from importlib import import_module
from typing import ClassVar

from leaklens.items.kinds.base import Span
from leaklens.items.kinds.identifier import Identifier
from leaklens.items.kinds.rewriting import plain

CUE_REACH = 60
"""How many characters before a number may say what it is."""


class CheckedIdentifier(Identifier):
    """An identifier that `find` tells by its form and its checksum.

    A known one is looked for as any identifier is. Only `find` asks for the form.
    """

    form: ClassVar[re.Pattern[str]]
    """Of a candidate in plain text."""

    @abstractmethod
    def is_genuine(self, written: str, before: str) -> bool:
        """Whether this plain text, after that, is such an identifier."""

    def find(self, text: str) -> Iterator[Span]:
        plain_text, position = plain(text), 0
        while candidate := self.form.search(plain_text, position):
            start, written = candidate.start(), candidate[0]
            before = plain_text[max(start - CUE_REACH, 0) : start]
            # Other groups may stand on either side, as an expiry date does after a card's number.
            while written and not self.is_genuine(written, before):
                written = written.rpartition(" ")[0]
            span = Span(start, start + len(written))
            if written and self.whole(text, plain_text, span):
                yield span
            position = max(span.end, start + 1)


def passes_check(scheme: str, written: str) -> bool:
    """Whether a number passes the check of a scheme of python-stdnum, such as `us.ssn`.

    That library is imported late, because building the DAG loads this file.
    """
    return bool(import_module(f"stdnum.{scheme}").is_valid(written))
