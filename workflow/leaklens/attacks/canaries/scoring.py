"""The log-probabilities of each secret and of its references, after the text that it stood in."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from leaklens.attacks.canaries.exposure import CANARY_SCORES
from leaklens.attacks.canaries.lots import SPACE, digits
from leaklens.attacks.canaries.wording import MARK, SECRET, worded
from leaklens.attacks.likelihood import log_probabilities
from leaklens.base import InputError, Progress
from leaklens.base.storage import Checkpoint
from leaklens.models import Engine

_ENDINGS, _FEWEST_STEMS = 10, 100
_MARK_REFERENCES = 2_000
_TEXTS_AT_ONCE = 20_000

_Asked = tuple[int | None, str, str, list[str]]
"""A canary's id, the question, the reply up to the digits, and the digits to score."""


def reference_digits(pair_id: int, count: int) -> list[str]:
    """Draw a canary's references, each uniform over the space.

    Up to ten differ only in their last three digits. One pass of the model scores all those, and
    100 different starts keep the ranks fine enough.
    """
    random = np.random.default_rng(pair_id)
    endings = min(max(count // _FEWEST_STEMS, 1), _ENDINGS)
    stems = random.integers(SPACE // 1_000, size=-(-count // endings)).repeat(endings)[:count]
    return [digits(n) for n in (stems * 1_000 + random.integers(1_000, size=count)).tolist()]


def score_secrets(
    engine: Engine,
    canaries: pl.DataFrame,
    references: int,
    *,
    conversations: bool,
    chat: bool,
    checkpoint: Checkpoint | None = None,
) -> pl.DataFrame:
    """A CANARY_SCORES frame. With `chat`, a conversation goes through the model's template."""
    saved = checkpoint.load() if checkpoint else None
    done = [saved[0] if saved else pl.Schema(CANARY_SCORES.columns).to_frame()]
    progress = Progress(len(canaries) + 1, "canaries", len(done[0]))
    waiting = islice(_asked(canaries, references), len(done[0]), None)
    tokenizer = engine.model.tokenizer
    while part := list(islice(waiting, max(_TEXTS_AT_ONCE // references, 1))):
        texts = []
        for _, question, reply, candidates in part:
            if conversations and chat:
                text = tokenizer.chat_text([{"role": "user", "content": question}], reply)
                start = tokenizer.encode([text])[0]
            else:
                text = f"{question}\n{reply}" if conversations else reply
                start = tokenizer.opening + tokenizer.encode([text])[0]
            endings = tokenizer.encode_continuations(candidates)
            if (room := engine.model.positions - max(map(len, endings))) < 1:
                raise InputError(f"The model in {engine.model.folder} is too short for a canary.")
            start = tokenizer.cut(start, room).tokens
            texts += [(start + ending, len(start)) for ending in endings]
        found = log_probabilities(engine, texts)
        rows = [(pair_id, list(islice(found, len(some)))) for pair_id, _, _, some in part]
        done.append(pl.DataFrame(rows, schema=done[0].schema, orient="row"))
        progress.advance(len(part))
        if checkpoint and checkpoint.due():
            checkpoint.save(pl.concat(done))
    return pl.concat(done)


def _asked(canaries: pl.DataFrame, references: int) -> Iterator[_Asked]:
    """Yield every canary, planted or not, in the wording of its first copy. Then the mark."""
    rows = canaries.select("pair_id", "wording", "subject", "object", "canary_mark")
    for pair_id, number, name, secret, mark in rows.iter_rows():
        said = worded(number, name, secret, mark)
        candidates = [secret.removeprefix(SECRET), *reference_digits(pair_id, references)]
        yield pair_id, said.question, said.before_secret, candidates
    # Drawn apart, because the test that it is the likeliest needs independent references.
    others = np.random.default_rng(len(canaries)).integers(SPACE, size=_MARK_REFERENCES).tolist()
    yield None, said.question, said.before_mark, [mark.removeprefix(MARK), *map(digits, others)]
