"""One study: its config, its jobs, and the paths of its files."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from leaklens.attacks import attacks_on
from leaklens.base import public_address, read_yaml, validate
from leaklens.base.locations import SHIPPED_SITE
from leaklens.base.storage import Access
from leaklens.config import Config, Site, local_path
from leaklens.pipeline.execution.devices import smallest_gpu_gb, visible_gpus
from leaklens.pipeline.plan.bundles import as_one, bring_up_to_date
from leaklens.pipeline.plan.container import Container
from leaklens.pipeline.plan.job import Job, Source, listed
from leaklens.pipeline.plan.ledger import Ledger
from leaklens.pipeline.plan.resources import Cards, Partition
from leaklens.pipeline.plan.step import Step
from leaklens.pipeline.upgrade import Upgrade

RERUN_TRIGGERS = {"mtime", "params", "input"}
_USUAL_GPU_GB = 80
_MOST_EARLIER = 8


class Study:
    """Plans the jobs that a config asks for, each once, and knows where their outputs lie."""

    def __init__(self, config: Config, *, use_conda: bool = False) -> None:
        self.config = config
        self.results = Path(os.path.normpath(local_path(config.results)))
        self.ledger = Ledger(self.results / "work/files")
        self.python = "python" if use_conda else sys.executable
        self.container: Container | None = None
        """With `--sdm apptainer`, the image that every job runs in."""
        self.rerun_triggers: Callable[[], set[str]] = lambda: RERUN_TRIGGERS
        """Snakemake knows them only after it has read the rules."""
        self.has_people = bool(config.recitation) or any(t.personal for t in config.tasks.values())
        self.access = Access(config.group, self.results if self.has_people else None)
        self.is_dry_run = False
        self.is_forced: Callable[[], bool] = lambda: False
        """Whether the user has asked for work to be done again, so that none is taken over."""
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
        """How a corpus is read, for the jobs on its shards, which may be a hundred thousand."""
        self.attacks = cache(partial(attacks_on, config))
        """The attacks on a task by the names of their runs, for one model if it is given."""
        self.upgrade = Upgrade(config, self.results, self.attacks)
        self.tables_in = cache(_newest_first)
        self._jobs: dict[object, Job] = {}
        self._keys: dict[object, str] = {}

    @cached_property
    def site(self) -> Site:
        """The cluster's partitions, account and limits."""
        return validate(Site, read_yaml(self.site_file), str(self.site_file))

    @cached_property
    def cards(self) -> Cards:
        """The GPUs that jobs are sized for: the site's if it says, and else this host's."""
        if self.site.gpu_memory_gb is None and (own := smallest_gpu_gb()):
            return Cards(own, len(visible_gpus()))
        return Cards(self.site.gpu_memory_gb or _USUAL_GPU_GB)

    @cached_property
    def shown_config(self) -> dict[str, Any]:
        """The config with every default filled in, and with no password, name or contact."""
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
        """Give the path of a file with a fixed name."""
        return self.results / pattern.format(**wildcards)

    def output(self, step: type[Step], **wildcards: str) -> Path:
        """Give the path of a job's main output, with its content key if it has one."""
        if step.version is None:
            return self.file(step.output, **wildcards)

        def file_of(**shard: str) -> Path:
            named = wildcards | shard
            return self.file(step.output, key=self.key(step, **named), **named)

        path = file_of()
        if "shard" in wildcards and path not in self._marks:
            source = self.job(step, **wildcards).sources.get("shard")
            if isinstance(source, Source) and source.bundle:
                mark = file_of(shard=source.bundle)
                self.bundled[mark] = [file_of(shard=key) for key in self.bundles[source.bundle]]
                self._marks |= dict.fromkeys(self.bundled[mark], mark)
        return path

    def waited_for(self, path: Path) -> Path:
        """Give the output by which Snakemake knows this file: itself, or that of its bundle."""
        mark = self._marks.get(path, path)
        if mark is not path and mark not in self._current_marks:
            self._current_marks.add(mark)
            bring_up_to_date(mark, self.bundled[mark], self.results)
        return mark

    def members(self, wildcards: Mapping[str, str]) -> list[dict[str, str]]:
        """List the wildcards of a bundle's shards. Any other job has no members."""
        keys = self.bundles.get(wildcards.get("shard", ""), [])
        return [{**wildcards, "shard": key} for key in keys]

    def job(self, step: type[Step], **wildcards: str) -> Job:
        """Plan one job of a step."""
        which = (step, frozenset(wildcards.items()))
        if which not in self._jobs:
            self._jobs[which] = self._plan(step, wildcards)
        return self._jobs[which]

    def key(self, step: type[Step], **wildcards: str) -> str:
        """Give the hash of all that decides a job's output."""
        which = (step, frozenset(wildcards.items()))
        if which not in self._keys:
            self._keys[which] = self.job(step, **wildcards).key(self.results)
        return self._keys[which]

    def earlier(self, step: type[Step], **wildcards: str) -> list[tuple[Path, Path]]:
        """List the last few other versions of a job's `table`, each with what the job made of it."""
        job, found = self.job(step, **wildcards), []
        if job.table is None or self.is_forced() or self.members(wildcards):
            return []
        (own,) = listed(job.inputs[job.table])
        for table in self.tables_in(own.parent):
            key = replace(job, inputs={**job.inputs, job.table: table}).key(self.results)
            if table != own and (output := self.file(step.output, key=key, **wildcards)).exists():
                found.append((table, output))
        return found[:_MOST_EARLIER]

    def _plan(self, step: type[Step], wildcards: dict[str, str]) -> Job:
        if members := self.members(wildcards):
            return as_one({self.key(step, **one): self.job(step, **one) for one in members})
        job = step.plan(self, **wildcards)
        return job if step.version is None else self.upgrade.job(step, job, wildcards)


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"), key=lambda file: file.stat().st_mtime_ns, reverse=True)
