"""A job's log, and its error where the user will see it."""

import logging
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from leaklens.base import WATCHED, InputError, content_key, machines_fault
from leaklens.base.storage import replacing

_FAILURES = "work/failures"
_BAD_INPUT = "Bad input to "
KILLED = (
    "It was killed before it could say why, which most often means a lack of memory. Run fewer jobs "
    "at once (--cores), or give it more (a model's `mem_mb`, or --set-resources)."
)
"""Noted as a job starts, and replaced by whatever else becomes of it."""


class JobLog(logging.Handler):
    """Writes a job's log to its file and the terminal, and keeps the warnings for the manifest."""

    def __init__(self, title: str, path: Path) -> None:
        super().__init__(logging.INFO)
        self.warnings: list[str] = []
        path.parent.mkdir(parents=True, exist_ok=True)
        logger = logging.getLogger("leaklens")
        logger.setLevel(logging.INFO)
        logger.propagate = False
        logging.raiseExceptions = False  # Or a full disk would give a stack for every line.
        logger.addHandler(self)
        layouts: dict[logging.Handler, str] = {
            logging.FileHandler(path, encoding="utf-8"): "%(asctime)s %(levelname)s %(message)s"
        }
        if WATCHED not in os.environ:
            layouts[logging.StreamHandler(sys.stderr)] = f"%(levelname)s [{title}] %(message)s"
        for handler, layout in layouts.items():
            handler.setFormatter(logging.Formatter(layout, "%Y-%m-%d %H:%M:%S"))
            logger.addHandler(handler)

    def emit(self, record: logging.LogRecord) -> None:
        """Keep each warning once."""
        if record.levelno == logging.WARNING and record.getMessage() not in self.warnings:
            self.warnings.append(record.getMessage())


def explain(error: BaseException, *, personal: bool) -> str:
    """Put a job's error into words. For a `personal` job, another library's message is withheld."""
    if isinstance(error, InputError):
        return str(error)
    if said := machines_fault(error):
        return said
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror}. No output was left half-written; mend this and run again."
    if not personal:
        return "".join(traceback.format_exception(error))
    # Another library's message may quote the text that it failed on.
    stack = "".join(traceback.format_tb(error.__traceback__))
    return f"{stack}{type(error).__name__} (its message is withheld: it may hold personal data)"


class Failure(NamedTuple):
    """Why a job failed."""

    title: str
    message: str
    is_bad_input: bool = False

    @classmethod
    def read(cls, path: Path) -> "Failure":
        text = path.read_text(encoding="utf-8")
        title, _, message = text.removeprefix(_BAD_INPUT).partition(": ")
        return cls(title, message, text.startswith(_BAD_INPUT))


def note_failure(
    results: Path, title: str, message: str | None, *, is_bad_input: bool = False
) -> None:
    """Keep a job's error for the end of the run. None forgets it, after a retry has worked."""
    text = f"{_BAD_INPUT if is_bad_input else ''}{title}: {message}"
    path = results / _FAILURES / f"{content_key(title)}.txt"
    if message is None:
        path.unlink(missing_ok=True)
    elif os.access(path, os.W_OK):
        with path.open("r+", encoding="utf-8") as file:  # In place, which works on a full disk.
            file.write(text)
            file.truncate()
    else:
        with replacing(path, durable=False) as partial:
            partial.write_text(text, encoding="utf-8")


def noted_failure(results: Path, title: str) -> str | None:
    """Give the error that a job has noted, if any."""
    path = results / _FAILURES / f"{content_key(title)}.txt"
    return Failure.read(path).message if path.exists() else None


def take_failures(results: Path, titles: Iterable[str] | None = None) -> list[Failure]:
    """Read and remove the errors of these jobs, or of all.

    Another run's jobs count as killed while they are running.
    """
    messages, names = [], None if titles is None else set(map(content_key, titles))
    for path in (results / _FAILURES).glob("*.txt"):
        if names is None or path.stem in names:
            messages.append(Failure.read(path))
            path.unlink()
    return sorted(messages)
