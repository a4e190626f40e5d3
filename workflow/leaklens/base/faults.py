"""Failures of the machine, named as such, whichever library met them."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from leaklens.base.errors import InputError

_GO_ON = "run again. No output was left half-written, and finished work is kept."
_REMEDIES = {
    errno.ENOSPC: f"Free some room, or put `results` on another disk, and {_GO_ON}",
    errno.EDQUOT: f"Free some of your quota of bytes or of files, or ask for more, and {_GO_ON}",
    errno.EFBIG: f"Raise the limit on a file's size (`ulimit -f`), and {_GO_ON}",
    errno.EROFS: "Give the study a `results` folder that you can write to.",
    errno.EACCES: "Ask its owner for access. To share a study, they set `group:` and run it once.",
    errno.ENOMEM: f"Give the job more memory (a model's `mem_mb`, or --set-resources), and {_GO_ON}",
}
# Rust and C++ libraries have the system's words only inside a message of their own.
_IN_WORDS = {number: re.compile(os.strerror(number), re.I) for number in _REMEDIES} | {
    errno.EDQUOT: re.compile("quota exceeded", re.I),
    errno.ENOMEM: re.compile("(cannot|can't|failed to) allocate memory|bad_alloc", re.I),
}


def machines_fault(error: BaseException) -> str | None:
    """Name the failure of the machine behind an error, or return None if there is none.

    It is a sentence and a remedy, which quote nothing but a file's name.
    """
    for link in _chain(error):
        if isinstance(link, MemoryError):
            return _sentence(errno.ENOMEM)
        if isinstance(link, OSError) and link.errno in _REMEDIES:
            return (f"{link.filename}: " if link.filename else "") + _sentence(link.errno)
        if said := fault_in(str(link)):
            return said
    return None


@contextmanager
def faults_named() -> Iterator[None]:
    """Turn a failure of the machine within a block into an InputError with its remedy."""
    try:
        yield
    except (OSError, MemoryError) as error:
        if said := machines_fault(error):
            raise InputError(said) from None
        raise


def fault_in(message: str) -> str | None:
    """Name the failure of the machine that a library's message speaks of, if any."""
    return next((_sentence(n) for n, words in _IN_WORDS.items() if words.search(message)), None)


def _sentence(number: int) -> str:
    return f"{os.strerror(number)}. {_REMEDIES[number]}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
