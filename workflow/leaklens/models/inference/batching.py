"""Many token sequences through one model, side by side from their first token.

All rows of a batch stand at the same position, so there is no padding, mask or position id to get
wrong: a short prompt's row is already generating while a long one's is still being read. Rows with
the same tokens so far share one row of the cache, so a template's start, a repeated prompt, and a
prompt with many answers to score are each computed once. Logits are made only where a row asks
for them, and a row leaves as soon as it is closed.
"""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from leaklens.models.inference.cache import ForkingCache, OwnCache
from leaklens.models.inference.choice import integer_tensor
from leaklens.models.inference.failures import is_out_of_memory, too_large
from leaklens.models.inference.kernels import Kernels
from leaklens.models.inference.model import Model
from leaklens.models.inference.screen import Screen

log = logging.getLogger(__name__)

CPU_CACHE_BYTES, SPARING_CACHE_BYTES = 2 * 2**30, 2**30
CPU_ROWS, SPARING_ROWS, CPU_TOKENS = 512, 128, 1_024
GPU_ROWS, GPU_TOKENS = 2_048, 8_192
# The rest of a GPU's memory is for activations and logits.
GPU_CACHE_SHARE = 0.5
# A batch that has shrunk to this share hands its last rows to a later, fuller one.
STRAGGLER_SHARE = 1 / 8
# A wider step may compute this many times the rows that a step of one token would.
TOLERATED_REPEATS = 1.125
# Beside rows that need the whole head, fewer than these gain nothing from the screen.
_FEWEST_SCREENED = 32


@dataclass(slots=True, eq=False)
class Row(ABC):
    """One token sequence in a batch, and how far it has been read."""

    tokens: list[int]
    """All that is known of the sequence."""
    cursor: int
    """The index of the next token whose logits the row wants. Its reader moves it on."""
    open: bool = True

    may_wait: ClassVar[bool] = False
    """Whether so much may lie ahead that it pays to read the row again in a fuller batch."""

    @property
    def is_greedy(self) -> bool:
        """Whether it reads only the best token, and whether another is too close to call."""
        return False

    @abstractmethod
    def reach(self) -> int:
        """How many of `tokens` are worth feeding to the model now. At least `cursor`."""

    def longest(self) -> int:
        """The most tokens that the row can ever hold."""
        return len(self.tokens)


R = TypeVar("R", bound=Row)
Reader = Callable[[Tensor, list[tuple[R, int]]], None]
"""Takes logits and visits. A visit (row, i) says that logits[i] score the token at the row's
cursor; a row's visits come in order. The reader moves each row's cursor on, or closes the row."""

Ints = NDArray[np.int64]


