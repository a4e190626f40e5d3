"""The functions that a rule's directives call to learn what each job of a step reads and needs."""

import shlex
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import IOFile, ancient

from leaklens.base import InputError, faults_named
from leaklens.base.locations import JOB_SCRIPT
from leaklens.pipeline.estimates import timed_needs
from leaklens.pipeline.plan.job import Job, Needs, listed
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.profile import from_profile
from leaklens.pipeline.plan.request import Request, request_for, title_of
from leaklens.pipeline.plan.resources import RESOURCE_NAMES, gpus_for, resources_for
from leaklens.pipeline.plan.stamp import stamp_file
from leaklens.pipeline.plan.step import Step
from leaklens.pipeline.plan.study import Study

Wildcards = Mapping[str, str]


class Directives:
    """One step of one study, as input functions, params and resources for its rule."""

    def __init__(self, workflow: Any, study: Study, step: type[Step]) -> None:
        self._workflow, self.study, self.step = workflow, study, step
        self.declared: set[str] = set()
        """The names of the inputs that the rule has asked for."""
        self._sized: dict[str, Needs] = {}

    def input(self, name: str) -> Any:
        """Give the input function for the files that the plan lists under this name.

        It leaves out the user's own files, which count by their content: Snakemake would run the
        job again after a `touch`.
        """
        self.declared.add(name)

        def files(wildcards: Wildcards) -> list[str]:
            self._check_names(wildcards)
            with _ending_the_run():
                return self._waited_for(wildcards).get(name, [])

        # A key stands for the inputs, so their time stamps do not count.
        return files if self.step.version is None else ancient(files)

    def stamp(self, _wildcards: Wildcards) -> str:
        """Give the file that is written anew when the library's code changes."""
        with _ending_the_run(), faults_named():
            return str(stamp_file(self.study))

    def key(self, wildcards: Wildcards) -> str:
        """Give the hash of all that decides the job's output. Snakemake re-runs it on a change."""
        with faults_named():
            return self.study.key(self.step, **_without_key(wildcards))

    def threads(self, wildcards: Wildcards, attempt: int = 1) -> int:
        """Give the number of threads that the job can use."""
        return self._needs(wildcards, attempt).threads

    @property
    def resources(self) -> dict[str, Callable[..., int | str | None]]:
        """A function for each resource, such as `mem_mb`, which asks for more on each attempt."""

        def resource(name: str) -> Callable[..., int | str | None]:
            def value(wildcards: Wildcards, attempt: int, input: Any, threads: int) -> Any:
                defaults = self._workflow.resource_settings._parsed_default_resources
                job = {"attempt": attempt, "input": input, "threads": threads}
                site = from_profile(self.study.site, defaults, wildcards, **job)
                needs = self._needs(wildcards, attempt)
                asked = resources_for(needs, site, attempt, self.study.partitions)
                if name == "gres" and name in defaults and not needs.gpus:
                    return (
                        defaults[name].evaluate(wildcards, **job, rulename="", async_run=None).value
                    )
                return asked.get(name)

            return value

        return {name: resource(name) for name in RESOURCE_NAMES}

    def group(self, wildcards: Wildcards) -> str | None:
        """Name the short jobs that share a submission to SLURM, or give None for a long one.

        They are of one step and one task or model, so that none of them can wait for another.
        """
        named, needs = _without_key(wildcards), self.job(wildcards).needs
        if {"model", "prompt"} <= named.keys() and not needs.own_submission:
            name, sort = f"{self.step.name}-{named['model']}", "model_prompts"
        elif needs.shares_submission:
            others = (value for wildcard, value in named.items() if wildcard != "shard")
            name = "-".join([self.step.name, *others])
            sort = "small_shards" if "shard" in named else "model_prompts"
        else:
            return None
        self._workflow.parent_groupids[name] = sort  # The name that `group-components` knows.
        return name

    def command(self, wildcards: Wildcards, output: Any, threads: int, resources: Any) -> object:
        """Give the job's command. Snakemake does not compare params that depend on `output`."""
        gpus = gpus_for(resources.get("gpu"), resources.get("gres"))

        def request() -> Request:
            made = self.request(wildcards, output, threads, gpus)
            if self.study.is_dry_run and "nodes" in resources.keys():  # noqa: SIM118  It is a list.
                made.asks_for = {name: resources.get(name) for name in RESOURCE_NAMES}
                made.shares_with = self.group(wildcards)
            return made

        return _Command(self.study, request)

    def request(self, wildcards: Wildcards, output: Any, threads: int, gpus: int) -> Request:
        """Collect all that the job's process is told."""
        self.job(wildcards)
        outputs = {
            name: str(given) if isinstance(given, str) else [str(path) for path in given]
            for name, given in output.items()
        }
        return request_for(self.study, self.step, _without_key(wildcards), outputs, threads, gpus)

    def job(self, wildcards: Wildcards) -> Job:
        """Plan the job, and check that the key in its path is still its own."""
        named = _without_key(wildcards)
        if (asked := dict(wildcards.items()).get("key")) and asked != self.key(wildcards):
            raise InputError(
                f"The config or an input of `{self.step.name} {' '.join(named.values())}` "
                "has changed since this job was planned. Start the workflow again."
            )
        with faults_named():
            return self.study.job(self.step, **named)

    def _check_names(self, wildcards: Wildcards) -> None:
        """Refuse a path that names what the config lacks. A rule of the user's may make that file."""
        config, named = self.study.config, _without_key(wildcards)
        known: dict[str, Collection[str]] = {
            "task": config.tasks,
            "model": config.models,
            "corpus": config.corpora,
            "download": config.downloads,
        }
        if named.get("task") in config.tasks:
            known["prompt"] = self.study.attacks(named["task"])
        for wildcard in named.keys() & known.keys():
            if named[wildcard] not in known[wildcard]:
                raise InputError(f"The config has no {wildcard} `{named[wildcard]}`.")

    def _waited_for(self, wildcards: Wildcards) -> dict[str, list[str]]:
        """List what must exist first. Each file stands once, under the first name that needs it."""
        job, seen, named = self.job(wildcards), set(), dict[str, list[str]]()
        files = [(name, path) for name, given in job.inputs.items() for path in listed(given)]
        files += [(name, path) for name, source in job.all_sources for path in source.made]
        for name, path in files:
            if (path := self.study.waited_for(path)) not in seen:
                seen.add(path)
                named.setdefault(name, []).append(str(path))
        if undeclared := named.keys() - self.declared:
            raise LookupError(f"The rule {self.step.name} lacks the inputs {sorted(undeclared)}.")
        if job.keyed_inputs is not None:
            self._forget_other_inputs(wildcards, [path for own in named.values() for path in own])
        return named

    def _forget_other_inputs(self, wildcards: Wildcards, inputs: list[str]) -> None:
        """Drop Snakemake's record of a job whose inputs have moved while its key has stayed.

        Snakemake would run the job again for that change, and first make the new inputs.
        """
        output = IOFile(str(self.study.output(self.step, **_without_key(wildcards))))
        records = self._workflow.persistence
        if records.input(output) not in (None, sorted(inputs)):
            with unless_read_only():
                records.cleanup_metadata(output)

    def _needs(self, wildcards: Wildcards, attempt: int = 1) -> Needs:
        """A job is sized anew whenever another of its inputs is there, such as a fetched model."""
        named, job = _without_key(wildcards), self.job(wildcards)
        there = "model" in named and sum(map(Path.exists, job.input_files))
        which = repr((named, attempt, there))
        if which not in self._sized:
            is_anew = "model" in named and not self.study.members(named)
            needs = (self.step.plan(self.study, **named) if is_anew else job).needs
            if not self._workflow.local_exec or self.study.is_dry_run:  # Else no limit applies.
                needs = timed_needs(self.study, self.step, named, needs, attempt)
            self._sized[which] = needs
        return self._sized[which]


