"""Turns a plan function into the functions that a rule's directives take."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from leaklens.config.inference import Runtime
from leaklens.errors import InputError
from leaklens.locations import JOB_SCRIPT, PACKAGE
from leaklens.plan.job import Job, Source
from leaklens.plan.request import Request
from leaklens.plan.slurm import RESOURCE_NAMES, gpus_for, resources_for
from leaklens.plan.stamp import stamp_file
from leaklens.plan.study import Plan, Study

Wildcards = Mapping[str, str]

CALL = "{params.call} {log:q}"
"""Every rule's shell command. Snakemake re-runs a rule whose command changes, so it never does."""
CALL_START = "printf %s "


class Step:
    def __init__(self, study: Study, plan: Plan, *, stamped: bool = True) -> None:
        """Unless `stamped` is off, a job that is not content-keyed re-runs when the code changes."""
        self._study, self._plan, self._stamped = study, plan, stamped

    def inputs(self, wildcards: Wildcards) -> list[str]:
        job = self._job(wildcards)
        stamps = [stamp_file(self._study)] if self._stamped and job.version is None else []
        return [str(path) for path in [*job.prerequisites, *stamps]]

    @property
    def params(self) -> dict[str, Callable[..., str]]:
        # Snakemake tracks the first. It does not track a function of the output, as the second is.
        return {"content": self._content, "call": self._call}

    def threads(self, wildcards: Wildcards) -> int:
        return self._job(wildcards).needs.threads

    @property
    def resources(self) -> dict[str, Callable[..., int | str | None]]:
        def resource(name: str) -> Callable[..., int | str | None]:
            return lambda wildcards, attempt: resources_for(
                self._job(wildcards).needs, self._study.site, attempt
            ).get(name)

        return {name: resource(name) for name in RESOURCE_NAMES}

    def group(self, wildcards: Wildcards) -> str | None:
        shares = self._job(wildcards).needs.shares_submission
        return "small_shards" if shares else None

    def _job(self, wildcards: Wildcards) -> Job:
        named = _without_key(wildcards)
        if (asked := dict(wildcards.items()).get("key")) and asked != self._content(wildcards):
            raise InputError(
                f"The config or an input of `{self._plan.__name__} {' '.join(named.values())}` "
                "has changed since this job was planned. Start the workflow again."
            )
        return self._study.job(self._plan, **named)

    def _content(self, wildcards: Wildcards) -> str:
        return self._study.key(self._plan, **_without_key(wildcards))

    def _call(self, wildcards: Wildcards, output: Any, threads: int, resources: Any) -> str:
        job = self._job(wildcards)
        source_paths = {
            name: given.path if isinstance(given, Source) else [source.path for source in given]
            for name, given in job.sources.items()
        }
        request = Request(
            job=self._plan.__name__,
            wildcards=_without_key(wildcards),
            results=self._study.results,
            outputs={
                name: str(given) if isinstance(given, str) else [str(path) for path in given]
                for name, given in output.items()
            },
            inputs={**job.inputs, **source_paths},
            prerequisites=job.prerequisites,
            sources=job.all_sources,
            settings=dict(job.settings),
            options=dict(job.options),
            version=job.version,
            runtime=Runtime(
                device=job.needs.device,
                gpus=gpus_for(resources.get("gpu"), resources.get("gres")),
                batch_size=job.needs.batch_size,
                threads=threads,
            ),
            personal=job.personal,
        )
        launch = shlex.join([self._study.python, str(JOB_SCRIPT), str(PACKAGE)])
        return f"{CALL_START}{shlex.quote(request.model_dump_json())} | {launch}"


def _without_key(wildcards: Wildcards) -> dict[str, str]:
    return {name: value for name, value in wildcards.items() if name != "key"}
