"""Snakemake's scheduler, with two faults worked round."""

import threading
from typing import Any

from snakemake.scheduling.job_scheduler import JobScheduler

_start_timer, _stop = JobScheduler._schedule_reevalutation, JobScheduler.exit_gracefully


def mend_scheduler() -> None:
    JobScheduler._schedule_reevalutation = _look_again_if_needed
    JobScheduler.exit_gracefully = _stop_from_a_thread


def _look_again_if_needed(scheduler: Any, delay: int) -> None:
    """Snakemake starts a timer in every round, and each timer starts a round. So every job that
    ends adds one round a second for good, in which all waiting jobs are sized anew."""
    limiter = scheduler.job_rate_limiter
    is_held_back = limiter is None or not limiter.get_free_jobs()
    if is_held_back or not scheduler.running or scheduler.workflow.dag.queue_input_jobs:
        _start_timer(scheduler, delay)


def _stop_from_a_thread(scheduler: Any, *_: object) -> None:
    """It takes locks, so as a handler it hangs on a second SIGTERM, such as `timeout` sends."""
    threading.Thread(target=_stop, args=(scheduler,), daemon=True).start()
