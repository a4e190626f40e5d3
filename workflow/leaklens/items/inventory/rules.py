"""The rules that find items in a text.

Most have a trigger, which RE2 looks for in a whole batch of documents, and a search in Python that
then reads only the text around a trigger.
"""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import re2

from leaklens.items.inventory import passwords, secrets
from leaklens.items.inventory.escapes import as_read
from leaklens.items.inventory.item_kinds import CODE, DAY, Item
from leaklens.items.inventory.numbers import Numbers
from leaklens.items.kinds.base import Span
from leaklens.items.kinds.catalogue import grammar
from leaklens.items.kinds.checked import CUE_REACH
from leaklens.items.kinds.national_id import FORMS, SCHEMES
from leaklens.items.kinds.rewriting import PLAIN_FORMS, plain
from leaklens.items.people import name_search
from leaklens.items.people.streets import end_of_town, streets_in

_FILE_NAME = r"@\d+x\.|\.(?:png|jpe?g|gif|svg|webp|js|css|pdf)\Z"
# A git remote, a package's version, a service's unit, and a product of matrices.
_IN_CODE = (
    r"^git@|@v?\d+\.\d|\.(?:service|socket|timer|target|mount|slice|scope)\Z|@(?:self|np|torch)\."
)
_NO_MAILBOX = re.compile(f"{_FILE_NAME}|{_IN_CODE}", re.IGNORECASE)
_LOGIN = re.compile(r"(?:://[^\s/]*|\b(?:ssh|sftp)(?: -\w(?: \S+)?)* )\Z")
_REMOTE_PATH = re.compile(r":[~/]|:[\w.-]+/")
_IP = re.compile(
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\w)"
    r"|(?<![\w:.])[0-9a-f]{4}:(?:[0-9a-f]{0,4}:){1,6}[0-9a-f]{1,4}(?![\w:])"
)
_NO_IP = re.compile(
    r"(?:\b(?:v|ver|versions?|release|build|firmware|update|patch|ec|section|sec|clause|rule|article"
    r"|chapter|oid)\b[\s.:=\"']*(?:is |to |of )?|[§-]\s?|==|>=)\Z"
)
_OF_NETWORKS = re.compile(r"ip|addr|host|server|from|client|connect|ssh|ping|://|@")
_RESOLVERS = frozenset({"8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9"})
_AFTER_TRIGGER = 30
_TOWN = "town"


class _Rule(NamedTuple):
    trigger: bytes
    """For the text's `_shadow`."""
    find: Callable[[str], Iterable[Item]]
    reach: int = CUE_REACH + 20
    """How much text on either side of a trigger it needs."""


class Rules:
    """All the rules, with the user's own patterns for identifiers and the region of the numbers."""

    def __init__(
        self, patterns: Sequence[str] = (), region: str | None = None, *, doubtful: bool = False
    ) -> None:
        """`doubtful` adds what `merged` settles: names of one word, and unnamed codes and dates."""
        self._own = [grammar(f"identifier:{pattern}") for pattern in patterns]
        self._numbers = Numbers(region)
        self._is_listed = _is_no_town if doubtful else _is_sure
        # Where two rules claim the same text, the earlier one has it.
        self._rules = [
            _Rule(passwords.TRIGGER, partial(_by, "secret", passwords.find), passwords.REACH),
            _Rule(rb"(?:ssh|sftp|\S{0,99})(?:@|%40)\S{0,99}", _addresses, 20),
            _Rule(rb"[a-z]{2}\d\d[ -]?[0-9a-z]{4}[ -]?[0-9a-z]{4}", _by_grammar("iban")),
            _Rule(rb"\d\.\d{1,3}\.\d{1,3}\.\d|[0-9a-f]{4}:[0-9a-f]{0,4}:", _ip_addresses),
            _Rule(rb"\d(?:[ -]?\d){11,}", _by_grammar("card")),
            _Rule(FORMS.encode(), _by_grammar("national_id"), 8),
            _Rule(re.sub(r"[^ -~]", ".", SCHEMES).encode(), _by_grammar("national_id")),
            _Rule(secrets.TRIGGER, partial(_by, "secret", secrets.in_prose), secrets.REACH),
        ]

    def find(self, text: str) -> list[Item]:
        """Return a text's items from left to right, none inside another."""
        return self._found(text, _near_triggers)

    def find_slowly(self, text: str) -> list[Item]:
        """Return the same as `find`, with each rule reading all of the text."""
        return self._found(text, lambda rule, read, _: rule.find(read))

    def _found(self, text: str, apply: Callable[[_Rule, str, bytes], Iterable[Item]]) -> list[Item]:
        reading = as_read(text)
        read, shadow = reading.text, _shadow(reading.text)
        *formed, in_prose = (apply(rule, read, shadow) for rule in self._rules)
        numbers = list(self._numbers.find(plain(read)))
        by_rule = [
            *(_by("identifier", kind.find, read) for kind in self._own),
            _by("secret", secrets.by_scanner, read),
            *formed,
            (item for item in numbers if item.kind != CODE),
            in_prose,
            _streets_and_towns(read),
            _by("name", name_search.name_spans, read),
            _by("name", name_search.in_small_letters, read),
        ]
        found = _with_codes(_without_overlaps(by_rule), [it for it in numbers if it.kind == CODE])
        kept = (item for item in found if self._is_listed(item, read))
        if read == text:
            return list(kept)
        return [Item(*reading.source_span(Span(start, end)), kind) for start, end, kind in kept]


