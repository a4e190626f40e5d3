"""`leaklens plan`: the jobs of Snakemake's own dry run, with their causes and their cost."""

import math
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Container
from contextlib import chdir
from typing import Any

from rich.filesize import decimal

from leaklens.base import Provenance
from leaklens.cli.causes import Causes
from leaklens.cli.workflow import config_values, known_options, snakemake_command, snakemake_options
from leaklens.config import OLD_SAMPLES
from leaklens.pipeline import (
    ASSUMPTIONS,
    STEPS,
    Cost,
    Partition,
    Request,
    Study,
    estimate,
    gpus_for,
    keeps_old_samples,
    open_study,
    request_file,
    runs,
    shared_resources,
    slow_path,
    visible_gpus,
)

_MOST_CAUSES = 4
_SHARDS_IN_A_SUBMISSION = 50  # As in the shipped profile.


def show_plan(arguments: list[str]) -> int:
    """Print a table of the jobs that a run would start."""
    options, rest = known_options(arguments)
    command = snakemake_command(["--dry-run", "--printshellcmds", *arguments])
    dry_run = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "NO_COLOR": "1"},
    )
    if dry_run.returncode != 0:
        print(dry_run.stdout, file=sys.stderr)
        return dry_run.returncode
    files = filter(None, map(request_file, dict.fromkeys(dry_run.stdout.splitlines())))
    values = config_values(options, rest)
    is_local = snakemake_options(arguments).executor in (None, "local")
    with chdir(options.directory):
        jobs = [Request.model_validate_json(file.read_bytes()) for file in files]
        print(_describe(open_study(values, []), jobs, is_local=is_local))
    return 0


def _describe(study: Study, jobs: list[Request], *, is_local: bool) -> str:
    kept = [OLD_SAMPLES] if any(keeps_old_samples(study, run) for run in runs(study)) else []
    if not jobs:
        return "\n".join(["Nothing to do: every result is up to date.", *kept])
    causes = Causes(provenance := Provenance(study.results))
    costs, whys = defaultdict[str, Cost](Cost), defaultdict[str, Counter[str]](Counter)
    lacks_gpu = is_local and not visible_gpus()
    on_cpu = lacks_gpu and study.config.device != "cuda"
    for job in jobs:
        gpus = 0 if on_cpu else job.runtime.gpus
        left = [one for one in job.members if not provenance.is_finished(one.output_files[0])]
        for one in left or job.members or [job]:  # A bundle with nothing left is forced.
            costs[job.job] += estimate(study, STEPS[job.job], one.wildcards, gpus)
            whys[job.job][causes.of(one)] += 1
    total = sum(costs.values(), Cost())
    rows = [["Step", "Jobs", "Time", "GPU time", "Disk", "Why"]]
    rows += [
        _row(name, counted.total(), costs[name], _why(counted)) for name, counted in whys.items()
    ]
    rows.append(_row("total", sum(counted.total() for counted in whys.values()), total, ""))
    lines = [*_aligned(rows, range(1, 5)), ""]
    if not (is_local and (on_cpu or not lacks_gpu)):
        lines += [*_aligned(_requests(study, jobs, is_local=is_local), range(1, 6)), ""]
    asked = {job.wildcards.get("model") for job in jobs if job.version is not None}
    lines += [
        f"Slow path: {model} runs {what} one at a time, several times slower than estimated."
        for model in study.config.models
        if model in asked and (what := slow_path(study.config, model))
    ]
    return "\n".join([*lines, *kept, ASSUMPTIONS])


def _why(causes: Counter[str]) -> str:
    most = causes.most_common(_MOST_CAUSES)
    return "; ".join(f"{cause} ({count})" if most[1:] else cause for cause, count in most)


def _row(name: str, jobs: int, cost: Cost, why: str) -> list[str]:
    gpu = _duration(cost.gpu_seconds) if cost.gpu_seconds else ""
    disk = decimal(round(cost.disk_bytes)) if cost.disk_bytes else ""
    return [name, f"{jobs:,}", _duration(cost.seconds), gpu, disk, why]


def _requests(study: Study, jobs: list[Request], *, is_local: bool) -> list[list[str]]:
    """Tabulate the longest submission to SLURM of each step and model."""
    shared, sorts = defaultdict(list), defaultdict(list)
    for number, job in enumerate(job for job in jobs if job.asks_for):
        shared[job.shares_with or number].append(job)
    for members in shared.values():
        first, side_by_side = members[0], "shard" in members[0].wildcards
        size = _SHARDS_IN_A_SUBMISSION if side_by_side else len(members)
        for start in range(0, len(members), size):
            own = [_asked(study, job, is_local=is_local) for job in members[start : start + size]]
            asked, _ = shared_resources(own, study.site, Partition(), side_by_side=side_by_side)
            sorts[f"{first.job} {first.wildcards.get('model', '')}"].append(asked)
    rows = [["Submitted", "Times", "Time limit", "GPUs", "Cores", "Memory", "Partition"]]
    for name, submissions in sorts.items():
        asked = max(submissions, key=lambda one: one["runtime"])
        gpus = gpus_for(asked.get("gpu"), asked.get("gres"))
        sizes = (len(submissions), _duration(60 * asked["runtime"]), gpus or "", asked["_cores"])
        rows.append(
            [name, *map(str, sizes), decimal(asked["mem_mb"] * 10**6), asked["slurm_partition"]]
        )
    return rows if rows[1:] else []


def _asked(study: Study, job: Request, *, is_local: bool) -> dict[str, Any]:
    """What a job would ask SLURM for. A dry run cuts some of that down to this machine."""
    needs = study.job(STEPS[job.job], **(job.members or [job])[0].wildcards).needs
    own = {"mem_mb": needs.mem_mb} if is_local else {}
    return job.asks_for | own | {"_cores": max(needs.threads, job.runtime.threads)}


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 100 * 60 else f"{seconds / 3600:,.1f} h"


def _aligned(rows: list[list[str]], numbers: Container[int]) -> list[str]:
    """Lay out a table, without the columns that have only a heading."""
    columns = [
        [(cell.rjust if place in numbers else cell.ljust)(max(map(len, cells))) for cell in cells]
        for place, cells in enumerate(zip(*rows, strict=True))
        if any(cells[1:])
    ]
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
