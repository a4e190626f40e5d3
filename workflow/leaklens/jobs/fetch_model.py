from pathlib import Path
from typing import Any

from leaklens.errors import InputError
from leaklens.inference.fetch import fetch_model
from leaklens.storage.files import write_json


def run(model: Path, revision: str | None, name: str, card: Path) -> dict[str, Any]:
    try:
        fetched = fetch_model(str(model), revision).model_dump(exclude_defaults=True)
    except InputError as error:
        raise InputError(f"models.{name}: {error}") from error
    write_json(card, fetched)
    return fetched
