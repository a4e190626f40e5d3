"""The words that rules are written in, and the lines that all of them would otherwise repeat.

The rule `scan` in rules/counting.smk is planned by `scan` in plan/counting.py, and runs
jobs/scan.py. tests/unit/plan/test_rules.py holds what each rule says against its plan and its job.
"""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from snakemake.io import ancient

from leaklens.base.locations import ROOT
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.request import Request
from leaklens.pipeline.plan.step import Step, Wildcards, save_request
from leaklens.pipeline.plan.study import Plan, Study

ANY_RULE = "*"


@dataclass(frozen=True)
class Origin:
    rules: tuple[str, ...]
    may_be_yours: bool = False


@dataclass(frozen=True)
class Written:
    """What a rule itself says."""

    step: Step
    inputs: dict[str, Origin]
    settings: tuple[str, ...]


def made_by(*rules: str) -> Origin:
    """An input that one of these rules makes. The plan function says which of their files."""
    return Origin(rules)


def yours_or_made_by(*rules: str) -> Origin:
    """An input that counts by its content. Your own file is hidden from Snakemake, which would run
    the job again after a `touch`."""
    return Origin(rules, may_be_yours=True)


def decided_by(*settings: str) -> tuple[str, ...]:
    """All that changes the output, beside the inputs."""
    return settings


def settings_of(job: Job) -> dict[str, object]:
    """A job's settings by their own names, with those that it takes as one `settings` laid flat."""
    bundle = job.settings.get("settings")
    if not isinstance(bundle, BaseModel):
        return dict(job.settings)
    return dict(bundle) | {
        name: given for name, given in job.settings.items() if given is not bundle
    }


class Rules:
    """Stands in for Snakemake's `workflow`, and completes each rule that has a command.

    It uses the same calls as a directive that is written out, so `--set-resources` and
    `use rule ... with` work as ever. A rule's own `log` or `conda` is left as it is.
    """

    def __init__(self, workflow: Any, study: Study) -> None:
        self._workflow, self._study = workflow, study
        self.written: dict[str, Written] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._workflow, name)

    def rule(self, name: str, lineno: int, snakefile: str) -> Callable[[Any], Any]:
        def complete(rule: Any) -> Any:
            if rule.shellcmd:
                branch = importlib.import_module(f"leaklens.pipeline.plan.{Path(snakefile).stem}")
                for directive in self._directives(rule, getattr(branch, name)):
                    directive(rule)
            return self._workflow.rule(name=name, lineno=lineno, snakefile=snakefile)(rule)

        return complete

    def _directives(self, rule: Any, plan: Plan) -> list[Callable[[Any], Any]]:
        workflow = self._workflow
        # A download stays, whatever happens to the code.
        step = Step(self._study, plan, stamped=plan.__name__ != "download")
        keyed = rule.output is not None and "{key}" in str(rule.output.kwpaths)
        log = str(rule.log.paths[0] if rule.log else self._log_file(plan, keyed))
        declared = list(rule.input.kwpaths if rule.input else [])
        inputs = {name: partial(_input, step, declared, name) for name in [*declared, "stamp"]}

        def request(wildcards: Wildcards, output: Any, threads: int, resources: Any) -> object:
            return _RequestArgument(
                partial(step.request, wildcards, output, threads, resources, log)
            )

        def group(wildcards: Wildcards) -> str | None:
            name = step.group(wildcards)
            # These are the names that `group-components` in a profile knows.
            sort = "small_shards" if "shard" in dict(wildcards.items()) else "model_prompts"
            workflow.parent_groupids[name] = sort
            return name

        directives = [
            # The key in a path stands for the inputs, so their time stamps do not count.
            workflow.input(**{name: ancient(f) if keyed else f for name, f in inputs.items()}),
            # Snakemake runs a job again when `content` changes. It passes over the others, as it
            # does every function of `output`.
            workflow.params(
                content=step.content,
                settings=lambda wildcards, output: settings_of(step.job(wildcards)),
                launch=lambda wildcards, output: step.launch,
                request=request,
            ),
            workflow.log(log),
            workflow.conda(rule.conda_env or ROOT / "envs/cpu.yaml"),
        ]
        self.written[step.name] = Written(
            step,
            dict(rule.input.kwpaths) if rule.input else {},
            rule.params[1]["settings"] if rule.params else (),
        )
        if not rule.localrule:
            directives += [
                workflow.threads(step.threads),
                workflow.resources(**step.resources),
                workflow.group(group),
            ]
        return directives

    def _log_file(self, plan: Plan, keyed: bool) -> str:
        wildcards = [*inspect.signature(plan).parameters][1:] + ["key"] * keyed
        name = "/".join([plan.__name__, *(f"{{{wildcard}}}" for wildcard in wildcards)])
        for number in ("{shard}", "{place}"):
            name = name.replace(f"{number}/{{key}}", f"{number}-{{key}}")
        return f"{self._study.results}/logs/{name}.log"


def _input(step: Step, declared: list[str], name: str, wildcards: Wildcards) -> list[str]:
    named = step.named_inputs(wildcards)
    if undeclared := named.keys() - {*declared, "stamp"}:
        raise LookupError(
            f"The rule {step.name} lacks the inputs {sorted(undeclared)} of its plan."
        )
    return named.get(name, [])


class _RequestArgument:
    """The end of a command: the request's file, then its inputs by name, as comments.

    The file is written only when Snakemake shows or runs the command.
    """

    def __init__(self, make: Callable[[], Request]) -> None:
        self._make = make

    def __str__(self) -> str:
        request = self._make()
        lines = [str(save_request(request))]
        for name, given in request.inputs.items():
            if files := given if isinstance(given, list | tuple) else [given]:
                first = str(files[0]).replace("\n", "\\n")  # A line break would end the comment.
                more = f" and {len(files) - 1:,} more" if files[1:] else ""
                lines.append(f"#   {name}: {first}{more}")
        return "\n".join(lines)