def step_of(job: Any) -> type[Step] | None:
    """Give the step of one of Snakemake's jobs, or None if it belongs to a rule of the user's."""
    directives = getattr(job.rule.params.get("command"), "__self__", None)
    return directives.step if isinstance(directives, Directives) else None


def title_of_job(job: Any) -> str:
    """Name one of Snakemake's jobs as it names itself. In a `module`, its rule may have a prefix."""
    step = step_of(job)
    return title_of(step.name if step else job.rule.name, job.wildcards)


@dataclass(frozen=True)
class _Command:
    """A job's inputs by name, as comments, and then the command that runs it.

    The request's file is written only when Snakemake shows or runs the command.
    """

    study: Study
    make_request: Callable[[], Request]

    def __str__(self) -> str:
        request, lines = self.make_request(), []
        for name, given in request.inputs.items():
            if files := listed(given):
                first = str(files[0]).replace("\n", "\\n")  # A line break would end the comment.
                more = f" and {len(files) - 1:,} more" if files[1:] else ""
                lines.append(f"# {name}: {first}{more}")
        launch = list(map(_from_here, (self.study.python, str(JOB_SCRIPT))))
        if container := self.study.container:
            sources = [one for job in request.members or [request] for _, one in job.sources]
            seen = {one.path for one in sources} | {Path(p) for one in sources for p in one.watched}
            launch = [*container.command(seen, gpu=request.runtime.gpus > 0), *launch]
        return "\n".join([*lines, shlex.join([*launch, request.job, str(request.save())])])


@contextmanager
def _ending_the_run() -> Iterator[None]:
    """End the run if planning fails.

    Snakemake would pass over the error wherever an earlier run's output exists, and go on with that.
    """
    try:
        yield
    except InputError as error:
        sys.exit(f"\n{error}\n")
    except Exception:
        sys.exit(traceback.format_exc())


def _from_here(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}/") if Path.cwd() != Path(path).parent else path


def _without_key(wildcards: Wildcards) -> dict[str, str]:
    return {name: value for name, value in wildcards.items() if name != "key"}
