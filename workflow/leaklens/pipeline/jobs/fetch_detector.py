from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.base.storage.files import sha256_of, write_json
from leaklens.config.model_folders import json_in
from leaklens.items.inventory.labels import kinds_of_labels
from leaklens.models.inference.card import Part, model_files, setup_names, weight_names


def run(detector: Path, labels: dict[str, str | None], card: Path) -> dict[str, Any]:
    pinned = fetched_detector(str(detector), labels).model_dump()
    write_json(card, pinned)
    return pinned


def fetched_detector(path: str, labels: Mapping[str, str | None]) -> Part:
    """What would keep it from working in a later job is raised here."""
    folder, commit = Path(path).expanduser(), None
    if not folder.is_dir():
        from leaklens.models.inference.hub import snapshot  # A folder needs no hub client.

        folder = snapshot(path, None, lambda names: setup_names(names) + weight_names(names))
        commit = folder.name
    config = json_in(folder, "config.json")
    if not any("TokenClassification" in name for name in config.get("architectures") or []):
        raise InputError(
            f"{path} is no token-classification model, so it cannot be the inventory's `detector`. "
            "Name one, such as openai/privacy-filter."
        )
    kinds_of_labels(config.get("id2label", {0: "LABEL_0"}).values(), labels)
    files = {file.name: sha256_of(file) for file in model_files(folder)}
    return Part(path=path, commit=commit, files=files)