class Batcher:
    """Feeds rows to a model in batches that fit its memory, and hands their logits to a reader."""

    def __init__(
        self, model: Model, kernels: Kernels, batch_size: int | None, cache: ForkingCache | OwnCache
    ) -> None:
        self._model, self._kernels, self._cache = model, kernels, cache
        cpu_rows = SPARING_ROWS if model.spares_memory else CPU_ROWS
        self._most_rows = batch_size or (GPU_ROWS if model.gpus else cpu_rows)
        self._most_tokens = GPU_TOKENS if model.gpus else CPU_TOKENS
        self._cache_bytes = _cache_budget(model)
        self._bytes_per_token, self._bytes_per_row = 1, 0
        self._head = model.network.get_output_embeddings()
        screens = not model.gpus and kernels.has_packed(self._head)
        self._screen = Screen(self._head) if screens else None
        self.close_call = 0.0

    @torch.inference_mode()
    def run(self, rows: Iterable[R], read: Reader[R], *, reader_checks: bool = False) -> None:
        """Feed the rows to the model, and their logits to `read`, until every row is closed.

        With `reader_checks`, the reader sees to it that the logits are finite, in the one wait for
        the device that it needs anyway.
        """

        def checked(logits: Tensor, visits: list[tuple[R, int]]) -> None:
            self._model.require_finite(logits)
            read(logits, visits)

        rows, reader = list(rows), read if reader_checks else checked
        with self._kernels.switched_on():
            while rows := [row for row in rows if row.open]:
                rows.sort(key=lambda row: (-row.cursor, row.tokens))
                queue = deque(rows)
                while queue:
                    batch = self._take_batch(queue)
                    if not self._fits(batch, reader, others_wait=bool(queue)):
                        self._halve(len(batch))
                        queue.extendleft(row for row in reversed(batch) if row.open)
        self._cache.release()  # A control or an attacker's training may need the memory next.

    def _take_batch(self, queue: deque[R]) -> list[R]:
        batch = [queue.popleft()]
        longest = batch[0].longest()
        while queue and len(batch) < self._most_rows:
            longest = max(longest, queue[0].longest())
            row_bytes = longest * self._bytes_per_token + self._bytes_per_row
            if (len(batch) + 1) * row_bytes > self._cache_bytes:
                break
            batch.append(queue.popleft())
        return batch

    def _fits(self, batch: list[R], read: Reader[R], others_wait: bool) -> bool:
        try:
            self._walk(batch, read, int(len(batch) * STRAGGLER_SHARE) if others_wait else 0)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                return False  # The traceback holds the tensors, so clean up after it is gone.
            raise
        self._bytes_per_token = self._cache.bytes_per_token()
        self._bytes_per_row = self._cache.bytes_per_row()
        return True

    def _halve(self, rows: int) -> None:
        if rows == 1 and self._most_tokens == 1:
            raise too_large(self._model.folder)
        self._most_rows = max(rows // 2, 1)
        self._most_tokens = max(self._most_tokens // 2, 1)
        self._cache.release()
        torch.cuda.empty_cache()
        log.info(f"Out of memory; going on with batches of {self._most_rows}.")

    def _walk(self, batch: list[R], read: Reader[R], stragglers: int) -> None:
        self._cache.restart(len(batch), max(row.longest() for row in batch))
        rows, places = batch, np.zeros(len(batch), np.int64)  # Each open row's row in the cache.
        position = 0
        while rows:
            tokens, branches = self._next_tokens(rows, places, position)
            width = tokens.shape[1]
            leaders, new_places = _staying_in_place(places, branches)
            self._cache.fork(places[leaders])
            places = new_places

            first = np.array([row.cursor for row in rows]) - 1 - position
            visitors, offsets = np.nonzero(np.arange(width) >= first[:, None])
            wanted, indices = np.unique(places[visitors] * width + offsets, return_inverse=True)
            visiting = [rows[visitor] for visitor in visitors.tolist()]
            logits = self._forward(tokens[leaders], wanted, self._greedy(visiting, indices))
            position += width
            if len(wanted):
                read(logits, list(zip(visiting, indices.tolist(), strict=True)))
                del logits  # The largest tensor of a step, and the next step makes its own.
                still_open = [row.open for row in rows]
                rows, places = list(compress(rows, still_open)), places[still_open]
                if len(rows) <= stragglers and all(row.may_wait for row in rows):
                    return

    def _next_tokens(self, rows: list[R], places: Ints, position: int) -> tuple[Ints, Ints]:
        """The tokens to feed at once: many, unless rows would part ways in between.

        Also each row's branch. Rows of one branch have the same tokens through these.
        """
        tokens = np.array([row.tokens[position] for row in rows])[:, None]
        branches = _split(places, tokens[:, 0])
        narrowest = self._cache.narrowest if position else 1
        # The shortest rows come last, and one that is writing settles the matter.
        if narrowest is None or any(row.reach() == position + 1 for row in reversed(rows)):
            return tokens, branches
        widest = self._widest_step(rows, branches, position)
        return widest if widest[0].shape[1] >= narrowest else (tokens, branches)

    def _widest_step(self, rows: list[R], branches: Ints, position: int) -> tuple[Ints, Ints]:
        fewest = int(branches.max()) + 1
        end = min(min(row.reach() for row in rows), position + max(self._most_tokens // fewest, 1))
        tokens = np.array([row.tokens[position:end] for row in rows])
        for width in range(1, end - position if fewest < len(rows) else 0):
            finer = _split(branches, tokens[:, width])
            if finer.max() + 1 > fewest * TOLERATED_REPEATS:
                return tokens[:, :width], branches
            branches = finer
        return tokens, branches

    def _greedy(self, visiting: list[R], indices: Ints) -> Tensor | None:
        """Which rows of logits only greedy rows read. None if the screen is of no use."""
        if self._screen is None or not self._screen.is_of_use or not visiting:
            return None
        greedy = np.ones(indices.max() + 1, dtype=bool)
        greedy[indices[[not row.is_greedy for row in visiting]]] = False
        return (
            torch.from_numpy(greedy) if greedy.all() or greedy.sum() >= _FEWEST_SCREENED else None
        )

    def _forward(self, tokens: Ints, wanted: Ints, greedy: Tensor | None) -> Tensor:
        """The logits at the `wanted` indices of the flattened tokens."""
        # Sent first: a copy from the host in the middle of the pass would wait for the device.
        indices, screen = integer_tensor(wanted, self._model.device), self._screen
        states: list[Tensor] = []
        screened = greedy is not None and screen is not None and screen.is_ready

        def select(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            (hidden,) = inputs
            states.append(hidden.flatten(0, 1)[indices.to(hidden.device)])
            return states[0][None, : 0 if screened else None]

        # A hook, not a call of the head, keeps whatever the model does to its logits afterwards.
        with self._head.register_forward_pre_hook(select):
            output = self._cache.call(self._model, self._model.tensor(tokens))
        logits: Tensor = output.logits[0].float()
        if greedy is None or screen is None:
            return logits
        if screened:
            return screen.logits(states[0], greedy, self.close_call)
        screen.learn(states[0], logits)
        return logits


def _split(groups: Ints, tokens: Ints) -> Ints:
    """Numbers from 0 that are equal for the rows of one group with the same token."""
    return np.unique(groups << 32 | tokens, return_inverse=True)[1]


def _staying_in_place(places: Ints, branches: Ints) -> tuple[Ints, Ints]:
    """A place for each branch, such that as many as can keep their parent's.

    Gives one row for each place, and each row's place.
    """
    members = np.unique(branches, return_index=True)[1]
    parents, eldest = np.unique(places[members], return_index=True)
    stays = parents < len(members)
    place_of = np.full(len(members), -1)
    place_of[eldest[stays]] = parents[stays]
    free = np.ones(len(members), dtype=bool)
    free[parents[stays]] = False
    place_of[place_of < 0] = np.flatnonzero(free)
    return members[np.argsort(place_of)], place_of[branches]


def _cache_budget(model: Model) -> int:
    """Return the bytes that a batch's cache may take.

    Never from what is free just now: equal runs must make equal batches to give equal bytes.
    """
    if not (gpus := model.gpus):
        return SPARING_CACHE_BYTES if model.spares_memory else CPU_CACHE_BYTES
    spare = min(
        torch.cuda.get_device_properties(gpu).total_memory
        * torch.cuda.get_per_process_memory_fraction(gpu)
        - torch.cuda.memory_allocated(gpu)
        for gpu in range(gpus)
    )
    return int(spare * gpus * GPU_CACHE_SHARE)
