"""A job's needs as Snakemake resources, in the words of one site and within its limits."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leaklens.config import Site
from leaklens.pipeline.plan.job import Needs

RESOURCE_NAMES = (
    *("mem_mb", "runtime", "nodes", "gpu", "gpu_model", "gres"),
    *("slurm_partition", "slurm_account", "qos", "constraint", "slurm_extra"),
)
_SHARED_THREADS = 8
_USABLE_GPU_MEMORY = 0.8  # The rest is for activations and the cache.


@dataclass(frozen=True)
class Cards:
    """The GPUs that jobs can get."""

    gb: float
    """The memory of each."""
    count: int | None = None
    """How many there are, if they are this host's."""

    def filled_by(self, megabytes: float) -> float:
        """Give how many of them so much memory fills, with room left to compute."""
        return megabytes / (self.gb * 1_000 * _USABLE_GPU_MEMORY)

    def needed_for(self, megabytes: float) -> int:
        """Give how many of them a job asks for."""
        return _least(max(math.ceil(self.filled_by(megabytes)), 1), self.count)


@dataclass(frozen=True)
class Partition:
    """The limits of a partition's largest node. Each is None where there is none, or none is known."""

    minutes: int | None = None
    mem_mb: int | None = None
    cpus: int | None = None
    gpus: Mapping[str, int] = field(default_factory=dict)
    """By type. GPUs without a type are under the empty name."""

    def most_gpus(self, model: str | None) -> int | None:
        """Give the most GPUs that a node has of this type, or of any."""
        return max((n for name, n in self.gpus.items() if model in (None, name)), default=None)


def resources_for(
    needs: Needs, site: Site, attempt: int, partitions: Mapping[str, Partition] | None = None
) -> dict[str, int | str | None]:
    """Turn a job's needs into resources. Each retry asks for more, up to what a node has."""
    name = site.gpu_partition if needs.gpus else site.cpu_partition
    minutes = needs.minutes or needs.spare_minutes
    partition, attempt = (partitions or {}).get(name, Partition()), max(attempt, 1)
    resources: dict[str, int | str | None] = {
        "mem_mb": max(_least(needs.mem_mb * attempt, partition.mem_mb), needs.mem_mb),
        "runtime": f"{_least(minutes * attempt, site.max_minutes, partition.minutes)}m",
        "nodes": 1,  # Or `--gpus=2` may be granted as one GPU on each of two nodes.
        "slurm_partition": name,
        "slurm_account": site.account,
        "qos": (needs.gpus and site.gpu_qos) or site.qos,
        "constraint": (needs.gpus and site.gpu_constraint) or site.constraint,
        "slurm_extra": shlex.join(word for o in site.sbatch_options for word in shlex.split(o))
        or None,
    }
    if not needs.gpus:
        return resources
    wanted = needs.gpus + (attempt - 1) * needs.more_gpus_on_retry
    gpus = max(_least(wanted, site.gpus_per_node, partition.most_gpus(site.gpu_model)), needs.gpus)
    if site.gpu_request == "gres":
        return resources | {"gres": ":".join(filter(None, ["gpu", site.gpu_model, str(gpus)]))}
    return resources | {"gpu": gpus, "gpu_model": site.gpu_model}


def shared_resources(
    jobs: Sequence[Mapping[str, Any]], site: Site, partition: Partition, *, side_by_side: bool
) -> tuple[dict[str, Any], int]:
    """Give what one submission of these jobs asks for, and how many of them run at once in it."""
    jobs = sorted(jobs, key=lambda job: -gpus_for(job.get("gpu"), job.get("gres")))
    most = {
        name: max(job.get(name) or 0 for job in jobs) for name in ("_cores", "mem_mb", "runtime")
    }
    room = [len(jobs), _least(_SHARED_THREADS, partition.cpus) // most["_cores"]]
    if partition.mem_mb and most["mem_mb"]:
        room.append(partition.mem_mb // most["mem_mb"])
    at_once = max(min(room), 1) if side_by_side else 1
    minutes = sum(job.get("runtime") or 0 for job in jobs)
    # Jobs that start as others end need at most their share of the total, and the longest one more.
    minutes = min(minutes, math.ceil((minutes + (at_once - 1) * most["runtime"]) / at_once))
    return {
        **jobs[0],
        "_cores": at_once * most["_cores"],
        "mem_mb": at_once * most["mem_mb"],
        "runtime": _least(minutes, site.max_minutes, partition.minutes),
    }, at_once


def gpus_for(gpu: object, gres: object) -> int:
    """Count the GPUs that a job's final resources ask for, whoever set them."""
    count = str(gres if str(gres).startswith("gpu:") else gpu).rpartition(":")[2]
    return int(count) if count.isdigit() else 0


def _least(wanted: int, *limits: int | None) -> int:
    return min([wanted, *filter(None, limits)])
