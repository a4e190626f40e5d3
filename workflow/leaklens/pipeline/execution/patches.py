"""The three private methods of Snakemake that are replaced, since no plugin interface reaches them.

A scheduler plugin only chooses among the jobs that are ready. It has no say in timers or signals.
"""

import signal
from pathlib import Path
from typing import Any

from snakemake.jobs import Job
from snakemake.persistence.file import FilePersistence
from snakemake.scheduling.job_scheduler import JobScheduler

from leaklens.pipeline.execution import lifeline

_start_timer = JobScheduler._schedule_reevalutation


def protect_nothing() -> None:
    """Let jobs replace a file that we may not write to, such as a colleague's.

    Snakemake takes it for one that is protected, but replacing it needs only the folder.
    """
    Job.check_protected_output = _nothing_is_protected


def mend_scheduler() -> None:
    """Keep the scheduler from piling up timers, and from outlasting a signal."""
    JobScheduler._schedule_reevalutation = _look_again_if_needed
    JobScheduler.exit_gracefully = _stop_at_once


def keep_others_locks() -> None:
    """Have a run that ends remove its own locks alone. Snakemake would remove every run's."""
    FilePersistence.unlock = _remove_own_locks
    FilePersistence.cleanup_locks = FilePersistence._delete_locks


def _remove_own_locks(persistence: Any) -> None:
    while persistence._lockfile:
        Path(persistence._lockfile.popitem()[1]).unlink(missing_ok=True)


def _look_again_if_needed(scheduler: Any, delay: int) -> None:
    """Start a timer for the next round only if no job's end will start one.

    Snakemake starts a timer in every round, and each timer starts a round. So every job that ends
    adds one round a second for good, in which all waiting jobs are sized anew.
    """
    limiter = scheduler.job_rate_limiter
    is_held_back = limiter is None or not limiter.get_free_jobs()
    if is_held_back or not scheduler.running or scheduler.workflow.dag.queue_input_jobs:
        _start_timer(scheduler, delay)


def _stop_at_once(*_: object) -> None:
    """Take SIGTERM as a Ctrl-C. Snakemake would wait for the running jobs, however long they take."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second one must not cut the cancelling short.
    lifeline.let_go()
    if callable(interrupt := signal.getsignal(signal.SIGINT)):
        interrupt(signal.SIGINT, None)
    raise KeyboardInterrupt


async def _nothing_is_protected(_job: object) -> None:
    pass
