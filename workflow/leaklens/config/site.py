"""What differs from one SLURM cluster to the next."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from leaklens.settings import Settings


class Site(Settings):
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
    gpu_memory_gb: PositiveFloat = 80
    """The memory of one GPU. It decides how many a large model asks for."""
    max_minutes: PositiveInt | None = None
    """The partitions' time limit. A job that needs longer goes on from its checkpoint on retry."""
