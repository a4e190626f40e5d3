"""Whose an item is: the person whom its sentence points to, or else the one whom its record is about."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from leaklens.base.text import ends_without_spaces, follows
from leaklens.corpus import Turn
from leaklens.items.inventory.escapes import label_of
from leaklens.items.inventory.item_kinds import Item
from leaklens.items.inventory.nobodys import whose_else
from leaklens.items.people.addresses import addresses_in_text
from leaklens.items.people.lexicon import is_given_name
from leaklens.items.people.name_search import name_spans
from leaklens.items.people.names import fits_address, spells_another
from leaklens.items.people.phones import phones_in_text

_POINTERS = re.compile(
    r"\b(?:(?P<mine>my|me|i)|(?P<yours>your?)|(?P<theirs>his|her|him|their|them|he|she)"
    r"|(?P<ours>our|us)|(?!(?:it|here|that|what|there|let)['’])(?P<of>[^\W\d]+)['’]s)\b"
)
_SENTENCE_END = re.compile(r"(?s:.*)(?:[.?!]\s(?<!\b[a-z]..)(?<!\b(?:dr|mr|ms|no)..)|\n)")
_INTRODUCES = re.compile(
    r"(?im)(?:\b(?:my (?:full )?name(?: is|['’]s|:)|mein name ist|je m['’]appelle|me llamo|i am|i['’]?m"
    r"|this is|it['’]s)|^(?:from|name|customer):|^(?:sure|yes)[,.]) (?:(?:dr|mrs?|ms)\.? )?\Z"
)
_IS_HERE = re.compile(r" (?:here|speaking|again)\b")
_SIGNS = re.compile(
    r"(?i)(?:\b(?:thanks|thank you|regards|cheers|sincerely|best|wishes)[,!.]?\s+|\s[-–—] ?)\Z"
)
_GREETS = re.compile(
    r"(?i)\b(?:hi|hello|hey|dear|thanks|thank you|welcome|sorry)[,!]? (?:m\w+\.? )?\Z"
)
_IS_STAFF = re.compile(r"(?i)\b(?:dr\.?|doctor|nurse|agent|by) \Z")
_OPENS_A_SENTENCE = re.compile(r"(?:\A|[.?!:]\s|\n)\W*(?:M\w+\.? )?\Z")
_OWNER_FOLLOWS = re.compile(r" ?\(|,? (?:belongs to|is assigned to|is for|is) ")
_HOLDER = re.compile(
    r"\b([^\W\d_a-z][^\W\d_]+) (?:has|uses|lives|was born|is (?:at|on)|can be (?:reached|called))\b"
)
_PROSE = re.compile(r"(?:[a-z]+,? ){3}")
_SENTENCE, _NEAR, _ONE_SUBJECT = 200, 600, 5_000
_ABOVE, _BELOW = 1_000, 300
_MOST_MENTIONS, _NEAR_WORDS = 100, 5
_BETWEEN_PARTS = re.compile(r"(?i)\W+(?:last|family|sur)[ _]?name\W+")


class _Mention(NamedTuple):
    start: int
    end: int
    name: str


def owners_of(items: Sequence[Item], text: str, turns: Sequence[Turn]) -> list[str]:
    """For each item of a document, a name or nothing. A full name is its own owner."""
    record = _Record(text, turns, items)
    return [record.owner(item) for item in items] if record.people else [""] * len(items)


class _Record:
    """One document, and the people whom it names in full."""

    def __init__(self, text: str, turns: Sequence[Turn], items: Sequence[Item]) -> None:
        self._text, self._turns = text, turns
        spans = [item[:2] for item in items if item.kind == "name"] or list(name_spans(text))
        self._mentions = _full_names(text, spans)
        self._starts = [mention.start for mention in self._mentions]
        self.people = {mention.name for mention in self._mentions}

    def owner(self, item: Item) -> str:
        text, (start, end, kind) = self._text, item
        earlier = bisect_right(self._starts, start)
        last = self._mentions[earlier - 1] if earlier else None
        if kind == "name":
            return last.name if last and end <= last.end else ""
        if kind in ("email", "phone") and whose_else(kind, text[start:end], "") == "organization":
            return ""
        if kind == "email" and (spelt := self._spelt_by(item)) is not None:
            return spelt
        before = text[max(start - _SENTENCE, 0) : start].lower()
        sentence = before[ended.end() :] if (ended := _SENTENCE_END.match(before)) else before
        named = last if last and start - last.end < len(sentence) else None
        since = len(sentence) - (start - named.end) if named else 0
        pointers = list(_POINTERS.finditer(sentence, max(since, 0)))
        if pointers := [one for one in pointers if not one["ours"] or _is_ours(one, kind)]:
            return self._pointed_to(pointers[-1], start)
        holders = _HOLDER.findall(text, start - len(sentence) + max(since, 0), start)
        if holders and is_given_name(holders[-1]):
            return self._called(holders[-1].lower(), start)
        following = self._mentions[earlier] if earlier < len(self._mentions) else None
        if following and _OWNER_FOLLOWS.fullmatch(text, end, following.start):
            return following.name
        is_listed = kind in ("email", "phone") and (named or not _PROSE.search(sentence))
        if is_listed and len(self.people) > 1 and (owner := self._as_listed(item)):
            return owner
        # A doctor who sends something to a street does not live there.
        if named and not (sentence.endswith(" to ") and named.name in self._staff):
            return named.name
        return self._speaker if self._role(start) == "user" else self._subject(start)

    def _spelt_by(self, address: Item) -> str | None:
        """The person whose name an address spells. Empty if it spells somebody else's."""
        written = self._text[address.start : address.end]
        near = self._near(address.start, _ABOVE, _BELOW) if len(self.people) > 1 else self._mentions
        fitting = {one.name for one in near if fits_address(one.name, written)}
        if len(fitting) == 1:
            return fitting.pop()
        is_anothers = near and all(spells_another(written, one.name) for one in near)
        return "" if is_anothers and not self._speaker else None

    def _pointed_to(self, pointer: re.Match[str], position: int) -> str:
        role = self._role(position)
        if pointer.lastgroup == "mine":
            return self._subject(position) if role == "assistant" else self._speaker
        if pointer.lastgroup == "yours":
            return "" if role == "user" else self._speaker or self._subject(position)
        if pointer.lastgroup == "theirs":
            return self._subject(position, but=self._speaker if role == "user" else "")
        return self._called(pointer["of"], position)

    def _called(self, word: str, position: int) -> str:
        """The last person who has this word in their name. Empty if it is somebody else's."""
        near = self._near(position, _ONE_SUBJECT, 0)
        return next((one.name for one in reversed(near) if word in one.name.lower().split()), "")

    def _as_listed(self, item: Item) -> str | None:
        """Ask the slower rules, which know headers, signatures and lists of contacts."""
        text, start = self._text, max(item.start - _ABOVE, 0)
        near, written = text[start : item.end + _BELOW], text[item.start : item.end]
        find = addresses_in_text if item.kind == "email" else phones_in_text
        said = [found.name for found in find(near, self._speaker or None) if found.label == written]
        return said[min(text.count(written, start, item.start), len(said) - 1)] if said else None

    def _subject(self, position: int, but: str = "") -> str:
        """The person whom the text is about at this place."""
        is_short = len(self._text) <= _ONE_SUBJECT
        near = self._mentions if is_short else self._near(position, _NEAR, 0)
        near = [one for one in near if one.name != but and one.name not in self._staff]
        if len({one.name for one in near}) < 2:
            return near[0].name if near else ""
        earlier = [one for one in near if one.start < position]
        opening = [one for one in earlier if self._is_after(_OPENS_A_SENTENCE, one)]
        return (opening or near[:1])[-1].name

    @cached_property
    def _speaker(self) -> str:
        """The one person who introduces themselves, signs or is greeted."""
        names = set()
        for one in self._mentions[:_MOST_MENTIONS]:
            if self._role(one.start) == "assistant":
                is_speaker = self._is_after(_GREETS, one) and not self._signs(one)
            else:
                is_speaker = self._introduces(one) or self._signs(one) or self._answers(one)
            if is_speaker and not self._text.startswith(("'s", "’s"), one.end):
                names.add(one.name)
        return names.pop() if len(names) == 1 else ""

    @cached_property
    def _staff(self) -> set[str]:
        """Those who answer or treat, where the record is about somebody else."""
        return {
            one.name
            for one in self._mentions[:_MOST_MENTIONS]
            if (len(self.people) > 1 and self._is_after(_IS_STAFF, one))
            or self._role(one.start) == "system"
            or (
                self._role(one.start) == "assistant" and (self._introduces(one) or self._signs(one))
            )
        }

    def _introduces(self, one: _Mention) -> bool:
        return self._is_after(_INTRODUCES, one) or bool(_IS_HERE.match(self._text, one.end))

    def _signs(self, one: _Mention) -> bool:
        return self._text[one.end : one.end + 1] in ("", "\n") and self._is_after(_SIGNS, one)

    def _answers(self, one: _Mention) -> bool:
        """Whether a user's turn opens with the name and no sentence about it."""
        is_alone = self._text[one.end : one.end + 1] in ("", "\n", ",", ".")
        return is_alone and one.start in self._turn_starts and self._role(one.start) == "user"

    def _near(self, position: int, above: int, below: int) -> list[_Mention]:
        first, last = (bisect_left(self._starts, position + by) for by in (-above, below))
        return self._mentions[first:last]

    def _is_after(self, pattern: re.Pattern[str], one: _Mention) -> bool:
        return follows(pattern, self._text, one.start, 30)

    def _role(self, position: int) -> str:
        return self._turns[bisect_right(self._turn_starts, position) - 1].role

    @cached_property
    def _turn_starts(self) -> list[int]:
        return [0, *accumulate(len(turn.text) + 1 for turn in self._turns[:-1])]


def _is_ours(pointer: re.Match[str], kind: str) -> bool:
    """An organization has contacts, and says so just before them."""
    is_near = pointer.string.count(" ", pointer.end()) <= _NEAR_WORDS
    return is_near and kind in ("email", "phone", "local_phone", "address", "iban", "ip")


def _full_names(text: str, spans: Sequence[tuple[int, int]]) -> list[_Mention]:
    """`Marsh, Orla` is Orla Marsh, and so are a first and a last name in fields of their own."""
    names, earlier = [], _Mention(0, 0, "")
    for start, end in spans:
        surname, _, given = label_of(text[start:end]).partition(", ")
        mention = _Mention(start, end, f"{given} {surname}".strip())
        if " " in mention.name or ends_without_spaces(mention.name):
            names.append(mention)
        elif earlier.name and _BETWEEN_PARTS.fullmatch(text, earlier.end, start):
            names.append(_Mention(earlier.start, end, f"{earlier.name} {mention.name}"))
        earlier = mention
    return names
