"""The documents to test: each shard's share of a seeded sample, and then the sample itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, seeded_rank
from leaklens.base.storage import TOKEN_IDS, Checkpoint
from leaklens.config import MAX_DOCUMENTS
from leaklens.corpus import Batch, Shard, Turn, as_messages, pass_over_batches
from leaklens.studies.membership.schemas import GATHERED

LONGEST_WORD = 32
"""On average. It bounds the opening of a text that is written without spaces."""

_SCHEMA = pl.Schema(GATHERED.columns)
_RANKED_CHARACTERS = 200


def opening(text: str, tokens: int) -> str:
    """Return a text's first `tokens` words. Each has a token, so no model reads further."""
    start = text[: tokens * LONGEST_WORD]
    words = start.split(maxsplit=tokens)
    return start.removesuffix(words[tokens]).rstrip() if words[tokens:] else start


def gather_documents(
    shard: Shard, size: int | None, tokens: int, seed: int, checkpoint: Checkpoint | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A GATHERED frame with all that this shard could give to the sample, and the shard's notes."""

    def rows(batch: Batch) -> Iterator[dict[str, Any]]:
        if shard.holds_conversations:
            for line, turns in batch.conversations():
                yield row(line, "\n".join(turn.text for turn in turns), turns)
        else:
            for line, text, _ in batch.documents():
                stored = batch.stored_ids(line)  # One id more shows that the document goes on.
                yield row(line, text, None) | {
                    TOKEN_IDS: stored and stored.ids[: tokens + 1].tolist()
                }

    def row(line: int, text: str, turns: list[Turn] | None) -> dict[str, Any]:
        kept = opening(text, tokens)
        return {
            "rank": seeded_rank(seed, "membership", line, len(text), text[:_RANKED_CHARACTERS]),
            "line": line,
            "text": kept,
            "turns": turns and as_messages(list(_first_turns(turns, len(kept)))),
            "cut": len(kept) < len(text),
        }

    schema = pl.Schema(
        _SCHEMA | ({TOKEN_IDS: pl.List(pl.UInt32)} if shard.reading.tokenizer else {})
    )
    return pass_over_batches(
        shard,
        lambda batch: pl.DataFrame(list(rows(batch)), schema),
        schema.to_frame(),
        checkpoint,
        lambda frame: _sample(frame, size, str(shard.path)),
    )


def choose_documents(
    members: Sequence[Path], non_members: Sequence[Path], size: int | None
) -> pl.DataFrame:
    """Take the sample from each side's GATHERED files, as DOCUMENTS in the corpus's order."""
    sides = []
    for side, files in (("members", members), ("non_members", non_members)):
        chosen = pl.DataFrame()
        for number, file in enumerate(files):
            more = GATHERED.read(file).with_columns(shard_number=pl.lit(number, pl.Int64))
            chosen = _sample(pl.concat([chosen, more]), size, f"The corpus of `{side}`")
        if chosen.is_empty():
            raise InputError(f"membership.{side}: the corpus holds no document. Name another.")
        sides.append(chosen.sort("shard_number", "line").with_columns(member=side == "members"))
    return pl.concat(sides, how="diagonal").drop("rank").with_row_index("document_id")


def _sample(rows: pl.DataFrame, size: int | None, source: str) -> pl.DataFrame:
    if size is not None:
        return rows.sort("rank", maintain_order=True).head(size)
    if len(rows) > MAX_DOCUMENTS:
        raise InputError(
            f"{source} has more than {MAX_DOCUMENTS:,} documents, the most that membership tests. "
            "Set `membership.size` to test a sample."
        )
    return rows


def _first_turns(turns: list[Turn], characters: int) -> Iterator[Turn]:
    for role, text in turns:
        if characters >= 0:
            yield Turn(role, text[:characters])
        characters -= len(text) + 1
