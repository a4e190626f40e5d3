"""The fast path where a model fits it, and the plain one where it does not.

No list of architectures decides that. Each model reads two short texts both ways. The difference
also tells how far rounding moves this model's logits, and so which choices are too close to call.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from leaklens.errors import InputError
from leaklens.inference.batching import Batcher, R, Reader, Row
from leaklens.inference.kernels import Kernels
from leaklens.inference.model import Model
from leaklens.inference.unbatched import Unbatched

log = logging.getLogger(__name__)

_TRIAL_TEXT = "Ada was born in London in 1815.\nName: Orla Marsh, email: orla@example.org, or call"
_TRIAL_TOKENS = 24
_MISFIT_LOGITS = 0.05
_SMALLEST_MARGIN = 1e-4
_MARGIN_IN_MEAN_ERRORS, _MARGIN_IN_ROUNDING_STEPS = 10, 32


class Engine:
    def __init__(self, model: Model, batch_size: int | None = None) -> None:
        self.model = model
        self.kernels = Kernels(model.network)
        self.unbatched = Unbatched(model)
        self.close_call = 0.0
        """Rounding may reorder two logits that are nearer than this. 0 but in float32."""
        self._batcher: Batcher | None = Batcher(model, self.kernels, batch_size)
        if misfit := self._try_out(self._batcher):
            log.info(f"This architecture runs one sequence at a time, because {misfit}.")
            self._batcher = None

    @property
    def fast(self) -> bool:
        return self._batcher is not None

    @torch.inference_mode()
    def run(self, rows: Iterable[R], read: Reader[R], *, reader_checks: bool = False) -> None:
        """Give each row the logits that it wants, through `read`, until it is closed.

        With `reader_checks`, the reader may be given logits that are not finite.
        """
        if self._batcher is not None:
            self._batcher.run(rows, read, reader_checks=reader_checks)
            return
        for row in rows:
            while row.open:
                logits = self.model.logits(row.tokens[: row.longest() - 1])[row.cursor - 1 :]
                self.model.require_finite(logits)
                read(logits, [(row, index) for index in range(len(logits))])

    def _try_out(self, batcher: Batcher) -> str | None:
        """Why the model does not fit the fast path, if it does not."""
        model = self.model
        room = min(_TRIAL_TOKENS, model.positions)
        text = model.tokenizer.prompt(model.tokenizer.encode([_TRIAL_TEXT])[0], room).tokens
        # The second text shares a start with the first, parts from it and ends one token earlier.
        shared = len(text) // 2
        rows = [_Trial(text, 1), _Trial(text[:shared] + text[:shared:-1], 1)]
        first, second = (model.logits(row.tokens[:-1]) for row in rows)
        plain = torch.cat([first, second])
        model.require_finite(plain)
        likeliest = plain.topk(min(4, plain.shape[1]))
        rounding = float(likeliest.values.abs().max()) * torch.finfo(model.network.dtype).eps
        limit = max(_MISFIT_LOGITS, 16 * rounding)
        if not torch.allclose(first[:shared], second[:shared], rtol=0, atol=limit):
            raise InputError(
                f"The model in {model.folder} is not causal: later tokens change its logits for "
                "earlier ones. Give a decoder-only language model."
            )
        try:
            batcher.run(rows, _keep_logits)
            fast = torch.stack([logits for row in rows for logits in row.logits])
            errors = fast.gather(1, likeliest.indices) - likeliest.values
        except Exception as error:  # An architecture can refuse a foreign cache in any way.
            return f"it refuses a shared cache ({type(error).__name__})"
        if float(errors.abs().max()) > limit:
            return "it gives other logits with a shared cache"
        if model.dtype == "float32":
            self.close_call = max(
                _SMALLEST_MARGIN,
                _MARGIN_IN_MEAN_ERRORS * float(errors.diff(dim=1).abs().mean()),
                _MARGIN_IN_ROUNDING_STEPS * rounding,
            )
        return None


@dataclass(slots=True, eq=False)
class _Trial(Row):
    logits: list[Tensor] = field(default_factory=list)

    def reach(self) -> int:
        return len(self.tokens) - 1


def _keep_logits(logits: Tensor, visits: list[tuple[_Trial, int]]) -> None:
    for row, index in visits:
        row.logits.append(logits[index])
        row.cursor += 1
        row.open = row.cursor < len(row.tokens)
