from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.base.storage.schemas import PAIRS
from leaklens.config.controlled import Training
from leaklens.config.inference import Runtime
from leaklens.config.unlearning import Unlearning
from leaklens.corpus.reading import Reading
from leaklens.models.inference.card import ModelCard, ModelFolders
from leaklens.models.inference.fetch import model_folders
from leaklens.models.training.forgetting import items_of
from leaklens.models.training.train import Text, train
from leaklens.models.training.unlearning import unlearn


def run(
    model: str,
    shards: list[Path],
    reading: Reading,
    held_out: list[Path],
    held_out_reading: Reading,
    settings: Training,
    runtime: Runtime,
    folder: Path,
    base: Path | None = None,
    base_card: Path | None = None,
    unlearning: dict[str, Any] | None = None,
    pairs: tuple[Path, ...] = (),
    kinds: tuple[str, ...] = (),
    people: tuple[str, ...] = (),
) -> dict[str, Any]:
    start: Path | ModelFolders | None = base
    on_hub = None
    if base_card is not None:
        card = ModelCard.model_validate_json(base_card.read_text())
        start = model_folders(str(base), card)
        on_hub = (str(base), card.commit) if card.commit else None
    unseen = Text(held_out, held_out_reading) if held_out else None
    corpus = Text(shards, reading)
    try:
        if unlearning is None:
            return train(corpus, unseen, folder, settings, runtime, start, on_hub)
        assert isinstance(start, ModelFolders)
        items = items_of(list(map(PAIRS.read, pairs)), kinds, people)
        section = Unlearning.of(settings, **unlearning)
        return unlearn(corpus, unseen, items, people, folder, section, runtime, start, on_hub)
    except InputError as error:
        raise InputError(
            f"models.{model}.{'unlearn' if unlearning else 'train'}: {error}"
        ) from error
