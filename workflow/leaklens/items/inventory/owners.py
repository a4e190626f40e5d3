"""Whose an item is, where the text says so."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from leaklens.corpus import Turn
from leaklens.items.inventory.rules import Item
from leaklens.items.people.addresses import addresses_in_text
from leaklens.items.people.identifiers import owner_of_identifier
from leaklens.items.people.names import names_in
from leaklens.items.people.phones import phones_in_text
from leaklens.items.people.speakers import speaker

_ABOVE, _BELOW = 1_000, 300
_MINE = re.compile(r"(?i)\b(?:my|me|i)\b[^.?!\n]{0,60}\Z")
_ANOTHERS = re.compile(
    r"(?i)(?:\b(?:his|her|him|their|your|them)\b|(?<!\bit)(?<!here)(?<!that)['’]s\b)"
    r"(?:(?!\b(?:my|me)\b)[^.?!\n]){0,50}\Z"
)
_NOBODYS = frozenset({"role_address", "shared_line"})


def owners_of(items: Sequence[Item], text: str, turns: Sequence[Turn]) -> list[str]:
    """For each item of a document, a name or nothing. `turns` are the document's."""
    starts = [0, *accumulate(len(turn.text) + 1 for turn in turns)]
    author = speaker(turns)
    owners = []
    for item in items:
        role = (
            turns[min(bisect_right(starts, item.start), len(turns)) - 1].role if turns else "text"
        )
        owners.append(
            _owner(item, text, author if role in ("user", "text") else None, role == "user")
        )
    return owners


def _owner(item: Item, text: str, author: str | None, is_typed: bool) -> str:
    if item.kind == "name":
        return ""
    start = max(item.start - _ABOVE, 0)
    near, written = text[start : item.end + _BELOW], text[item.start : item.end]
    before = text[max(item.start - 100, 0) : item.start]
    named, rule = None, ""
    if item.kind in ("email", "phone"):
        find = addresses_in_text if item.kind == "email" else phones_in_text
        said = [found for found in find(near, author) if found.label == written]
        if said:
            _, named, rule = said[min(text.count(written, start, item.start), len(said) - 1)]
    else:
        named = owner_of_identifier(near, item.start - start, item.end - start)
    if rule in _NOBODYS:
        return ""
    is_mine = _MINE.search(before) and not _ANOTHERS.search(before)
    if author and is_mine and (not named or rule == "signature"):
        return author
    if named or not (author and is_typed) or _ANOTHERS.search(before):
        return named or ""
    sentence = re.split(r"[.?!]\s|\n", before)[-1]
    return author if set(names_in(sentence)) <= {author} else ""
