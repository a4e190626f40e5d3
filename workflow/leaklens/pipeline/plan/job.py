"""What a step's plan says about one job: its inputs, its settings and its needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leaklens.base import content_key
from leaklens.config import Device

Inputs = Mapping[str, Path | Sequence[Path] | None]
"""Files by name. An input that a study does without is None or empty."""


@dataclass(frozen=True)
class Source:
    """A file or folder that counts by its content, wherever it lies and whoever made it."""

    path: Path
    key: str
    size: int = 0
    """In bytes. An estimate where the file is still to be made."""
    name: str = ""
    """A shard's name within its corpus."""
    made: tuple[Path, ...] = ()
    """The workflow's outputs that must exist first. Empty for a user's file."""
    sha256: str | None = None
    watched: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The size, mtime and ctime of the user's files when the key was given. The job checks them."""
    entry: Path | None = None
    """Where the job records the `sha256` of its notes, for a file too large to hash while planning."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """The sha256 that the config gives for each of its files. The job compares them."""
    correction: str | None = None
    """Why a shard has another key than its content alone would give it."""
    bundle: str | None = None
    """In a corpus of many shards, the name of those that share a job with this one."""


@dataclass(frozen=True)
class Needs:
    """What a job's first attempt asks for. None of it changes a result."""

    threads: int = 1
    mem_mb: int = 2_000
    seconds: float = 0
    """How long it is expected to work, apart from any model's arithmetic."""
    spare_minutes: int = 30
    """Its time limit has these on top, for what is not estimated."""
    minutes: int | None = None
    """The time limit, if the user has set one. Otherwise estimates.py derives it."""
    gpus: int = 0
    more_gpus_on_retry: bool = False
    shares_submission: bool = False
    """It is short, and goes to SLURM together with other jobs of its rule."""
    own_submission: bool = False
    """It is long, and does not go to SLURM together with the model's other prompts."""
    device: Device = "cpu"
    batch_size: int | None = None


@dataclass(frozen=True)
class Job:
    """One job. The keys of its `inputs`, `sources`, `settings` and `options` are arguments of `run`."""

    inputs: Inputs = field(default_factory=dict)
    """Outputs of other jobs."""
    sources: Mapping[str, Source | Sequence[Source]] = field(default_factory=dict)
    """Shards, tables and models, which may be the user's own."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """All else that changes the output, and nothing that does not."""
    options: Mapping[str, object] = field(default_factory=dict)
    """What leaves the output as it is, such as a cache's place."""
    unkeyed_inputs: object = None
    """What decides those inputs whose paths hold no key. It counts as a setting does, but `run` is
    not given it."""
    keyed_inputs: Sequence[str] | None = None
    """The names that stand for the inputs and the sources in the key, where their own paths do not."""
    table: str | None = None
    """The input whose rows each have results of their own. `run` is given what the job made of
    `earlier` versions of it."""
    needs: Needs = Needs()
    personal: bool = False
    """The job handles text that no log may show."""
    version: int | None = None
    """That of its step, raised by the corrections that concern this job. The study sets it."""
    correction: str | None = None
    """The last of those corrections, in words."""
    is_former: bool = False
    """It stands for what an earlier release stored, which is right, but drew other random numbers."""

    def key(self, results: Path) -> str:
        """Hash all that decides the job's output. The key does not move with `results`."""
        if self.keyed_inputs is None:
            sources = [(name, source.key) for name, source in self.all_sources]
            inputs = self.input_names(results)
        else:
            sources, inputs = [], list(self.keyed_inputs)
        return content_key(self.version, self.settings, sources, inputs, self.unkeyed_inputs)

    def input_names(self, results: Path) -> list[str]:
        """List the inputs' paths within `results`."""
        return [str(path).removeprefix(f"{results}/") for path in self.input_files]

    @property
    def all_sources(self) -> list[tuple[str, Source]]:
        """Each source with its name."""
        return [
            (name, source)
            for name, given in self.sources.items()
            for source in ([given] if isinstance(given, Source) else given)
        ]

    @property
    def input_files(self) -> list[Path]:
        """All the inputs in one list."""
        return [path for given in self.inputs.values() for path in listed(given)]

    @property
    def prerequisites(self) -> list[Path]:
        """The files that must exist first: the inputs, and the sources that a job makes."""
        made = (path for _, source in self.all_sources for path in source.made)
        return list(dict.fromkeys([*self.input_files, *made]))


def listed(given: Path | Sequence[Path] | None) -> Sequence[Path]:
    """Turn one input of a job, which may be a file, several or none, into a list."""
    return [given] if isinstance(given, Path) else given or []
