"""How long Snakemake takes to plan a study of the deduplicated Pile's size."""

import resource
import tempfile

from benchmarks.measure import Line
from studies import Workspace

MODELS = ("gpt-neo-125m", "gpt-neo-1.3B", "gpt-neo-2.7B", "gpt-j-6b", "gpt-neox-20b")


def dry_run_seconds(shards: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        space = Workspace(folder)
        for number in range(shards):
            space.write_shard(f"shards/{number}.jsonl", [f"document {number}"])
        space.write_table("pairs.csv", ["subject", "object"], [("a", "b")])
        task = {"pairs": "pairs.csv", "corpus": "pile"}
        space.config = {
            "corpora": {"pile": {"files": ["shards"]}},
            "tasks": {kind: {**task, "kind": kind} for kind in ("fact", "email", "phone")},
            "models": {name: f"EleutherAI/{name}" for name in MODELS},
        }
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        assert space.run("--dry-run").rules["scan"] == 3 * shards
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def lines(quick: bool) -> list[Line]:
    shards = 165 if quick else 1_650
    tenth, whole = dry_run_seconds(shards // 10), dry_run_seconds(shards)
    work = f"Dry run of {shards:,} shards, 3 tasks and 5 models, for each shard"
    detail = f"{whole:.1f} s against {tenth:.1f} s of CPU time"
    return [Line(work, "a tenth of the shards", 10 * tenth / whole, detail=detail)]