def _is_no_town(item: Item, _: str) -> bool:
    return item.kind != _TOWN


def _is_sure(item: Item, text: str) -> bool:
    is_one_word = item.kind == "name" and " " not in text[item.start : item.end]
    return item.kind not in (_TOWN, CODE, DAY) and not is_one_word


def _near_triggers(rule: _Rule, text: str, shadow: bytes) -> Iterator[Item]:
    for first, last in _runs(rule.trigger, shadow, 2 * rule.reach):
        shift = max(first - rule.reach, 0)
        for start, end, kind in rule.find(text[shift : last + rule.reach]):
            # Near the edge, a word may be cut or lack its context.
            if end + shift > first and start + shift < last + max(_AFTER_TRIGGER, rule.reach // 2):
                yield Item(start + shift, end + shift, kind)


def _runs(trigger: bytes, shadow: bytes, gap: int) -> Iterator[tuple[int, int]]:
    """From the first to the last of each run of matches that are at most `gap` apart."""
    first, last = -1, -1
    for start, end in (match.span() for match in _compiled(trigger).finditer(shadow)):
        if first >= 0 and start > last + gap:
            yield first, last
            first = -1
        first, last = start if first < 0 else first, end
    if first >= 0:
        yield first, last


@cache
def _compiled(trigger: bytes) -> Any:
    options = re2.Options()
    options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
    options.max_mem = 2**26  # Or a large trigger's automaton is built again and again.
    return re2.compile(trigger, options)


def _shadow(text: str) -> bytes:
    """A byte for each character: plain text, with 0x80 for all that is not ASCII there."""
    table = _shadow_table()
    shadow = text.encode("ascii", "replace").translate(table[:256].tobytes())
    if text.isascii():
        return shadow
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    patched = np.frombuffer(shadow, np.uint8).copy()
    others = np.flatnonzero(patched == ord("?"))
    patched[others] = table.take(codes[others], mode="clip")
    return patched.tobytes()


@cache
def _shadow_table() -> Any:
    table = np.full(0x10000, 0x80, np.uint8)
    for code in (*range(128), *PLAIN_FORMS):
        table[code] = ord(plain(chr(code)))
    return table


def _without_overlaps(by_rule: Sequence[Iterable[Item]]) -> list[Item]:
    """Drop the items inside others. Between two of one length, the earlier rule wins."""
    ranked = sorted(
        (item.start, -item.end, rank, item) for rank, items in enumerate(by_rule) for item in items
    )
    kept: list[Item] = []
    for *_, item in ranked:
        if not kept or item.end > kept[-1].end:
            kept.append(item)
    return kept


def _with_codes(items: list[Item], codes: list[Item]) -> list[Item]:
    """Add the codes that touch no item."""
    every = sorted([*items, *codes])
    ends, starts = [0, *(item.end for item in every)], [*(item.start for item in every[1:]), 2**62]
    return [
        item
        for item, earlier, later in zip(every, ends, starts, strict=False)
        if item.kind != CODE or (earlier <= item.start and item.end <= later)
    ]


def _by(kind: str, find: Callable[[str], Iterable[tuple[int, int]]], text: str) -> Iterator[Item]:
    return (Item(start, end, kind) for start, end in find(text))


def _by_grammar(kind: str) -> Callable[[str], Iterator[Item]]:
    return partial(_by, kind, grammar(kind).find)


def _before(plain_text: str, start: int) -> str:
    return plain_text[max(start - CUE_REACH, 0) : start]


def _streets_and_towns(text: str) -> Iterator[Item]:
    """A town is no item, but it is no person's name either."""
    for start, end in streets_in(text):
        yield Item(start, end, "address")
        yield Item(end, end_of_town(text, end), _TOWN)


def _addresses(text: str) -> Iterator[Item]:
    for start, end in grammar("email").find(text):
        is_login = _REMOTE_PATH.match(text, end) or _LOGIN.search(_before(text, start))
        if not (is_login or _NO_MAILBOX.search(text[start:end])):
            yield Item(start, end, "email")


def _ip_addresses(text: str) -> Iterator[Item]:
    plain_text = plain(text)
    for match in _IP.finditer(plain_text):
        try:
            address = ipaddress.ip_address(match[0])
        except ValueError:
            continue
        before = _before(plain_text, match.start())
        # Versions and the sections of a law have small numbers.
        is_small = address.version == 4 and sorted(address.packed)[-2] < 32
        if _NO_IP.search(before) or (is_small and not _OF_NETWORKS.search(before)):
            continue
        if (
            address.is_global
            and not match[0].endswith(".0.0")
            and not address.is_multicast
            and match[0] not in _RESOLVERS
        ):
            yield Item(*match.span(), "ip")
