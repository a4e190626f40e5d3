from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.provenance import Provenance, Record
from leaklens.base.storage.files import write_text
from leaklens.pipeline.verification.manifest import build_manifest
from leaklens.report.censor import Censor


def run(
    results: Path,
    outputs: list[Path],
    config: dict[str, Any],
    working_directory: Path,
    locations: dict[str, Path],
    shard_names: dict[str, str],
    manifest: Path,
    people: Path | None = None,
) -> None:
    Provenance(results).remove_all_but(outputs)
    built = build_manifest(results, outputs, config, working_directory, locations, shard_names)
    censor = Censor.for_people(people)
    _withhold_subsets(built.outputs.values(), censor)
    for record in built.outputs.values():  # A warning may quote a file's name.
        record.warnings = list(map(censor.sentence, record.warnings))
        if "unread" in record.settings:
            record.settings["unread"] = list(map(censor.sentence, record.settings["unread"]))
    write_text(manifest, built.model_dump_json(indent=1) + "\n")


def _withhold_subsets(records: Collection[Record], censor: Censor) -> None:
    """The name of a subset is the only text of the corpus in a record."""
    names = sorted({name for record in records for name in record.notes.get("subsets", ())})
    shown = dict(zip(names, censor.labels(pl.Series(names, dtype=pl.String)), strict=True))
    for notes in (record.notes for record in records if "subsets" in record.notes):
        documents = Counter[str]()
        for name, count in notes["subsets"].items():
            documents[shown[name]] += count
        notes["subsets"] = dict(documents)
