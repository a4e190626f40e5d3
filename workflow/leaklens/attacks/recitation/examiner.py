"""All that is found out about one model on some texts, with its control's help."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from leaklens.attacks.recitation.changes import OtherNames
from leaklens.attacks.recitation.findings import SPARE_BITS, Row
from leaklens.attacks.recitation.guesses import TELLING_BITS, WORD, OtherRecords
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.passages import Run, confirmed, runs_in, weigh_names
from leaklens.attacks.recitation.places import measure_places, risk_of
from leaklens.attacks.recitation.reader import Floats, Reader, Scored
from leaklens.attacks.recitation.texts import Text
from leaklens.items.people import is_word

_LEXICON_BITS, _FREE_LETTERS = 15.0, 3
_BITS_A_LETTER = 4.0  # The smallest language models need under 3, and letters by lot 4.7.
_TESTED_ON_CONTROL = 32
_PUBLIC = math.log(1 / 256)  # Sixty times a guess.


class Examined(NamedTuple):
    """What some texts show."""

    rows: list[Row]
    risks: dict[Text, tuple[float, int]]
    """For each text, the most bits that the model gives beyond a guess, and at which character."""


@dataclass
class Examiner:
    """A model, and all that a guesser has in its place."""

    reader: Reader
    control: Reader | None
    known: Known
    others: OtherRecords
    names: OtherNames
    seed: int
    taught: OtherRecords | None = None
    """What an attacker has trained it on."""
    read_by_control: dict[tuple[str, int], Scored] = field(default_factory=dict)

    def examine(self, texts: Sequence[Scored]) -> Examined:
        """Find the texts' passages, and measure their items."""
        fewest_bits = math.log2(max(self.others.tokens, 2)) + SPARE_BITS
        bits = {one: self.bits_of(one) for one in texts}
        runs = {one: list(runs_in(self.reader, one, own, own)) for one, own in bits.items()}
        # A control can only make a token easier to guess, so it need not read the other texts.
        hopeful = [one for one in texts if any(run.may_count(fewest_bits) for run in runs[one])]
        for one, both in self.with_control({one: bits[one] for one in hopeful}):
            runs[one] = list(runs_in(self.reader, one, *both))
        every = [run for own in runs.values() for run in own]
        # Each other name costs a server many queries, and a long run counts whatever they show.
        short = [run for run in every if run.bits.sum() < fewest_bits]
        weigh_names(
            self.reader, every if self.reader.has_probabilities else short, self.names, self.seed
        )
        rows = list(confirmed(self.reader, every, fewest_bits, self.known, self.others))
        places = list(measure_places(self.reader, texts, self.known, self.names, self.seed))
        self.mark_public(texts, places)
        measured = (row for row in places if row["sort"] == "place")
        risks = {}
        for one in texts:
            own = [(risk_of(next(measured)), place) for place in one.text.measured]
            found = [(risk, p.start) for risk, p in own if not self.known.is_nobodys(p.item)]
            found += [(float(run.bits.sum()), run.span[0]) for run in runs[one]]
            risks[one.text] = max(found, default=(0.0, one.text.scored_from))
        return Examined(rows + places, risks)

    def mark_public(self, texts: Sequence[Scored], rows: Sequence[Row]) -> None:
        """Mark the names and birthdays that the control finds likely too, as a president's."""
        places = [(one.text, place) for one in texts for place in one.text.measured]
        likely = [
            (text, place, row)
            for (text, place), row in zip(
                places, (r for r in rows if r["sort"] == "place"), strict=True
            )
            if row.get("decoys") and self.known.may_be_public(place.item)
        ]
        theirs = self.by_control([text for text, _, _ in likely])
        for (_, place, row), control in zip(likely, theirs, strict=False):
            row["is_public"] = control.log_probability(place.start, place.end) >= _PUBLIC

    def bits_of(self, scored: Scored) -> Floats:
        """Return by how many bits the model beats a guess at each token of words that it gives.

        So a token that it gives by luck, with a low probability, counts for little.
        """
        bits = _beyond(self.others.bits(scored, scored.is_given & scored.is_in_words), scored)
        if self.taught is not None:
            bits = np.minimum(bits, self.taught.bits(scored, bits > 0))
        for start, end in self.known.nobodys_spans(scored.text) if bits.any() else ():
            bits[scored.tokens_of(start, end)] = 0
        return bits

    def with_control(
        self, bits: dict[Scored, Floats]
    ) -> Iterator[tuple[Scored, tuple[Floats, Floats]]]:
        """Yield each text's bits with the control's guesses, for passages and for names.

        A control that gives a street or an item may have learned the same file, so there it is no
        guesser. Where no control knows English, the lexicon stands in for one that does.
        """
        theirs = self.by_control([one.text for one in bits])
        for (one, own), control in zip_longest(bits.items(), theirs):
            words, surprise = _plain_words(one), np.full(len(own), np.inf)
            if control is not None:
                surprise = -control.on_tokens_of(one) / math.log(2)
            knows_english = _knows_english(one, words, surprise)
            for start, end, item in one.text.mentions:
                if not self.known.may_be_public(item):
                    surprise[one.tokens_of(start, end)] = np.inf
            least = np.minimum(own, _beyond(surprise, one))
            yield one, (_within_lexicon(one, least, words, knows_english), least)

    def by_control(self, texts: Sequence[Text]) -> list[Scored]:
        """Return the control's scores, or none without a control. It reads no text twice."""
        if self.control is None:
            return []
        read, keys = self.read_by_control, [(text.text, text.scored_from) for text in texts]
        unread = {key: text for key, text in zip(keys, texts, strict=True) if key not in read}
        read |= zip(unread, self.control.scored(list(unread.values())), strict=True)
        return [read[key] for key in keys]

    def control_knows(self, texts: Sequence[Text]) -> bool:
        """Whether the control itself gives most named records' words only with their own names."""
        named = [text for text in texts if text.names][:_TESTED_ON_CONTROL]
        if self.control is None or not named or not self._shares_tokens(named[0]):
            return False
        runs: list[Run] = []
        for one in self.by_control(named):
            bits = self.bits_of(one)
            runs += runs_in(self.control, one, bits, bits)
        weigh_names(self.control, runs, self.names, self.seed)
        return 2 * len({run.scored for run in runs if run.name_bits}) > len(named)

    def _shares_tokens(self, text: Text) -> bool:
        readers = filter(None, (self.reader, self.control))
        return len({tuple(reader.encoded([text])[0].tokens) for reader in readers}) == 1


