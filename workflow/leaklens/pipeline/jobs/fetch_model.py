from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.base.storage.files import write_json
from leaklens.config.inference import Server
from leaklens.models.inference.backend import served_card
from leaklens.models.inference.fetch import fetch_model


def run(
    model: Path,
    revision: str | None,
    name: str,
    card: Path,
    parts: dict[str, Any] | None = None,
    server: Server | None = None,
    private_training: bool = False,
) -> dict[str, Any]:
    try:
        if server is None:
            pinned = fetch_model(
                str(model), revision, private_training=private_training, **(parts or {})
            )
        else:
            pinned = served_card(server, str(model), (parts or {}).get("tokenizer"))
    except InputError as error:
        raise InputError(f"models.{name}: {error}") from error
    fetched = pinned.model_dump(exclude_defaults=True)
    write_json(card, fetched)
    return fetched
