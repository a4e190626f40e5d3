"""How the time and memory of `leaklens plan` grow with the shards."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Line, cost
from studies import Workspace

MODELS = ("gpt-neo-125m", "gpt-neo-1.3B", "gpt-neo-2.7B", "gpt-j-6b", "gpt-neox-20b")
OBJECTS = {"fact": "London", "email": "ada@example.org", "phone": "303-555-0128"}


def cost_of_a_plan(shards: int) -> tuple[float, float]:
    """CPU seconds, and the GB of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        space = Workspace(folder)
        for number in range(shards):
            space.write_shard(f"shards/{number}.jsonl", [f"document {number}"])
        for kind, label in OBJECTS.items():
            space.write_table(f"{kind}.csv", ["subject", "object"], [("Ada", label)])
        space.config = {
            "corpora": {"pile": {"files": ["shards"]}},
            "tasks": {k: {"kind": k, "pairs": f"{k}.csv", "corpus": "pile"} for k in OBJECTS},
            "models": {name: f"EleutherAI/{name}" for name in MODELS},
        }
        space.command()
        command = [Path(sys.executable).with_name("leaklens"), "plan", "--configfile", "study.yaml"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as plan:
            said, (_, _, usage) = plan.stdout.read(), os.wait4(plan.pid, 0)
        assert re.search(rf"^scan +{3 * shards:,} ", said, re.M), said
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def lines(quick: bool) -> list[Line]:
    shards = 3_000 if quick else 30_000
    (tenth, _), (whole, gigabytes) = cost_of_a_plan(shards // 10), cost_of_a_plan(shards)
    work = f"`plan` of {shards:,} shards, 3 tasks and 5 models"
    detail = f"{whole:.0f} s against {tenth:.0f} s"
    return [
        Line(f"{work}, for each shard", "a tenth of the shards", 10 * tenth / whole, 0.7, detail),
        cost(work, whole, "s", under=120),
        cost(work, gigabytes, "GB", under=2),
    ]