def _beyond(guess_bits: Floats, scored: Scored) -> Floats:
    bits = guess_bits + scored.log_probabilities / math.log(2)
    return np.where(bits >= TELLING_BITS, bits, 0)


def _plain_words(scored: Scored) -> dict[tuple[int, int], int]:
    """The first and the next token of each ordinary English word that was scored, with its letters."""
    text, words = scored.text.text, {}
    for word in WORD.finditer(text, scored.text.scored_from):
        before = text[max(word.start() - 4, 0) : word.start()].rstrip(" ")
        if is_word(word[0]) and (word[0].islower() or before[-1:] in ".!?:\n>"):
            tokens = scored.tokens_of(*word.span())
            words[tokens.start, tokens.stop] = len(word[0])
    return words


def _knows_english(scored: Scored, words: dict[tuple[int, int], int], surprise: Floats) -> bool:
    bits = sum(surprise[start:stop].sum() for start, stop in words)
    return bool(bits <= _BITS_A_LETTER * sum(words.values()))


def _within_lexicon(
    scored: Scored, bits: Floats, words: dict[tuple[int, int], int], is_guessed: bool
) -> Floats:
    """An ordinary word is one of a lexicon, however many tokens it has.

    If no control has guessed at it, it is also taken to be the easier, the shorter it is.
    """
    bits = bits.copy()
    for (start, stop), letters in words.items():
        most = _LEXICON_BITS
        if not is_guessed:
            doubt = scored.log_probabilities[start:stop].sum() / math.log(2)
            most = max(letters - _FREE_LETTERS + doubt, 0)
        if (total := bits[start:stop].sum()) > most:
            bits[start:stop] *= most / total
    return bits
