"""GPUs of its own for each job. SLURM sees to that; on one machine Snakemake only counts them."""

import fcntl
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from leaklens.base import content_key

THREAD_VARIABLES = (
    "POLARS_MAX_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)


def visible_gpus() -> list[str]:
    """List the GPUs that this process may use."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [uuid for _, uuid, _ in _cards()]
    return [device for device in listed.replace(",", " ").split() if device != "-1"]


def smallest_gpu_gb() -> float | None:
    """Give the memory of the smallest GPU that this process may use, if there is one."""
    visible = visible_gpus()
    sizes = [
        int(mebibytes) * 2**20 / 1e9
        for index, uuid, mebibytes in (_cards() if visible else ())
        if mebibytes.isdigit() and (index in visible or uuid.startswith(tuple(visible)))
    ]
    return min(sizes, default=None)


def _cards() -> list[list[str]]:
    command = ["nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return []
    return [line.split(", ") for line in listed.splitlines()]


@contextmanager
def own_gpus(wanted: int) -> Iterator[int]:
    """Wait for free GPUs, hide all others from this process, and give their number."""
    devices = visible_gpus() if wanted else []
    if "SLURM_JOB_ID" in os.environ and len(devices) < wanted:
        yield wanted  # The job was promised GPUs, so finding none must be noticed.
        return
    count = min(wanted, len(devices))
    # A lock is gone when its process is, so a killed job never blocks a device.
    while True:
        with ExitStack() as locks:
            free: list[str] = []
            for device in devices:
                if len(free) < count and _lock(device, locks):
                    free.append(device)
            if len(free) == count:
                if free:
                    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(free)
                yield count
                return
        time.sleep(1 + os.getpid() % 100 / 100)


def _lock(device: str, locks: ExitStack) -> bool:
    # Within two SLURM jobs, device 0 can be two different GPUs.
    name = content_key(os.getuid(), os.environ.get("SLURM_JOB_ID"), device)
    path = Path(tempfile.gettempdir(), f"leaklens-gpu-{name}.lock")
    file = locks.enter_context(path.open("a"))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
