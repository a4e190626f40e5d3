"""The scan beside that of the last release, and the scans that the release did not have."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import released
from benchmarks import workloads
from benchmarks.measure import Line
from benchmarks.workloads import Workload

BARS = {"fact": 0.9, "email": 0.75, "phone": 0.75}

# Each side is one process, which scans once for each line that it reads.
WORKER = """
import sys
from pathlib import Path
import polars as pl
from benchmarks.measure import timed
from benchmarks.scanning import counts
from benchmarks.workloads import Workload
kind, folder, pairs, *shards = sys.argv[1:]
workload = Workload(kind, list(map(Path, shards)), pl.read_parquet(pairs))
for _ in sys.stdin:
    seconds, found = timed(lambda: counts(workload, kind, Path(folder)))
    print(seconds, found["object_count"].sum(), flush=True)
"""


def lines(quick: bool) -> Iterator[Line]:
    if not released.in_history():
        print("There is no git history, so the last release cannot be a peer.")
        return
    with tempfile.TemporaryDirectory() as name:
        folder, repeats = Path(name), 2 if quick else 5
        ours, theirs = Path(__file__).parents[2], released.checkout(folder / "release")
        facts = workloads.facts(folder)
        tasks = {"fact": facts._replace(shards=facts.shards[:1]) if quick else facts}
        for kind in ("email", "phone", "date", "identifier"):
            tasks[kind] = workloads.contacts(kind, 3_300, facts.shards[0], folder)
        for kind, workload in tasks.items():
            peer = kind if kind in BARS else "email"
            sides = [(ours, kind, workload), (theirs, peer, tasks[peer])]
            (seconds, found), (peer_seconds, peer_found) = _in_turns(sides, folder, repeats)
            assert found > 0 and (peer != kind or found == peer_found)
            yield Line(
                f"Scan for {workload.name}, from .zst to counts, one core",
                f"{released.COMMIT}" + ("" if peer == kind else ", for email pairs"),
                peer_seconds / seconds,
                BARS.get(kind),
                detail=f"{seconds:.3f} against {peer_seconds:.3f} s",
            )


def _in_turns(
    sides: list[tuple[Path, str, Workload]], folder: Path, repeats: int
) -> list[tuple[float, int]]:
    """Each side's fastest run, after one that compiles and builds the automaton."""
    with ExitStack() as stack:
        workers = [stack.enter_context(_worker(*side, folder)) for side in sides]
        rounds = [[_run(worker) for worker in workers] for _ in range(1 + repeats)]
    return [min(runs) for runs in zip(*rounds[1:], strict=True)]


def _worker(root: Path, kind: str, workload: Workload, folder: Path) -> subprocess.Popen:
    own = Path(tempfile.mkdtemp(dir=folder))
    workload.pairs.write_parquet(own / "pairs")
    return subprocess.Popen(
        [sys.executable, "-c", WORKER, kind, own, own / "pairs", *workload.shards],
        env=os.environ | {"PYTHONPATH": f"{root / 'workflow'}{os.pathsep}{root / 'tests'}"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _run(worker: subprocess.Popen) -> tuple[float, int]:
    print(file=worker.stdin, flush=True)
    seconds, found = worker.stdout.readline().split()
    return float(seconds), int(found)
