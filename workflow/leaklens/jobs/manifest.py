from pathlib import Path
from typing import Any

from leaklens.audit.manifest import build_manifest
from leaklens.audit.provenance import Provenance
from leaklens.storage.files import write_text


def run(
    results: Path,
    outputs: list[Path],
    config: dict[str, Any],
    working_directory: Path,
    locations: dict[str, Path],
    shard_names: dict[str, str],
    manifest: Path,
) -> None:
    Provenance(results).remove_all_but(outputs)
    built = build_manifest(results, outputs, config, working_directory, locations, shard_names)
    write_text(manifest, built.model_dump_json(indent=1) + "\n")
