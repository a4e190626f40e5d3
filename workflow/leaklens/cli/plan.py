"""`leaklens plan`: the jobs of Snakemake's own dry run, with their causes and their cost."""

import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path

from leaklens.base import Provenance
from leaklens.cli.causes import Causes
from leaklens.cli.estimates import ASSUMPTIONS, Cost, estimate
from leaklens.cli.workflow import config_values, known_options, snakemake_command
from leaklens.config import OLD_SAMPLES
from leaklens.pipeline import Request, keeps_old_samples, open_study, request_file, runs, slow_path

_MOST_CAUSES = 4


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
    with chdir(options.directory):
        print(_describe(map(Path.read_bytes, files), values))
    return 0


def _describe(requests: Iterable[bytes], values: dict[str, object]) -> str:
    study = open_study(values, [])
    kept = [OLD_SAMPLES] if any(keeps_old_samples(study, run) for run in runs(study)) else []
    causes = Causes(provenance := Provenance(study.results))
    costs, whys, asked = (
        defaultdict[str, Cost](Cost),
        defaultdict[str, Counter[str]](Counter),
        set(),
    )
    for job in map(Request.model_validate_json, requests):
        left = [one for one in job.members if not provenance.is_finished(one.output_files[0])]
        for request in left or job.members or [job]:  # A bundle with nothing left is forced.
            costs[job.job] += estimate(study, request)
            whys[job.job][causes.of(request)] += 1
        if job.version is not None:
            asked.add(job.wildcards.get("model"))
    if not costs:
        return "\n".join(["Nothing to do: every result is up to date.", *kept])
    lines = [f"{'Step':22}{'Jobs':>7}{'CPU hours':>12}{'GPU hours':>12}{'Disk, GB':>11}  Why"]
    for name, counted in whys.items():
        why = counted.most_common()
        shown = [f"{cause} ({count})" if why[1:] else cause for cause, count in why[:_MOST_CAUSES]]
        lines.append(_row(name, counted.total(), costs[name], "; ".join(shown)))
    jobs = sum(counted.total() for counted in whys.values())
    lines += [_row("total", jobs, sum(costs.values(), Cost()), ""), "", *kept]
    lines += [
        f"Slow path: {model} runs {what} one at a time, several times slower than estimated."
        for model in study.config.models
        if model in asked and (what := slow_path(study.config, model))
    ]
    return "\n".join([*lines, ASSUMPTIONS])


def _row(name: str, jobs: int, cost: Cost, why: str) -> str:
    hours = f"{cost.cpu_seconds / 3600:12,.2f}{cost.gpu_seconds / 3600:12,.2f}"
    return f"{name:22}{jobs:7,}{hours}{cost.disk_bytes / 1e9:11,.2f}  {why}".rstrip()
