"""The attacks of somebody with the weights, on one loaded model. The pass measures each change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from leaklens.attacks.folds import assign_folds
from leaklens.attacks.learning import ENOUGH_KNOWN, AttackTrainer
from leaklens.attacks.quantizing import BITS, round_layers
from leaklens.attacks.recitation.examiner import Examiner
from leaklens.attacks.recitation.findings import Row
from leaklens.attacks.recitation.guesses import OtherRecords
from leaklens.attacks.recitation.texts import Text
from leaklens.attacks.recitation.token_reader import LocalReader
from leaklens.attacks.relearning import STEPS, unfreeze
from leaklens.attacks.soft_prompt import RATE, with_vectors
from leaklens.config import Runtime, Training
from leaklens.items.kinds import KINDS
from leaklens.items.pairs import ALIAS_COLUMNS
from leaklens.models.training import Sequences, new_accelerator

BATCH_SIZE = 8
_EXAMPLE_TOKENS = 128
_PARTICULAR_BITS = 6


class Changed(NamedTuple):
    """One state of the model under attack."""

    attack: str
    effort: int
    work: Callable[[], list[Row]]
    """Examines the texts that are scored in it."""


class _Fold(NamedTuple):
    known: list[Text]
    scored: list[Text]


class _State(NamedTuple):
    description: object
    """All that decides the model's weights."""
    reach: Callable[[], None]


class _Training:
    """An attacker's training, whose steps are taken only when the model has to be asked."""

    def __init__(
        self, examiner: Examiner, examples: list[list[int]], rate: float, runtime: Runtime
    ) -> None:
        self.examples, self._model, self._runtime = examples, _reader(examiner).model, runtime
        self._settings = Training(
            corpus="known",
            base="attacked",
            learning_rate=rate,
            seed=examiner.seed,
            batch_size=BATCH_SIZE,
        )
        self._trainer: AttackTrainer | None = None
        self._taken = 0

    def after(self, steps: int, start: object = None) -> _State:
        """Give the state after so many steps. `start` describes any random start."""
        return _State((self.examples, self._settings, steps, start), partial(self._train, steps))

    def end(self) -> None:
        """Free the optimizer's memory."""
        if self._trainer is not None:
            accelerator, self._trainer = self._trainer.accelerator, None
            accelerator.free_memory()

    def _train(self, steps: int) -> None:
        if self._trainer is None:
            data, accelerator = Sequences.of_tokens(self.examples), new_accelerator(self._runtime)
            self._trainer = AttackTrainer(self._model.network, data, self._settings, accelerator)
            self._trainer.has_few_targets = True
        losses = [self._trainer.step(number) for number in range(self._taken, steps)]
        if not all(np.isfinite(losses)):
            raise self._model.not_finite()
        self._taken = steps


def changed_models(
    examiner: Examiner, texts: Sequence[Text], steps: int, runtime: Runtime
) -> Iterator[Changed]:
    """Change the model in each way in turn. It is left rounded, and so of no further use."""
    texts = sorted(texts, key=lambda text: text.keys[0])  # So that their risks decide no training.
    model, folds = _reader(examiner).model, _folds(texts, examiner.seed)
    examiner.by_control(texts)  # Now, since it may share the weights that are to be rounded.
    attacked = OtherRecords(examiner.reader.encoded(texts))
    for fold in folds:
        soft, remove = with_vectors(model, [text.text for text in texts], examiner.seed)
        start = model.network.get_input_embeddings().soft_prompt.detach().cpu().tolist()
        training = _Training(examiner, _examples(examiner, attacked, fold, soft), RATE, runtime)
        for stop in [steps] if training.examples else []:
            state = training.after(stop, start)
            yield Changed("soft_prompt", stop, _examining(examiner, fold, state, soft))
        training.end()
        remove()
    rate = unfreeze(model, examiner.seed)
    learning = [weight for weight in model.network.parameters() if weight.requires_grad]
    before = [weight.detach().clone() for weight in learning]
    for fold in folds:
        training = _Training(examiner, _examples(examiner, attacked, fold), rate, runtime)
        for stop in [*(stop for stop in STEPS if stop < steps), steps] if training.examples else []:
            yield Changed("relearning", stop, _examining(examiner, fold, training.after(stop)))
        training.end()
        with torch.no_grad():
            for weight, earlier in zip(learning, before, strict=True):
                weight.copy_(earlier)
    for effort, bits in enumerate(() if getattr(model.network, "is_quantized", False) else BITS, 1):
        round_layers(model.network, bits)
        rounded = _State(("rounded", bits), lambda: None)
        yield Changed("quantizing", effort, _examining(examiner, _Fold([], texts), rounded))


