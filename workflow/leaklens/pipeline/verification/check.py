"""What every check of `leaklens verify` works from, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from leaklens.base import Record, SourceRecord
from leaklens.base.storage import SHAREABLE
from leaklens.pipeline.verification.manifest import Manifest

SHARED_NOTE = "SHARED.txt"
"""Marks a folder that `leaklens share` wrote."""


class Sample(NamedTuple):
    """How much of each sort of work is done again, and the seed that chooses it."""

    shards: int
    pairs: int
    prompts: int
    seed: int
    sequences: int = 0
    tables: bool = True


@dataclass
class Check:
    """The outcome of one check: what was compared, and each difference."""

    summary: str
    problems: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """What this check had to leave out."""


@dataclass(frozen=True)
class Evidence:
    """A study's folder, which may have been moved or copied since its manifest was written."""

    results: Path
    manifest: Manifest
    caller: Path = field(default_factory=Path.cwd)
    """The folder in which `verify` was started."""

    @property
    def former_results(self) -> Path:
        """Where the results were written."""
        return self.manifest.working_directory / Path(self.manifest.config["results"]).expanduser()

    @property
    def start(self) -> Path:
        """The folder from which the config's relative paths count."""
        if self.manifest.working_directory.is_dir():
            return self.manifest.working_directory
        inner = Path(self.manifest.config["results"]).parts  # The study may have moved as a whole.
        is_within = self.results.parts[-len(inner) :] == inner and ".." not in inner
        return self.results.parents[len(inner) - 1] if is_within and inner else self.caller

    def made_by(self, job: str, suffix: str = "") -> Iterator[tuple[str, Record]]:
        """Yield the name and the record of each output of a step."""
        for name, record in self.manifest.outputs.items():
            if record.job == job and name.endswith(suffix):
                yield name, record

    def input_of(self, record: Record, job: str) -> Path:
        """Find the file that a step made for the record's job."""
        outputs = self.manifest.outputs
        return self.results / next(
            name for name in record.inputs if name in outputs and outputs[name].job == job
        )

    def place_of(self, source: SourceRecord) -> Path:
        """Find where a shard, a table or a model lies now."""
        path = self.manifest.locations.get(source.key, Path(source.path))
        if (then := self.manifest.working_directory / path).is_relative_to(self.former_results):
            return self.results / then.relative_to(self.former_results)
        # What is in neither folder may be a model's name at the hub.
        return next(filter(Path.exists, (self.start / path, self.caller / path)), path)


def is_shareable(name: str) -> bool:
    """Whether an output may leave the lab."""
    return name.partition("/")[0] in SHAREABLE


def some_ids(ids: list[int]) -> str:
    """Name the first few ids, and count the rest."""
    return ", ".join(map(str, ids[:5])) + (f" and {len(ids) - 5:,} more" if ids[5:] else "")
