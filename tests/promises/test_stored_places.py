"""Prompts and pairs that came from separate passes over the corpus keep their keys and their text."""

import re
import shutil
import tarfile

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from promises.stored_places_study import ARCHIVE
from studies import Workspace

_DRAWS_ITS_TEXT = re.compile("shot|other-context")


def undrawn(value):
    """Rows, also those inside a cell, without what is drawn by lot."""
    if isinstance(value, dict):
        drawn = (
            "shuffled_answer",
            "decoys",
            "known_in",
            "fold",
            "lot",
            "labels",
            "truth",
            "also_right",
        )
        return {key: undrawn(one) for key, one in value.items() if key not in drawn}
    return list(map(undrawn, value)) if isinstance(value, list) else value


@pytest.fixture
def space(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="tar")
    return Workspace(tmp_path, yaml.safe_load((tmp_path / "study.yaml").read_text()))


def test_no_pass_prompt_or_generation_is_redone(space):
    assert space.run("scores", "--dry-run").rules.keys() == {"score", "scores"}


def test_a_new_model_repeats_no_pass_and_no_answer_of_another(space):
    space.config["models"]["other"] = {"path": "tiny", "dtype": "bfloat16"}
    planned = space.run("scores", "--dry-run")
    assert planned.rules.keys() == {"fetch_model", "generate", "score", "scores"}
    assert {job["model"] for rule, job in planned.jobs if rule == "generate"} == {"other"}


def test_one_pass_gives_the_same_prompts_and_a_change_of_prompts_redoes_no_other(space):
    folders = [
        space.results / "work" / name for name in ("prompts", "pairs", "discover", "retained")
    ]
    stored = {file: pl.read_parquet(file) for one in folders for file in one.rglob("*.parquet")}
    for folder in folders:
        folder.rename(folder.with_suffix(".stored"))
    planned = space.run("scores", "--dry-run", "--forcerun", "prompts").output
    targets = set(re.findall(r"output: (\S+/prompts/\S+parquet)", planned))
    others = (file for file in stored if not file.is_relative_to(folders[0]))
    ran = space.run(*targets, *(str(file.relative_to(space.folder)) for file in others), cores=2)
    passes = [job["task"] for rule, job in ran.jobs if job.get("table") == "places"]
    assert sorted(passes) == ["found", "found", "staff", "staff"]  # One for each of two shards.
    for file, table in stored.items():
        if not file.is_relative_to(folders[0]):
            assert_frame_equal(pl.read_parquet(file), table)
        elif not _DRAWS_ITS_TEXT.search(file.parent.name):
            # Wrong answers and folds are now drawn by the labels, so the prompts have another key.
            (again,) = file.parent.glob("*.parquet")
            assert undrawn(pl.read_parquet(again).to_dicts()) == undrawn(table.to_dicts())
    shutil.rmtree(folders[0])
    folders[0].with_suffix(".stored").rename(folders[0])

    prompts = space.config["tasks"]["staff"]["prompts"]
    prompts["context-400"] = None
    asked = [job for rule, job in space.run("scores", "--dry-run").jobs if rule == "generate"]
    # The attacks with the weights ask each of the task's prompts, and so also the new one.
    on_weights = {"soft-prompt", "relearning-10", "quantizing-8", "quantizing-4"}
    assert {(job["task"], job["prompt"]) for job in asked} == {
        ("staff", name) for name in ("context-400", *on_weights)
    }

    del prompts["context-400"], space.config["attacker"]
    assert space.run("scores", "--dry-run").rules.keys() == {"score", "scores"}
