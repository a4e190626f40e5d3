"""The rules that find items in a text.

Each has a trigger, which RE2 looks for in a whole batch of documents, and a search in Python that
then reads only the text around a trigger.
"""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import re2

from leaklens.items.inventory import phones, secrets
from leaklens.items.inventory.item_kinds import kind_key
from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.checked import CUE_REACH
from leaklens.items.kinds.rewriting import PLAIN_FORMS, plain

_FILE_NAME = re.compile(r"@\d+x\.|\.(?:png|jpe?g|gif|svg|webp|js|css|pdf)\Z", re.IGNORECASE)
_LOGIN = re.compile(r"://[^\s/]*\Z")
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
_BIRTH = re.compile(
    r"(?:\bdate[ _]of[ _]birth|\bbirth[ _]?date|\bmy birthday|\bd\.?o\.?b\b|\b(?:i was|i'm|i am) born)"
    r"[^\n\d]{0,24}\Z|\b(?:born|birthday|birth)\?\s[^\n\d]{0,12}\Z"
)
_ACCOUNT = re.compile(
    r"(?:(?<![a-z])(?:account|acct|customer|member(?:ship)?|patient|policy|record|employee|student)"
    r"[ _]?(?:number|no\b|nr\b|id\b|#)|\bmrn\b)(?:[\s:=#\"'*.]|\bis\b)*+"
    r"((?=[a-z-]{0,6}[0-9])[0-9a-z]++(?:-[0-9a-z]++)*+(?: [0-9]{3,4}\b)*+)"
)
_RECORD = re.compile(r"\bmrn-?[0-9]{5,}+\b")
_SHORTEST_ACCOUNT = 5
_AFTER_TRIGGER = 30


class Item(NamedTuple):
    """The place and the kind of one mention of personal data."""

    start: int
    end: int
    kind: str


class _Rule(NamedTuple):
    trigger: bytes
    """For the text's `_shadow`."""
    find: Callable[[str], Iterable[Item]]
    reach: int = CUE_REACH + 20
    """How much text on either side of a trigger it needs."""


class Rules:
    """All the rules, with the user's own patterns for identifiers and the region of the numbers."""

    def __init__(self, patterns: Sequence[str] = (), region: str | None = None) -> None:
        self._own = [_grammar(f"identifier:{pattern}") for pattern in patterns]
        checked = partial(_by_grammar, ["card", "national_id"])
        # Where two rules claim the same text, the earlier one has it.
        self._rules = [
            _Rule(rb"@|%40|&#0?64;|&#x40;|&commat;", _addresses, 330),
            _Rule(rb"[a-z]{2}\d\d[ -]?[0-9a-z]{4}[ -]?[0-9a-z]{4}", partial(_by_grammar, ["iban"])),
            _Rule(rb"\d\.\d{1,3}\.\d{1,3}\.\d|[0-9a-f]{4}:[0-9a-f]{0,4}:", _ip_addresses),
            _Rule(rb"\d(?:[ .-]?\d){8}|\d{6}|\d[a-z]\d\d\d[a-z]|[a-z]{5}\d{4}[a-z]", checked),
            _Rule(rb"\d\d \d\d \d\d|\d{3}[ /-]\d{3}", partial(_by_grammar, ["national_id"])),
            _Rule(
                rb"date.of.birth|birth.?date|my birthday|\bd\.?o\.?b\b|(?:i was|i'm|i am) born"
                rb"|(?:born|birthday|birth)\?",
                partial(_births, region),
            ),
            _Rule(
                rb"(?:number|no|nr|id|#|mrn)(?:[\s:=#\"'*.]|is)*[a-z-]{0,6}\d[0-9a-z-]{2}",
                _accounts,
            ),
            _Rule(phones.TRIGGER, partial(_phones, region)),
            _Rule(secrets.TRIGGER, _secrets_in_prose, secrets.REACH),
        ]

    def find(self, text: str) -> list[Item]:
        """Return a text's items from left to right, none inside another."""
        shadow, found = _shadow(text), self._without_triggers(text)
        # One pass finds the few stretches that hold any trigger.
        any_trigger = b"|".join(rule.trigger for rule in self._rules)
        stretches = list(_runs(any_trigger, shadow, [(0, len(shadow))], 4 * CUE_REACH))
        padded = [(max(start - CUE_REACH, 0), end + CUE_REACH) for start, end in stretches]
        for rule in self._rules:
            found.append([])
            for first, last in _runs(rule.trigger, shadow, padded, 2 * rule.reach):
                start = max(first - rule.reach, 0)
                items = (_moved(item, start) for item in rule.find(text[start : last + rule.reach]))
                # Near the edge, a word may be cut or lack its context.
                found[-1] += (i for i in items if i.end > first and i.start < last + _AFTER_TRIGGER)
        return _without_overlaps(found)

    def find_slowly(self, text: str) -> list[Item]:
        """Return the same as `find`, with each rule reading all of the text."""
        by_rule = (list(rule.find(text)) for rule in self._rules)
        return _without_overlaps([*self._without_triggers(text), *by_rule])

    def _without_triggers(self, text: str) -> list[list[Item]]:
        own = [item for kind in self._own for item in _of_kind("identifier", kind.find(text))]
        return [own, _of_kind("secret", secrets.by_scanner(text))]


