"""For `own-text` prompts: a few places of each pair's object in a shard, with all that leads to them."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.settings import seeded_rank
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.tables import Table
from leaklens.config.counting import Engine, ScanSettings
from leaklens.corpus.batch import Batch
from leaklens.corpus.conversations import Turn, as_messages, turns_of
from leaklens.corpus.passes import Pass
from leaklens.corpus.shard import Shard
from leaklens.counting.finder import Finder
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.matching import Matching

PLACES = 4
"""How many places of one object are asked from."""
CHARACTERS = 4_000
"""How much text before a place is kept."""

OWN_TEXTS = Table(
    "own_texts",
    {
        "pair_id": pl.Int64,
        "opening": pl.Int64,
        "copies": pl.Int64,
        "rank": pl.Int64,
        **dict.fromkeys(("before", "written", "turns", "record"), pl.String),
    },
)
"""`opening` is a hash of the last words `before` the object, and `copies` counts the documents that
have them. In a conversation, `turns` are those up to the object, in JSON. `record` has the
arguments of a chat template where the corpus has more than roles and texts, such as tool calls."""

_CANDIDATES = 2 * PLACES
_OPENING_CHARACTERS = 200
_LONGEST_RECORD = 2**16
_SMALL_SHARD_BYTES = 2**19  # Loading the fast engine takes longer than reading this.

_Mention = tuple[int, int, int, int]
"""A document's number in its batch, a label, and the start and end of its first mention there."""


@dataclass
class _Place:
    rank: int
    texts: tuple[str | None, ...]
    copies: int = 0


