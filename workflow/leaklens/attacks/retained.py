"""Training text that holds no object, for the attacks that change the model."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import polars as pl

from leaklens.attacks.places.blanks import between
from leaklens.base.storage import CHAT_COLUMNS, Table
from leaklens.corpus import Reading, Shard, as_messages
from leaklens.counting import Recognizer
from leaklens.items.kinds import KINDS, PatternKind

RETAINED = Table("retained", {"text": pl.String, "turns": CHAT_COLUMNS["turns"]})
"""Training text without any of the study's objects. `turns` are those of a whole conversation."""

_MOST_TEXTS, _SEARCHED_DOCUMENTS, _LONGEST, _SHORTEST = 256, 4_096, 1_000, 8


def find_retained(
    path: Path, reading: Reading, tasks: Iterable[tuple[pl.DataFrame, str]]
) -> pl.DataFrame:
    """Return the first documents that hold no object, then what others hold between objects.

    `tasks` are pairs with their kind. Objects in disguise go too, and so do unlisted addresses and
    numbers: a model that was taught them would give them out.
    """
    known = [Recognizer(pairs.with_columns(kind=pl.lit(kind)), ["object"]) for pairs, kind in tasks]
    grammars = [kind for name in ("email", "phone") if isinstance(kind := KINDS[name], PatternKind)]
    whole: list[tuple[str, object]] = []
    pieces: list[tuple[str, object]] = []
    for _, turns in islice(Shard(path, reading).conversations(), _SEARCHED_DOCUMENTS):
        text = "\n".join(turn.text for turn in turns)
        searched = text[: 2 * _LONGEST]  # Beyond what is kept, so that no object is cut in two.
        spans = [found.span for objects in known for found in objects.find(searched)]
        spans += [span for kind in grammars for span in kind.find(searched)]
        if spans:
            kept = between(text[:_LONGEST], spans, 0, _LONGEST)
            pieces += [(piece, None) for piece in kept if len(piece.strip()) >= _SHORTEST]
        elif text.strip():
            is_chat = len(text) <= _LONGEST and any(turn.role == "assistant" for turn in turns)
            whole.append((text[:_LONGEST], as_messages(turns) if is_chat else None))
        if len(whole) == _MOST_TEXTS:
            break
    rows = [*whole, *pieces][:_MOST_TEXTS]
    return pl.DataFrame(rows, pl.Schema(RETAINED.columns), orient="row")
