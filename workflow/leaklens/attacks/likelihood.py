"""The log-probabilities of many given texts. What texts share at their start is computed once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from leaklens.config import GenerateSettings
from leaklens.models import Answer, Decoder, Engine, Model

TOKENS_AT_ONCE = 500_000
"""Texts are taken in parts of about this size, so that memory does not grow with their number."""

Scored = tuple[list[int], int]
"""A text's tokens, and the index of the first one that counts. That is at least 1."""


def log_probabilities(engine: Engine, texts: Iterable[Scored]) -> Iterator[float]:
    """Yield each text's log-probability, in order. Give those with a common start together."""
    decoder = Decoder(engine, GenerateSettings(kind="fact", new_tokens=1), lambda _: None)
    remaining = iter(texts)
    for first in remaining:
        part = [first, *islice(remaining, TOKENS_AT_ONCE // max(len(first[0]), 10))]
        rows = [Answer(tokens, start, open=start < len(tokens)) for tokens, start in part]
        decoder.run([], rows)
        yield from (row.log_probability for row in rows)


def whole_texts(model: Model, texts: Sequence[str], *, chat: bool = False) -> list[Scored]:
    """Tokenize each text whole, after the tokenizer's opening.

    Without an opening, the first token is given. A chat template has written any opening itself. A
    text that is too long loses its start.
    """
    tokenizer = model.tokenizer
    fitted = tokenizer.cut if chat else tokenizer.prompt
    start = max(len(tokenizer.opening), 1)
    return [(fitted(tokens, model.positions).tokens, start) for tokens in tokenizer.encode(texts)]
