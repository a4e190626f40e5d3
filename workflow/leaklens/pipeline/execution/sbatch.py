"""Asking SLURM for an allocation, in the words that Snakemake's SLURM plugin would use."""

import logging
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake.iocontainers import ResourceList
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_interface_common.exceptions import WorkflowError

from leaklens.base import InputError
from leaklens.pipeline.execution.cluster import will_pass
from leaklens.pipeline.plan.profile import refuse_other_clusters
from leaklens.pipeline.plan.resources import gpus_for


class Allocation:
    """What one submission asks for. The plugin's functions take it in place of a job."""

    def __init__(self, resources: Mapping[str, Any], threads: int, settings: Any = None) -> None:
        """`settings` are the plugin's own options, such as `--slurm-requeue`."""
        given = {name: value for name, value in resources.items() if value is not None}
        self.resources, self.threads = ResourceList(fromdict=given), threads
        self._settings = settings

    def command(self, name: str, log: Path, comment: str | None = None) -> str:
        """Give the `sbatch` command, without the script."""
        account, partition = map(self.resources.get, ("slurm_account", "slurm_partition"))
        parts = {
            "run_uuid": name,
            "slurm_logfile": log,
            "comment_str": comment or name,
            # Without an account, the plugin would guess one from the user's last job.
            "account": f"-A {shlex.quote(str(account))}" if account else "",
            "partition": f"-p {shlex.quote(str(partition))}" if partition else "",
            "workdir": Path.cwd(),
        }
        excluded = (self._settings and self._settings.exclude_failed_nodes) or ""
        nodes = set(excluded.replace(",", " ").split())
        return str(get_submit_command(self, parts, self._settings, nodes)) + self._gpu_options()

    def refusal(self, site_gpus: int | None) -> str | None:
        """Say why SLURM would not grant it, in SLURM's own words where it has some."""
        gpus = gpus_for(self.resources.get("gpu"), self.resources.get("gres"))
        if site_gpus and gpus > site_gpus:
            return (
                f"It needs {gpus} GPUs, and `gpus_per_node` is {site_gpus}. Try `dtype: bfloat16`."
            )
        try:
            refuse_other_clusters(
                {"cluster": os.environ.get("SBATCH_CLUSTERS"), **dict(self.resources.items())}
            )
            plugin.validate_slurm_extra(self)
            if account := self.resources.get("slurm_account"):
                _validate_account(str(account))
        except (WorkflowError, InputError) as error:
            return str(error)
        command = self.command("leaklens", Path("/dev/null"))
        tried = subprocess.run(
            f"{command} --test-only --wrap=true", shell=True, capture_output=True, text=True
        )
        if tried.returncode and not will_pass(tried.stderr):
            options = command.partition("--comment leaklens ")[2]
            return f"{tried.stderr.strip()}\nIt asked with: {options}"
        return None

    def _gpu_options(self) -> str:
        """Ask for the GPUs. The plugin refuses a type with a hyphen, such as a100-80gb."""
        gres, model, count = map(self.resources.get, ("gres", "gpu_model", "gpu"))
        options = {"gres": gres, "gpus": f"{model}:{count or 1}" if model else count}
        return "".join(f" --{name}={shlex.quote(str(it))}" for name, it in options.items() if it)


def _validate_account(account: str) -> None:
    """Check an account. A cluster without accounting takes any, and the plugin's check fails there."""
    try:
        plugin.validate_account(account, logging.Logger("unheard", logging.ERROR))
    except (WorkflowError, OSError) as error:
        if "appears to be invalid" in str(error):
            raise
