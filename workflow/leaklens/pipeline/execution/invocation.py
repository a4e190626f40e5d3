"""One start of Snakemake, from reading the config to the last words."""

import atexit
import errno
import os
import sys
import time
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, ClassVar

from leaklens.base import WATCHED, InputError, faults_named
from leaklens.config import local_path
from leaklens.pipeline.execution import (
    earlier_runs,
    ending,
    lifeline,
    opening,
    patches,
    slurm_executor,
    warm,
)
from leaklens.pipeline.execution.finished import Finished
from leaklens.pipeline.execution.logs import KILLED, Failure, take_failures
from leaklens.pipeline.plan.container import container_of
from leaklens.pipeline.plan.directives import step_of, title_of_job
from leaklens.pipeline.plan.request import REQUESTS
from leaklens.pipeline.steps.verdict import Gate
from leaklens.verdict import VERDICT, Verdict, gate_message

# Longer than any job waits in a queue.
_REQUEST_LIFE_SECONDS = 30 * 24 * 3600


class Invocation:
    """Opens the study for one start of Snakemake, and does what comes before and after its jobs."""

    latest: ClassVar["Invocation | None"] = None
    """For `leaklens run`, since Snakemake calls no handler when there is nothing to do."""

    def __init__(self, workflow: Any, config: Mapping[str, object]) -> None:
        ways = {way.name for way in workflow.deployment_settings.deployment_method}
        self.study = study = opening.open_study(
            config, workflow.overwrite_configfiles, use_conda="CONDA" in ways
        )
        study.rerun_triggers = lambda: {
            trigger.name.lower() for trigger in workflow.dag_settings.rerun_triggers
        }
        study.is_forced = lambda: any(
            getattr(workflow.dag_settings, way) for way in ("forceall", "forcerun", "forcetargets")
        )
        self._workflow, self._finished = workflow, Finished(study.results)
        self._titles: list[str] = []
        self._command = ending.rerun_command(workflow.overwrite_configfiles)
        self.failures: list[Failure] = []
        """Those that `summary` has told."""
        slurm_executor.use_for(study)
        patches.mend_scheduler()
        patches.keep_others_locks()
        study.is_dry_run = workflow.output_settings.dryrun
        if "APPTAINER" in ways:
            if "CONDA" in ways:
                raise InputError("The image holds all packages, so give `--sdm apptainer` alone.")
            options = workflow.deployment_settings.apptainer_args or ""
            study.container = container_of(study.config, options, must_exist=not study.is_dry_run)
            study.python = "python3"
        if study.is_dry_run or study.access.group is not None:
            patches.protect_nothing()
        if workflow.is_main_process and not study.is_dry_run:
            with faults_named():
                earlier_runs.unlock_after_dead_runs(study.results)
                self._settle_access()
            lifeline.hold()
            self._folder = Path.cwd()
            atexit.register(self._end_without_handlers)
        Invocation.latest = self

    @faults_named()
    def start(self) -> None:
        """Clear away what earlier runs left, and get ready for the first job."""
        jobs = list(self._workflow.dag.needrun_jobs())
        self._titles = list(map(title_of_job, jobs))
        opening.clear_earlier_run(self.study, self._titles)
        earlier_runs.note_run(self.study.results)
        if self.study.is_forced():
            self._finished.forget_all()
            forced = (job for job in jobs if self._workflow.dag.reason(job).forced)
            for mark in (Path(str(file)) for job in forced for file in job.output):
                for output in self.study.bundled.get(mark, []):
                    output.unlink(missing_ok=True)
        self._finished.start_keeping()
        if self._workflow.local_exec and self.study.python == sys.executable:
            warm.start(filter(None, map(step_of, jobs)))
        for request in REQUESTS.glob("*.json"):
            with suppress(OSError):
                if time.time() - request.stat().st_mtime > _REQUEST_LIFE_SECONDS:
                    request.unlink()

    def end(self, *, succeeded: bool) -> None:
        """Tidy up after the last job, and say how the run ended."""
        atexit.unregister(self._end_without_handlers)
        earlier_runs.note_end()
        if succeeded:
            self._finished.forget(self._outputs())
        elif self._asks_the_gate():
            opening.withdraw_clearance(self.study)
        if WATCHED not in os.environ:
            print(self.summary(succeeded=succeeded), file=sys.stderr)

    def summary(
        self,
        *,
        succeeded: bool,
        interrupted: bool = False,
        commands: Mapping[str, str] | None = None,
    ) -> str:
        """Give a run's last words. `commands` run each failed job alone, by its title."""
        results, lines = self.study.results, [""]
        if not succeeded:
            self.failures = take_failures(results, self._titles)
            if interrupted:  # The signal may have reached the jobs too.
                self.failures = [one for one in self.failures if one.message != KILLED]
            lines += ending.failure_summary(results, self.failures, commands or {})
            if [failure.title for failure in self.failures] != [
                ending.GATE
            ] or not self._is_refusal():
                return "\n".join(lines)
            lines.append("")
        elif self._asks_the_gate():
            lines += [gate_message(Verdict.stored(results)), ""]
        jobs = self._workflow.dag.jobs
        done = [
            job
            for job in jobs
            if succeeded or not self._workflow.dag.needrun(job) or self._workflow.dag.finished(job)
        ]
        files = dict.fromkeys(Path(str(file)) for job in done for file in job.output)
        return "\n".join([*lines, *ending.study_summary(results, files, self._command)])

    def _is_refusal(self) -> bool:
        return (
            self.study.file(VERDICT).exists() and Verdict.stored(self.study.results).gate == "shut"
        )

    def _asks_the_gate(self) -> bool:
        return bool(self._gate_jobs())

    def _gate_jobs(self) -> list[Any]:
        return [job for job in self._workflow.dag.jobs if step_of(job) is Gate]

    def _end_without_handlers(self) -> None:
        """Withdraw an earlier clearance at exit, if the gate was asked for and did not open.

        Snakemake calls no handler of a `module`, nor ours where the user's Snakefile has its own.
        """
        has_run = self._workflow.scheduler is not None
        if has_run and not all(map(self._workflow.dag.finished, self._gate_jobs())):
            with chdir(self._folder):
                opening.withdraw_clearance(self.study)

    def _settle_access(self) -> None:
        """Set who may read the results. This comes before planning, so that it needs no job."""
        study = self.study
        if study.access.group is not None:
            study.results.mkdir(parents=True, exist_ok=True)
            study.access.settle(Path(".snakemake"))
        for key_file in filter(None, [study.config.mask_key_file]):
            study.access.settle(local_path(key_file))
        study.access.settle(study.results)
        if study.results.exists() and not os.access(study.results, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(study.results))

    def _outputs(self) -> list[Path]:
        return [Path(str(file)) for job in self._workflow.dag.jobs for file in job.output]
