"""The head's leading logits alone, for rows that want only their best token.

An 8-bit product gives every token's logit roughly, and Cauchy and Schwarz bound its error. Only the
tokens whose upper bound reaches the best logit are computed in float32, so no choice can change.
"""

import torch
from torch import Tensor, nn

_BLOCK = 64
_FEWEST_TOKENS = 8_192
# The full head serves this many rows first. They cost as much as the 8-bit copy, and calibrate it.
_CALIBRATION_ROWS = 256
# A logit by itself costs about as much as this many in a product.
_COST_OF_ONE = 100
_SLACK = 0.05  # For float32's rounding in the bound.
_MOST_WEIGHT = 63  # AVX2 adds two 8-bit products in 16 bits, which must not overflow.


class Screen:
    """A cheap stand-in for a model's head, which computes only the logits that may lead."""

    def __init__(self, head: nn.Linear) -> None:
        self._head = head
        self._seen: list[Tensor] = []
        self._credit = 2 if head.out_features >= _FEWEST_TOKENS else 0
        """Falls with each step that leaves too many contenders. At 0 the screen is given up."""
        self._packed: Tensor | None = None

    @property
    def is_of_use(self) -> bool:
        return self._credit > 0

    @property
    def is_ready(self) -> bool:
        return self._packed is not None

    def learn(self, hidden: Tensor, logits: Tensor) -> None:
        """Calibrate the screen from what went into the head, and the logits that came out."""
        self._seen.append(hidden)
        if sum(map(len, self._seen)) < _CALIBRATION_ROWS:
            return
        seen, self._seen, logits = torch.cat(self._seen), [], logits[:8]
        found, whole = None, self._head(hidden[:8])
        # Some models cap, scale or mask what the head gives.
        if whole.shape == logits.shape and torch.allclose(whole, logits, 1e-5, 1e-3):
            self._quantize(seen)
            found = self._leaders(hidden[:8], 0)
        if found is None or not torch.allclose(found.amax(1), logits.amax(1), 1e-5, 1e-3):
            self._credit = 0

    def logits(self, hidden: Tensor, greedy: Tensor, margin: float) -> Tensor:
        """Compute logits, of which the `greedy` rows hold only their leaders."""
        leaders = self._leaders(hidden[greedy], margin)
        if leaders is not None and len(leaders) == len(hidden):
            return leaders
        if leaders is None:
            whole: Tensor = self._head(hidden)
            return whole
        logits = hidden.new_empty(len(hidden), leaders.shape[1])
        logits[greedy], logits[~greedy] = leaders, self._head(hidden[~greedy])
        return logits

    def _leaders(self, hidden: Tensor, margin: float) -> Tensor | None:
        """The logits within `margin` of each row's best, and others or minus infinity for the rest.

        None if that would save nothing.
        """
        bounds, unit = self._upper_bounds(hidden)
        blocks = bounds.view(len(hidden), -1, _BLOCK)
        peaks, every = blocks.amax(dim=2), torch.arange(len(hidden))
        if not bool(peaks.isfinite().all()):
            return None
        top = peaks.topk(2).indices
        guesses = top * _BLOCK + blocks[every[:, None], top].argmax(dim=2)
        best = self._exact(hidden, every.repeat_interleave(2), guesses.flatten()).view(-1, 2)
        least = (best.amax(dim=1) - hidden @ self._mean_weight - margin - _SLACK) / unit
        rows, block = (peaks >= least[:, None]).nonzero(as_tuple=True)
        hit, place = (blocks[rows, block] >= least[rows, None]).nonzero(as_tuple=True)
        if len(hit) * _COST_OF_ONE > bounds.numel() / 2:
            self._credit -= 1
            return None
        rows, tokens = rows[hit], block[hit] * _BLOCK + place
        bounds.fill_(-torch.inf)[rows, tokens] = self._exact(hidden, rows, tokens)
        return bounds[:, : self._head.out_features]

    def _exact(self, hidden: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        products = torch.linalg.vecdot(hidden[rows], self._head.weight[tokens])
        logits: Tensor = products if self._head.bias is None else products + self._head.bias[tokens]
        return logits

    def _upper_bounds(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Bound each logit less the mean token's from above, and give each row's unit."""
        exact = (hidden - self._centre) / self._spread
        unit = exact.abs().amax(dim=1).clamp_(min=1e-12) / 127
        exact /= unit[:, None]
        rough = exact.round()
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *((rough + 128).to(torch.uint8), 1.0, 0),
            *(self._packed, self._scales, self._zero_points),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        factors = (
            torch.full_like(unit, -128),
            1 / unit,
            (exact - rough).norm(dim=1),
            exact.norm(dim=1),
        )
        return product.addmm_(torch.stack(factors, dim=1), self._terms), unit

    def _quantize(self, seen: Tensor) -> None:
        weight, bias = self._head.weight, self._head.bias
        self._centre, self._mean_weight = seen.mean(dim=0), weight[::16].mean(dim=0)
        # A few dimensions are far larger than the rest, so both sides share their range.
        self._spread = ((seen.std(dim=0) + 1e-6) / (weight[::16].std(dim=0) + 1e-6)).sqrt()
        padded = len(weight) + -len(weight) % _BLOCK
        quantized = torch.zeros(padded, weight.shape[1], dtype=torch.int8)
        self._scales, self._terms = torch.ones(padded), torch.zeros(4, padded)
        self._terms[1] = -1e9  # Keeps the padding from ever leading.
        for start in range(0, len(weight), 256):  # In parts that stay in the processor's cache.
            centred = weight[start : start + 256] - self._mean_weight
            part, exact = slice(start, start + len(centred)), centred * self._spread
            scales = exact.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12) / _MOST_WEIGHT
            quantized[part] = rough = (exact / scales).round_()
            rough *= scales
            at_centre = centred @ self._centre + (0 if bias is None else bias[part])
            terms = (rough.sum(dim=1), at_centre, rough.norm(dim=1), (exact - rough).norm(dim=1))
            self._scales[part], self._terms[:, part] = scales[:, 0], torch.stack(terms)
        self._zero_points = torch.zeros(padded, dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(quantized, None)
