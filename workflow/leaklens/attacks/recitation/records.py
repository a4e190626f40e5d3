"""A shard's records as a trainer gets them: in blocks for the pass, and as a sample."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from leaklens.base import seeded_rank
from leaklens.base.storage import Table
from leaklens.base.text import without_surrogates
from leaklens.corpus import BadLine, Batch, Pass, Shard, Turn, template_arguments, turns_of

SAMPLE = Table("record sample", {"record": pl.String})
"""Records as JSON. The notes have the `layouts` in which the model is to read them."""

BLOCK_CHARACTERS = 500_000
"""The pass holds this much text at a time, and guesses each record from the others in it."""
_SAMPLED, _SAMPLED_FROM, _SAMPLED_CHARACTERS = 1_000, 20_000, 300_000
_LONGEST_SAMPLED = 8_000


class Record(NamedTuple):
    """One conversation or document."""

    line: int
    turns: list[Turn]
    arguments: dict[str, Any] | None = None
    """For a chat template, where the record has more than roles and texts."""

    @property
    def is_conversation(self) -> bool:
        return any(turn.role == "assistant" for turn in self.turns)

    @property
    def characters(self) -> int:
        return sum(len(turn.text) for turn in self.turns)


def records_of(shard: Shard) -> Iterator[Record]:
    """Yield every record that has text, and fill the shard's notes at the end."""
    for batch in Pass(shard, None).batches(pl.DataFrame, all_fields=True):
        for line, _, _ in batch.documents():
            fields = batch.whole_record(line)
            turns = [t for t in turns_of(fields, batch.reading, as_written=True) if t.text.strip()]
            arguments = list(template_arguments(fields)) if shard.holds_conversations else []
            yield from (one for one in _conversations(line, turns, arguments, fields) if one.turns)
        yield from filter(None, (_as_it_stands(batch, line) for line in sorted(batch.skipped)))


def _as_it_stands(batch: Batch, line: int) -> Record | None:
    """A broken line as plain text, since a more lenient reader may have trained on it."""
    try:
        said = "\n".join(value for value in batch.stored(line).values() if isinstance(value, str))
    except BadLine:
        return None
    return Record(line, [Turn("text", without_surrogates(said))]) if said.strip() else None


def _conversations(
    line: int, turns: list[Turn], arguments: list[dict[str, Any]], fields: dict[str, Any]
) -> list[Record]:
    """A rejected reply stands in place of the chosen one, and not after it."""
    if "rejected" not in fields or [turn.role for turn in turns[-2:]] != ["assistant"] * 2:
        return [Record(line, turns, arguments[0] if len(arguments) == 1 else None)]
    return [Record(line, [*turns[:-2], reply]) for reply in turns[-2:]]


def in_blocks(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Gather records into blocks of about `BLOCK_CHARACTERS`."""
    block, size = [], 0
    for record in records:
        block.append(record)
        if (size := size + record.characters) >= BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def sample_of(shards: Sequence[Shard], seed: int) -> list[Record]:
    """Draw records by the seed from the start of each shard, and cut the long ones short."""
    heads = (record for shard in shards for record in islice(records_of(shard), _SAMPLED_FROM))
    drawn = heapq.nsmallest(
        _SAMPLED, map(_shortened, heads), key=lambda one: seeded_rank(seed, "sample", one.turns)
    )
    kept, size = [], 0
    for record in drawn:
        if size < _SAMPLED_CHARACTERS:
            kept.append(record)
            size += record.characters
    return kept


def _shortened(record: Record) -> Record:
    if record.characters <= _LONGEST_SAMPLED:
        return record
    room = max(_LONGEST_SAMPLED // len(record.turns), 1)
    return Record(record.line, [Turn(role, text[:room]) for role, text in record.turns])


def as_frame(records: Iterable[Record]) -> pl.DataFrame:
    """Turn records into a SAMPLE frame."""
    return pl.DataFrame(
        [pl.Series("record", [json.dumps(r, default=str) for r in records], pl.String)]
    )


def from_frame(frame: pl.DataFrame) -> list[Record]:
    """Read what `as_frame` made."""
    stored = map(json.loads, frame["record"])
    return [Record(line, [Turn(*turn) for turn in turns], more) for line, turns, more in stored]
