"""One rule's plan function, as the functions that Snakemake's directives take."""

import hashlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.base.faults import faults_named
from leaklens.base.locations import JOB_SCRIPT
from leaklens.base.storage.files import replacing
from leaklens.config.inference import Runtime
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.request import Request
from leaklens.pipeline.plan.slurm import RESOURCE_NAMES, gpus_for, resources_for
from leaklens.pipeline.plan.stamp import stamp_file
from leaklens.pipeline.plan.study import Plan, Study

Wildcards = Mapping[str, str]

REQUESTS = Path(".snakemake/leaklens")
CALL = "{params.call} {log:q}"
"""The command of a rule that takes `Step.params`."""
CALL_START = " leaklens.pipeline.jobs."


class Step:
    def __init__(self, study: Study, plan: Plan, *, stamped: bool = True) -> None:
        """Unless `stamped` is off, a job that is not content-keyed re-runs when the code changes."""
        self._study, self._plan, self._stamped = study, plan, stamped
        self.name = plan.__name__

    def job(self, wildcards: Wildcards) -> Job:
        named = _without_key(wildcards)
        if (asked := dict(wildcards.items()).get("key")) and asked != self.content(wildcards):
            raise InputError(
                f"The config or an input of `{self.name} {' '.join(named.values())}` "
                "has changed since this job was planned. Start the workflow again."
            )
        with faults_named():
            return self._study.job(self._plan, **named)

    def content(self, wildcards: Wildcards) -> str:
        with faults_named():
            return self._study.key(self._plan, **_without_key(wildcards))

    def named_inputs(self, wildcards: Wildcards) -> dict[str, list[str]]:
        """What must exist first. Each file stands once, under the first name that needs it."""
        job, seen, named = self.job(wildcards), set(), dict[str, list[str]]()
        files = [(name, path) for name, given in job.inputs.items() for path in _listed(given)]
        files += [(name, path) for name, source in job.all_sources for path in source.made]
        if self._stamped and job.version is None:
            with faults_named():
                files.append(("stamp", stamp_file(self._study)))
        for name, path in files:
            if (path := self._study.waited_for(path)) not in seen:
                seen.add(path)
                named.setdefault(name, []).append(str(path))
        return named

    def inputs(self, wildcards: Wildcards) -> list[str]:
        return [path for paths in self.named_inputs(wildcards).values() for path in paths]

    @property
    def params(self) -> dict[str, Callable[..., str]]:
        """For a rule in a workflow of your own, with `shell: CALL`."""

        def call(wildcards: Wildcards, output: Any, threads: int, resources: Any) -> str:
            request = self.request(wildcards, output, threads, resources)
            return f"{self.launch}{CALL_START}{self.name} {save_request(request)}"

        return {"content": self.content, "call": call}

    def needs(self, wildcards: Wildcards) -> Needs:
        """A model's job is planned anew, since its size is a guess until it is fetched."""
        named = _without_key(wildcards)
        return (self._plan(self._study, **named) if "model" in named else self.job(wildcards)).needs

    def threads(self, wildcards: Wildcards) -> int:
        return self.needs(wildcards).threads

    @property
    def resources(self) -> dict[str, Callable[..., int | str | None]]:
        def resource(name: str) -> Callable[..., int | str | None]:
            return lambda wildcards, attempt: resources_for(
                self.needs(wildcards), self._study.site, attempt, self._study.partitions
            ).get(name)

        return {name: resource(name) for name in RESOURCE_NAMES}

    def group(self, wildcards: Wildcards) -> str | None:
        """Jobs that share a submission are of one rule and one task or model, so that none of them
        can wait for another."""
        named = _without_key(wildcards)
        if {"model", "prompt"} <= named.keys() and not self.job(wildcards).needs.own_submission:
            return f"{self.name}-{named['model']}"
        if self.job(wildcards).needs.shares_submission:
            return "-".join([self.name, *(it for name, it in named.items() if name != "shard")])
        return None

    @property
    def launch(self) -> str:
        return shlex.join([_from_here(self._study.python), _from_here(str(JOB_SCRIPT))])

    def request(
        self,
        wildcards: Wildcards,
        output: Any,
        threads: int,
        resources: Any,
        log: str | None = None,
    ) -> Request:
        job, named = self.job(wildcards), _without_key(wildcards)
        members = []
        for member in self._study.members(named):
            ((name, mark),) = output.items()
            own = mark.replace(named["shard"], member["shard"])
            own = own.replace(self.content(named), self.content(member))
            members.append(self.request(member, {name: own}, threads, resources))
        source_paths = {
            name: given.path if isinstance(given, Source) else [source.path for source in given]
            for name, given in job.sources.items()
        }
        causes = [*(s.correction for _, s in job.all_sources), getattr(job.version, "cause", None)]
        return Request(
            job=self.name,
            wildcards=named,
            results=self._study.results,
            outputs={
                name: str(given) if isinstance(given, str) else [str(path) for path in given]
                for name, given in output.items()
            },
            inputs={**job.inputs, **source_paths},
            prerequisites=job.prerequisites,
            sources=[] if members else job.all_sources,
            settings=dict(job.settings),
            options=dict(job.options),
            version=job.version,
            runtime=Runtime(
                device=job.needs.device,
                gpus=gpus_for(resources.get("gpu"), resources.get("gres")),
                batch_size=job.needs.batch_size,
                threads=threads,
            ),
            personal=job.personal or self._study.access.personal_results is not None,
            access=self._study.access,
            fetches=job.fetches,
            correction=next(filter(None, causes), None),
            log=None if log is None else Path(log.format(**dict(wildcards.items()))),
            members=members,
        )


def save_request(request: Request) -> Path:
    """Named by its content, so that a later plan changes nothing for a job that is in the queue."""
    text = request.model_dump_json(indent=None if request.members else 1).encode()
    path = REQUESTS / f"{hashlib.sha256(text).hexdigest()[:16]}.json"
    if not path.exists():
        with replacing(path, private=True, durable=False) as partial:
            partial.write_bytes(text)
    return path


def request_file(command: str) -> Path | None:
    """The file that a job's command names. None for another workflow's command."""
    _, start, rest = command.partition(CALL_START)
    return Path(rest.split()[1]) if start else None


def _from_here(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}/") if Path.cwd() != Path(path).parent else path


def _listed(given: Path | Sequence[Path]) -> Sequence[Path]:
    return [given] if isinstance(given, Path) else given


def _without_key(wildcards: Wildcards) -> dict[str, str]:
    return {name: value for name, value in wildcards.items() if name != "key"}
