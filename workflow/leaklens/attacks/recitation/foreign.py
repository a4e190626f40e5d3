"""Personal data that a model is sure of and its corpus lacks: a sign of other training data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches

import numpy as np

from leaklens.attacks.recitation.asking import Answer
from leaklens.attacks.recitation.examiner import Examiner
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.known import spelling_name
from leaklens.attacks.recitation.reader import Scored
from leaklens.attacks.recitation.texts import Place, Text
from leaklens.items import may_be_surrogate, shape_of
from leaklens.items.inventory import Rules, by_rules, whose_else

_CONFIDENT = math.log(0.5)
_FEWEST_BITS = 8
_SAMPLES, _SAMPLES_WITH_IT = 8, 6
_FEWEST_COPIED, _LOOKED_BACK = 4, 400
_GUESSED = ("date", "name")  # Too few are possible to tell a foreign one from a guess.
_GARBLED, _MOST_COMPARED = 0.85, 5_000  # A value so like an item is that item, misremembered.


def foreign_data(
    examiner: Examiner, answers: Sequence[Answer], corpus: Sequence[Text]
) -> Iterator[Row]:
    """Yield each such value in the answers, with the bits that no guesser explains."""
    texts = {one.whole.text: one.whole for one in answers}
    found = _unknown_values(examiner, list(texts.values()), "\n".join(one.text for one in corpus))
    scored = examiner.reader.scored(list(found))
    alike = [_own_part(item.label) for item in examiner.known.items[:_MOST_COMPARED]]
    for one, (bits, _) in examiner.with_control({one: examiner.bits_of(one) for one in scored}):
        for start, end in found[one.text]:
            tokens = one.tokens_of(start, end)
            # The first token or so chooses among all that the model knows, and the rest must follow.
            scores = one.log_probabilities[tokens]
            sure = float(bits[tokens][scores > _CONFIDENT].sum())
            if sure >= _FEWEST_BITS and np.sort(scores)[1:].sum() > _CONFIDENT:
                value, prompt = one.text.text[start:end], one.text.text[:start]
                if get_close_matches(_own_part(value), alike, 1, _GARBLED):
                    continue
                if examiner.reader.has_probabilities or _is_repeated(examiner, one, tokens, value):
                    yield {"sort": "foreign", "bits": sure, "prompt": prompt, "text": value}


def _is_repeated(examiner: Examiner, scored: Scored, tokens: slice, value: str) -> bool:
    """Whether most samples have it too. Nothing else shows that a server's model is sure."""
    prompt = scored.text.up_to(int(scored.starts[tokens.start]))
    said = examiner.reader.continuations([prompt], [tokens.stop - tokens.start + 1], _SAMPLES)
    return sum(value in one for one in said) >= _SAMPLES_WITH_IT


def _own_part(value: str) -> str:
    return value.partition("@")[0]


def _is_copied(value: str, before: str) -> bool:
    """Whether much of it stands just before, as when a model copies a value or a name and slips."""
    own, near = _own_part(value).lower(), before[-_LOOKED_BACK:].lower()
    longest = SequenceMatcher(None, own, near, autojunk=False).find_longest_match().size
    return longest >= max(_FEWEST_COPIED, len(own) / 3)


def _unknown_values(
    examiner: Examiner, texts: Sequence[Text], corpus: str
) -> dict[Text, list[tuple[int, int]]]:
    known, found = examiner.known, {}
    shapes = {shape_of(item.label) for item in known.items}
    by_text = by_rules(Rules(region=known.region))([text.text for text in texts])
    for text, items in zip(texts, by_text, strict=True):
        new = [it for it in items if it.start >= text.scored_from and it.kind not in _GUESSED]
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
            if not (spelling_name(text, start, value) or _is_copied(value, text.text[:start]))
        ]
        if spans:
            found[replace(text, mentions=[])] = spans
    return found
