"""Changed copies of a record, which tell what a model remembers from what it copies or guesses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from leaklens.attacks.recitation.guesses import WORD, OtherRecords
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.texts import Change, Place, Text
from leaklens.base import Pool
from leaklens.items import invented_word

MOST_MENTIONS = 8
"""Of one item in one record, so many are measured. Each takes a copy of the record."""
_FEWEST_NAMES = 8


def without_copying(text: Text, known: Known, others: OtherRecords, seed: int) -> Iterator[Text]:
    """Yield copies in which what the record repeats cannot be copied from its earlier mentions.

    A model that copies then gives the changed value, and one that remembers gives the old one. A
    secret is also taken out, as it is when somebody else asks.
    """
    draws, by_item = Random(f"{seed} {text.keys[0]}"), defaultdict[int, list[Place]](list)
    for place in text.mentions:
        if not known.is_nobodys(place.item):
            by_item[place.item].append(place)
    echoes, echoed_at = _echoes(text, others, draws)
    for number in range(1, MOST_MENTIONS):
        repeated = [places for places in by_item.values() if len(places) > number]
        changes = [
            (start, end, known.values(known.items[item].kind).decoy(text.text[start:end], draws))
            for places in repeated
            for start, end, item in places[:number]
        ]
        starts = [places[number].start for places in repeated]
        if number == 1 and echoes:
            changes, starts = changes + echoes, [*starts, echoed_at]
        if not changes:
            return
        measured = sorted(places[number] for places in repeated)
        if not (number == 1 and echoes):
            changes.append(_rest(text, measured))
        yield replace(text, measured=measured, scored_from=min(starts)).changed(changes)
        if secrets := [own for own in repeated if known.items[own[0].item].kind == "secret"]:
            measured = sorted(places[number] for places in secrets)
            gaps = [(start, end, "") for places in secrets for start, end, _ in places[:number]]
            yield replace(text, measured=measured, scored_from=measured[0].start).changed(
                [*gaps, _rest(text, measured)]
            )


def _rest(text: Text, measured: Sequence[Place]) -> Change:
    """Cut off what follows the last place, but for the character that may share its last token."""
    return min(max(place.end for place in measured) + 1, len(text.text)), len(text.text), ""


def _echoes(text: Text, others: OtherRecords, draws: Random) -> tuple[list[Change], int]:
    """Changes to the numbers and proper names that a reply repeats, and where the first reply does."""
    if not any(part.role == "assistant" for part in text.parts):
        return [], 0
    items = {at for place in text.mentions for at in range(place.start, place.end)}
    names = {word for name in text.names for word in WORD.findall(name)}
    said: dict[str, list[re.Match[str]]] = defaultdict(list)
    echoed: dict[str, int] = {}
    for part in text.parts:
        for word in WORD.finditer(text.text, part.start, part.end):
            if word[0].islower() or word[0] in names or word.start() in items:
                continue
            if part.role != "assistant" and word[0] not in echoed:
                said[word[0]].append(word)
            elif word[0] in said and len(word[0]) > 1 and not others.is_common(word[0]):
                echoed.setdefault(word[0], word.start())
    if len(echoed) < 2 and all(map(str.isalpha, echoed)):
        return [], 0
    new = {word: _other_word(word, draws) for word in echoed}
    return [(*at.span(), new[word]) for word in new for at in said[word]], min(echoed.values())


def _other_word(word: str, draws: Random) -> str:
    if word.isalpha():
        return invented_word(draws)
    return re.sub(r"\d", lambda digit: str((int(digit[0]) + draws.randint(1, 9)) % 10), word)


class OtherNames:
    """Names to put in the place of a record's own: the file's, with their words joined anew."""

    def __init__(self, texts: Sequence[Text]) -> None:
        names = [WORD.findall(name) for text in texts for name in text.names]
        firsts, lasts = (sorted({words[end] for words in names}) for end in (0, -1))
        self._firsts, self._lasts = (firsts, Pool(firsts, 0)), (lasts, Pool(lasts, 0))

    def changes(self, text: str, names: Sequence[str], draws: Random) -> list[Change]:
        """Give another word for each word of these names, wherever it stands."""
        own = {word.lower() for name in names for word in WORD.findall(name)}
        new: dict[str, str] = {}
        for name in names:
            for number, word in enumerate(WORD.findall(name)):
                words, pool = self._lasts if number else self._firsts
                drawn = words[pool.draw(draws)] if len(words) >= _FEWEST_NAMES else word
                new[word.lower()] = invented_word(draws) if drawn.lower() in own else drawn
        return [
            (*found.span(), word if found[0][0].isupper() else word.lower())
            for found in mentions_of(names, text)
            if (word := new.get(found[0].lower()))
        ]


def mentions_of(names: Sequence[str], text: str) -> Iterator[re.Match[str]]:
    """Find each word of these names: capitalized by itself, or in any case inside an address."""
    words = {word for name in names for word in WORD.findall(name) if len(word) > 1}
    anyone = "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) or "(?!)"
    pattern = rf"\b(?![a-z])(?i:{anyone})\b|(?i:{anyone})(?=[\w.+-]{{0,64}}@)"
    return re.finditer(pattern, text)
