from pathlib import Path

from leaklens.analysis.models import models_by_size
from leaklens.inference.card import ModelCard
from leaklens.storage.schemas import MODELS
from leaklens.storage.tables import write_csv


def run(cards: list[Path], described: list[dict[str, object]], models: Path, table: Path) -> None:
    frame = models_by_size(described, [ModelCard.model_validate_json(c.read_text()) for c in cards])
    MODELS.write(frame, models)
    write_csv(frame, table)
