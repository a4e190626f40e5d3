"""Progress and time left, as plain lines in a job's log and as a small file for whoever watches."""

import json
import logging
import os
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20.0
WATCHED = "LEAKLENS_WATCHED"
"""The variable that names the folder in which `leaklens run` looks for the jobs' reports."""

_SECONDS_BETWEEN_REPORTS = 1.0
_report_file: Path | None = None
_reported: dict[str, object] = {}


def report_as(name: str) -> None:
    """Start reporting this job's progress under a name, if somebody watches the run."""
    global _report_file
    _report_file = Path(os.environ[WATCHED], name) if WATCHED in os.environ else None
    _report()


def report_end(*, succeeded: bool) -> None:
    """Report that this job has finished or failed."""
    _report(state="finished" if succeeded else "failed")


def _report(**news: object) -> None:
    _reported.update(news)
    if _report_file is not None:
        with suppress(OSError):  # Nobody may be watching any more.
            _report_file.write_text(json.dumps(_reported))


class Progress:
    """Counts work as it is done, and now and then says how much is left."""

    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        """Start counting. `done` is what a checkpoint holds, and does not count for the rate."""
        self._total, self._unit = total, unit
        self._done = self._resumed = done
        self._started = self._last_line = self._last_report = time.monotonic()
        _report(done=done, total=total, unit=unit)

    def advance(self, amount: int) -> None:
        """Count this much more work as done."""
        self._done += amount
        now = time.monotonic()
        if now - self._last_report >= _SECONDS_BETWEEN_REPORTS:
            self._last_report = now
            _report(done=self._done, total=self._total, unit=self._unit)
        if now - self._last_line < SECONDS_BETWEEN_LINES or self._done <= self._resumed:
            return
        self._last_line = now
        rate = (self._done - self._resumed) / (now - self._started)
        left = timedelta(seconds=round(max(self._total - self._done, 0) / rate))
        log.info(
            f"{self._done:,} of {self._total:,} {self._unit} "
            f"({self._done / max(self._total, 1):.0%}), {left} left"
        )
