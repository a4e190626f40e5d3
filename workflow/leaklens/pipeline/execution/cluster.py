"""Questions to SLURM: its partitions, and the states of a run's jobs."""

import re
import subprocess
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from leaklens.base import InputError
from leaklens.pipeline.plan.resources import Partition

_SECONDS_TO_ANSWER = 120
_SQUEUE = ("squeue", "-h", "--all", "--array")  # Without `--all`, it leaves out hidden partitions.
_PASSING = re.compile(
    "drained|timed out|temporar|submit limit|unable to contact|standby mode|zero bytes", re.I
)
_GPUS = re.compile(r"(?:^|,)gpu:(?:([^:,(]+):)?(\d+)(?=[(,]|$)")


def ask_slurm(*command: str) -> str:
    """Run one of SLURM's commands and give its output, or raise its complaint."""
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
    """Ask for the limits of each partition, by name."""
    return parse_partitions(ask_slurm("sinfo", "-ah", "--exact", "--format=%R|%l|%m|%c|%G"))


def parse_partitions(listing: str) -> dict[str, Partition]:
    """Read sinfo's listing, in which a partition has a line for each sort of node."""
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


class Queued(NamedTuple):
    """A job as the controller lists it."""

    state: str
    partition: str = ""
    nodes: str = ""
    """Those that it has asked for by name."""
    reason: str = ""


def queued_jobs(run_name: str) -> dict[str, Queued]:
    """Give a run's jobs that are queued, running or recently ended, by job id."""
    listing = ask_slurm(*_SQUEUE, "--states=all", f"--name={run_name}", "--format=%i|%T|%P|%n|%r")
    rows = (line.strip().split("|", 4) for line in listing.splitlines())
    return {job_id: Queued(*fields) for job_id, *fields in rows if fields}


def node_states(partition: str, nodes: str) -> list[str]:
    """Give the state of each node of a partition, or of the named ones."""
    which = [f"--partition={partition}", *[f"--nodes={nodes}"] * bool(nodes)]
    return ask_slurm("sinfo", "-h", "--Node", *which, "--format=%T").split()


def recorded_states(ids: Collection[str]) -> dict[str, str]:
    """Ask the accounting, if there is one, about jobs that the controller has forgotten."""
    which = ("--allocations", "--clusters=all", f"--jobs={','.join(ids)}")
    try:
        return _by_id(ask_slurm("sacct", *which, "-n", "--parsable2", "--format=JobID,State"))
    except InputError:
        return {}


def _by_id(listing: str) -> dict[str, str]:
    """Read the first word of each job's state, which may have more, as in `CANCELLED by 123`."""
    return dict(re.findall(r"^\s*(\d\w*)[ |]+([A-Z_]+)", listing, re.M))


def live_jobs(run_name: str) -> list[str]:
    """List the ids of a run's jobs that are queued or running."""
    return ask_slurm(*_SQUEUE, f"--name={run_name}", "--format=%i").split()


def will_pass(refusal: str) -> bool:
    """Whether sbatch may take the same request later.

    Its sentence on policy names every sort of limit, so the reason before that sentence decides.
    """
    if reason := re.search(r"\b(?:QOS|Assoc|Max)[A-Z]\w+", refusal):
        return "Submit" in reason[0]
    return _PASSING.search(refusal) is not None


def _minutes(limit: str) -> int | None:
    """Read a time limit, which sinfo writes as [[days-]hours:]minutes:seconds, or as a word."""
    parts = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)
    if parts is None:
        return None
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (days * 24 + hours) * 60 + minutes
