"""The jobs that fit and draw, each in a new process, against those of the last release."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import released
from benchmarks.measure import Line
from leaklens.analysis.clusters import with_ids
from leaklens.kinds import KINDS
from leaklens.plan.figures import FIGURE_SUFFIXES, TASK_FIGURES
from leaklens.plan.statistics import TABLES
from leaklens.storage.schemas import COUNTS, MODELS, SCORES
from simulated_answers import AES, answer, log10, simulate_counts
from studies import ROOT

STUDIES = {"48 pairs, one model": (48, 1), "320 pairs, four models": (320, 4)}
CALL = """
import gc, importlib, pickle, sys, pydantic
gc.set_threshold(50_000)
job, arguments = pickle.load(sys.stdin.buffer)
pydantic.validate_call(importlib.import_module(f"leaklens.jobs.{job}").run)(**arguments)
gc.freeze()
"""


def jobs(folder, pairs, models):
    """Each job's arguments, for simulated counts and answers that are written to `folder`."""
    names, counts = [f"model-{place}" for place in range(models)], folder / "counts.parquet"
    counted = simulate_counts(pairs, relations=2).with_columns(answer_in_prompt=False)
    COUNTS.write(counted.drop("answer_in_prompt"), counts)
    scores, listed = [folder / f"{name}.parquet" for name in names], folder / "models.parquet"
    for place, file in enumerate(scores):
        scored = answer(counted, -2 + place / 2 + log10(pl.col("aes")), place).with_columns(
            **dict.fromkeys(("generation", "prediction", "decoy_rank")),
            **dict.fromkeys(("prompt_cut", "shuffled_correct"), False),
            log_probability=pl.col("chance").log(),
            shuffled_log_probability=-9.0,
        )
        SCORES.write(with_ids(scored.select(*SCORES.columns), KINDS["fact"]), file)
    rows = [{"model": n, "parameters": 4 ** (8 + i), "control": False} for i, n in enumerate(names)]
    MODELS.write(pl.DataFrame(rows, pl.Schema(MODELS.columns)), listed)

    def drawn(*stems):
        return [folder / f"{Path(stem).name}{end}" for stem in stems for end in FIGURE_SUFFIXES]

    shared = {"scores": scores, "models": listed, "seed": 0, "note": None}
    runs = {
        "runs": [("t", name, "p") for name in names],
        "counts": [counts],
        "kinds": {"t": "fact"},
    }
    return {
        "risk": {
            **shared,
            **runs,
            "calibrate_on": {},
            "top": 1000,
            "figure": drawn("reliability"),
            "ranking": folder / "risk.csv",
            "calibration": folder / "calibration.csv",
        },
        "statistics": {
            **shared,
            **runs,
            "main_prompts": {"t": "p"},
            "series": names,
            "aes": {},
            "figure": drawn("explained"),
            "tables": [folder / Path(table).name for table in TABLES],
        },
        "task_figures": {
            **shared,
            "task": "t",
            "prompt": "p",
            "counts": counts,
            "reference": [],
            "names": names,
            "thresholds": AES.thresholds,
            "min_bin": 3,
            "figures": drawn(*TASK_FIGURES),
        },
    }


def seconds(root, job, arguments):
    environment = {**os.environ, "PYTHONPATH": str(root / "workflow")}
    environment |= dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS"), "1")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    call = pickle.dumps((job, arguments))
    subprocess.run([sys.executable, "-c", CALL], input=call, env=environment, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def lines(quick: bool) -> list[Line]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        roots = released.checkout(Path(folder, "release")), ROOT
        for study, size in STUDIES.items():
            for job, arguments in jobs(Path(folder), *size).items():
                rounds = [
                    [seconds(root, job, arguments) for root in roots]
                    for _ in range(2 if quick else 3)
                ]
                before, now = map(min, zip(*rounds, strict=True))
                detail = f"{now:.2f} s against {before:.2f} s of CPU time"
                found.append(
                    Line(f"`{job}`, {study}", released.COMMIT, before / now, detail=detail)
                )
    return found
