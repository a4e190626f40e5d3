"""manifest.json: the config, and the record of every file that the results were made from."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from leaklens.base import InputError, Provenance, Record, code_state, package_versions

FORMAT_VERSION = 1


class Manifest(BaseModel):
    """The content of manifest.json."""

    format_version: int
    created: str
    code: dict[str, str | bool | None]
    packages: dict[str, str]
    working_directory: Path
    config: dict[str, Any]
    """With every default filled in."""
    locations: dict[str, Path]
    """Where each shard, table and model is now, by its key. A record has where it was then."""
    shard_names: dict[str, str]
    outputs: dict[str, Record]


def build_manifest(
    results: Path,
    outputs: Iterable[Path],
    config: dict[str, Any],
    working_directory: Path,
    locations: dict[str, Path],
    shard_names: dict[str, str],
) -> Manifest:
    """Gather the records of these outputs, and of all that they were made from."""
    return Manifest(
        format_version=FORMAT_VERSION,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        code=code_state(),
        packages=package_versions(only_imported=False),
        working_directory=working_directory,
        config=config,
        locations=locations,
        shard_names=shard_names,
        outputs=Provenance(results).trace(outputs),
    )


def results_folder(given: Path) -> Path:
    """Give a study's folder, which a user may also name by its manifest."""
    return given.parent if given.name == "manifest.json" else given


def read_manifest(results: Path) -> Manifest:
    """Read a study's manifest, or say why there is none to read."""
    path = results_folder(results) / "manifest.json"
    if not path.is_file():
        raise InputError(
            f"{path} does not exist. Give a study's `results` folder, after its `all` target has run."
        )
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path} is damaged, or no manifest that this leaklens can read. "
            "Run the study again to have it written anew."
        ) from None
    if manifest.format_version > FORMAT_VERSION:
        raise InputError(f"{path} comes from a later leaklens. Upgrade leaklens.")
    return manifest
