"""What a benchmark reports, and how it is timed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
LEAKLENS = Path(sys.executable).with_name("leaklens")
# It adopts every orphan below it, so that the time of the warm processes counts too.
_WHOLE_TREE = """
import ctypes, os, resource, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1)
started = time.monotonic()
subprocess.run(sys.argv[1:], stdout=sys.stderr)
wall = time.monotonic() - started
try:
    while True:
        os.wait()
except ChildProcessError:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(used.ru_utime + used.ru_stime, wall)
"""

Result = TypeVar("Result")


@dataclass(frozen=True)
class Line:
    """A result and its goal. The result is our speed over the peer's, unless it has another unit."""

    work: str
    peer: str
    result: float
    goal: float | None = None
    """What was set out to be reached. It stays as it is when a result falls short."""
    detail: str = ""
    unit: str = "x"
    less_is_better: bool = False

    @property
    def is_missed(self) -> bool:
        if self.goal is None:
            return False
        return self.result >= self.goal if self.less_is_better else self.result < self.goal


def cost(work: str, result: float, unit: str, *, under: float | None) -> Line:
    """Return the line of a time or a size that should stay under a limit."""
    return Line(work, "", result, under, unit=f" {unit}", less_is_better=True)


class Timed(NamedTuple, Generic[Result]):
    seconds: float
    result: Result


def timed(work: Callable[[], Result], *, repeats: int = 1, wall: bool = False) -> Timed[Result]:
    """The fastest of some runs, in CPU time of all threads unless `wall` is set."""
    clock = time.perf_counter if wall else time.process_time
    seconds = []
    for _ in range(repeats):
        started = clock()
        result = work()
        seconds.append(clock() - started)
    return Timed(min(seconds), result)


def timed_in_turns(*works: Callable[[], object], repeats: int) -> list[Timed]:
    """Each work's fastest run. They take turns, so that a busy spell slows all of them."""
    rounds = [[timed(work) for work in works] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]


def whole_tree(folder, *command):
    """Run a command. Return the CPU seconds of all its processes, the time it took, and its output."""
    done = subprocess.run(
        [sys.executable, "-c", _WHOLE_TREE, *map(str, command)],
        cwd=folder,
        env=os.environ
        | {"OMP_NUM_THREADS": "1"},  # Threads that wait for each other spend CPU time.
        capture_output=True,
        text=True,
    )
    return *map(float, done.stdout.split()), done.stderr
