"""Questions to SLURM."""

import re
import subprocess
from dataclasses import replace

from leaklens.errors import InputError
from leaklens.plan.slurm import Partition

_SECONDS_TO_ANSWER = 120
_GPUS = re.compile(r"(?:^|,)gpu:(?:([^:,(]+):)?(\d+)(?=[(,]|$)")


def ask_slurm(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_TO_ANSWER)
    except FileNotFoundError:
        raise InputError(f"{command[0]} is not on the PATH. Run this on a login node.") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{command[0]} gives no answer. Try again when SLURM does.") from None
    if done.returncode:
        raise InputError(done.stderr.strip())
    return done.stdout


def partitions() -> dict[str, Partition]:
    return parse_partitions(ask_slurm("sinfo", "-ah", "--exact", "--format=%R|%l|%m|%c|%G"))


def parse_partitions(listing: str) -> dict[str, Partition]:
    """A partition has a line for each sort of node."""
    found: dict[str, Partition] = {}
    for line in listing.splitlines():
        name, limit, memory, cpus, resources = line.split("|")
        known = found.get(name, Partition(_minutes(limit)))
        gpus = dict(known.gpus)
        for model, count in _GPUS.findall(resources):
            gpus[model] = max(int(count), gpus.get(model, 0))
        found[name] = replace(
            known,
            mem_mb=max(int(memory.rstrip("+")), known.mem_mb or 0),
            cpus=max(int(cpus.rstrip("+")), known.cpus or 0),
            gpus=gpus,
        )
    return found


def job_states(run_name: str) -> dict[str, str]:
    """By job id: those of one run that are queued, running or recently ended."""
    listing = ask_slurm("squeue", "-h", "--states=all", f"--name={run_name}", "--format=%i %T")
    return dict(line.split() for line in listing.splitlines())


def live_jobs(run_name: str) -> list[str]:
    return ask_slurm("squeue", "-h", f"--name={run_name}", "--format=%i").split()


def _minutes(limit: str) -> int | None:
    """sinfo writes [[days-]hours:]minutes:seconds, or a word."""
    parts = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)
    if parts is None:
        return None
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (days * 24 + hours) * 60 + minutes
