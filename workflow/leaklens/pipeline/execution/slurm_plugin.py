"""Snakemake's SLURM plugin, with its faults worked round. Each method says which.

Jobs of another workflow, and jobs in a container, get the command that the plugin would give them.
"""

import logging
import shlex
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from leaklens.base.errors import InputError
from leaklens.pipeline.execution import cluster
from leaklens.pipeline.execution.earlier_runs import note_run
from leaklens.pipeline.execution.finished import Finished
from leaklens.pipeline.execution.logs import KILLED, note_failure, noted_failure
from leaklens.pipeline.plan.directives import step_of, title_of_job
from leaklens.pipeline.plan.resources import Partition, gpus_for, shared_resources
from leaklens.pipeline.plan.study import Study

# SLURM may requeue a job in one of these states, or leave it so for ever.
_TAKEN_AWAY = ("PREEMPTED", "NODE_FAIL")
_FAILED = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT")
_UNLISTED = "UNLISTED"
_ENDS = {
    "TIMEOUT": "It ran out of time. Run again to go on from its checkpoint, or raise `minutes`.",
    "OUT_OF_MEMORY": "It was killed for lack of memory. Raise `mem_mb`.",
    "CANCELLED": "It was cancelled. Run again to go on from its checkpoint.",
    _UNLISTED: "SLURM no longer lists it, and it did not finish. Run again to go on.",
}
_MOST_SHOWN = 3


def use_for(study: Study) -> None:
    Executor.study = study
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    plugin.set_gres_string = _gpu_options
    plugin.validate_status_command_settings = lambda *_: None  # Its advice is for its own checks.


def sbatch_command(job: Any, name: str, log: Path, settings: Any = None) -> str:
    """The plugin's own command for a job's resources, without the script."""
    asked = job.resources
    account, partition = asked.get("slurm_account"), asked.get("slurm_partition")
    parts = {
        "run_uuid": name,
        "slurm_logfile": log,
        "comment_str": name,
        "account": f"-A {shlex.quote(str(account))}" if account else "",
        "partition": f"-p {shlex.quote(str(partition))}" if partition else "",
        "workdir": Path.cwd(),
    }
    return str(get_submit_command(job, parts, settings)) + _gpu_options(job)


def refusal(job: Any, site_gpus: int | None, settings: Any = None) -> str | None:
    """Why SLURM would not take this job, in its own words where it has some."""
    asked = job.resources
    if site_gpus and (gpus := gpus_for(asked.get("gpu"), asked.get("gres"))) > site_gpus:
        return f"It needs {gpus} GPUs, and `gpus_per_node` is {site_gpus}. Try `dtype: bfloat16`."
    try:
        plugin.validate_slurm_extra(job)
        if account := asked.get("slurm_account"):
            _validate_account(str(account))
    except WorkflowError as error:
        return str(error)
    command = sbatch_command(job, "leaklens", Path("/dev/null"), settings)
    tried = subprocess.run(
        f"{command} --test-only --wrap=true", shell=True, capture_output=True, text=True
    )
    if tried.returncode and not cluster._will_pass(tried.stderr):
        return (
            f"{tried.stderr.strip()}\nIt asked with: {command.partition('--comment leaklens ')[2]}"
        )
    return None


