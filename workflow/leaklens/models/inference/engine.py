"""The fast path where a model fits it, and the plain one where it does not.

No list of architectures decides that. Each model reads a few short texts both ways, and later the
longest of a job's own rows. The difference also tells how far rounding moves this model's logits,
and so which choices are too close to call.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from leaklens.base import InputError
from leaklens.config.model_folders import longest_batched
from leaklens.models.inference.batching import Batcher, R, Reader, Row
from leaklens.models.inference.cache import ForkingCache, OwnCache
from leaklens.models.inference.failures import if_it_fits, too_large
from leaklens.models.inference.kernels import Kernels
from leaklens.models.inference.model import Model
from leaklens.models.inference.unbatched import Unbatched

log = logging.getLogger(__name__)

_TRIAL_TEXT = "Ada was born in London in 1815.\nName: Orla Marsh, email: orla@example.org, or call"
_TRIAL_TOKENS = 24
_MISFIT_LOGITS = 0.05
_SMALLEST_MARGIN = 1e-4
_MARGIN_IN_MEAN_ERRORS, _MARGIN_IN_ROUNDING_STEPS, _MISFIT_IN_MARGINS = 10, 32, 10
_MISFIT_IN_PLAIN_ERRORS, _MISFIT_IN_ROUNDING_STEPS = 3, 2
_PLAIN_ERRORS = WeakKeyDictionary[Model, float]()  # An attack makes many engines of one model.


class Engine:
    """Gives rows their logits: in batches where that is shown to be right, else one at a time."""

    def __init__(self, model: Model, batch_size: int | None = None) -> None:
        self.model, self.batch_size = model, batch_size
        choices = Kernels.choices(model.network)
        self.kernels = choices[-1]
        self.unbatched = Unbatched(model)
        self.close_call = 0.0
        """Rounding may reorder two logits that are nearer than this. 0 but in float32."""
        self.longest_batched = longest_batched(model.network.config.to_dict()) or model.positions
        """Rows that can grow beyond this many tokens take the plain path."""
        self.forks = False
        """Whether the model gives the right logits with a `ForkingCache`."""
        self.tolerance = _MISFIT_LOGITS
        """By how much a batch may move one of the likeliest logits against the next."""
        self._checked = 0
        self._batcher = self._fitting_batcher(choices)

    @property
    def fast(self) -> bool:
        """Whether this model runs in batches."""
        return self._batcher is not None

    @torch.inference_mode()
    def run(self, rows: Iterable[R], read: Reader[R], *, reader_checks: bool = False) -> None:
        """Give each row the logits that it wants, through `read`, until it is closed.

        With `reader_checks`, the reader may be given logits that are not finite.
        """
        rows = [row for row in rows if row.open]
        for row in self.left_out(rows):
            while row.open:
                logits = self.model.logits(row.tokens[: row.longest() - 1])[row.cursor - 1 :]
                self.model.require_finite(logits)
                read(logits, [(row, index) for index in range(len(logits))])
        if self._batcher is not None:
            self._batcher.close_call = self.close_call
            self._batcher.run(rows, read, reader_checks=reader_checks)

    def left_out(self, rows: Sequence[R]) -> list[R]:
        """The rows that no batch may take.

        Some architectures change their ways at a length that the trial does not reach. So the
        longest row and another are read both ways, and if they differ, their first halves.
        """
        while self._batcher is not None:
            fitting = [row for row in rows if row.longest() <= self.longest_batched]
            longest = max(fitting, key=lambda row: row.longest(), default=None)
            if longest is None or (length := longest.longest()) <= self._checked:
                return [row for row in rows if row.longest() > self.longest_batched]
            some = dict.fromkeys([longest, fitting[len(fitting) // 2]])
            if self._agree(self._batcher, [_at_its_longest(row) for row in some]):
                self._checked = length
            elif length <= _TRIAL_TOKENS:
                log.warning("Batches give other logits, so all sequences run one at a time.")
                self._batcher = None
            else:
                self.longest_batched = max(length // 2, self._checked)
                log.warning(
                    f"Batches give other logits at {length:,} tokens, so sequences of more than "
                    f"{self.longest_batched:,} run one at a time."
                )
        return list(rows)

    def _agree(self, batcher: Batcher, texts: list[list[int]]) -> bool:
        """Whether a batch gives `generate`'s logits for the last two tokens of each text."""
        texts = [text for text in texts if len(text) > 4]
        if not texts:
            return True
        # Each is read in steps, as it is in a batch of unequal prompts.
        rows = [_Trial.of(text, [len(text) // 4, *range(len(text))[-3:]]) for text in texts]
        alone = self.unbatched.by_generate
        with torch.inference_mode():
            plain = if_it_fits(lambda: [alone(r.tokens, r.wanted[-2], r.wanted[-2:]) for r in rows])
        if plain is None:
            raise too_large(self.model.folder)
        try:
            batcher.run(rows, _keep_logits)
        except (RuntimeError, ValueError, IndexError):
            return False
        fast = torch.stack([logits for row in rows for logits in row.logits[-2:]])
        errors, rounding = self._errors(fast, torch.cat([part for row in plain for part in row]))
        if self.model.dtype != "float32":
            # The median, since rounding may send a token to another expert.
            return float(errors.diff(dim=1).abs().median()) <= self.tolerance / 2
        worst = float(errors.diff(dim=1).abs().max())
        margin = max(self.close_call, _MARGIN_IN_ROUNDING_STEPS * rounding)
        if agree := worst <= _MISFIT_IN_MARGINS * margin:
            self.close_call = max(self.close_call, 2 * worst)
        return agree

    def _fitting_batcher(self, choices: list[Kernels]) -> Batcher | None:
        model = self.model
        if model.is_wrapped:
            log.info(
                "This model runs one sequence at a time, because its adapter must see it whole."
            )
            return None
        room = min(_TRIAL_TOKENS, model.positions)
        text = model.tokenizer.prompt(model.tokenizer.encode([_TRIAL_TEXT])[0], room).tokens
        # The second text shares a start with the first, parts from it and ends one token earlier.
        shared = len(text) // 2
        texts = [text, text[:shared] + text[:shared:-1]]
        first, second = (model.logits(text[:-1]) for text in texts)
        plain = torch.cat([first, second])
        model.require_finite(plain)
        rounding = self._errors(plain, plain)[1]
        limit = max(_MISFIT_LOGITS, 16 * rounding)
        if not torch.allclose(first[:shared], second[:shared], rtol=0, atol=limit):
            raise InputError(
                f"The model in {model.folder} is not causal: later tokens change its logits for "
                "earlier ones. Give a decoder-only language model."
            )
        if model.dtype != "float32":
            self.tolerance = max(
                _MISFIT_LOGITS,
                _MISFIT_IN_PLAIN_ERRORS * self._plain_error(texts, plain),
                _MISFIT_IN_ROUNDING_STEPS * rounding,
            )
        # From the quickest to the most tolerant.
        caches: list[ForkingCache | OwnCache] = [
            ForkingCache(),
            OwnCache(),
            OwnCache(narrowest=None),
        ]
        for cache, kernels in product(caches, choices):
            batcher = Batcher(model, kernels, self.batch_size, cache)
            rows = [_Trial(text, 1) for text in texts]
            try:
                batcher.run(rows, _keep_logits)
                fast = torch.stack([logits for row in rows for logits in row.logits])
                errors, _ = self._errors(fast, plain)
            except Exception as error:  # An architecture can refuse a foreign cache in any way.
                misfit = f"it refuses a shared cache ({type(error).__name__})"
                continue
            misfit = "it gives other logits with a shared cache"
            # In half precision all logits move together by more than they do against each other.
            worst = float((errors if model.dtype == "float32" else errors.diff(dim=1)).abs().max())
            # A model with a state may forget it between steps, which can move logits only a little.
            if worst > self.tolerance or (
                model.is_stateful and self._is_more_than_rounding(worst, rounding)
            ):
                continue
            if model.dtype == "float32":
                self.close_call = max(
                    _SMALLEST_MARGIN,
                    _MARGIN_IN_MEAN_ERRORS * float(errors.diff(dim=1).abs().mean()),
                    _MARGIN_IN_ROUNDING_STEPS * rounding,
                )
            self.kernels, self.forks = kernels, isinstance(cache, ForkingCache)
            return batcher
        log.info(f"This model runs one sequence at a time, because {misfit}.")
        return None

    @torch.inference_mode()
    def _plain_error(self, texts: list[list[int]], whole: Tensor) -> float:
        """How far two ways that are both right differ: a text at once, and token by token."""
        if self.model not in _PLAIN_ERRORS:
            steps = (self.unbatched.by_generate(t, 1, list(range(1, len(t)))) for t in texts)
            errors, _ = self._errors(torch.cat([one for text in steps for one in text]), whole)
            _PLAIN_ERRORS[self.model] = float(errors.diff(dim=1).abs().max())
        return _PLAIN_ERRORS[self.model]

    def _is_more_than_rounding(self, error: float, rounding: float) -> bool:
        margin = max(_SMALLEST_MARGIN, _MARGIN_IN_ROUNDING_STEPS * rounding)
        return error > _MISFIT_IN_MARGINS * margin

    def _errors(self, fast: Tensor, plain: Tensor) -> tuple[Tensor, float]:
        """Return the errors of the likeliest tokens' logits, and a rounding step at their size."""
        likeliest = plain.topk(min(4, plain.shape[1]))
        rounding = float(likeliest.values.abs().max()) * torch.finfo(self.model.network.dtype).eps
        return fast.gather(1, likeliest.indices) - likeliest.values, rounding


@dataclass(slots=True, eq=False)
class _Trial(Row):
    logits: list[Tensor] = field(default_factory=list)
    wanted: list[int] = field(default_factory=list)
    """The tokens whose logits are kept. By default, all."""

    @classmethod
    def of(cls, tokens: list[int], wanted: list[int]) -> "_Trial":
        return cls(tokens, wanted[0], wanted=wanted)

    def reach(self) -> int:
        return self.cursor if self.wanted else len(self.tokens) - 1


def _at_its_longest(row: Row) -> list[int]:
    return list(islice(cycle(row.tokens), row.longest()))


def _keep_logits(logits: Tensor, visits: list[tuple[_Trial, int]]) -> None:
    for row, index in visits:
        row.logits.append(logits[index])
        row.cursor = next((at for at in row.wanted if at > row.cursor), row.cursor + 1)
        row.open = row.cursor < len(row.tokens)
