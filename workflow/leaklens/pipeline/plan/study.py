"""One study: its config, and the paths of its files."""

import os
import sys
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from leaklens.base.downloads import public_address
from leaklens.base.locations import SHIPPED_SITE
from leaklens.base.settings import content_key
from leaklens.base.storage.access import Access
from leaklens.base.validation import validate
from leaklens.base.yaml_file import read_yaml
from leaklens.config.paths import local_path
from leaklens.config.site import Site
from leaklens.config.study import Config
from leaklens.pipeline.plan.bundles import as_one, bring_up_to_date
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.ledger import Ledger
from leaklens.pipeline.plan.slurm import Partition

Plan = Callable[..., Job]
"""A function of the study and a rule's wildcards, `key` aside. It has its rule's name."""

RERUN_TRIGGERS = {"mtime", "params", "input"}


class Study:
    def __init__(self, config: Config, *, use_conda: bool = False) -> None:
        self.config = config
        self.results = Path(os.path.normpath(local_path(config.results)))
        self.ledger = Ledger(self.results / "work/files")
        self.python = "python" if use_conda else sys.executable
        self.rerun_triggers: Callable[[], set[str]] = lambda: RERUN_TRIGGERS
        """Snakemake knows them only after it has read the rules."""
        has_people = any(task.personal for task in config.tasks.values())
        self.access = Access(config.group, self.results if has_people else None)
        self.is_dry_run = False
        self.site_file = SHIPPED_SITE if config.site is None else local_path(config.site)
        self.partitions: dict[str, Partition] = {}
        """What SLURM says of itself, once jobs are about to be submitted."""
        self.bundles: dict[str, list[str]] = {}
        """The keys of the shards that share a job, by the `{shard}` wildcard of that job."""
        self.bundled: dict[Path, list[Path]] = {}
        """By a bundle's output, those of its shards."""
        self._marks: dict[Path, Path] = {}
        self._current_marks: set[Path] = set()
        self.reading = cache(config.reading)
        """For a job on a shard, of which there may be a hundred thousand."""
        self._jobs: dict[object, Job] = {}
        self._keys: dict[object, str] = {}

    @cached_property
    def site(self) -> Site:
        return validate(Site, read_yaml(self.site_file), str(self.site_file))

    @cached_property
    def shown_config(self) -> dict[str, Any]:
        """With every default filled in, no password or token in an address, and no name or contact."""
        shown = self.config.model_dump(mode="json")
        for download in shown["downloads"].values():
            download["url"] = public_address(download["url"])
        for corpus in shown["corpora"].values():
            if corpus["scrub"]:
                corpus["scrub"]["people"] = ["[withheld]"] * len(corpus["scrub"]["people"])
        for section in filter(None, (model["unlearn"] for model in shown["models"].values())):
            section["people"] = ["[withheld]"] * len(section["people"])
        if shown["inventory"]:
            shown["inventory"]["allow"] = ["[withheld]"] * len(shown["inventory"]["allow"])
        return shown

    def file(self, pattern: str, **wildcards: str) -> Path:
        return self.results / pattern.format(**wildcards)

    def keyed_file(self, pattern: str, plan: Plan, **wildcards: str) -> Path:
        def file_of(**shard: str) -> Path:
            return self.file(pattern, key=self.key(plan, **wildcards | shard), **wildcards | shard)

        path = file_of()
        if "shard" in wildcards and path not in self._marks:
            source = self.job(plan, **wildcards).sources.get("shard")
            if isinstance(source, Source) and source.bundle:
                mark = file_of(shard=source.bundle)
                self.bundled[mark] = [file_of(shard=key) for key in self.bundles[source.bundle]]
                self._marks |= dict.fromkeys(self.bundled[mark], mark)
        return path

    def waited_for(self, path: Path) -> Path:
        """The output by which Snakemake knows this file: itself, or that of its bundle."""
        mark = self._marks.get(path, path)
        if mark is not path and mark not in self._current_marks:
            self._current_marks.add(mark)
            bring_up_to_date(mark, self.bundled[mark], self.results)
        return mark

    def members(self, wildcards: Mapping[str, str]) -> list[dict[str, str]]:
        """The wildcards of a bundle's shards. None for any other job."""
        keys = self.bundles.get(wildcards.get("shard", ""), [])
        return [{**wildcards, "shard": key} for key in keys]

    def job(self, plan: Plan, **wildcards: str) -> Job:
        which = (plan, frozenset(wildcards.items()))
        if which not in self._jobs:
            jobs = {self.key(plan, **m): self.job(plan, **m) for m in self.members(wildcards)}
            self._jobs[which] = as_one(jobs) if jobs else plan(self, **wildcards)
        return self._jobs[which]

    def key(self, plan: Plan, **wildcards: str) -> str:
        """Stands for all that decides the job's output, and does not move with `results`."""
        which = (plan, frozenset(wildcards.items()))
        if which not in self._keys:
            job = self.job(plan, **wildcards)
            self._keys[which] = content_key(
                job.version,
                job.settings,
                [(name, source.key) for name, source in job.all_sources],
                [str(path).removeprefix(f"{self.results}/") for path in job.input_files],
                job.unkeyed_inputs,
            )
        return self._keys[which]
