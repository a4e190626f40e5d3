"""Runs the workflow's jobs on SLURM, through Snakemake's executor interface.

It extends the executor of Snakemake's SLURM plugin by that interface's methods alone, and each says
which fault of the plugin it avoids. The plugin still submits a user's own rules.
"""

import os
import shlex
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.utils import get_job_wildcards
from snakemake_executor_plugin_slurm.validation import validate_or_get_slurm_job_id
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from leaklens.base import InputError
from leaklens.pipeline.execution import cluster
from leaklens.pipeline.execution.cluster import Queued
from leaklens.pipeline.execution.earlier_runs import note_run
from leaklens.pipeline.execution.finished import Finished
from leaklens.pipeline.execution.lifeline import after_my_death
from leaklens.pipeline.execution.logs import KILLED, note_failure, noted_failure
from leaklens.pipeline.execution.sbatch import Allocation
from leaklens.pipeline.execution.waiting import Wait, judged
from leaklens.pipeline.plan.directives import step_of, title_of_job
from leaklens.pipeline.plan.resources import Partition, shared_resources
from leaklens.pipeline.plan.study import Study

# SLURM may requeue a job in one of these states, or leave it so for ever.
_TAKEN_AWAY = ("PREEMPTED", "NODE_FAIL")
_FAILED = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT")
_UNLISTED = "UNLISTED"
_NOT_THERE = Queued(_UNLISTED)
_ENDS = {
    "TIMEOUT": "It ran out of time. Run again to go on from its checkpoint, or raise `minutes`.",
    "OUT_OF_MEMORY": "It was killed for lack of memory. Raise `mem_mb`.",
    "CANCELLED": "It was cancelled. Run again to go on from its checkpoint.",
    _UNLISTED: "SLURM no longer lists it, and it did not finish. Run again to go on.",
}
_MOST_SHOWN = 3


def use_for(study: Study) -> None:
    """Have `--executor slurm` use this executor, so that a user's own profile gets it too."""
    Executor.study = study
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


