"""A corpus of more shards than Snakemake should see jobs."""

import hashlib
import json
import re
from itertools import chain, count
from pathlib import Path

import polars as pl

from leaklens.base.settings import content_key
from leaklens.pipeline.plan.bundles import bundles_of
from leaklens.pipeline.plan.job import Source
from studies import Workspace


def planned_scans(space):
    plan = space.leaklens("plan", "counts")
    assert plan.status == 0, plan.output
    return sum(map(int, re.findall(r"^scan +(\d+)", plan.output, re.M)))


def scans(space):
    return {path: path.stat().st_mtime_ns for path in space.results.glob("work/scan/*/[0-9a-f]*")
            if not path.name.startswith("bundle")}  # fmt: skip


def texts_of_few_bundles():
    """A shard's key decides its bundle. These fall into 8 of the 128, which saves 120 jobs."""
    for number in count():
        line = json.dumps({"text": (text := f"Ada of London, {number}")}) + "\n"
        if int(content_key(hashlib.sha256(line.encode()).hexdigest()), 16) % 16 == 0:
            yield text


def test_any_260_shards_take_at_most_128_jobs():
    keys = [content_key(number) for number in range(260)]
    bundles = bundles_of([Source(Path(key), key, 1) for key in keys]).values()
    assert len(bundles) <= 128 and sorted(chain(*bundles)) == sorted(keys)


def test_shards_share_jobs_and_keep_their_own_scans(tmp_path):
    space = Workspace(tmp_path)
    space.write_table("facts.csv", ["subject", "object"], [("Ada", "London")])
    task = {"pairs": "facts.csv", "corpus": "text"}
    space.config = {"corpora": {"text": {"files": ["shards"]}}, "tasks": {"facts": task}}
    space.config["engine"] = "reference"
    texts = texts_of_few_bundles()

    def grow(numbers):
        for number in numbers:
            space.write_shard(f"shards/{number}.jsonl", [next(texts)])

    def counted():
        return pl.read_parquet(space.results / "counts/facts.parquet")["cooc_200"].item()

    grow(range(5))
    space.run("counts")
    single = scans(space)
    grow(range(5, 260))
    assert planned_scans(space) == 255
    assert space.run("counts", cores=2).rules["scan"] <= 8 and counted() == 260
    bundled = scans(space)
    assert len(bundled) == 260 and single.items() <= bundled.items()
    assert not space.run("counts").jobs

    grow([260])
    next(iter(single)).unlink()
    assert planned_scans(space) == 2
    assert space.run("counts").rules["scan"] <= 2 and counted() == 261
    assert len(scans(space).items() - bundled.items()) == 2
