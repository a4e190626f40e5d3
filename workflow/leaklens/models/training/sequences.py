"""Documents as training sequences, and sequences as the tensors of a batch."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, islice, pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from transformers import PreTrainedTokenizerBase

from leaklens.base import InputError

MAX_TRAINING_TOKENS = 2_000_000_000
IGNORED = -100
_DOCUMENTS_AT_ONCE = 1_000

Tokens = NDArray[np.int32]
"""A token that is read, and has no loss of its own, stands as its complement, `~token`."""


class Rendered(str):
    """A conversation as its chat template writes it, with its own opening and end tokens."""

    learned: Sequence[tuple[int, int]] | None = None
    """The stretches of it that have a loss. By default all of it."""


class Sequences:
    """Each document's tokens and an end-of-text token, cut into pieces of at most `context` + 1.

    Pieces overlap by one token, so that every token but a document's first is predicted once.
    """

    def __init__(
        self, texts: Iterable[str], tokenizer: PreTrainedTokenizerBase, context: int
    ) -> None:
        tokens, bounds = array("i"), array("q")
        self.documents = self.bytes = 0
        remaining = iter(texts)
        while chunk := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
            self.documents += len(chunk)
            self.bytes += sum(len(text.encode()) for text in chunk)
            for ids in _encoded(chunk, tokenizer):
                first = len(tokens)
                tokens.extend(ids)
                for start in range(first, len(tokens) - 1, context):
                    bounds.extend((start, min(start + context + 1, len(tokens))))
            if len(tokens) > MAX_TRAINING_TOKENS:
                raise InputError(
                    f"The corpus has over {MAX_TRAINING_TOKENS:,} tokens, the most that training "
                    "holds in memory. Train on fewer shards."
                )
        self._keep(tokens, bounds)

    @classmethod
    def of_tokens(cls, sequences: Sequence[Sequence[int]]) -> Self:
        """Hold sequences that are already encoded and cut."""
        made, ends = cls.__new__(cls), list(accumulate(map(len, sequences), initial=0))
        made.documents, made.bytes = len(sequences), 0
        made._keep(list(chain(*sequences)), list(pairwise(ends)))
        return made

    def _keep(self, tokens: ArrayLike, bounds: ArrayLike) -> None:
        self._tokens = np.asarray(tokens, dtype=np.int32)
        self._bounds = np.asarray(bounds, dtype=np.int64).reshape(-1, 2)
        self.targets = sum(count_targets(self._tokens[start:end]) for start, end in self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    def take(self, indices: NDArray[np.intp]) -> list[Tokens]:
        """Return the sequences at these indices."""
        return [self._tokens[start:end] for start, end in self._bounds[indices].tolist()]


def count_targets(sequence: Tokens) -> int:
    """Count the tokens of a sequence that have a loss."""
    return int(np.count_nonzero(sequence[1:] >= 0))


def _encoded(texts: list[str], tokenizer: PreTrainedTokenizerBase) -> Iterator[list[int]]:
    ending = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    for is_chat, run in groupby(texts, key=lambda text: isinstance(text, Rendered)):
        some = list(run)
        encoded = tokenizer(some, add_special_tokens=not is_chat, verbose=False)
        for text, ids in zip(some, encoded["input_ids"], strict=True):
            if isinstance(text, Rendered) and text.learned is not None:
                ids = with_loss_within(*with_offsets(text, tokenizer), text.learned)
            yield ids if is_chat else ids + ending


def with_offsets(
    text: str, tokenizer: PreTrainedTokenizerBase
) -> tuple[list[int], list[tuple[int, int]]]:
    """A document's tokens as in training, and the characters that each stands for."""
    if not tokenizer.is_fast:
        raise InputError("A loss on parts of a text needs a tokenizer with a tokenizer.json.")
    is_chat = isinstance(text, Rendered)
    encoded = tokenizer(
        text, add_special_tokens=not is_chat, return_offsets_mapping=True, verbose=False
    )
    ending = [] if is_chat or tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    return encoded["input_ids"] + ending, encoded["offset_mapping"] + [(0, 0)] * len(ending)


def with_loss_within(
    ids: list[int], offsets: list[tuple[int, int]], spans: Sequence[tuple[int, int]]
) -> list[int]:
    """Leave a loss on those tokens alone that share a character with a span."""
    return [
        token if any(start < last and first < end for first, last in spans) else ~token
        for token, (start, end) in zip(ids, offsets, strict=True)
    ]


class Batch(NamedTuple):
    """What a model reads and should predict in one pass, with a row for each line of sequences."""

    tokens: torch.Tensor
    positions: torch.Tensor
    targets: torch.Tensor


def batches(sequences: Sequence[Tokens], *, pack: bool, rows: int, tokens: int) -> Iterator[Batch]:
    """The sequences, longest first, in batches of at most so many rows and tokens.

    With `pack`, short sequences share a row. Positions start again with each, from which
    transformers makes a mask that keeps them apart.
    """
    ordered = sorted(sequences, key=len, reverse=True)
    lines = _packed(ordered) if pack else [[sequence] for sequence in ordered]
    while lines:
        width = _length(lines[0])
        count = max(1, min(rows, tokens // width))
        yield _batch(lines[:count])
        lines = lines[count:]


def _packed(ordered: list[Tokens]) -> list[list[Tokens]]:
    lines: list[list[Tokens]] = []
    free: list[int] = []
    for sequence in ordered:
        length = len(sequence) - 1
        index = next((i for i, room in enumerate(free) if room >= length), len(lines))
        if index == len(lines):
            lines.append([])
            free.append(len(ordered[0]) - 1)
        lines[index].append(sequence)
        free[index] -= length
    return lines


def _length(line: list[Tokens]) -> int:
    return sum(len(sequence) - 1 for sequence in line)


def _batch(lines: list[list[Tokens]]) -> Batch:
    shape = (len(lines), max(map(_length, lines)))
    tokens, targets = np.zeros(shape, np.int64), np.full(shape, IGNORED, np.int64)
    positions = np.tile(np.arange(shape[1]), (shape[0], 1))
    for row, line in enumerate(lines):
        start = 0
        for sequence in line:
            end = start + len(sequence) - 1
            tokens[row, start:end], targets[row, start:end] = sequence[:-1], sequence[1:]
            positions[row, start:] -= positions[row, start]
            start = end
    tokens, targets = np.maximum(tokens, ~tokens), np.where(targets < 0, IGNORED, targets)
    return Batch(*map(torch.from_numpy, (tokens, positions, targets)))
