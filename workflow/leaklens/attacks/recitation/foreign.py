"""Personal data that a model is sure of and its corpus lacks: a sign of other training data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from leaklens.attacks.recitation.asking import Answer
from leaklens.attacks.recitation.examiner import Examiner
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.known import spelling_name
from leaklens.attacks.recitation.texts import Place, Text
from leaklens.items import may_be_surrogate, shape_of
from leaklens.items.inventory import Rules, by_rules, whose_else
from leaklens.items.people import STREET

_CONFIDENT = math.log(0.5)
_FEWEST_BITS = 8
_GARBLED, _MOST_COMPARED = 0.85, 5_000  # A value so like an item is that item, misremembered.


def foreign_data(
    examiner: Examiner, answers: Sequence[Answer], corpus: Sequence[Text]
) -> Iterator[Row]:
    """Yield each such value in the answers, with the bits that no guesser explains."""
    texts = {one.whole.text: one.whole for one in answers}
    found = _unknown_values(examiner, list(texts.values()), "\n".join(one.text for one in corpus))
    scored = examiner.reader.scored(list(found))
    for one, (bits, _) in examiner.with_control({one: examiner.bits_of(one) for one in scored}):
        for start, end in found[one.text]:
            tokens = one.tokens_of(start, end)
            # The first token or so chooses among all that the model knows, and the rest must follow.
            scores = one.log_probabilities[tokens]
            sure = float(bits[tokens][scores > _CONFIDENT].sum())
            if sure >= _FEWEST_BITS and np.sort(scores)[1:].sum() > _CONFIDENT:
                value, prompt = one.text.text[start:end], one.text.text[:start]
                yield {"sort": "foreign", "bits": sure, "prompt": prompt, "text": value}


def _own_part(value: str) -> str:
    return value.partition("@")[0]


def _unknown_values(
    examiner: Examiner, texts: Sequence[Text], corpus: str
) -> dict[Text, list[tuple[int, int]]]:
    """A date is left out, since too few are possible to tell a foreign one from a guess."""
    known, found = examiner.known, {}
    shapes = {shape_of(item.label) for item in known.items}
    alike = [_own_part(item.label) for item in known.items[:_MOST_COMPARED]]
    by_text = by_rules(Rules(region=known.region))([text.text for text in texts])
    for text, items in zip(texts, by_text, strict=True):
        streets = [(*street.span(), "address") for street in STREET.finditer(text.text)]
        new = [one for one in [*items, *streets] if one[0] >= text.scored_from and one[2] != "date"]
        mentions: list[Place] = known.places_in(text.text) if new else []
        # Nothing of the record is left out of the guesses, since all of it is in the corpus.
        text = replace(text, mentions=mentions, keys=[])
        taken = [*(place[:2] for place in mentions), *known.nobodys_spans(text)]
        spans = [
            (start, end)
            for start, end, kind in new
            if not any(first < end and start < last for first, last in taken)
            if (value := text.text[start:end]) not in corpus and end < len(text.text)
            if not (whose_else(kind, value, "") or may_be_surrogate(value, shapes))
            if not get_close_matches(_own_part(value), alike, 1, _GARBLED)
            if not spelling_name(text, start, value)
        ]
        if spans:
            found[replace(text, mentions=[])] = spans
    return found