class Executor(plugin.Executor):  # type: ignore[misc]
    study: Study
    next_seconds_between_status_checks: float

    def __post_init__(self) -> None:
        """A refusal would come once for every job and attempt, or hang a group, so ask first."""
        try:
            self.study.partitions = cluster.partitions()
        except InputError as error:
            raise WorkflowError(str(error)) from None
        self._finished, self._at_once = Finished(self.study.results), dict[Any, int]()
        self._ending, self._deferred, self._said = threading.Event(), set[Any](), set[str]()
        self._submitted, self._strays = set[str](), set[str]()
        settings = self.workflow.executor_settings
        settings.pass_command_as_script = True  # `--wrap` would expand a path's `$`.
        self._try_each_sort_of_job()
        super().__post_init__()
        self._finished.start_keeping()
        note_run(self.study.results, self.run_uuid)

    def _try_each_sort_of_job(self) -> None:
        """The longest submission of each rule and model, which may be a group of jobs."""
        dag, sorts = self.workflow.dag, defaultdict(set)
        for job in dag.needrun_jobs():
            if not job.is_local and _is_ours(job):
                job.reset_params_and_resources()
                sort = job.rule.name, job.wildcards_dict.get("model")
                sorts[sort].add(dag.get_job_group(job) or job)
        for jobs in sorts.values():
            job = max(jobs, key=lambda one: sum(it.resources.runtime for it in _members(one)))
            first, *others = members = sorted(_members(job), key=title_of_job)
            self._share_resources(job, members)
            site_gpus, settings = self.study.site.gpus_per_node, self.workflow.executor_settings
            if reason := refusal(job, site_gpus, settings):
                shared = (
                    " Jobs that share a submission add up their time, to `max_minutes` at most."
                )
                raise WorkflowError(
                    f"SLURM refuses `{title_of_job(first)}`, so nothing was submitted.\n{reason}\n"
                    f"Mend {self.study.site_file}, and try it with `leaklens check`."
                    + shared
                    * bool(others)
                )
        for job in dag.needrun_jobs():  # A model's size is known only once it is fetched.
            job.reset_params_and_resources()

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """Without an account, the plugin guesses one from the user's last job."""
        account = job.resources.get("slurm_account")
        if _is_ours(job):
            yield f" -A {shlex.quote(str(account))}" if account else ""
        else:
            yield from super().get_account_arg(job)

    def run_jobs(self, jobs: list[Any]) -> None:
        for job in filter(_is_ours, jobs):
            members = self._unfinished(job)
            for member in members:
                self.workflow.async_run(member.prepare())
            self._share_resources(job, members)
        super().run_jobs(jobs)

    def _share_resources(self, job: Any, members: list[Any]) -> None:
        """Snakemake would give a group the sum of its jobs' GPUs, and of their time without limit."""
        if job.is_group():
            asked = [dict(member.resources.items()) for member in members]
            partition = self.study.partitions.get(asked[0]["slurm_partition"], Partition())
            shared, self._at_once[job] = shared_resources(
                asked, self.study.site, partition, side_by_side="shard" in members[0].wildcards_dict
            )
            job._resources = shared

    def run_job(self, job: Any) -> None:
        """Wait for room in the queue, or for the controller. The plugin would spend the attempts."""
        while not self._ending.is_set():
            self._deferred.discard(job)
            super().run_job(job)
            if job not in self._deferred:
                return
            self._ending.wait(self.workflow.executor_settings.init_seconds_before_status_checks)

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        said = msg.partition("\n    sbatch call")[0].partition("The error message was ")[2]
        if cluster._will_pass(said):
            self._deferred.add(job_info.job)
            self._say_once(f"SLURM takes no job now, so this run waits. It says {said}")
        else:
            super()._report_job_error_threadsafe(job_info, msg)

    def _report_job_submission_threadsafe(self, job_info: Any) -> None:
        self._submitted.add(job_info.external_jobid)
        super()._report_job_submission_threadsafe(job_info)

    def shutdown(self) -> None:
        self._ending.set()
        super().shutdown()

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """By name. The plugin's list lacks the jobs whose state is being asked for just then."""
        self._ending.set()
        self._job_submission_executor.shutdown()
        with suppress(InputError):
            cluster.ask_slurm("scancel", f"--name={self.run_uuid}")

    def format_job_exec(self, job: Any) -> str:
        """The jobs' own commands. The plugin would start Snakemake twice more on the node, which
        plans again, may then disagree with the allocation, and drops SLURM_CONF on its way."""
        if not _is_ours(job):
            return str(super().format_job_exec(job))
        commands = " \\\n".join(
            shlex.quote(self._command(member)) for member in self._unfinished(job)
        )
        return (
            f"cd {shlex.quote(str(Path.cwd()))} &&\nprintf '%s\\0' {commands} |\n"
            f"xargs -0 -n 1 -P {self._at_once.get(job, 1)} bash -c\n"
        )

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """The plugin's own forgets all jobs when squeue fails, and waits for ever for a job that is
        unlisted, preempted for good, or cancelled by someone."""
        first_pause = self.workflow.executor_settings.init_seconds_before_status_checks
        try:
            states = self._states({info.external_jobid for info in active_jobs})
        except InputError as error:
            self._say_once(f"SLURM does not answer, so this run waits. It says '{error}'")
            waiting = active_jobs
        else:
            waiting = [
                info
                for info in active_jobs
                if self._goes_on(info, states.get(info.external_jobid, _UNLISTED))
            ]
        longer = min(self.next_seconds_between_status_checks + 10, 4 * first_pause)
        is_quiet = waiting and len(waiting) == len(active_jobs)
        self.next_seconds_between_status_checks = longer if is_quiet else first_pause
        for info in waiting:
            yield info

    def _states(self, ids: set[str]) -> dict[str, str]:
        if not ids:
            return {}
        states = cluster.job_states(self.run_uuid)
        # An sbatch that timed out may have been taken after all, beside the one that followed it.
        strays = {one for one in states if states[one] in ("PENDING", "RUNNING")} - self._submitted
        _cancel(strays & self._strays)
        self._strays = strays
        unlisted = ids - states.keys()
        return (cluster._recorded_states(unlisted) if unlisted else {}) | states

    def _goes_on(self, info: Any, state: str) -> bool:
        """Otherwise, its end is reported."""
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
            self.logger.warning(f"SLURM job {info.external_jobid} ended as {state}. Resubmitting.")
            info.job.attempt -= 1
            self.workflow.scheduler.error_callback(info.job)
        elif state in _FAILED or (is_lasting and is_lost):
            _cancel({info.external_jobid} if is_lost else set())  # It may only be hidden.
            said = f"SLURM job {info.external_jobid} ended as {state}. "
            self.report_job_error(info, msg=said, aux_logs=[str(info.aux["slurm_logfile"])])
        else:
            return True
        return False

    def _has_finished(self, job: Any) -> bool:
        """A job of ours counts as killed from its start until its records are written."""
        return all(
            all(map(Path.exists, _outputs(member)))
            and not (_is_ours(member) and noted_failure(self.study.results, title_of_job(member)))
            for member in _members(job)
        )

    def _say_once(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            self.logger.warning(warning)

    def print_job_error(self, job_info: Any, msg: str | None = None, **details: Any) -> None:
        """Snakemake would list every job of a group, and drop the message."""
        if not _is_ours(job_info.job):
            super().print_job_error(job_info, msg, **details)
            return
        said = (msg or "").partition("\n    sbatch call")[0]
        ended = _ENDS.get((job_info.aux or {}).get("state", ""))
        reason = f"SLURM job {job_info.external_jobid}: {ended}" if ended else said
        for number, job in enumerate(self._unfinished(job_info.job)):
            noted = noted_failure(self.study.results, title_of_job(job))
            if noted is None or (noted == KILLED and ended):
                log = [f"See {path}." for path in details.get("aux_logs", []) if path and not ended]
                note_failure(self.study.results, title_of_job(job), " ".join([reason, *log]))
            if number < _MOST_SHOWN:
                job.log_error(reason, **details)

    def handle_job_error(self, job: Any) -> None:
        """Snakemake has just deleted the outputs of the whole group."""
        for member in _members(job):
            self._finished.restore(_outputs(member))

    def handle_job_success(self, job: Any) -> None:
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


def _gpu_options(job: Any) -> str:
    """The plugin's own refuses a type with a hyphen, such as a100-80gb."""
    gres, model, count = map(job.resources.get, ("gres", "gpu_model", "gpu"))
    gpus = f"{model}:{count or 1}" if model else count
    options = {"gres": gres, "gpus": gpus}
    return "".join(f" --{name}={shlex.quote(str(it))}" for name, it in options.items() if it)


def _validate_account(account: str) -> None:
    """A cluster without accounting takes any account, and the plugin's check fails there."""
    try:
        plugin.validate_account(account, logging.Logger("unheard", logging.ERROR))
    except (WorkflowError, OSError) as error:
        if "appears to be invalid" in str(error):
            raise


def _members(job: Any) -> list[Any]:
    return list(job.jobs) if job.is_group() else [job]


def _is_ours(job: Any) -> bool:
    return all(
        step_of(member) and not (member.container_img_url or member.env_modules or member.benchmark)
        for member in _members(job)
    )


def _outputs(job: Any) -> list[Path]:
    return [Path(str(file)) for file in job.output]
