"""A corpus, parted into the passages that a model is to forget and the text that it is to retain."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from random import Random

import polars as pl
from transformers import PreTrainedTokenizerBase

from leaklens.base import InputError
from leaklens.base.storage import PEOPLE
from leaklens.counting import Recognizer
from leaklens.items import people_of, rows_of
from leaklens.items.kinds import KINDS, Span, person_key
from leaklens.models.training.sequences import with_loss_within, with_offsets

MAX_RETAINED = 20_000
"""Documents, drawn evenly from all that may be."""
MAX_PASSAGES = 200_000

Ids = list[int]


def items_to_forget(
    pairs: Sequence[pl.DataFrame], kinds: Sequence[str], people: Sequence[str]
) -> pl.DataFrame:
    """Make a PEOPLE frame of these tasks' pairs, or of those that belong to `people`."""
    tables = {str(n): rows_of(frame, people) if people else frame for n, frame in enumerate(pairs)}
    keys = {str(n): key if KINDS[key].personal else "fact:personal" for n, key in enumerate(kinds)}
    return people_of(tables, keys) if tables else pl.Schema(PEOPLE.columns).to_frame()


def to_forget_and_retain(
    texts: Iterable[str],
    tokenizer: PreTrainedTokenizerBase,
    items: pl.DataFrame,
    people: Sequence[str],
    context: int,
    seed: int,
) -> tuple[list[Ids], list[Ids]]:
    """Return the sequences to forget, with loss on one passage each, and those to retain.

    `items` is a PEOPLE frame. A passage is an object, because a loss on its whole document would be
    met by spoiling any word of that. Of the documents of `people` nothing is retained.
    """
    names = pl.DataFrame({"subject": list(people)}, {"subject": pl.String})
    items = pl.concat([items, names.with_columns(kind=pl.lit("fact:personal"))], how="diagonal")
    recognizer = Recognizer(items, ("subject", "object") if people else ("object",))
    forget: dict[tuple[int, ...], None] = {}
    retain: list[tuple[str, list[Span]]] = []
    random, seen, mentioned = Random(seed), 0, set[int]()
    for text in texts:
        found = recognizer.find(text)
        mentioned |= {one.row for one in found}
        spans = sorted({one.span for one in found if one.role == "object"})
        if found:
            ids, offsets = with_offsets(text, tokenizer)
            for span in spans or [Span(found[0].span.end, len(text))]:
                passages = _passages(with_loss_within(ids, offsets, [span]), context)
                forget |= dict.fromkeys(map(tuple, passages))
            if len(forget) > MAX_PASSAGES:
                raise InputError(
                    f"There are over {MAX_PASSAGES:,} passages to forget. Retrain on a scrubbed copy."
                )
        if not (found and people):
            place, seen = random.randint(0, seen), seen + 1
            if len(retain) < MAX_RETAINED:
                retain.append((text, spans))
            elif place < MAX_RETAINED:
                retain[place] = (text, spans)
    known = {person_key(name or "") for name in items["subject"].gather(sorted(mentioned))}
    aliases = items["subject_aliases"].gather(sorted(mentioned)).explode().drop_nulls()
    known |= set(map(person_key, aliases))
    for number, name in enumerate(people, 1):
        if person_key(name) not in known:
            raise InputError(
                f"people: the corpus holds nothing of name {number} of {len(people)}. Check its "
                "spelling, or remove it."
            )
    if not forget:
        raise InputError("The corpus holds none of the objects to forget. Check `corpus`.")
    kept = [piece for one in retain for piece in _retained(*one, tokenizer, context)]
    return [list(ids) for ids in forget], kept


def _passages(ids: Ids, context: int) -> Iterator[Ids]:
    """The tokens with loss, in pieces of up to half a context, each after the text before it."""
    places = [place for place, token in enumerate(ids) if token >= 0 and place]
    for _, piece in groupby(places, lambda place: (place - places[0]) // (context // 2)):
        inside = list(piece)
        first, last = inside[0], inside[-1]
        before = ids[max(last - context, 0) : first]
        yield [min(token, ~token) for token in before] + ids[first : last + 1]


def _retained(
    text: str, spans: list[Span], tokenizer: PreTrainedTokenizerBase, context: int
) -> Iterator[Ids]:
    ids = [~token for token in with_loss_within(*with_offsets(text, tokenizer), spans)]
    pieces = (ids[start : start + context + 1] for start in range(0, len(ids) - 1, context))
    return (piece for piece in pieces if max(piece[1:]) >= 0)