def _runs(
    trigger: bytes, shadow: bytes, within: Iterable[tuple[int, int]], gap: int
) -> Iterator[tuple[int, int]]:
    """From the first to the last of each run of matches that are at most `gap` apart."""
    first, last, finditer = -1, -1, _compiled(trigger).finditer
    for start, end in (match.span() for part in within for match in finditer(shadow, *part)):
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
    options.max_mem = 2**26  # Or the automaton of all triggers is built again and again.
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


def _without_overlaps(by_rule: Sequence[Sequence[Item]]) -> list[Item]:
    """Drop the items inside others. Between two of one length, the earlier rule wins."""
    ranked = sorted(
        (item.start, -item.end, rank, item) for rank, items in enumerate(by_rule) for item in items
    )
    kept: list[Item] = []
    for *_, item in ranked:
        if not kept or item.end > kept[-1].end:
            kept.append(item)
    return kept


def _moved(item: Item, by: int) -> Item:
    return Item(item.start + by, item.end + by, item.kind)


def _of_kind(kind: str, spans: Iterable[tuple[int, int]]) -> list[Item]:
    return [Item(start, end, kind) for start, end in spans]


def _grammar(key: str) -> PatternKind:
    kind = KINDS[key]
    assert isinstance(kind, PatternKind)
    return kind


def _by_grammar(kinds: Sequence[str], text: str) -> Iterator[Item]:
    for kind in kinds:
        yield from _of_kind(kind, _grammar(kind).find(text))


def _before(plain_text: str, start: int) -> str:
    return plain_text[max(start - CUE_REACH, 0) : start]


def _addresses(text: str) -> Iterator[Item]:
    for start, end in _grammar("email").find(text):
        if not (_FILE_NAME.search(text, start, end) or _LOGIN.search(_before(text, start))):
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


def _births(region: str | None, text: str) -> Iterator[Item]:
    plain_text = plain(text)
    for start, end in _grammar(kind_key("date", region)).find(text):
        if _BIRTH.search(_before(plain_text, start)):
            yield Item(start, end, "date")


def _accounts(text: str) -> Iterator[Item]:
    yield from _of_kind("identifier", (match.span() for match in _RECORD.finditer(plain(text))))
    for match in _ACCOUNT.finditer(plain(text)):
        if len(match[1]) >= _SHORTEST_ACCOUNT and sum(map(str.isdigit, match[1])) >= 4:
            yield Item(*match.span(1), "identifier")


def _phones(region: str | None, text: str) -> Iterator[Item]:
    kind = _grammar(kind_key("phone", region))
    for start, end in phones.phones_in(text, kind):
        yield Item(start, end, "phone" if kind.object_key(text[start:end]) else "local_phone")


def _secrets_in_prose(text: str) -> list[Item]:
    return _of_kind("secret", secrets.in_prose(text))
