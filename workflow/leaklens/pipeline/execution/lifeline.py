"""Ending a run's jobs together with the run, however that ends."""

import atexit
import fcntl
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import IO

_LIFELINE = "LEAKLENS_LIFELINE"
"""The variable that names a file which is locked for as long as the run goes on."""


@cache
def hold() -> None:
    """Take the lock that this run's local jobs watch. A Ctrl-C lets go of it."""
    with suppress(OSError):
        fcntl.flock(_file(), fcntl.LOCK_EX)
        os.environ[_LIFELINE] = _file().name
    usual = signal.getsignal(signal.SIGINT)
    if callable(usual) and threading.current_thread() is threading.main_thread():

        def interrupt(number: int, frame: FrameType | None) -> None:
            let_go()
            usual(number, frame)

        signal.signal(signal.SIGINT, interrupt)


def let_go() -> None:
    """End the local jobs, also those that start from now on."""
    with suppress(OSError):
        fcntl.flock(_file(), fcntl.LOCK_UN)


def end_with_the_run(last_words: Callable[[], None]) -> None:
    """Have this job's process end once its run has. On another machine it has no lock to watch."""

    def watch(file: IO[bytes]) -> None:
        with file, suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_SH)
            try:
                last_words()
            finally:
                os.kill(os.getpid(), signal.SIGKILL)

    with suppress(OSError, KeyError):
        lock = open(os.environ[_LIFELINE], "rb")  # noqa: PTH123, SIM115  The thread closes it.
        threading.Thread(target=watch, args=[lock], daemon=True).start()


def after_my_death(*command: str) -> Callable[[], None]:
    """Have a command run if this process dies. Give the function that calls it off."""
    watcher = subprocess.Popen(
        ["sh", "-c", 'read -r line || exec "$@"', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def call_off() -> None:
        if watcher.returncode is None:
            watcher.communicate(b"\n")

    return call_off


@cache
def _file() -> IO[bytes]:
    file = tempfile.NamedTemporaryFile(prefix="leaklens-run-")  # noqa: SIM115  It lasts as long.
    atexit.register(file.close)
    return file