class Executor(plugin.Executor):  # type: ignore[misc]
    """Submits jobs, follows them through outages and preemption, and keeps what they finish."""

    study: Study
    next_seconds_between_status_checks: float

    def __post_init__(self) -> None:
        try:
            self.study.partitions = cluster.partitions()
        except InputError as error:
            raise WorkflowError(str(error)) from None
        self._finished, self._submitter = Finished(self.study.results), ThreadPoolExecutor(2)
        self._ending, self._is_cancelled, self._said = threading.Event(), False, set[str]()
        self._submitted, self._strays = set[str](), set[str]()
        settings = self.workflow.executor_settings
        settings.pass_command_as_script = True  # `--wrap` would expand a path's `$`.
        settings.status_command = None  # The plugin would give advice on checks that are not made.
        self._try_each_sort_of_job()
        super().__post_init__()
        self._finished.start_keeping()
        note_run(self.study.results, self.run_uuid)
        self._call_off = after_my_death("scancel", f"--name={self.run_uuid}")

    def run_jobs(self, jobs: list[Any]) -> None:
        """Submit the jobs that are ready."""
        for job in filter(_is_ours, jobs):
            members = self._unfinished(job)
            for member in members:
                # Only now do its inputs tell how much is left to do. Snakemake would reset it once.
                member._params_and_resources_resetted = False
                member.reset_params_and_resources()
                self.workflow.async_run(member.prepare())
            allocation, at_once = self._allocation(job, members)
            self.run_job_pre(job)
            self._submitter.submit(self._submit, job, allocation, self._script(members, at_once))
        super().run_jobs([job for job in jobs if not _is_ours(job)])

    def additional_general_args(self) -> str:
        """Say how Snakemake runs a user's own rule on the node.

        The plugin drops SLURM_CONF before it calls `srun`, so where that is needed, none is called.
        """
        return "--jobs 1" if "SLURM_CONF" in os.environ else str(super().additional_general_args())

    def report_job_submission(self, job_info: Any, register_job: bool = True) -> None:
        """Note a job that SLURM has taken."""
        self._submitted.add(job_info.external_jobid)
        super().report_job_submission(job_info, register_job)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Report the jobs that have ended, and yield the others.

        The plugin forgets all jobs when squeue fails, and waits for ever for a job that is
        unlisted, preempted for good, or cancelled by someone.
        """
        first_pause = self.workflow.executor_settings.init_seconds_before_status_checks
        try:
            states = self._states({info.external_jobid for info in active_jobs})
            waits = {one: judged(one, it) for one, it in states.items() if it.state == "PENDING"}
        except InputError as error:
            self._say_once(f"SLURM does not answer, so this run waits. It says '{error}'")
            waiting = active_jobs
        else:
            waiting = [
                info
                for info in active_jobs
                if self._goes_on(
                    info, (queued := states.get(info.external_jobid, _NOT_THERE)).state
                )
                and self._may_start(info, queued, waits.get(info.external_jobid))
            ]
        longer = min(self.next_seconds_between_status_checks + 10, 4 * first_pause)
        is_quiet = waiting and len(waiting) == len(active_jobs)
        self.next_seconds_between_status_checks = longer if is_quiet else first_pause
        for info in waiting:
            yield info

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """Cancel the run's jobs by name. The list lacks those whose state is being asked just then."""
        self._is_cancelled = True
        self._ending.set()
        self._submitter.shutdown()
        _cancel({f"--name={self.run_uuid}"})

    def shutdown(self) -> None:
        """Stop submitting and watching."""
        self._ending.set()
        self._submitter.shutdown()
        super().shutdown()
        if self._is_cancelled:  # The plugin may have submitted a job in the meantime.
            _cancel({f"--name={self.run_uuid}"})
        self._call_off()

    def _try_each_sort_of_job(self) -> None:
        """Ask SLURM whether it would take the longest submission of each rule and model.

        Otherwise a refusal would come once for every job and attempt.
        """
        dag, sorts = self.workflow.dag, defaultdict(set)
        for job in dag.needrun_jobs():
            if not job.is_local and _is_ours(job):
                job.reset_params_and_resources()
                sort = job.rule.name, job.wildcards_dict.get("model")
                sorts[sort].add(dag.get_job_group(job) or job)
        for jobs in sorts.values():
            job = max(jobs, key=lambda one: sum(it.resources.runtime for it in _members(one)))
            members = sorted(_members(job), key=title_of_job)
            if reason := self._allocation(job, members)[0].refusal(self.study.site.gpus_per_node):
                message = (
                    f"SLURM refuses `{title_of_job(members[0])}`, so nothing was submitted.\n"
                    f"{reason}\nMend {self.study.site_file} or your profile, and try `leaklens check`."
                )
                if len(members) > 1:
                    message += (
                        " Jobs that share a submission add up their time, to `max_minutes` at most."
                    )
                raise WorkflowError(message)
        for job in dag.needrun_jobs():  # A model's size is known only once it is fetched.
            job.reset_params_and_resources()

    def _allocation(self, job: Any, members: list[Any]) -> tuple[Allocation, int]:
        """Give what a job or a group asks for, and how many of its members run at once.

        Snakemake would give a group the sum of its jobs' GPUs, and of their time without limit.
        """
        asked, settings = (
            [dict(one.resources.items()) for one in members],
            self.workflow.executor_settings,
        )
        if not job.is_group():
            return Allocation(asked[0], job.threads, settings), 1
        partition = self.study.partitions.get(asked[0]["slurm_partition"], Partition())
        shared, at_once = shared_resources(
            asked, self.study.site, partition, side_by_side="shard" in members[0].wildcards_dict
        )
        return Allocation(shared, shared["_cores"], settings), at_once

    def _script(self, members: list[Any], at_once: int) -> str:
        """Write the script that runs the jobs' own commands.

        The plugin would start Snakemake twice more on the node, which plans again, may then
        disagree with the allocation, and drops SLURM_CONF on its way.
        """
        commands = " \\\n".join(shlex.quote(self._command(member)) for member in members)
        return (
            f"#!/bin/sh\ncd {shlex.quote(str(Path.cwd()))} &&\nprintf '%s\\0' {commands} |\n"
            f"xargs -0 -n 1 -P {at_once} bash -c\n"
        )

    def _submit(self, job: Any, allocation: Allocation, script: str) -> None:
        """Submit one job or group, and report what became of that. This runs in a thread."""
        place = f"{'group' if job.is_group() else 'rule'}_{job.name}", get_job_wildcards(job)
        log = self.slurm_logdir.joinpath(*place, "%j.log")
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            command = allocation.command(self.run_uuid, log, "_".join(filter(None, place)))
            job_id = self._sbatch(command, script)
        except (
            Exception
        ) as error:  # Nobody else would learn of it, and the run would wait for ever.
            self.report_job_error(SubmittedJobInfo(job), msg=f"SLURM sbatch failed: {error}")
            return
        if job_id is not None:
            log = log.with_name(f"{job_id}.log")
            self.logger.info(f"Job {job.jobid} has been submitted as SLURM job {job_id} ({log}).")
            self.report_job_submission(SubmittedJobInfo(job, job_id, {"slurm_logfile": log}))

    def _sbatch(self, command: str, script: str) -> str | None:
        """Wait for room in the queue, or for the controller, where the plugin would spend attempts.

        Give the job's id, or None if the run ends first.
        """
        while not self._ending.is_set():
            done = subprocess.run(
                f"{command} /dev/stdin", shell=True, input=script, capture_output=True, text=True
            )
            said = done.stderr.strip()
            if not done.returncode:
                return str(
                    validate_or_get_slurm_job_id(done.stdout.strip().split(";")[0], done.stdout)
                )
            if not cluster.will_pass(said):
                raise InputError(said)
            self._say_once(f"SLURM takes no job now, so this run waits. It says '{said}'.")
            self._ending.wait(self.workflow.executor_settings.init_seconds_before_status_checks)
        return None

    def _states(self, ids: set[str]) -> dict[str, Queued]:
        if not ids:
            return {}
        jobs = cluster.queued_jobs(self.run_uuid)
        # An sbatch that timed out may have been taken after all, beside the one that followed it.
        strays = {
            one for one in jobs if jobs[one].state in ("PENDING", "RUNNING")
        } - self._submitted
        _cancel(strays & self._strays)
        self._strays = strays
        unlisted = ids - jobs.keys()
        recorded = cluster.recorded_states(unlisted) if unlisted else {}
        return {one: Queued(state) for one, state in recorded.items()} | jobs

    def _may_start(self, info: Any, queued: Queued, wait: Wait | None) -> bool:
        """Say why a job is pending. If waiting cannot help, end it, and let no attempt follow."""
        is_lasting, info.aux["wait"] = info.aux.get("wait") == wait, wait
        if wait is None or not is_lasting:  # A job that is being requeued has passing reasons.
            return True
        which = f"SLURM job {info.external_jobid}"
        if not wait.is_hopeless:
            title = title_of_job(_members(info.job)[0])
            self._say_once(
                f"{which} ({title}) is pending: {queued.reason}. {wait.advice}", queued.reason
            )
            return True
        _cancel({info.external_jobid})
        info.job.attempt = max(member.restart_times for member in _members(info.job)) + 1
        self.report_job_error(info, msg=f"{which} can never start: {queued.reason}. {wait.advice}")
        return False

    def _goes_on(self, info: Any, state: str) -> bool:
        """Whether a job in this state is still to be waited for. If not, report its end."""
        # A job that is being requeued passes through a last state, so those must be seen twice.
        is_lasting = info.aux.get("state") == state
        if not is_lasting:
            info.aux |= {"state": state, "since": time.monotonic()}
        patience = self.workflow.execution_settings.latency_wait
        is_lost = state == _UNLISTED and time.monotonic() - info.aux["since"] > patience
        if state == "COMPLETED" or (state == _UNLISTED and self._has_finished(info.job)):
            self.report_job_success(info)
            if not self.workflow.executor_settings.keep_successful_logs:
                info.aux["slurm_logfile"].unlink(missing_ok=True)
        elif is_lasting and state in _TAKEN_AWAY:
            info.job.attempt -= 1
            self.report_job_error(info)
        elif state in _FAILED or (is_lasting and is_lost):
            _cancel({info.external_jobid} if is_lost else set())  # It may only be hidden.
            said = f"SLURM job {info.external_jobid} ended as {state}. "
            self.report_job_error(info, msg=said, aux_logs=[str(info.aux["slurm_logfile"])])
        else:
            return True
        return False

    def _has_finished(self, job: Any) -> bool:
        """Whether all outputs exist. Our jobs count as killed until their records are written."""
        return all(
            all(map(Path.exists, _outputs(member)))
            and not (_is_ours(member) and noted_failure(self.study.results, title_of_job(member)))
            for member in _members(job)
        )

    def _say_once(self, warning: str, about: str = "") -> None:
        if (about or warning) not in self._said:
            self._said.add(about or warning)
            self.logger.warning(warning)

    def print_job_error(self, job_info: Any, msg: str | None = None, **details: Any) -> None:
        """Say why a job ended. Snakemake would list every job of a group, and drop the message."""
        if (state := (job_info.aux or {}).get("state", "")) in _TAKEN_AWAY:
            self.logger.warning(
                f"SLURM job {job_info.external_jobid} ended as {state}. Resubmitting."
            )
            return
        if not _is_ours(job_info.job):
            super().print_job_error(job_info, msg, **details)
            return
        ended = _ENDS.get(state)
        reason = f"SLURM job {job_info.external_jobid}: {ended}" if ended else msg or ""
        for number, job in enumerate(self._unfinished(job_info.job)):
            noted = noted_failure(self.study.results, title_of_job(job))
            if noted is None or (noted == KILLED and ended):
                log = [f"See {path}." for path in details.get("aux_logs", []) if path and not ended]
                note_failure(self.study.results, title_of_job(job), " ".join([reason, *log]))
            if number < _MOST_SHOWN:
                job.log_error(reason, **details)

    def handle_job_error(self, job: Any) -> None:
        """Put back what finished, since Snakemake has just deleted the whole group's outputs."""
        for member in _members(job):
            self._finished.restore(_outputs(member))

    def handle_job_success(self, job: Any) -> None:
        """Drop the second names of outputs that Snakemake has accepted."""
        super().handle_job_success(job)
        for member in _members(job):
            self._finished.forget(_outputs(member))

    def _unfinished(self, job: Any) -> list[Any]:
        members = sorted(_members(job), key=title_of_job)
        if not job.is_group():
            return members
        left = [
            member
            for member in members
            if not (self._finished.has(files := _outputs(member)) and all(map(Path.exists, files)))
        ]
        return left or members[:1]

    def _command(self, job: Any) -> str:
        command = f"{job.shellcmd}\nexit $(($? != 0))"  # xargs gives up after a job is killed.
        if self.study.python == "python":
            from snakemake.deployment.conda import Conda

            return str(Conda().shellcmd(job.conda_env.address, command))
        return command


def _cancel(ids: set[str]) -> None:
    with suppress(InputError):
        if ids:
            cluster.ask_slurm("scancel", *ids)


def _members(job: Any) -> list[Any]:
    return list(job.jobs) if job.is_group() else [job]


def _is_ours(job: Any) -> bool:
    return all(
        step_of(member) and not (member.container_img_url or member.env_modules or member.benchmark)
        for member in _members(job)
    )


def _outputs(job: Any) -> list[Path]:
    return [Path(str(file)) for file in job.output]
