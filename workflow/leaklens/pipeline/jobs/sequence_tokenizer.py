from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.fetch import fetch_tokenizer, model_folders
from leaklens.studies.memorization.tokenizer import save_tokenizer


def run(
    origin: Path, revision: str | None, ruler: Path, card: Path | None = None
) -> dict[str, Any]:
    try:
        if card is None:
            folder = fetch_tokenizer(str(origin), revision)
        else:
            pinned = ModelCard.model_validate_json(card.read_text())
            folder = model_folders(str(origin), pinned).tokenizer
        save_tokenizer(folder, ruler)
    except InputError as error:
        raise InputError(f"memorization.tokenizer: {error}") from error
    return {"commit": None if folder == origin else folder.name}
