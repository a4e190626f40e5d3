"""Progress and time left, as plain lines that read well in a log file."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20.0


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        """`done` is the work that a checkpoint already holds; it does not count for the rate."""
        self._total, self._unit = total, unit
        self._done = self._resumed = done
        self._started = self._last_line = time.monotonic()

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        if now - self._last_line < SECONDS_BETWEEN_LINES or self._done <= self._resumed:
            return
        self._last_line = now
        rate = (self._done - self._resumed) / (now - self._started)
        left = timedelta(seconds=round(max(self._total - self._done, 0) / rate))
        log.info(
            f"{self._done:,} of {self._total:,} {self._unit} "
            f"({self._done / max(self._total, 1):.0%}), {left} left"
        )
