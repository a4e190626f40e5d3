"""A job's log, and its error where the user will see it."""

import logging
import sys
import traceback
from pathlib import Path

from leaklens.errors import InputError
from leaklens.settings import content_key
from leaklens.storage.files import write_text

_FAILURES = "work/failures"


class JobLog(logging.Handler):
    """Plain lines to the log file and the terminal. Warnings are kept for the manifest."""

    def __init__(self, title: str, path: Path) -> None:
        super().__init__(logging.INFO)
        self.warnings: list[str] = []
        path.parent.mkdir(parents=True, exist_ok=True)
        logger = logging.getLogger("leaklens")
        logger.setLevel(logging.INFO)
        logger.propagate = False
        logger.addHandler(self)
        for handler, layout in (
            (logging.FileHandler(path, encoding="utf-8"), "%(asctime)s %(levelname)s %(message)s"),
            (logging.StreamHandler(sys.stderr), f"%(levelname)s [{title}] %(message)s"),
        ):
            handler.setFormatter(logging.Formatter(layout, "%Y-%m-%d %H:%M:%S"))
            logger.addHandler(handler)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING and record.getMessage() not in self.warnings:
            self.warnings.append(record.getMessage())


def explain(error: BaseException, *, personal: bool) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror}. No output was left half-written; mend this and run again."
    if not personal:
        return "".join(traceback.format_exception(error))
    # Another library's message may quote the text that it failed on.
    stack = "".join(traceback.format_tb(error.__traceback__))
    return f"{stack}{type(error).__name__} (its message is withheld: it may hold personal data)"


def note_failure(results: Path, title: str, message: str | None) -> None:
    """Keep a job's error for the end of the run. None forgets it, after a retry has worked."""
    path = results / _FAILURES / f"{content_key(title)}.txt"
    if message is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, f"{title}: {message}")


def take_failures(results: Path) -> list[str]:
    messages = []
    for path in (results / _FAILURES).glob("*.txt"):
        messages.append(path.read_text(encoding="utf-8"))
        path.unlink()
    return sorted(messages)