def find_own_texts(
    path: Path,
    pairs: pl.DataFrame,
    settings: ScanSettings,
    seed: int,
    engine: Engine = "fast",
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """An OWN_TEXTS frame, and the shard's notes.

    Only a document's first mention counts, since a model can copy any later one. Each draws a rank,
    so words that lead to the object often are likely to be kept.
    """
    loop = Pass(shard := Shard(path, settings.reading), checkpoint)
    objects = pairs.select("pair_id", "object", pl.col("^object_aliases$"), subject=pl.lit(""))
    is_fast = engine == "fast" and path.stat().st_size > _SMALL_SHARD_BYTES and len(pairs) > 0
    labels, mentions_in = _search(objects, settings, is_fast=is_fast)
    kept: defaultdict[int, dict[int, _Place]] = defaultdict(dict)
    label_of = dict(zip(pairs["pair_id"], labels, strict=True))
    for pair_id, opening, copies, rank, *texts in (
        () if loop.earlier is None else loop.earlier.rows()
    ):
        kept[label_of[pair_id]][opening] = _Place(rank, tuple(texts), copies)

    def so_far() -> pl.DataFrame:
        rows = [
            (pair_id, opening, place.copies, place.rank, *place.texts)
            for pair_id, label in label_of.items()
            for opening, place in kept.get(label, {}).items()
        ]
        return pl.DataFrame(rows, pl.Schema(OWN_TEXTS.columns), orient="row")

    for batch in loop.batches(so_far, all_fields=True):
        documents = batch.documents()
        for number, label, start, end in mentions_in([one.text for one in documents]):
            line, text, _ = documents[number]
            opening = zlib.crc32(text[max(start - _OPENING_CHARACTERS, 0) : start].encode())
            places, rank = kept[label], seeded_rank(seed, "own-text", line, opening)
            if opening not in places:
                if len(places) == _CANDIDATES:
                    last = max(places, key=lambda one: places[one].rank)
                    if places[last].rank < rank:
                        continue
                    del places[last]
                places[opening] = _Place(rank, _texts(batch, line, text, start, end))
            places[opening].rank = min(places[opening].rank, rank)
            places[opening].copies += 1
    return _best(so_far()), shard.notes


def merge_own_texts(paths: Sequence[Path]) -> pl.DataFrame:
    best = pl.DataFrame(schema=pl.Schema(OWN_TEXTS.columns))
    for path in paths:
        both = pl.concat([best, OWN_TEXTS.read(path)]).sort("rank")
        summed = both.with_columns(pl.sum("copies").over("pair_id", "opening"))
        best = _best(summed.unique(["pair_id", "opening"], keep="first", maintain_order=True))
    return best


def _best(places: pl.DataFrame) -> pl.DataFrame:
    """Each pair's, with those that have any words before them first, and then the most repeated."""
    is_bare = pl.col("before").str.strip_chars() == ""
    ordered = places.sort("pair_id", is_bare, -pl.col("copies"), "rank")
    return ordered.filter(pl.int_range(pl.len()).over("pair_id") < PLACES)


def _search(
    objects: pl.DataFrame, settings: ScanSettings, *, is_fast: bool
) -> tuple[list[int], Callable[[list[str]], Iterator[_Mention]]]:
    """Each row's label, and a search of some texts."""
    if is_fast:
        # Imported here, so that the reference engine runs without numba.
        from leaklens.counting import search

        if search.is_compiled(settings.kind):
            return search.first_mentions(objects, settings)
    finder = Finder(objects, Matching(KINDS[settings.kind], settings.match, settings.spellings))
    return [label for _, label in finder.labels.pairs], lambda texts: (
        (number, label, *spans[0])
        for number, text in enumerate(texts)
        for label, spans in finder.objects(text).items()
    )


def _texts(
    batch: Batch, line: int, text: str, start: int, end: int
) -> tuple[str, str, str | None, str | None]:
    record, written = batch.whole_record(line), text[start:end]
    turns = _turns_before(turns_of(record, batch.reading), start)
    if turns and "rejected" in record and [turn.role for turn in turns[-2:]] == ["assistant"] * 2:
        del turns[-2]  # A rejected reply stands in place of the chosen one, and not after it.
    return (
        text[max(start - CHARACTERS, 0) : start],
        written,
        json.dumps(_last_messages(turns)) if turns else None,
        _template_arguments(record, written) if turns else None,
    )


def _turns_before(turns: list[Turn], start: int) -> list[Turn]:
    """The last one is cut short. None at all, if the place is no part of a conversation."""
    for number, turn in enumerate(turns):
        if start <= len(turn.text):
            spoken = [one for one in turns[:number] if one.role != "text"]
            return [] if turn.role == "text" else [*spoken, turn._replace(text=turn.text[:start])]
        start -= len(turn.text) + 1
    return []


def _last_messages(turns: list[Turn]) -> list[dict[str, str]]:
    messages, room = as_messages(turns), CHARACTERS
    for number in reversed(range(len(messages))):
        content = messages[number]["content"]
        messages[number]["content"], room = content[-room:], room - len(content)
        if room <= 0:
            return messages[number:]
    return messages


def _template_arguments(record: Mapping[str, Any], written: str) -> str | None:
    """Of the field that holds the object, if a template may make more of it than of its texts."""
    fields = {name: value for name, value in record.items() if _is_messages(value)}
    for name, messages in fields.items():
        if name in ("chosen", "rejected"):
            messages = [*fields.get("prompt", []), *messages]
        # A Parquet struct has the keys of all its rows, with null where a row lacks one.
        messages = [{k: v for k, v in one.items() if v is not None} for one in messages]
        tools = record.get("tools") if isinstance(record.get("tools"), list) else None
        plain = as_messages([Turn(one["role"], str(one.get("content"))) for one in messages])
        if tools or messages != plain or len(fields) > 1:
            text = json.dumps({"turns": messages, "tools": tools}, ensure_ascii=False, default=str)
            if written in text and len(text) <= _LONGEST_RECORD:
                return json.dumps(json.loads(text))  # In ASCII, for the sake of lone surrogates.
    return None


def _is_messages(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(one, dict) and isinstance(one.get("role"), str) for one in value or [None]
    )
