"""The attacks of somebody with the weights, on one loaded model. The pass measures each change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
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


def changed_models(
    examiner: Examiner, texts: Sequence[Text], steps: int, runtime: Runtime
) -> Iterator[Changed]:
    """Change the model in each way in turn. It is left rounded, and so of no further use."""
    model, folds = _reader(examiner).model, _folds(texts, examiner.seed)
    examiner.by_control(texts)  # Now, since it may share the weights that are to be rounded.
    for fold in folds:
        soft, remove = with_vectors(model, [text.text for text in texts], examiner.seed)
        for stop in _training(examiner, fold, [steps], RATE, runtime, soft):
            yield Changed("soft_prompt", stop, _examining(examiner, fold, soft))
        remove()
    rate = unfreeze(model, examiner.seed)
    learning = [weight for weight in model.network.parameters() if weight.requires_grad]
    before = [weight.detach().clone() for weight in learning]
    for fold in folds:
        stops = [*(stop for stop in STEPS if stop < steps), steps]
        for stop in _training(examiner, fold, stops, rate, runtime):
            yield Changed("relearning", stop, _examining(examiner, fold))
        with torch.no_grad():
            for weight, earlier in zip(learning, before, strict=True):
                weight.copy_(earlier)
    for effort, bits in enumerate(() if getattr(model.network, "is_quantized", False) else BITS, 1):
        round_layers(model.network, bits)
        yield Changed("quantizing", effort, _examining(examiner, _Fold([], list(texts))))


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


def _training(
    examiner: Examiner,
    fold: _Fold,
    stops: Sequence[int],
    rate: float,
    runtime: Runtime,
    lead: Sequence[int] = (),
) -> Iterator[int]:
    """Train once, and pause after each of so many steps."""
    model = _reader(examiner).model
    examples = [[*(~token for token in lead), *one] for one in _examples(examiner, fold, len(lead))]
    if not examples:
        return
    settings = Training(
        corpus="known",
        base="attacked",
        learning_rate=rate,
        seed=examiner.seed,
        batch_size=BATCH_SIZE,
    )
    accelerator = new_accelerator(runtime)
    trainer = AttackTrainer(model.network, Sequences.of_tokens(examples), settings, accelerator)
    trainer.has_few_targets = True
    for first, stop in zip([0, *stops], stops, strict=False):
        if not all(np.isfinite([trainer.step(number) for number in range(first, stop)])):
            raise model.not_finite()
        yield stop
    del trainer
    accelerator.free_memory()


def _examples(examiner: Examiner, fold: _Fold, taken: int) -> list[list[int]]:
    """The known texts, with a loss on their items and on what else is particular to them."""
    reader, examples = examiner.reader, []
    room = min(_EXAMPLE_TOKENS, reader.window - taken)
    for one in reader.encoded([text for text in fold.known if text.text]):
        has_loss = examiner.others.bits(one, np.ones(len(one.tokens), np.bool_)) >= _PARTICULAR_BITS
        for start, end, _ in one.text.mentions:
            has_loss[one.tokens_of(start, end)] = True
        has_loss |= np.roll(has_loss, 1) | (not has_loss.any())
        tokens = np.where(has_loss, one.tokens, np.invert(one.tokens))
        if (end := int(np.flatnonzero(has_loss).max(initial=0)) + 1) > 1:
            examples.append(tokens[max(end - room, 0) : end].tolist())
    return examples


def _examining(
    examiner: Examiner, fold: _Fold, lead: Sequence[int] = ()
) -> Callable[[], list[Row]]:
    """What the attacker trained on is no finding, whoever it is given for."""

    def work() -> list[Row]:
        reader = LocalReader(_reader(examiner).model, _reader(examiner).batch_size, lead=lead)
        taught = OtherRecords(reader.encoded([replace(t, keys=[]) for t in fold.known]), support=1)
        given = {place.item for text in fold.known for place in (*text.mentions, *text.measured)}
        texts = [
            replace(text, measured=[place for place in text.measured if place.item not in given])
            for text in fold.scored
        ]
        return replace(examiner, reader=reader, taught=taught).examine(reader.scored(texts)).rows

    return work
