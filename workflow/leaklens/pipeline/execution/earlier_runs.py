"""Going on after a run that was killed. Snakemake leaves its locks then, and asks for `--unlock`."""

import fcntl
import json
import os
import shutil
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from leaklens.base import InputError
from leaklens.base.storage import write_json
from leaklens.pipeline.execution.cluster import live_jobs
from leaklens.pipeline.plan.request import REQUESTS

_RUNS = REQUESTS / "runs"
_LOCKS = Path(".snakemake/locks")


def show_alive() -> None:
    """Hold a lock until this process ends, however it does, so that no run takes it for dead."""
    with suppress(OSError):
        fcntl.flock(_sign_of_life(), fcntl.LOCK_SH)


def note_run(results: Path, slurm_name: str | None = None) -> None:
    """Note that this process is running a study, with the name of its jobs in SLURM."""
    if slurm_name or not _own_note().exists():
        write_json(_own_note(), {"results": str(results), "slurm_name": slurm_name})


def note_end() -> None:
    """Remove that note, since the run has ended in good order."""
    _own_note().unlink(missing_ok=True)


def unlock_after_dead_runs(results: Path) -> None:
    """Remove Snakemake's locks if every run that left a note is dead.

    Where that cannot be told, as without file locks, they stay.
    """
    notes = {path: json.loads(path.read_text()) for path in _RUNS.glob("*.json")}
    try:
        if notes:
            fcntl.flock(_sign_of_life(), fcntl.LOCK_EX | fcntl.LOCK_NB)
            _unlock(results, notes)
    except OSError:
        pass
    finally:
        show_alive()


def _unlock(results: Path, notes: dict[Path, dict[str, str]]) -> None:
    for note in notes.values():
        if note["slurm_name"] and (jobs := live_jobs(note["slurm_name"])):
            if note["results"] != str(results):
                return
            raise InputError(
                f"An earlier run was stopped, and {len(jobs)} of its jobs are still in SLURM. Run "
                "this again when they have ended, which keeps their work, or end them with "
                f"`scancel --name={note['slurm_name']}`."
            )
    shutil.rmtree(_LOCKS, ignore_errors=True)
    for path in notes:
        path.unlink()


@cache
def _sign_of_life() -> IO[str]:
    REQUESTS.mkdir(parents=True, exist_ok=True)
    return (REQUESTS / "alive").open("a+")


def _own_note() -> Path:
    return _RUNS / f"{socket.gethostname()}-{os.getpid()}.json"
