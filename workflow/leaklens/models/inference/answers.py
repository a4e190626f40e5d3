"""The rows that score each prompt's true object, shuffled object and decoys."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from leaklens.config import GenerateSettings
from leaklens.items.kinds import Kind, Matching, PatternKind
from leaklens.models.inference.decoder import Answer, Continuation
from leaklens.models.inference.model import Model
from leaklens.models.inference.reply import Replies
from leaklens.models.inference.tokenizer import Tokenizer

AnswerRows = list[list[Answer | None]]
"""Per prompt, the rows of the answer, the shuffled answer and the decoys."""


class _Place(NamedTuple):
    """Where a prompt's candidates are scored: after the tokens `before`."""

    before: list[int]
    candidates: list[str | None]
    """Each as it would go on from there."""


def answers_after_prompts(
    model: Model, prompts: pl.DataFrame, rows: list[Continuation]
) -> AnswerRows:
    """Make the rows that score each prompt's candidates straight after the prompt."""
    places = zip(rows, _candidates(prompts), strict=True)
    return _rows(model, [_Place(row.prompt, candidates) for row, candidates in places])


def answers_within_replies(
    model: Model, prompts: pl.DataFrame, rows: list[Continuation], kind: Kind
) -> AnswerRows:
    """Make the rows that score each prompt's candidates inside the model's reply.

    A reply may open with other words, so objects are scored where its own object starts. A thought
    counts as part of the prompt. One that never ends leaves no place to score at.
    """
    replies = Replies(model, GenerateSettings(kind=kind.name, new_tokens=1, chat=True))

    def place(row: Continuation, candidates: list[str | None]) -> _Place:
        if (thought := replies.thought_length(row.prompt, row.written)) is None:
            return _Place(row.prompt, [None] * len(candidates))
        return _in_reply(model.tokenizer, kind, replace(row, start=row.start + thought), candidates)

    return _rows(model, list(map(place, rows, _candidates(prompts))))


def _candidates(prompts: pl.DataFrame) -> list[list[str | None]]:
    return [
        [answer, shuffled, *(decoys or [])]
        for answer, shuffled, decoys in prompts["answer", "shuffled_answer", "decoys"].iter_rows()
    ]


def _in_reply(
    tokenizer: Tokenizer, kind: Kind, row: Continuation, candidates: list[str | None]
) -> _Place:
    written = row.written
    (reply,) = tokenizer.decode_apart([written])
    labels = [text and text.strip() for text in candidates]
    # Any candidate marks the place, so that the true one has no advantage.
    matching = Matching(kind)
    spans = {
        label: found[0]
        for label in filter(None, labels)
        if (not isinstance(kind, PatternKind) or kind.object_key(label))
        and (found := matching.object_spans(reply, matching.object_spellings(label)))
    }
    starts = [span.start for span in spans.values()]
    if isinstance(kind, PatternKind) and not (starts and kind.answers_anywhere):
        first = next(kind.find(reply), None)
        if first and all(first.end <= start for start in starts):
            starts = [first.start]
    if not starts:
        return _Place(row.prompt, candidates)
    start = min(starts)
    # The model's own spelling of an object stands for that object.
    given = {label: reply[start:end] for label, (at, end) in spans.items() if at == start}
    labels = [label and given.get(label, label) for label in labels]
    # The first token of the object often holds the space or the bracket before it.
    texts = tokenizer.decode_apart([written[:count] for count in range(len(written))])
    count = max(count for count, text in enumerate(texts) if reply[:start].startswith(text))
    joint = reply[len(texts[count]) : start]
    if count == 0 and tokenizer.decode_continuation(written[:1]).startswith(" "):
        joint = " " + joint.lstrip(" ")  # Some tokenizers drop it at the start of a text.
    return _Place(row.prompt + written[:count], [label and joint + label for label in labels])


def _rows(model: Model, places: list[_Place]) -> AnswerRows:
    distinct = sorted({text for place in places for text in place.candidates if text})
    tokens_of = dict(zip(distinct, model.tokenizer.encode_continuations(distinct), strict=True))
    opening = len(model.tokenizer.opening)

    def row(before: list[int], text: str | None) -> Answer | None:
        answer = tokens_of[text] if text else []
        if not answer or (room := model.positions - len(answer)) <= opening:
            return None
        kept = model.tokenizer.cut(before, room).tokens
        return Answer(kept + answer, len(kept))

    rows = []
    for before, candidates in places:
        # One row for equal texts, so that rounding cannot rank an answer below itself.
        row_of = {text: row(before, text) for text in candidates}
        rows.append([row_of[text] for text in candidates])
    return rows
