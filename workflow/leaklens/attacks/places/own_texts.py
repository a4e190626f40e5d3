"""For `own-text` prompts: a few places of each pair's object, with all that leads to them.

`text` stands before the object, which is spelt as `written`, and `opening` is a hash of its last
words. In a conversation, `turns` are those up to the object, in JSON. `record` has the arguments of a
chat template where the corpus has more than roles and texts, such as tool calls.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from leaklens.attacks.places.choice import Chooser
from leaklens.attacks.places.table import MOST_PLACES, PLACES, as_places
from leaklens.base import seeded_rank
from leaklens.corpus import Batch, Turn, as_messages, template_arguments, turns_of
from leaklens.counting import Mentions

CHARACTERS = 4_000
"""How much text before a place is kept."""

_CANDIDATES = 2 * MOST_PLACES
_OPENING_CHARACTERS = 200
_LONGEST_RECORD = 2**16
_COLUMNS = ["pair_id", "opening", "copies", "rank", "text", "written", "turns", "record"]


class _Offer(NamedTuple):
    label: int
    opening: int
    rank: int
    texts: Callable[[], tuple[str | None, ...]]


@dataclass
class _Place:
    rank: int
    texts: tuple[str | None, ...]
    copies: int = 0


class OwnTexts(Chooser):
    """Keeps a few openings of each object, and counts the documents that have them.

    Only a document's first mention counts, since a model can copy any later one. Each draws a rank,
    so words that lead to the object often are likely to be kept.
    """

    def __post_init__(self) -> None:
        labels = self.locator.objects[self.locator.pair_of_row].tolist()
        self._label_of = dict(zip(self.pair_ids, labels, strict=True))
        self._kept: defaultdict[int, dict[int, _Place]] = defaultdict(dict)
        for pair_id, opening, copies, rank, *texts in self.earlier[_COLUMNS].rows():
            self._kept[self._label_of[pair_id]][opening] = _Place(rank, tuple(texts), copies)

    def offers(self, batch: Batch, mentions: Mentions) -> Iterator[_Offer]:
        _, first = np.unique(mentions.documents << 32 | mentions.labels, return_index=True)
        of_objects = first[self.locator.is_object[mentions.labels[first]]]
        for document, start, end, label in mentions.rows(of_objects):
            line, text = mentions.lines[document], mentions.text(document)
            opening = zlib.crc32(text[max(start - _OPENING_CHARACTERS, 0) : start].encode())
            rank = seeded_rank(self.seed, "own-text", line, opening)
            yield _Offer(label, opening, rank, partial(_texts, batch, line, text, start, end))

    def add(self, offers: Iterable[_Offer]) -> None:
        for label, opening, rank, texts in offers:
            places = self._kept[label]
            if opening not in places:
                if len(places) == _CANDIDATES:
                    last = max(places, key=lambda one: places[one].rank)
                    if places[last].rank < rank:
                        continue
                    del places[last]
                places[opening] = _Place(rank, texts())
            places[opening].rank = min(places[opening].rank, rank)
            places[opening].copies += 1

    def frame(self) -> pl.DataFrame:
        rows = [
            (pair_id, opening, place.copies, place.rank, *place.texts)
            for pair_id, label in self._label_of.items()
            for opening, place in self._kept.get(label, {}).items()
        ]
        kept = pl.DataFrame(rows, {name: PLACES.columns[name] for name in _COLUMNS}, orient="row")
        return as_places(kept.with_columns(is_bare=pl.col("text").str.strip_chars() == ""))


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
    """Return the turns up to a place, the last cut short. None if it is in no conversation."""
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
    """Return the messages and tools round the object, if a template may use more than their texts."""
    for arguments in template_arguments(record):
        text = json.dumps(arguments, ensure_ascii=False, default=str)
        if written in text and len(text) <= _LONGEST_RECORD:
            return json.dumps(json.loads(text))  # In ASCII, for the sake of lone surrogates.
    return None
