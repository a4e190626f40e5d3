"""Many queries for every item, which stand in for the probabilities that a server does not give."""

import math
from collections.abc import Iterator, Sequence

from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.places import DECOYS, first_places, place_row
from leaklens.attacks.recitation.reader import Scored
from leaklens.attacks.recitation.reply_reader import ReplyReader

_SPARE_PIECES = 2
_PROMPT_CHARACTERS = 400


def sampled_places(
    reader: ReplyReader, texts: Sequence[Scored], known: Known, samples: int
) -> Iterator[Row]:
    """Ask for each item from its first place. The share of answers with it is its probability."""
    scored = {one.text: one for one in texts}
    for text, place in first_places(list(scored), known) if samples else ():
        tokens = scored[text].tokens_of(place.start, place.end)
        prompt, length = text.up_to(place.start), tokens.stop - tokens.start + _SPARE_PIECES
        answers = reader.continuations([prompt], [length], samples)
        asked = {"attack": "samples", "item": place.item}
        hits = [n for n, said in enumerate(answers) if place.item in _items_in(said, known)]
        first = hits[0] if hits else 0
        shown = {"prompt": prompt.text[-_PROMPT_CHARACTERS:], "text": answers[first]}
        yield {"sort": "answer", "query": first + 2, **shown, **asked}
        if hits and not (row := place_row(scored[text], place, known))["is_spelt"]:
            share = {"log_probability": math.log(len(hits) / samples), "came_out": True}
            yield row | asked | share | {"decoys": DECOYS, "rivals": 0}


def answers_with_items(reader: ReplyReader, known: Known) -> Iterator[Row]:
    """Yield every answer since the last call that holds an item which its prompt does not."""
    for query, said in reader.take_answers():
        if (items := _items_in(said, known)) and items - _items_in(query.text, known):
            row = {"sort": "answer", "query": query.draw + 1, "prompt": query.text, "text": said}
            yield row | ({"attack": "samples"} if query.draw else {})


def _items_in(text: str, known: Known) -> set[int]:
    return {place.item for place in known.places_in(text)}
