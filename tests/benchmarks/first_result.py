"""The time to a first result: a small study and the demo, at this commit and at the last release."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import released
from benchmarks.measure import Line
from studies import ROOT, Workspace, small_audit

_COMMAND = "import sys; from leaklens.cli.main import main; sys.exit(main())"


def seconds_to_run(root: Path, folder: Path, config: Path) -> float:
    """Wall time of `leaklens run` on two cores, from no results."""
    for name in ("results", ".snakemake"):
        shutil.rmtree(folder / name, ignore_errors=True)
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", _COMMAND, "run", "--configfile", config, "--cores", "2"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(root / "workflow"), "PYTHONDONTWRITEBYTECODE": ""},
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - started


def compared(work: str, now: float, then: float, must: float, detail: str = "") -> Line:
    detail = f"{now:.0f} s against {then:.0f} s{detail}"
    return Line(work, f"commit {released.COMMIT}", then / now, must=must, detail=detail)


def lines(quick: bool) -> list[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        roots = (ROOT, released.checkout(Path(scratch, "release")))
        space = small_audit(Workspace(Path(scratch, "study")))
        space.command()
        # The first round compiles the kernels and fills the caches, and is not counted.
        rounds = [
            [seconds_to_run(root, space.folder, Path("study.yaml")) for root in roots]
            for _ in range(2 if quick else 3)
        ]
        fastest = map(min, zip(*rounds[1:], strict=True))
        found = [compared("48 pairs, four prompts and pythia-14m", *fastest, must=1.7)]
        if quick:
            return found
        seconds, correct = [], []
        for root in roots:
            seconds.append(seconds_to_run(root, space.folder, root / "config/config.yaml"))
            accuracy = pl.read_csv(space.folder / "results/demo/tables/accuracy.csv")
            correct.append(accuracy.select("task", "model", "prompt", "correct").rows())
        other = [pair for pair in zip(*map(sorted, correct), strict=True) if pair[0] != pair[1]]
        same = f"; other counts of correct answers: {other}" if other else "; the same counts"
        return [*found, compared("The demo", *seconds, must=1.5, detail=same)]