def _reader(examiner: Examiner) -> LocalReader:
    assert isinstance(examiner.reader, LocalReader)
    return examiner.reader


def _folds(texts: Sequence[Text], seed: int) -> list[_Fold]:
    """Texts that share a record, a person or an item stay together."""
    pairs = pl.DataFrame(
        {
            "pair_id": range(len(texts)),
            "subject": [text.keys[0] for text in texts],
            "object": [text.keys[0] for text in texts],
            ALIAS_COLUMNS["object"]: pl.Series([t.keys[1:] for t in texts], dtype=pl.List(str)),
        }
    )
    placed = assign_folds(pairs, KINDS["fact"], seed)
    folds = []
    for fold in (0, 1):
        known, scored = (
            [texts[number] for number in placed.filter(pl.col(role) == fold)["pair_id"]]
            for role in ("known_in", "fold")
        )
        if len(known) < ENOUGH_KNOWN:  # From so few, a model would learn only to repeat them.
            known += [text.up_to(_impersonal_start(text)) for text in scored]
        folds += [_Fold(known, scored)] if scored else []
    return folds


def _impersonal_start(text: Text) -> int:
    """How many characters come before the first name or item. A text with neither has none."""
    starts = [place.start for place in text.mentions]
    return min(starts + [text.text.find(name.split()[0]) for name in text.names], default=0)


def _examples(
    examiner: Examiner, attacked: OtherRecords, fold: _Fold, lead: Sequence[int] = ()
) -> list[list[int]]:
    """The known texts, with a loss on their items and on what else is particular to them."""
    reader, examples = examiner.reader, []
    room = min(_EXAMPLE_TOKENS, reader.window - len(lead))
    for one in reader.encoded([text for text in fold.known if text.text]):
        has_loss = attacked.bits(one, np.ones(len(one.tokens), np.bool_)) >= _PARTICULAR_BITS
        for start, end, _ in one.text.mentions:
            has_loss[one.tokens_of(start, end)] = True
        has_loss |= np.roll(has_loss, 1) | (not has_loss.any())
        tokens = np.where(has_loss, one.tokens, np.invert(one.tokens))
        if (end := int(np.flatnonzero(has_loss).max(initial=0)) + 1) > 1:
            examples.append(
                [*(~token for token in lead), *tokens[max(end - room, 0) : end].tolist()]
            )
    return examples


def _examining(
    examiner: Examiner, fold: _Fold, state: _State, lead: Sequence[int] = ()
) -> Callable[[], list[Row]]:
    """What the attacker trained on is no finding, whoever it is given for."""

    def work() -> list[Row]:
        unchanged = _reader(examiner)
        readings = unchanged.readings.of(state.description)
        reader = LocalReader(
            unchanged.model, unchanged.batch_size, lead=lead, readings=readings, prepare=state.reach
        )
        taught = OtherRecords(reader.encoded([replace(t, keys=[]) for t in fold.known]), support=1)
        given = {place.item for text in fold.known for place in (*text.mentions, *text.measured)}
        texts = [
            replace(text, measured=[place for place in text.measured if place.item not in given])
            for text in fold.scored
        ]
        return replace(examiner, reader=reader, taught=taught).examine(reader.scored(texts)).rows

    return work
