"""Snakemake's SLURM plugin, with its faults worked round. Each method says which.

Jobs of another workflow, and jobs in a container, are submitted as the plugin would.
"""

import logging
import re
import shlex
import subprocess
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from leaklens.errors import InputError
from leaklens.execution import cluster
from leaklens.execution.earlier_runs import note_run
from leaklens.execution.finished import Finished
from leaklens.execution.logs import KILLED, note_failure, noted_failure
from leaklens.plan.slurm import Partition, gpus_for, shared_resources
from leaklens.plan.study import Study

# States in which the plugin waits for SLURM to requeue a job, which it never does.
_TAKEN_AWAY = ("PREEMPTED", "NODE_FAIL")
_PASSING = re.compile("drained|timed out|temporar|submit limit|MaxSubmit|unable to contact", re.I)
_ENDS = {
    "TIMEOUT": "It ran out of time. Run again to go on from its checkpoint, or raise `minutes`.",
    "OUT_OF_MEMORY": "It was killed for lack of memory. Raise `mem_mb`.",
    "CANCELLED": "It was cancelled. Run again to go on from its checkpoint.",
}
_MOST_SHOWN = 3


def use_for(study: Study) -> None:
    Executor.study = study
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    plugin.set_gres_string = _gpu_options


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
    if tried.returncode and not _PASSING.search(tried.stderr):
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
        settings = self.workflow.executor_settings
        settings.pass_command_as_script = True  # `--wrap` would expand a path's `$`.
        self._try_each_sort_of_job()
        super().__post_init__()
        self._finished.start_keeping()
        note_run(self.study.results, self.run_uuid)

    def _try_each_sort_of_job(self) -> None:
        sorts = {}
        for job in self.workflow.dag.needrun_jobs():
            if not job.is_local and _is_ours(job):
                job.reset_params_and_resources()
                sorts[job.rule.name, job.wildcards_dict.get("model")] = job
        for job in sorts.values():
            site_gpus, settings = self.study.site.gpus_per_node, self.workflow.executor_settings
            if reason := refusal(job, site_gpus, settings):
                raise WorkflowError(
                    f"SLURM refuses `{_title(job)}`, so nothing was submitted.\n{reason}\n"
                    f"Mend {self.study.site_file}, and try it with `leaklens check`."
                )

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """Without an account, the plugin guesses one from the user's last job."""
        account = job.resources.get("slurm_account")
        if _is_ours(job):
            yield f" -A {shlex.quote(str(account))}" if account else ""
        else:
            yield from super().get_account_arg(job)

    def run_jobs(self, jobs: list[Any]) -> None:
        """Snakemake would give a group the sum of its jobs' GPUs, and of their time without limit."""
        for job in filter(_is_ours, jobs):
            members = self._unfinished(job)
            for member in members:
                self.workflow.async_run(member.prepare())
            if job.is_group():
                asked = [dict(member.resources.items()) for member in members]
                partition = self.study.partitions.get(asked[0]["slurm_partition"], Partition())
                job._resources, self._at_once[job] = shared_resources(
                    asked,
                    self.study.site,
                    partition,
                    side_by_side="shard" in members[0].wildcards_dict,
                )
        super().run_jobs(jobs)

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
        """Submit again what was preempted for good, and do not count that as an attempt."""
        waiting = [info async for info in super().check_active_jobs(active_jobs)]
        # Its pauses grow to three minutes, whatever the first one is set to.
        longest = 4 * self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks = min(
            self.next_seconds_between_status_checks, longest
        )
        try:
            states = cluster.job_states(self.run_uuid) if waiting else {}
        except InputError:
            states = {}
        for info in waiting:
            state, earlier = states.get(info.external_jobid), info.aux.get("state")
            info.aux["state"] = state
            # Twice, because a job that is being requeued passes through these states.
            if state in _TAKEN_AWAY and state == earlier:
                self.logger.warning(
                    f"SLURM job {info.external_jobid} ended as {state}. Resubmitting."
                )
                info.job.attempt -= 1
                self.workflow.scheduler.error_callback(info.job)
            else:
                yield info

    def print_job_error(self, job_info: Any, msg: str | None = None, **details: Any) -> None:
        """Snakemake would list every job of a group, and drop the message."""
        if not _is_ours(job_info.job):
            super().print_job_error(job_info, msg, **details)
            return
        said = (msg or "").partition("\n    sbatch call")[0]
        state = next((state for state in _ENDS if f"'{state}'" in said), None)
        reason = f"SLURM job {job_info.external_jobid}: {_ENDS[state]}" if state else said
        for number, job in enumerate(self._unfinished(job_info.job)):
            noted = noted_failure(self.study.results, _title(job))
            if noted is None or (noted == KILLED and state):
                log = [f"See {path}." for path in details.get("aux_logs", []) if path and not state]
                note_failure(self.study.results, _title(job), " ".join([reason, *log]))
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
        members = sorted(_members(job), key=_title)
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
        "request" in member.rule.params.keys()  # noqa: SIM118  It is no dict.
        and not (member.container_img_url or member.env_modules or member.benchmark)
        for member in _members(job)
    )


def _title(job: Any) -> str:
    return str(job.params.request.title)


def _outputs(job: Any) -> list[Path]:
    return [Path(str(file)) for file in job.output]
