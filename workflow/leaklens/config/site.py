"""What differs from one SLURM cluster to the next."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from leaklens.base import Settings


class Site(Settings):
    """One cluster's partitions, limits and options."""

    cpu_partition: str = "cpu"
    """Where scans go."""
    gpu_partition: str = "gpu"
    """Where inference and training go."""
    account: str | None = None
    """The account to charge. By default SLURM's choice."""
    gpu_model: str | None = None
    """The type of GPU to ask for, as `sinfo -o %G` names it. By default any."""
    gpu_request: Literal["gpus", "gres"] = "gpus"
    """Ask with `--gpus=N` or with `--gres=gpu:N`."""
    gpu_memory_gb: PositiveFloat | None = None
    """The memory of one GPU. It decides how many a large model asks for. By default that of this
    host's cards, and 80 on a host with none."""
    gpus_per_node: PositiveInt | None = None
    """No job asks for more GPUs. By default the most that a node of `gpu_partition` has."""
    max_minutes: PositiveInt | None = None
    """No job asks for more time, nor for more than its partition allows. One that needs longer goes
    on from its checkpoint."""
    qos: str | None = None
    """The quality of service, for `--qos`."""
    constraint: str | None = None
    """The features that a node must have, for `--constraint`."""
    gpu_qos: str | None = None
    """Replaces `qos` for jobs with a GPU."""
    gpu_constraint: str | None = None
    """Replaces `constraint` for jobs with a GPU."""
    sbatch_options: list[str] = []
    """Further options for every submission, such as `--reservation=lab`."""
