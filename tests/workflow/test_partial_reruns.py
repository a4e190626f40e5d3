"""Each change to a study, and the scans and generations that really run after it.

The changes pile up in one study, those that re-run most coming first, so that a result left stale
by any of them is still there when the study is compared with a clean run at the end.
"""

import json
import os
import shutil

import polars as pl
import pytest

from studies import ROOT, Workspace, copy_checkout, fact_study, published_bytes
from tiny_models import save_model
from warm_python import COLD, OWN_PLAN

TARGETS = ("counts", "scores", "results/tables/accuracy.csv")
STEPS = "workflow/leaklens/pipeline/steps"


@pytest.fixture
def space(tmp_path):
    """A study that was run by a checkout in which two stages have other versions."""
    space = fact_study(Workspace(tmp_path / "study", root=copy_checkout(tmp_path / "checkout")))
    # Above a megabyte, a shard is no longer hashed on every run.
    space.write_shard("shards/large.jsonl", ["Ada lives near London. " + "x" * 2**20])
    space.config["engine"] = "reference"
    for file in ("counting.py", "answers.py"):
        replace_in(space.root / STEPS / file, "    version = ", "    version = 1 + ")
    space.run(*TARGETS, env=OWN_PLAN)
    return space


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def changes(space):
    """Make each change, and give its name, the number of scans and the generations it should run."""
    config, folder = space.config, space.folder
    facts, checkout = config["tasks"]["facts"], space.root

    replace_in(checkout / STEPS / "counting.py", "    version = 1 + ", "    version = ")
    yield "the scan's version", 3, set()
    replace_in(checkout / STEPS / "answers.py", "    version = 1 + ", "    version = ")
    yield "generate's version", 0, {"facts tiny born"}

    space.root = ROOT  # The same code by now, which starts faster.
    replace_in(folder / "facts.csv", "Oslo", "Bergen")
    yield "pairs changed", 3, {"facts tiny born"}
    newest = max(
        space.results.glob("work/provenance/work/generate/**/*.json"), key=os.path.getmtime
    )
    assert json.loads(newest.read_text())["notes"]["asked"] == 1

    shutil.copytree(folder / "tiny", folder / "second")
    config["models"]["second"] = {"path": "second", "tasks": ["facts"]}
    yield "a model added", 0, {"facts second born"}
    save_model(folder / "second", "gpt2")
    yield "its weights changed", 0, {"facts second born"}
    config["models"]["second"]["dtype"] = "bfloat16"
    yield "its dtype changed", 0, {"facts second born"}
    del config["models"]["second"]
    yield "a model removed", 0, set()

    facts["prompts"]["lives"] = "{subject} lives in"
    yield "a prompt added", 0, {"facts tiny lives"}
    facts["prompts"]["lives"] = "{subject} lives near"
    yield "a prompt edited", 0, {"facts tiny lives"}

    space.write_shard("shards/c.jsonl", ["Bo was born in Paris."])
    yield "a shard added", 1, set()
    config["tasks"]["more"] = {**facts, "sample": 2, "prompts": ["context-5"]}
    yield "a task added", 4, {"more tiny context-5"}
    replace_in(folder / "shards/large.jsonl", "near", "past")
    yield "a shard replaced by one of its size", 2, {"more tiny context-5"}
    (folder / "shards/b.jsonl").unlink()
    yield "a shard removed", 0, {"more tiny context-5"}

    space.root = checkout
    for path in [*folder.glob("shards/*"), *folder.glob("tiny/*"), *space.root.rglob("*")]:
        os.utime(path)
    yield "everything touched", 0, set()
    shutil.copytree(folder / "shards", folder / "moved", copy_function=shutil.copy)
    (folder / "tiny").rename(folder / "renamed")
    config["corpora"]["text"]["files"], config["models"]["tiny"]["path"] = ["moved"], "renamed"
    space.root = shutil.copytree(
        space.root, space.root.with_name("copy"), copy_function=shutil.copy
    )
    with (space.root / "workflow/leaklens/report/figures/style.py").open("a") as code:
        code.write("EDITED = True\n")
    yield "shards, model and checkout copied; a figure's code", 0, set()

    space.root = ROOT
    config["models"]["tiny"] |= {"batch_size": 1, "threads": 2, "mem_mb": 999, "minutes": 9}
    config |= {"engine": "fast", "mask_pii": False}
    yield "resources, engine and masking", 0, set()
    config["aes"] = {"thresholds": [5, 30], "weights": [2, 1]}
    facts |= {"distance": "gap", "overlap": True, "min_bin": 1}
    yield "thresholds, weights, distance, overlap and bins", 0, set()
    own = {"max_distance": 300, "aes": {"thresholds": [300], "weights": [1]}}
    config["tasks"]["more"] |= own
    yield "one task's distances", 3, {"more tiny context-5"}
    assert "cooc_300" in pl.read_parquet_schema(space.results / "counts/more.parquet")
    shutil.rmtree(folder / ".snakemake")
    facts["case_sensitive"] = False
    yield "case in scoring, with Snakemake's records lost", 0, set()


def test_a_change_runs_only_what_it_touches_and_equals_a_clean_run(space, subtests):
    assert not space.run(*TARGETS).jobs
    for change, scans, generations in changes(space):
        with subtests.test(change):
            ran = space.run(*TARGETS, env={} if space.root == ROOT else OWN_PLAN)
            asked = [names for rule, names in ran.jobs if rule == "generate"]
            assert {"{task} {model} {prompt}".format(**names) for names in asked} == generations
            assert ran.rules["scan"] == scans

    space.config = {key: reversed_keys(value) for key, value in reversed(space.config.items())}
    assert not space.run(*TARGETS, env=COLD).jobs  # With another hash seed, too.

    changed = published_bytes(space.results)
    assert pl.read_csv(space.results / "tables/accuracy.csv")["correct"].sum() > 0
    space.config["results"] = "clean"
    space.run("counts", "scores", "clean/tables/accuracy.csv", env=COLD)
    assert published_bytes(space.results) == changed
    # The second study left the first alone.
    del space.config["results"]
    assert published_bytes(space.results) == changed and not space.run(*TARGETS).jobs


def reversed_keys(value):
    if not isinstance(value, dict):
        return value
    return {key: reversed_keys(inner) for key, inner in reversed(value.items())}


def test_a_hub_models_revision_runs_that_model_only(tmp_path):
    space = fact_study(Workspace(tmp_path))
    space.config["models"]["hub"] = {"path": "EleutherAI/pythia-14m"}
    space.run("prefetch")
    offline = {"HF_HUB_OFFLINE": "1"}
    assert space.run("scores", env=offline).rules["fetch_model"] == 0
    (card,) = space.results.glob("work/models/hub/*.json")
    space.config["models"]["hub"]["revision"] = json.loads(card.read_text())["commit"]
    ran = space.run("scores", "results/tables/models.csv")
    assert [names["model"] for rule, names in ran.jobs if rule == "generate"] == ["hub"]
    assert ran.rules["scan"] == 0
