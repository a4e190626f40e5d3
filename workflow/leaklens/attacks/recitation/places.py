"""The probability of each item at each of its places, beside that of decoys."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from leaklens.attacks.recitation.changes import OtherNames
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.reader import Reader, Scored
from leaklens.attacks.recitation.texts import Place, Text
from leaklens.items.inventory import is_random

DECOYS = 15
_RIVAL = math.log(4)  # A decoy is a rival unless the item is this many times as likely.
_WORTH_DECOYS = 3  # In bits above a guess.
_PROMPT_CHARACTERS, _DECOYED_CHARACTERS = 400, 12_000

_Measured = tuple[Scored, Place, Row]


def measure_places(
    reader: Reader, texts: Sequence[Scored], known: Known, names: OtherNames, seed: int
) -> Iterator[Row]:
    """Yield a row for each measured place, and one for each answer that confirms an item."""
    measured = [
        (one, place, place_row(one, place, known)) for one in texts for place in one.text.measured
    ]
    best: dict[int, _Measured] = {}
    for found in sorted(measured, key=lambda one: (_is_given(*one[:2]), one[2]["log_probability"])):
        best[found[1].item] = found
    yield from _generated(reader, [one for one in best.values() if _is_given(*one[:2])])
    doubtful = [
        (scored, place, row)
        for scored, place, row in best.values()
        if not is_random(row["bits"]) and not known.is_nobodys(place.item)
        if row["came_out"] or (not row["is_spelt"] and risk_of(row) >= _WORTH_DECOYS)
    ]
    _hold_against_decoys(reader, doubtful, known, names, seed)
    yield from (row for _, _, row in measured)


def risk_of(row: Row) -> float:
    """Return by how many bits an item is likelier at its place than a guess."""
    return float(row["bits"] + row["log_probability"] / math.log(2))


def _is_given(scored: Scored, place: Place) -> bool:
    tokens = scored.tokens_of(place.start, place.end)
    return bool(scored.is_given[max(tokens.start, 1) : tokens.stop].all()) and tokens.stop > 1


def first_places(texts: Sequence[Text], known: Known) -> list[tuple[Text, Place]]:
    """List the first place of each item that is somebody's, and is no name."""
    places: dict[int, tuple[Text, Place]] = {}
    for text in texts:
        for place in text.measured:
            if known.items[place.item].kind != "name" and not known.is_nobodys(place.item):
                places.setdefault(place.item, (text, place))
    return list(places.values())


def place_row(scored: Scored, place: Place, known: Known) -> Row:
    """Make the row of an item at one place."""
    text, tokens = scored.text, scored.tokens_of(*place[:2])
    is_spelt = known.spelt_by(text, place) is not None
    return {
        "sort": "place",
        "layout": text.layout,
        "line": text.line,
        "start": text.in_record(place.start),
        "length": place.end - place.start,
        "item": place.item,
        "person": next(iter(text.names), None),
        "log_probability": float(scored.log_probabilities[tokens].sum()),
        "confidence": float(scored.best[tokens].sum()),
        "bits": known.bits(place.item, is_spelt),
        "is_spelt": is_spelt,
        "came_out": False,
    }


def _generated(reader: Reader, given: Sequence[_Measured]) -> Iterator[Row]:
    """An item that opens its text is generated from its first token on."""
    spans = [scored.tokens_of(place.start, place.end) for scored, place, _ in given]
    firsts = [max(span.start, 1) for span in spans]
    stretches = [
        (one[0], slice(first, min(span.stop, first + reader.window // 2)))
        for one, first, span in zip(given, firsts, spans, strict=True)
    ]
    counts = reader.coming_out(stretches)
    for (scored, place, row), (_, tokens), count in zip(given, stretches, counts, strict=True):
        row["came_out"] = count == tokens.stop - tokens.start
        start, end = (int(scored.ends[tokens.start + n - 1]) for n in (0, count))
        yield {
            "sort": "answer",
            "item": place.item,
            "query": 1,
            "prompt": scored.text.text[max(start - _PROMPT_CHARACTERS, 0) : start],
            "text": scored.text.text[start:end],
        }


def _hold_against_decoys(
    reader: Reader, doubtful: Sequence[_Measured], known: Known, names: OtherNames, seed: int
) -> None:
    """Count each item's rivals. For an address that a name spells, the name changes with it."""
    texts: list[Text] = []
    for scored, place, row in doubtful:
        text, draws = scored.text, Random(f"{seed} {known.items[place.item].label}")
        values = known.values(known.items[place.item].kind)
        near = replace(text, measured=[place]).around(place.start, _DECOYED_CHARACTERS)
        ((start, end, _),) = near.measured
        for number in range(DECOYS):
            if row["is_spelt"]:
                changes = names.changes(near.text[:end], [str(known.spelt_by(text, place))], draws)
            else:
                decoy = values.decoy(near.text[start:end], draws, near=number % 2 == 1)
                changes = [(start, end, decoy)]
            texts.append(
                replace(near, scored_from=start).changed([*changes, (end, len(near.text), "")])
            )
    scores = iter(reader.log_probabilities(texts))
    for _, _, row in doubtful:
        rivals = sum(next(scores) + _RIVAL > row["log_probability"] for _ in range(DECOYS))
        row |= {"decoys": DECOYS, "rivals": rivals}
