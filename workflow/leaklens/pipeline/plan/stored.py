"""A study as one part of an analysis sees it: the config, and the files that its rule was given."""

import re
from collections.abc import Iterable, Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from leaklens.config import Config
from leaklens.pipeline.plan.step import Step
from leaklens.pipeline.plan.study import Study

_KEY = re.compile(r"[0-9a-f]{20}(?=(?:\.\w+)*$)")


def without_keys(files: Iterable[Path]) -> dict[str, Path]:
    """Index files by their paths, also with `{key}` in place of a content key."""
    return {name: file for file in files for name in (str(file), _KEY.sub("{key}", str(file)))}


class StoredStudy(Study):
    """Finds files among a job's inputs, where a `Study` would plan them, and notes which were used.

    So a function can read only what Snakemake has brought up to date, and its record lists just that.
    """

    def __init__(
        self,
        config: Config,
        files: Mapping[str, Path],
        shards: Mapping[str, Mapping[str, str]],
        sources: Mapping[str, list[Path]],
    ) -> None:
        """`files` come from `without_keys`, and `shards` has each corpus's keys by name."""
        super().__init__(config)
        self._files, self._shards = files, shards
        self.sources = sources
        """The user's own files that the plan lists, by name."""
        self.read: dict[Path, None] = {}
        self.settings: dict[str, Any] = {}
        """What the record is to show as the function's settings."""

    def file(self, pattern: str, **wildcards: str) -> Path:
        name = str(super().file(pattern, **wildcards))
        if name not in self._files:
            raise LookupError(f"{name} is no input of this job. Add it to the analysis's `plan`.")
        self.read[self._files[name]] = None
        return self._files[name]

    def output(self, step: type[Step], **wildcards: str) -> Path:
        return self.file(step.output, key="{key}", **wildcards)

    def files_like(self, pattern: str, **wildcards: str) -> list[Path]:
        """List the files of a step's output that have these wildcards, with any number as `place`."""
        names = (
            str(Study.file(self, pattern, key="{key}", place=str(n), **wildcards)) for n in count()
        )
        found = [self._files[name] for name in takewhile(self._files.__contains__, names)]
        self.read |= dict.fromkeys(found)
        return found

    def files_of(self, suffix: str) -> list[Path]:
        """List all the files that have this suffix."""
        found = sorted({file for file in self._files.values() if file.suffix == suffix})
        self.read |= dict.fromkeys(found)
        return found

    def shard_keys(self, corpus: str) -> Mapping[str, str]:
        """Give the key of each of a corpus's shards, by the shard's name."""
        self.settings.setdefault("shards", {})[corpus] = self._shards[corpus]  # For `verify`.
        return self._shards[corpus]
