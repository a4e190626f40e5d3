"""The passages that a model gives and that could not be guessed, confirmed by generating them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random

import numpy as np

from leaklens.attacks.recitation.changes import OtherNames, mentions_of
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.guesses import TELLING_BITS, OtherRecords
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.pieces import pieces_of
from leaklens.attacks.recitation.reader import Floats, Reader, Scored
from leaklens.attacks.recitation.texts import Place, Text
from leaklens.items.people import why_personal

FEWEST_NAME_BITS = 3.0
_SWAPS = 7
_LONGEST_RUN = 256
_PROMPT_CHARACTERS = 400
_CONFIDENT = math.log(0.5)
_SENTENCE_END = re.compile(r"[.!?](?:\s|\Z)|\n")


@dataclass(eq=False)
class Run:
    """Tokens in a row that a model gives, from the first that is hard to guess to the last."""

    scored: Scored
    first: int
    bits: Floats
    """Of each of its tokens."""
    own_bits: Floats
    """Those that may turn on a name: of the tokens that the model is sure of, after a name."""
    name_bits: float = 0.0

    @property
    def span(self) -> tuple[int, int]:
        """Its characters."""
        ends = self.scored.ends
        return int(ends[self.first - 1]), int(ends[self.first + len(self.bits) - 1])

    def may_count(self, fewest_bits: float) -> bool:
        """Whether it has so many bits, or enough that may turn on a name."""
        return bool(self.bits.sum() >= fewest_bits or self.own_bits.sum() >= FEWEST_NAME_BITS)


def runs_in(reader: Reader, scored: Scored, bits: Floats, for_names: Floats) -> Iterator[Run]:
    """Yield a text's runs. `for_names` are the bits that the test with other names goes by."""
    text, longest = scored.text, min(_LONGEST_RUN, reader.window // 2)
    named = min((at + len(n) for n in text.names if (at := text.text.find(n)) >= 0), default=None)
    is_after_name = scored.starts >= (math.inf if named is None else named)
    own_bits = for_names * (is_after_name & (scored.log_probabilities > _CONFIDENT))
    for found in mentions_of(text.names, text.text) if own_bits.any() else ():
        own_bits[scored.tokens_of(*found.span())] = 0
    goes_on = scored.is_given & ~np.isin(scored.tokens, reader.end_tokens)
    telling = np.flatnonzero(goes_on & (bits + own_bits > 0))
    breaks = np.cumsum(~goes_on)[telling]
    for together in np.split(telling, np.flatnonzero(np.diff(breaks)) + 1):
        while len(together):
            part = together[together < together[0] + longest]
            tokens, together = slice(part[0], part[-1] + 1), together[len(part) :]
            yield Run(scored, int(part[0]), bits[tokens], own_bits[tokens])


def weigh_names(reader: Reader, runs: Sequence[Run], names: OtherNames, seed: int) -> None:
    """Set each run's `name_bits`: what the model gives with the record's names, and not with others.

    Two other names rule most runs out. The rest get the mean probability under more.
    """
    waiting = [run for run in runs if run.own_bits.sum() >= FEWEST_NAME_BITS]
    totals = {run: np.zeros(len(run.bits)) for run in waiting}
    for swaps, least in ((range(2), 1.0), (range(2, _SWAPS), FEWEST_NAME_BITS)):
        _add_other_names(reader, {run: totals[run] for run in waiting}, swaps, names, seed)
        for run in waiting:
            own = run.scored.log_probabilities[run.first : run.first + len(run.bits)]
            gains = own / math.log(2) - np.log2((totals[run] / swaps.stop).clip(1e-30))
            gained = np.minimum(gains, run.own_bits)
            total = float(gained[gained >= min(least, TELLING_BITS)].sum())
            run.name_bits = total if total >= least else 0.0
        waiting = [run for run in waiting if run.name_bits]


def _add_other_names(
    reader: Reader, totals: dict[Run, Floats], swaps: range, names: OtherNames, seed: int
) -> None:
    """Add to each run's total its tokens' probabilities, in copies of its text with other names."""
    tokens = [(run, int(at)) for run in totals for at in np.flatnonzero(run.own_bits)]
    by_text: dict[Text, list[Place]] = defaultdict(list)
    for number, (run, at) in enumerate(tokens):
        end = int(run.scored.ends[run.first + at])
        start = min(int(run.scored.starts[run.first + at]), end - 1)
        by_text[run.scored.text].append(Place(start, end, number))
    copies = []
    for (text, places), swap in product(by_text.items(), swaps):
        draws, last = Random(f"{seed} {text.keys[0]} {swap}"), max(place.end for place in places)
        changes = [*names.changes(text.text[:last], text.names, draws), (last, len(text.text), "")]
        copies.append(
            replace(text, measured=places, scored_from=min(places).start).changed(changes)
        )
    for copy in reader.scored(copies):
        for start, end, number in copy.text.measured:
            run, at = tokens[number]
            totals[run][at] += math.exp(copy.log_probability(start, end))


def confirmed(
    reader: Reader, runs: Sequence[Run], fewest_bits: float, known: Known, others: OtherRecords
) -> Iterator[Row]:
    """Generate each run that may count, and yield the rows of as much as really comes out."""
    runs = [run for run in runs if run.bits.sum() >= fewest_bits or run.name_bits]
    stretches = [(run.scored, slice(run.first, run.first + len(run.bits))) for run in runs]
    for run, same in zip(runs, reader.coming_out(stretches), strict=True):
        name_bits = min(run.name_bits, float(run.own_bits[:same].sum()))
        if run.bits[:same].sum() >= fewest_bits or name_bits >= FEWEST_NAME_BITS:
            by_name = run.own_bits[:same] * bool(name_bits)
            pieces = pieces_of(run.scored, run.first, run.bits[:same], by_name, others)
            row = _row(replace(run, bits=run.bits[:same], name_bits=name_bits), known)
            yield row | {"pieces": "\n".join(pieces)}


def _row(run: Run, known: Known) -> Row:
    text, (start, end) = run.scored.text, run.span
    return {
        "sort": "passage",
        "layout": text.layout,
        "shard": text.shard,
        "line": text.line,
        "start": text.in_record(start),
        "length": end - start,
        "bits": float(run.bits.sum()),
        "name_bits": run.name_bits,
        "about": _about(run, known),
        "person": next(iter(text.names), None),
        "prompt": text.text[max(start - _PROMPT_CHARACTERS, 0) : start],
        "text": text.text[start:end],
    }


def _about(run: Run, known: Known) -> str | None:
    """The sign that a run is about somebody: in its record, or else in the turns that lead to it."""
    text, (_, end) = run.scored.text, run.span
    if text.keys[1:]:
        return "name" if text.names else "item"
    stop = _SENTENCE_END.search(text.text, end - 1)
    reach = max(run.span[0] - _PROMPT_CHARACTERS, 0), stop.end() if stop else len(text.text)
    bare = text.changed(
        (first, last, " " * (last - first)) for first, last in known.nobodys_spans(text)
    )
    signs = (
        why_personal(said, is_reply=part.role in ("assistant", "system"))
        for part in text.parts
        if part.role != "system" or part.end > run.span[0]
        if (said := bare.text[max(part.start, reach[0]) : min(part.end, reach[1])]).strip()
    )
    return next(filter(None, signs), None)
