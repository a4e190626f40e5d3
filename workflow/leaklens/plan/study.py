"""One study: its config, and the paths of its files."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from leaklens.config.paths import local_path
from leaklens.config.problems import validate
from leaklens.config.site import Site
from leaklens.config.study import Config
from leaklens.config.yaml_file import read_yaml
from leaklens.downloads import public_address
from leaklens.locations import SHIPPED_SITE
from leaklens.plan.job import Job
from leaklens.plan.ledger import Ledger
from leaklens.plan.slurm import Partition
from leaklens.settings import content_key
from leaklens.storage.access import Access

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
        return self.file(pattern, key=self.key(plan, **wildcards), **wildcards)

    def job(self, plan: Plan, **wildcards: str) -> Job:
        which = (plan, frozenset(wildcards.items()))
        if which not in self._jobs:
            self._jobs[which] = plan(self, **wildcards)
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
