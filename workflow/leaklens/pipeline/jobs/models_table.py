import logging
from pathlib import Path

from leaklens.base.storage.schemas import MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.models.inference.card import ModelCard
from leaklens.studies.association.models import asked_raw_only, models_by_size

log = logging.getLogger(__name__)


def run(cards: list[Path], described: list[dict[str, object]], models: Path, table: Path) -> None:
    pinned = [ModelCard.model_validate_json(card.read_text()) for card in cards]
    frame, cautions = models_by_size(described, pinned), asked_raw_only(described, pinned)
    for caution in cautions:
        log.warning(caution["caution"])
    MODELS.write(frame, models, notes={"cautions": cautions} if cautions else None)
    write_csv(frame, table)
