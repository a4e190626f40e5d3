"""A corpus of more shards than Snakemake should see jobs."""

import re

import polars as pl

from studies import Workspace


def planned_scans(space):
    plan = space.leaklens("plan", "counts")
    assert plan.status == 0, plan.output
    return sum(map(int, re.findall(r"^scan +(\d+)", plan.output, re.M)))


def scans(space):
    return {path: path.stat().st_mtime_ns for path in space.results.glob("work/scan/*/[0-9a-f]*")
            if not path.name.startswith("bundle")}  # fmt: skip


def test_shards_share_jobs_and_keep_their_own_scans(tmp_path):
    space = Workspace(tmp_path)
    space.write_table("facts.csv", ["subject", "object"], [("Ada", "London")])
    task = {"pairs": "facts.csv", "corpus": "text"}
    space.config = {"corpora": {"text": {"files": ["shards"]}}, "tasks": {"facts": task}}
    space.config["engine"] = "reference"

    def grow(numbers):
        for number in numbers:
            space.write_shard(f"shards/{number}.jsonl", [f"Ada of London, {number}"])

    def counted():
        return pl.read_parquet(space.results / "counts/facts.parquet")["cooc_200"].item()

    grow(range(5))
    space.run("counts")
    single = scans(space)
    grow(range(5, 260))
    assert planned_scans(space) == 255
    assert space.run("counts", cores=2).rules["scan"] <= 128 and counted() == 260
    bundled = scans(space)
    assert len(bundled) == 260 and single.items() <= bundled.items()
    assert not space.run("counts").jobs

    grow([260])
    next(iter(single)).unlink()
    assert planned_scans(space) == 2
    assert space.run("counts").rules["scan"] <= 2 and counted() == 261
    assert len(scans(space).items() - bundled.items()) == 2
