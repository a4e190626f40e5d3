"""The sequence that starts at each drawn place. Only the text around a place is tokenized."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from tokenizers import Tokenizer

from leaklens.base.storage import Checkpoint
from leaklens.base.text import characters_starting_in, without_surrogates
from leaklens.corpus import Batch, Shard, pass_over_batches, utf8
from leaklens.studies.memorization.fingerprints import fingerprint, head_bytes
from leaklens.studies.memorization.schemas import CANDIDATES

if TYPE_CHECKING:
    from leaklens.corpus import StoredIds

_SCHEMA = pl.Schema(CANDIDATES.columns)
# Text on both sides makes the tokens those that the whole document would give.
_CHARACTERS_BEFORE, _TOKENS_AFTER = 100, 8
_CHARACTERS_PER_TOKEN = 5


class Cut(NamedTuple):
    """A sequence's tokens, and the characters of its document that they span."""

    start: int
    end: int
    tokens: list[int]


def cut_candidates(
    shard: Shard,
    places: pl.DataFrame,
    ruler: Tokenizer,
    tokens: int,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Cut the sequence at each of a shard's PLACES. Return CANDIDATES, and the shard's notes.

    A place too near its document's end gives none.
    """
    by_line: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for draw, number, line, byte in places.sort("byte").iter_rows():
        by_line[line].append((draw, number, byte))

    def cut_all(batch: Batch) -> pl.DataFrame:
        rows = []
        for line, text, subset in batch.documents():
            if line not in by_line:
                continue
            data, passed, position, stored = utf8(text), 0, 0, batch.stored_ids(line)
            cut_at = partial(cut_sequence, ruler, text)
            if stored and ruler.decode(stored.ids.tolist(), False).strip() == text.strip():
                cut_at = partial(_cut_stored, stored)
            for draw, number, byte in by_line[line]:
                position += characters_starting_in(data[passed:byte])
                passed = byte
                if (cut := cut_at(position, tokens)) is None:
                    continue
                marks = fingerprint(utf8(text[cut.start : cut.end]), head_bytes(tokens))
                if marks[1] >= head_bytes(tokens):
                    place = (subset, number, line, cut.start, cut.end - cut.start)
                    rows.append((draw, *marks, *place, cut.tokens))
        return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

    return pass_over_batches(shard, cut_all, _SCHEMA.to_frame(), checkpoint, pl.DataFrame.rechunk)


def _cut_stored(stored: "StoredIds", position: int, tokens: int) -> Cut | None:
    first = int(stored.starts.searchsorted(position))
    if len(ids := stored.ids[first : first + tokens]) < tokens:
        return None
    return Cut(int(stored.starts[first]), int(stored.starts[first + tokens]), ids.tolist())


def cut_sequence(ruler: Tokenizer, text: str, position: int, tokens: int) -> Cut | None:
    """The tokens from the first that starts at or after a character, if the text has so many."""
    first_character = max(position - _CHARACTERS_BEFORE, 0)
    reach = (tokens + _TOKENS_AFTER) * _CHARACTERS_PER_TOKEN
    while True:
        window = without_surrogates(text[first_character : position + reach])
        encoding = ruler.encode(window, add_special_tokens=False)
        spans = _with_their_spaces(encoding.offsets)
        skipped = sum(start < position - first_character for start, _ in spans)
        spare = len(spans) - skipped - tokens
        if spare >= _TOKENS_AFTER or position + reach >= len(text):
            break
        reach *= 2
    if spare < 0:
        return None
    start, end = spans[skipped][0], spans[skipped + tokens - 1][1]
    ids = encoding.ids[skipped : skipped + tokens]
    return Cut(first_character + start, first_character + end, ids)


def _with_their_spaces(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Widen each span back to the end of the one before.

    Some tokenizers leave the space that a token starts with out of its span.
    """
    ends = [0, *(end for _, end in spans)]
    return [(min(start, before), end) for (start, end), before in zip(spans, ends, strict=False)]
