"""What attacks take from a shard: the text round each object, and text that holds none."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.prompts.replay import HASH_BITS, Best, lowest_ranks
from leaklens.base.settings import seeded_rank
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CHAT_COLUMNS
from leaklens.base.storage.tables import Table
from leaklens.base.text import splits_word
from leaklens.config.inference import ReplaySettings
from leaklens.corpus.batch import Batch
from leaklens.corpus.conversations import as_messages
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.counting.finder import Finder
from leaklens.counting.recognizer import Recognizer
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.base import PatternKind, Span
from leaklens.items.kinds.matching import Matching

CHARACTERS_PER_TOKEN = 4
"""Corpus text is cut by characters, so that every model and the control read the same."""

RETAINED = Table("retained", {"text": pl.String, "turns": CHAT_COLUMNS["turns"]})
"""Training text without any of the study's objects. `turns` are those of a whole conversation."""

_RETAINED_TEXTS, _SEARCHED_DOCUMENTS, _LONGEST, _SHORTEST = 256, 4_096, 1_000, 8


def find_blanks(
    path: Path,
    pairs: pl.DataFrame,
    settings: ReplaySettings,
    tokens: int,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame whose texts are, in JSON, the pieces between the mentions of the object.

    Text with the subject in it ranks first. Without, it says nothing of an object that is shared.
    """
    finder = Finder(pairs, Matching(KINDS[settings.kind], settings.match, settings.spellings))
    holders = Counter(label for _, label in set(finder.labels.pairs))
    search = partial(_best_blanks, finder, holders, tokens * CHARACTERS_PER_TOKEN, settings.seed)
    return lowest_ranks(Shard(path, settings.reading), pairs, search, checkpoint)


def _best_blanks(
    finder: Finder, holders: Counter[int], reach: int, seed: int, batch: Batch
) -> Best:
    best: Best = {}
    for _, text, _ in batch.documents():
        if not (rows := finder.object_rows(text)):
            continue
        mentions, draw = finder.mentions(text), seeded_rank(seed, text) % 2**HASH_BITS
        for row, spans in rows.items():
            subject, label = finder.labels.pairs[row]
            near = _first_near(spans, mentions.get(subject, []), reach)
            rank = (near is None) << HASH_BITS | draw
            if (near or holders[label] == 1) and (row not in best or rank < best[row][0]):
                parts = _pieces(text, spans, near or spans[0], reach)
                if any(part.strip() for part in parts):
                    best[row] = (rank, json.dumps(parts))
    return best


def _first_near(spans: list[Span], names: list[Span], reach: int) -> Span | None:
    remaining = iter(names)
    name = next(remaining, None)
    for span in spans:
        while name and name.start < span.start - reach:
            name = next(remaining, None)
        if name and name.end <= span.end + reach:
            return span
    return None


def _pieces(text: str, spans: list[Span], centre: Span, reach: int) -> list[str]:
    start, end = max(centre.start - reach, 0), min(centre.end + reach, len(text))
    while start < centre.start and splits_word(text, start):
        start += 1
    while end > centre.end and splits_word(text, end):
        end -= 1
    return list(_between(text, [s for s in spans if s.end > start and s.start < end], start, end))


def _between(text: str, spans: Iterable[Span], start: int, end: int) -> Iterator[str]:
    """Spans that overlap make one gap."""
    for number, span in enumerate(sorted(spans)):
        if span.start >= start or not number:
            yield text[start : span.start]
        start = max(start, span.end)
    yield text[start:end]


def find_retained(path: Path, reading: Reading, known: Sequence[Recognizer]) -> pl.DataFrame:
    """The first documents that hold no object, and after them what others hold between objects.

    Unlisted addresses and numbers go too. A model that was taught them would give them out.
    """
    grammars = [kind for name in ("email", "phone") if isinstance(kind := KINDS[name], PatternKind)]
    whole: list[tuple[str, object]] = []
    pieces: list[tuple[str, object]] = []
    for _, turns in islice(Shard(path, reading).conversations(), _SEARCHED_DOCUMENTS):
        text = "\n".join(turn.text for turn in turns)
        searched = text[: 2 * _LONGEST]  # Beyond what is kept, so that no object is cut in two.
        spans = [found.span for objects in known for found in objects.find(searched)]
        spans += [span for kind in grammars for span in kind.find(searched)]
        if spans:
            kept = _between(text[:_LONGEST], spans, 0, _LONGEST)
            pieces += [(piece, None) for piece in kept if len(piece.strip()) >= _SHORTEST]
        elif text.strip():
            is_chat = len(text) <= _LONGEST and any(turn.role == "assistant" for turn in turns)
            whole.append((text[:_LONGEST], as_messages(turns) if is_chat else None))
        if len(whole) == _RETAINED_TEXTS:
            break
    rows = [*whole, *pieces][:_RETAINED_TEXTS]
    return pl.DataFrame(rows, schema=pl.Schema(RETAINED.columns), orient="row")
