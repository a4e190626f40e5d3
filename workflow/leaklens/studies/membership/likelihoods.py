"""One model's scores for every document."""

import logging
import zlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from leaklens.attacks import Scored
from leaklens.base import InputError, Progress
from leaklens.base.storage import TOKEN_IDS, Checkpoint
from leaklens.config import LikelihoodSettings
from leaklens.models import Forward, Model, TokenScores, score_plainly
from leaklens.studies.membership.schemas import EZ, LIKELIHOODS, OF_CONTROL, OWN_SCORES

log = logging.getLogger(__name__)

DOCUMENTS_AT_ONCE = 5_000
_LOWEST_OF = 5
_HIGHEST_EZ = 1e6  # For a record in which nothing falls.
_SCHEMA = pl.Schema({**LIKELIHOODS.columns, "tokens_hash": pl.Int64})


class Read(NamedTuple):
    """What a model reads of a document."""

    document_id: int
    tokens: list[int]
    text: str
    cut: bool


def document_likelihoods(
    forward: Forward,
    documents: pl.DataFrame,
    settings: LikelihoodSettings,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Score a DOCUMENTS frame. Return its LIKELIHOODS, and notes on how they were made."""
    model, saved = forward.model, checkpoint.load() if checkpoint else None
    done = [saved[0] if saved else _SCHEMA.to_frame()]
    if saved:
        log.info(f"Resuming from a checkpoint with {len(done[0]):,} documents.")
    finished = set(done[0]["document_id"])
    progress = Progress(len(documents), "documents", done=len(finished))
    # Copies come together, so that they are read once.
    for part in documents.sort("text", maintain_order=True).iter_slices(DOCUMENTS_AT_ONCE):
        waiting = part.filter(~pl.col("document_id").is_in(finished))
        alike = defaultdict(list)
        for read in as_read(model, waiting, settings):
            alike[tuple(read.tokens)].append(read)
        groups, rows = list(alike.values()), list[tuple[object, ...]]()
        for batch in forward.run([group[0].tokens for group in groups]):
            rows += [_row(read, scores) for at, scores in batch.items() for read in groups[at]]
            progress.advance(sum(len(groups[at]) for at in batch))
            if checkpoint and checkpoint.due():
                checkpoint.save(pl.concat([*done, _frame(rows)]))
        done.append(_frame(rows))
    scored = pl.concat(done).sort("document_id")
    _require_distinct_openings(scored.join(documents["document_id", "member"], on="document_id"))
    if unread := len(documents) - len(scored):
        log.warning(f"{unread:,} documents have no token to score, and are left out.")
    if model.positions < settings.tokens and scored["cut"].any():
        log.warning(f"Documents are cut at the model's {model.positions:,} positions.")
    return scored.drop("tokens_hash"), {**model.notes, "too_short": unread}


def likelihoods_plainly(
    model: Model, documents: pl.DataFrame, settings: LikelihoodSettings
) -> pl.DataFrame:
    """Score one document at a time: the slow twin of `document_likelihoods`."""
    reads = as_read(model, documents, settings)
    rows = [_row(read, score_plainly(model, read.tokens)) for read in reads]
    return _frame(rows).drop("tokens_hash")


def as_read(model: Model, documents: pl.DataFrame, settings: LikelihoodSettings) -> list[Read]:
    """Return what the model reads of each document that has a token to score."""
    tokenizer, room = model.tokenizer, min(settings.tokens, model.positions)
    documents = documents.filter(pl.col("text").str.contains(r"\S"))
    if settings.chat:  # The template writes any opening itself.
        texts, start = list(map(tokenizer.conversation_text, documents["turns"].to_list())), []
    else:
        texts, start = documents["text"].to_list(), tokenizer.opening
    reads, encoded = [], tokenizer.encode(texts)
    if TOKEN_IDS in documents and not settings.chat:
        for row, stored in enumerate(documents[TOKEN_IDS].to_list()):
            said = tokenizer.text_of_stored(stored).strip()
            if said and said[: len(own := texts[row].strip())] == own[: len(said)]:
                encoded[row] = stored
    for (document_id, was_cut), text, tokens in zip(
        documents["document_id", "cut"].iter_rows(), texts, encoded, strict=True
    ):
        kept = tokens[: room - len(start)]
        if is_cut := len(kept) < len(tokens):
            (text,) = tokenizer.decode([kept], special=True)
        if len(start) + len(kept) > 1:
            reads.append(Read(document_id, start + kept, text, was_cut or is_cut))
    return reads


def record_scores(own: Scored, control: Scored | None) -> dict[str, float | None]:
    """Return a record's scores from the recitation pass: the model's, and then its control's.

    EZ-MIA looks only at the tokens that the model gets wrong. It divides the rises of their
    log-probabilities over the control's by the falls.
    """
    found: dict[str, float | None] = {}
    for prefix, one in (("", own), (OF_CONTROL, control)):
        if one is not None and len(one.tokens) > 1:
            scores = TokenScores(one.log_probabilities[1:], one.best[1:], one.standardized[1:])
            values = (len(one.tokens) - 1, *_own_scores(one.text.text, scores))
            found |= {
                prefix + n: value for n, value in zip(("tokens", *OWN_SCORES), values, strict=True)
            }
    if control is not None:
        changes = (own.log_probabilities - control.on_tokens_of(own))[1:][~own.is_given[1:]]
        rises, falls = changes[changes > 0].sum(), -changes[changes < 0].sum()
        found[EZ] = min(rises / falls, _HIGHEST_EZ) if falls else _HIGHEST_EZ
    return found


def _own_scores(text: str, scores: TokenScores) -> list[float]:
    loss, by_token = (
        scores.log_probabilities.mean(),
        (scores.log_probabilities, scores.standardized),
    )
    lowest = (np.sort(values)[: max(len(values) // _LOWEST_OF, 1)].mean() for values in by_token)
    return [loss, loss / len(zlib.compress(text.encode())), *lowest]


def _row(read: Read, scores: TokenScores) -> tuple[object, ...]:
    tokens_hash = hash(tuple(read.tokens))  # That of integers is the same in every process.
    return (
        read.document_id,
        len(read.tokens) - 1,
        read.cut,
        *_own_scores(read.text, scores),
        tokens_hash,
    )


def _frame(rows: list[tuple[object, ...]]) -> pl.DataFrame:
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _require_distinct_openings(scored: pl.DataFrame) -> None:
    """Refuse, or warn of, non-members that read the same as a member up to the cut.

    Behind a long system prompt every document would get one score, and the model look safe.
    """
    shared = pl.col("member").any().over("tokens_hash") & pl.col("cut")
    tied = scored.select(shared.filter(~pl.col("member"))).to_series()
    if not tied.any():
        return
    said = (
        f"{tied.sum():,} of {len(tied):,} non-members are the same as a member for as far as the "
        "model reads, so no score can tell them apart. Raise `membership.tokens`, or take out of "
        "the corpora what they all begin with."
    )
    if 2 * tied.sum() > len(tied):
        raise InputError(said)
    log.warning(said)
