"""A record beside each output, written by the job that made it and never changed afterwards."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_validator

from leaklens.base.settings import content_key
from leaklens.base.storage.files import sha256_of, write_text

_RECORDS = "work/provenance"
PUBLISHED_FOLDERS = (
    "counts",
    "scores",
    "tables",
    "figures",
    "memorization",
    "membership",
    "private",
)
# Format 1 recorded these rules under other names.
_RULE_NAMES = {"counts": "merge_counts", "scores": "score", "report": "report_page"}


class SourceRecord(BaseModel):
    """A file or folder of the user's that a job read."""

    path: str
    key: str
    sha256: str | None


class Record(BaseModel):
    """How one output was made: by which job, from what, with which code, and at what cost."""

    sha256: str
    bytes: int
    job: str
    """The name of its rule."""
    wildcards: dict[str, str]
    stage_version: int | None
    settings: dict[str, Any]
    inputs: dict[str, str | None]
    """Each file's sha256 when the job read it. Null for a file that no job made."""
    sources: dict[str, list[SourceRecord]]
    notes: dict[str, Any]
    """What the job says of its work: for a model, its commit, weight hashes, dtype and device."""
    warnings: list[str]
    code: dict[str, str | bool | None]
    packages: dict[str, str]
    host: str
    slurm_job_id: str | None
    threads: int
    started: str
    seconds: float
    peak_memory_mb: int

    @field_validator("job")
    @classmethod
    def _as_the_rule_is_named(cls, job: str) -> str:
        return _RULE_NAMES.get(job, job)


class Earlier(BaseModel):
    """What the same job made of an earlier version of its table."""

    table: Path
    output: Path
    name: str
    """The output's, within the results."""
    notes: dict[str, Any]
    warnings: list[str]


class Provenance:
    """The records of one study. Outputs are named by their path within `results`."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def name_of(self, path: Path) -> str:
        """A file's path within `results`, or its absolute path if it lies elsewhere."""
        inside = path.is_relative_to(self._results)
        return str(path.relative_to(self._results)) if inside else os.path.abspath(path)  # noqa: PTH100

    def write(self, output: Path, record: Record) -> None:
        """Store an output's record."""
        write_text(self._file(self.name_of(output)), record.model_dump_json(indent=1))

    def read(self, name: str) -> Record | None:
        """Read the record of the output of this name. None if it has none."""
        file = self._file(name)
        return Record.model_validate_json(file.read_bytes()) if file.exists() else None

    def is_finished(self, output: Path) -> bool:
        """Whether both an output and its record exist."""
        return output.exists() and self._file(self.name_of(output)).exists()

    def all_records(self) -> Iterator[Record]:
        """Yield every stored record, those of earlier configs too."""
        for file in (self._results / _RECORDS).rglob("*.json"):
            if file.is_file():
                yield Record.model_validate_json(file.read_bytes())

    def trace(self, outputs: Iterable[Path]) -> dict[str, Record]:
        """The records of these outputs and of all that they were made from."""
        records: dict[str, Record] = {}
        waiting = {self.name_of(output) for output in outputs}
        while waiting:
            name = waiting.pop()
            if (record := self.read(name)) is not None:
                records[name] = record
                waiting |= record.inputs.keys() - records.keys()
        return dict(sorted(records.items()))

    def remove_all_but(self, published: Iterable[Path]) -> None:
        """Delete what earlier configs published. A file that no job made is left alone."""
        wanted = {self.name_of(path) for path in published}
        records = self._results / _RECORDS
        for folder in PUBLISHED_FOLDERS:
            for file in sorted((records / folder).rglob("*.json")):
                name = str(file.relative_to(records)).removesuffix(".json")
                if name not in wanted:
                    (self._results / name).unlink(missing_ok=True)
                    file.unlink()
                    self._remove_empty_parents(name)

    def _remove_empty_parents(self, name: str) -> None:
        for parent in Path(name).parents[:-1]:
            folder = self._results / parent
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()

    def _file(self, name: str) -> Path:
        inner = f"elsewhere/{content_key(name)}" if Path(name).is_absolute() else name
        return self._results / _RECORDS / f"{inner}.json"


def measure(output: Path) -> tuple[str, int]:
    """The sha256 and size of a file. For a folder, those of its `sha256sum` listing and its files."""
    if not output.is_dir():
        return sha256_of(output), output.stat().st_size
    files = sorted(
        file for file in output.rglob("*") if file.is_file() and not file.name.startswith(".")
    )
    listing = "".join(f"{sha256_of(file)}  {file.relative_to(output)}\n" for file in files)
    return hashlib.sha256(listing.encode()).hexdigest(), sum(file.stat().st_size for file in files)
