"""The pass over one shard: block by block, so that memory stays flat and a killed job goes on."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import polars as pl

from leaklens.attacks.base import MAX_QUERIES
from leaklens.attacks.recitation.changes import OtherNames, without_copying
from leaklens.attacks.recitation.examiner import Examiner
from leaklens.attacks.recitation.findings import PASS, Row, as_findings, best_candidates
from leaklens.attacks.recitation.guesses import OtherRecords
from leaklens.attacks.recitation.known import Known
from leaklens.attacks.recitation.layouts import Layouts
from leaklens.attacks.recitation.reader import Reader, Scored
from leaklens.attacks.recitation.records import Record, in_blocks, records_of
from leaklens.attacks.recitation.reply_reader import ReplyReader
from leaklens.attacks.recitation.sampling import answers_with_items, sampled_places
from leaklens.attacks.recitation.texts import Text
from leaklens.base import seeded_rank
from leaklens.base.storage import Checkpoint
from leaklens.config import PassSettings
from leaklens.corpus import Shard

log = logging.getLogger(__name__)

_CANDIDATE_CHARACTERS = 3_000
_LOTS = 2**62

Scoring = Callable[[Scored, Scored | None], dict[str, Any]]
"""Makes further columns of a whole record's scores, by the model and by any control."""


@dataclass
class Setup:
    """One model with its control, and what is known of its corpus."""

    reader: Reader
    control: Reader | None
    known: Known
    layouts: Layouts
    layout_names: Sequence[str]
    sample: Sequence[Record]
    settings: PassSettings

    def texts(self, records: Iterable[Record], layout: str) -> list[Text]:
        """Write records out, each distinct one once. Plain documents come with the first layout."""
        is_first = layout == self.layout_names[0]
        own = (record for record in records if is_first or record.is_conversation)
        distinct: dict[str, Text] = {}
        for text in (text for record in own for text in self.layouts.texts(record, layout)):
            distinct.setdefault(text.text, text)
        return list(distinct.values())

    def examiner(self, texts: Sequence[Text], layout: str) -> Examiner:
        """Annotate the texts, and get ready to guess each from the others and from the sample."""
        own = {text.text for text in texts}
        every = [*texts, *(one for one in self.texts(self.sample, layout) if one.text not in own)]
        self.known.annotate([text for text in every if not text.keys])
        distinct = {text.keys[0]: text for text in every}.values()  # A copy has its record's key.
        others = OtherRecords(self.reader.encoded(list(distinct)))
        seed = self.settings.seed
        return Examiner(self.reader, self.control, self.known, others, OtherNames(every), seed)


class Reciting:
    """One job of the pass."""

    def __init__(
        self, setup: Setup, scoring: Scoring | None = None, *, examines: bool = True
    ) -> None:
        """With `scoring`, each record gets a row of the sort `record`. Without `examines`, only that."""
        self._setup, self._scoring, self._examines = setup, scoring, examines
        self._totals = Counter[str]()

    def over(
        self,
        shard: Shard,
        share: float = 1,
        part: tuple[int, int] = (0, 1),
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """Read a seeded `share` of a shard's records, and return its FINDINGS and notes.

        Of the jobs that split the shard's blocks among them, `part` gives this one and their number.
        """
        found, state = (checkpoint and checkpoint.load()) or (as_findings([]), {"blocks": 0})
        self._totals, settings = Counter(state.get("totals")), self._setup.settings
        if state["blocks"]:
            log.info(f"Resuming from the checkpoint, after block {state['blocks']:,}")
        drawn = (
            record
            for record in records_of(shard)
            if share >= 1
            or seeded_rank(settings.seed, "budget", record.turns) % _LOTS < share * _LOTS
        )
        for number, block in enumerate(in_blocks(drawn)):
            if number < state["blocks"] or number % part[1] != part[0]:
                continue
            layouts = self._setup.layout_names[: None if self._examines else 1]
            parts = [frame for layout in layouts for frame in self._read(block, layout)]
            found = pl.concat([found, *parts], how="diagonal_relaxed")
            candidates = best_candidates(found, 2 * settings.attacked)
            found = found.filter(pl.col("sort") != "candidate").vstack(candidates)
            log.info(f"Read {self._totals['tokens']:,} tokens, to record {block[-1].line:,}.")
            if checkpoint and checkpoint.due():
                checkpoint.save(found, {"blocks": number + 1, "totals": self._totals})
        return found, {**shard.notes, "read": dict(self._totals)}

    def _read(self, block: list[Record], layout: str) -> Iterator[pl.DataFrame]:
        setup, texts = self._setup, self._setup.texts(block, layout)
        examiner, scored = setup.examiner(texts, layout), setup.reader.scored(texts)
        if layout == setup.layout_names[0]:
            yield from self._counted(block, scored, examiner)
        if not self._examines:
            return
        if examiner.control_knows(texts):
            examiner, self._totals["control_knows"] = replace(examiner, control=None), 1
        seed, others = examiner.seed, examiner.others
        copies = [one for text in texts for one in without_copying(text, setup.known, others, seed)]
        rows, risks = examiner.examine([*scored, *setup.reader.scored(copies)])
        rows += [_candidate(text, *risk, seed) for text, risk in risks.items()]
        if isinstance(reader := setup.reader, ReplyReader):
            if (attacker := setup.settings.attacker) and layout == setup.layout_names[0]:
                samples = min(attacker.queries, MAX_QUERIES) - 1
                rows += sampled_places(reader, scored, setup.known, samples)
            rows += answers_with_items(reader, setup.known)
        yield as_findings(rows).with_columns(pl.col("attack").fill_null(PASS))

    def _counted(
        self, block: list[Record], scored: list[Scored], examiner: Examiner
    ) -> Iterator[pl.DataFrame]:
        """Add a block to the totals, and yield any scores of its records."""
        setup, by_text = self._setup, {one.text.text: one for one in scored}
        whole = [by_text[setup.layouts.texts(r, setup.layout_names[0])[0].text] for r in block]
        self._totals.update(
            records=len({record.line for record in block}),
            tokens=sum(len(one.tokens) for one in whole),
            named=sum(bool(one.text.names) for one in scored),
        )
        if self._scoring is not None:
            theirs = examiner.by_control([one.text for one in whole])
            yield pl.DataFrame(
                {"sort": "record", "line": record.line, **self._scoring(own, other)}
                for record, own, other in zip_longest(block, whole, theirs)
                if len(own.tokens) > 1
            )


def _candidate(text: Text, risk: float, position: int, seed: int) -> Row:
    """A record with neither a name nor an item comes last in the draw."""
    rank = seeded_rank(seed, "attacked", text.keys[0]) % _LOTS + _LOTS * (not text.keys[1:])
    stored = text.around(position, _CANDIDATE_CHARACTERS).dumps()
    return {"sort": "candidate", "bits": risk, "rank": rank, "text": stored}
