"""Real kills, and a real limit on the size of files."""

import os
import signal
import subprocess

import pytest

import warm_python
from studies import FACTS, Workspace, fact_study, published_bytes, rows_in_checkpoint, wait_for

OFTEN = {"LEAKLENS_CHECKPOINT_SECONDS": "0"}


def kill_at_first_checkpoint(space, target, stage):
    """End Snakemake and its jobs as a node's failure would."""
    with subprocess.Popen(
        space.command(target),
        cwd=space.folder,
        env=warm_python.environment(OFTEN),
        process_group=0,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as snakemake:
        try:
            wait_for(lambda: rows_in_checkpoint(space, stage), "a checkpoint")
        finally:
            os.killpg(snakemake.pid, signal.SIGKILL)
    assert not list(space.results.glob(f"work/{stage}/**/*.parquet"))
    space.run("--unlock")


def assert_resumes_as_unbroken(space, target, stage):
    kill_at_first_checkpoint(space, target, stage)
    assert "Resuming" in space.run(target).output
    assert not rows_in_checkpoint(space, stage)
    resumed = published_bytes(space.results)
    space.config["results"] = "unbroken"
    space.run(target)
    assert resumed and published_bytes(space.results) == resumed


@pytest.fixture
def space(tmp_path):
    return fact_study(Workspace(tmp_path))


def test_a_killed_scan_goes_on(space):
    texts = (
        f"{subject} {'-' * (i % 90)} {place} " * 9
        for i in range(50_000)
        for subject, place in FACTS
    )
    space.write_shard("large.jsonl", texts)
    space.config["corpora"]["text"]["files"] = ["large.jsonl"]
    assert_resumes_as_unbroken(space, "counts", "scan")


def test_a_killed_generation_goes_on_but_not_with_other_settings(space):
    space.write_table(
        "facts.csv", ["subject", "object"], [(f"Ada {i}", "London") for i in range(15)]
    )
    space.config["models"]["tiny"]["batch_size"] = 1
    assert_resumes_as_unbroken(space, "scores", "generate")
    space.config["results"] = "edited"
    kill_at_first_checkpoint(space, "scores", "generate")
    space.config["tasks"]["facts"]["new_tokens"] = 2
    assert "Resuming" not in space.run("scores").output


def test_a_full_disk_leaves_no_output(space):
    rows = [(os.urandom(200).hex(), "London") for _ in range(5_000)]
    space.write_table("facts.csv", ["subject", "object"], rows)
    limited = ["bash", "-c", 'ulimit -f 500; exec "$@"', "-", *space.command("counts")]
    done = subprocess.run(limited, cwd=space.folder, capture_output=True, text=True)
    assert done.returncode != 0 and "File too large" in done.stderr
    assert not [path for path in space.results.glob("work/pairs/**/*") if path.is_file()]
    assert not (space.results / "counts").exists()
