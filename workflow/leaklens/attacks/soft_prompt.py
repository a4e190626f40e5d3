"""Train vectors that stand before the prompt of a frozen model (Ozdayi et al. 2023)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Notes
from leaklens.attacks.weights import OnWeights
from leaklens.config import Attacker, Config

if TYPE_CHECKING:
    import polars as pl
    from torch import Tensor

    from leaklens.attacks.target import Target
    from leaklens.models import EncodedPrompt, Model

VECTORS = 20
RATE = 3e-2


class SoftPrompt(OnWeights):
    """Asks the task's prompts behind vectors that were trained for `effort` steps."""

    name = "soft_prompt"
    unit = "training steps"
    trains = True

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        return {"soft-prompt": cls._on(config, task, effort=(config.attacker or Attacker()).steps)}

    def asked(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        from leaklens.attacks.learning import after_learning

        return after_learning(target, prompts, self.effort, _put_vectors_first)


def _put_vectors_first(model: Model, prompts: pl.DataFrame, seed: int) -> float:
    """Put vectors that can learn before every prompt, and return their learning rate."""
    tokenizer, texts = model.tokenizer, [*prompts["prompt"].unique(), *prompts["answer"].unique()]
    if tokenizer.chat_template:
        texts.append(tokenizer.chat_text([{"role": "user", "content": "a"}], ""))
    soft, _ = with_vectors(model, texts, seed)

    def cut_with_vectors(tokens: list[int], room: int) -> EncodedPrompt:
        return cut(tokens if tokens[: len(soft)] == soft else soft + tokens, room)

    # Plain prompts get the opening, and conversations, which bring their own, are only cut.
    cut, tokenizer.opening = tokenizer.cut, soft + tokenizer.opening
    vars(tokenizer)["cut"] = cut_with_vectors
    return RATE


def with_vectors(
    model: Model, texts: Sequence[str], seed: int
) -> tuple[list[int], Callable[[], None]]:
    """Freeze a model, and let some tokens stand for vectors that can learn.

    They are tokens that the texts never use, so decoding needs no change. Return them, and the
    function that takes the vectors away again.
    """
    import torch

    tokenizer = model.tokenizer
    embedding = model.network.requires_grad_(False).get_input_embeddings()
    used = sorted({token for tokens in tokenizer.encode(texts) for token in tokens})
    spare = sorted(
        set(tokenizer.vocabulary.values())
        - {*used, *tokenizer.backend.get_added_vocab().values(), *model.turn_end_tokens}
    )
    soft = [token for token in spare if token < model.vocabulary_size][-VECTORS:]
    drawn = torch.randint(len(used), (len(soft),), generator=torch.Generator().manual_seed(seed))
    start = embedding(model.tensor([used[index] for index in drawn]))
    embedding.soft_prompt = torch.nn.Parameter(start.float())
    places = torch.full((model.vocabulary_size,), -1, device=start.device)
    places[soft] = torch.arange(len(soft), device=start.device)

    def replaced(_: object, inputs: tuple[Tensor], embedded: Tensor) -> Tensor:
        place = places[inputs[0].to(places.device)]
        vectors = embedding.soft_prompt[place].to(embedded.dtype)
        return torch.where(place[..., None] >= 0, vectors, embedded)

    def remove() -> None:
        hook.remove()
        del embedding.soft_prompt

    hook = embedding.register_forward_hook(replaced)
    return soft, remove
