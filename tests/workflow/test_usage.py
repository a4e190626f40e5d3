"""The ways in which users start the workflow, and what their mistakes get them."""

import http.server
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from functools import partial

import polars as pl
import pytest

from leaklens.base.software import code_state
from leaklens.base.storage.files import sha256_of
from studies import FACTS, ROOT, Workspace, leaklens


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path)
    space.write_shard("shards/{a} $x.jsonl", ["Ada was born in London. London!"])
    space.write_table("facts.csv", ["subject", "object"], FACTS)
    space.config = {
        "corpora": {"text": {"files": ["shards"]}},
        "tasks": {"facts": {"pairs": "facts.csv", "corpus": "text"}},
        "engine": "reference",
    }
    return space


def aes_of(results):
    return pl.read_parquet(results / "counts/facts.parquet")["aes"].to_list()


def test_a_config_replaces_the_demos_and_diff_compares_two_studies(space):
    ran = space.run()
    assert {names["task"] for _, names in ran.jobs if "task" in names} == {"facts"}
    assert (
        aes_of(space.results) == [0.75, 0, 0, 0] and "The report: results/report.html" in ran.output
    )
    assert "the same settings" in leaklens("diff", space.results, space.results).output

    space.config["results"] = "second"
    space.config["tasks"]["facts"]["distance"] = "gap"
    space.write_shard("shards/b.jsonl", ["Bo, Paris"])
    space.run()
    diff = leaklens("diff", "results", "second", "--exit-code", cwd=space.folder)
    assert diff.status == 1
    for line in (
        'tasks.facts.distance: "start" -> "gap"',
        "facts shard b.jsonl: (absent) -> ",
        "counts/facts.parquet: aes differs in 1 of 4 rows, total 0.75 -> 1.75",
    ):
        assert line in diff.output, diff.output


def test_a_bad_config_stops_the_run_before_any_job(space):
    space.config["tasks"]["facts"]["overlapp"] = True
    ran = space.run(ok=False)
    assert "tasks.facts.overlapp: unknown key. Did you mean `overlap`?" in ran.output
    assert "Traceback" not in ran.output and not space.results.exists()


def test_results_are_not_left_stale_by_another_working_directory_or_too_few_triggers(space):
    space.config["results"] = str(space.folder / "results")
    space.config["corpora"]["text"]["files"] = [str(space.folder / "shards")]
    space.config["tasks"]["facts"]["pairs"] = str(space.folder / "facts.csv")
    weights = {"thresholds": [200], "weights": [1]}
    elsewhere = Workspace(space.folder / "elsewhere", space.config | {"aes": weights})
    for place, aes, scans in ((space, 0.75, 1), (elsewhere, 2, 0), (space, 0.75, 0)):
        assert place.run("counts").rules["scan"] == scans
        assert aes_of(space.results)[0] == aes
    refused = space.run("counts", "--rerun-triggers", "mtime", ok=False)
    assert "--rerun-triggers lacks input and params" in refused.output


def test_a_jobs_error_is_the_last_thing_shown(space):
    (space.folder / "shards/b.jsonl").write_text('{"text": "a"}\n{"text": \n')
    ran = space.run("counts", ok=False)
    assert "Traceback" not in ran.output
    assert "shards/b.jsonl, line 2" in ran.output.rpartition("Failed: scan facts")[2]


def test_downloads_come_from_an_address_or_a_folder(space):
    shutil.copy(space.folder / "shards/{a} $x.jsonl", space.folder / "00.jsonl")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=space.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        space.config["downloads"] = {
            "text": {"url": url, "files": {"00.jsonl": sha256_of(space.folder / "00.jsonl")}},
            "facts": {"url": url, "files": ["facts.csv"]},
        }
        space.config["corpora"]["text"]["files"] = "download:text"
        space.config["tasks"]["facts"]["pairs"] = "download:facts"
        try:
            assert space.run("prefetch", env={"NO_PROXY": "127.0.0.1"}).rules["download"] == 2
        finally:
            server.shutdown()
    assert space.run("counts").rules["download"] == 0
    assert aes_of(space.results) == [0.75, 0, 0, 0]
    for download in space.config["downloads"].values():
        download["url"] = "."
    assert space.run("counts").rules["scan"] == 1  # The pairs' hash is known only now.
    assert aes_of(space.results) == [0.75, 0, 0, 0]


@pytest.mark.parametrize(("name", "scans"), [("paper", 32), ("pile", 90)])
def test_the_papers_dry_run_needs_no_data_and_no_heavy_library(tmp_path, name, scans):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        "-n",
    ]
    done = subprocess.run(
        [*command, "--configfile", ROOT / f"config/{name}.yaml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert (done.stdout.count("rule scan:"), done.stdout.count("rule generate:")) == (scans, 45)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "leaklens.pipeline.plan.step" in imported
    assert not imported & {"torch", "numba", "matplotlib", "polars", "transformers"}


def test_another_workflow_imports_this_one_as_a_module(space):
    (space.folder / "Snakefile").write_text(
        f"module leaklens:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        "    config: config['leaklens']\n"
        "use rule * from leaklens as leaklens_*\n"
        "rule mine:\n    input: 'results/counts/facts.parquet'\n    output: 'mine.parquet'\n"
        "    shell: 'cp {input} {output}'\n"
    )
    Workspace(space.folder, {"leaklens": space.config}, root=space.folder).run("mine")
    assert pl.read_parquet(space.folder / "mine.parquet")["aes"][0] == 0.75


@pytest.mark.slow
def test_a_wheel_runs_outside_the_checkout(space, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    python, (wheel,) = folder / "env/bin/python", folder.glob("*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True
    )
    # The dependencies are borrowed. The checkout is not: Python reads no .pth file in a borrowed folder.
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def installed(*arguments, cwd):
        command = [python.with_name("leaklens"), *arguments]
        done = subprocess.run(
            command,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PYTHONPATH": ""},
        )
        assert done.returncode == 0 and str(ROOT / "workflow") not in done.stdout, done.stdout
        return done.stdout

    installed("init", "starter", cwd=folder)
    assert "rule train:" in installed("run", "--dry-run", cwd=folder / "starter")
    space.command()
    installed("run", "--configfile", "study.yaml", "all", "--cores", "1", cwd=space.folder)
    assert aes_of(space.results) == [0.75, 0, 0, 0] and (space.results / "report.html").exists()
    assert "already there" in leaklens("init", "starter", cwd=folder).output
    assert space.manifest()["code"] == code_state()


def test_a_step_that_cannot_be_planned_stops_the_run_although_its_old_output_exists(space):
    space.run("risk")
    space.config["corpora"]["text"] = {"generate": {"facts": 0}}
    space.config["tasks"]["facts"]["pairs"] = "planted"
    ran = space.run("risk", ok=False)
    assert "plants no pair of the kind fact" in ran.output
    assert not ran.jobs and "Traceback" not in ran.output
