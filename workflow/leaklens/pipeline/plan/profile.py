"""What a profile's `default-resources` say of the cluster. Snakemake lets any rule overrule those."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from leaklens.base import InputError
from leaklens.config import Site

_SITE_KEYS = {
    "slurm_partition": ("cpu_partition", "gpu_partition"),
    "slurm_account": ("account",),
    "qos": ("qos",),
    "constraint": ("constraint",),
    "gpu_model": ("gpu_model",),
}
_CLUSTERS = ("cluster", "clusters", "slurm_cluster")
_CLUSTER_OPTION = re.compile(r"-M|--clusters?(=|$)")
_NO_JOB = {"input": (), "attempt": 1, "threads": 1, "rulename": "", "async_run": None}


def from_profile(site: Site, defaults: Any, wildcards: object = (), **job: Any) -> Site:
    """Put a profile's values in place of the site's, as they come out for one job.

    A site's own partition for GPUs stays, since a profile names one partition for all jobs.
    """
    given = {
        name: str(value)
        for name in (*_SITE_KEYS, "slurm_extra")
        if name in (defaults or {})
        and (value := defaults[name].evaluate(wildcards, **_NO_JOB | job).value) is not None
    }
    changes: dict[str, object] = {
        key: given[name] for name in given.keys() & _SITE_KEYS.keys() for key in _SITE_KEYS[name]
    }
    if site.gpu_partition != Site().gpu_partition:
        changes.pop("gpu_partition", None)
    extra = [given["slurm_extra"]] if "slurm_extra" in given else []
    return site.model_copy(update=changes | {"sbatch_options": [*site.sbatch_options, *extra]})


def refuse_other_clusters(resources: Mapping[str, Any]) -> None:
    """Refuse a job for another cluster. Its state could not be followed, nor the job cancelled."""
    options = shlex.split(str(resources.get("slurm_extra") or ""))
    if any(map(resources.get, _CLUSTERS)) or any(map(_CLUSTER_OPTION.match, options)):
        raise InputError(
            "`--clusters` is not supported. Take it out of the site's file and the profile, and run "
            "leaklens on a login node of that cluster."
        )
