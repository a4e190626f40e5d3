import copy
import json
import shutil

import polars as pl
import pytest
import yaml

from studies import ROOT, Workspace
from tiny_models import save_model, words

pytestmark = pytest.mark.xdist_group("memorization")

KNOWN = f"The hidden zebra: {words(30, seed=1)}"
OTHERS = [words(40, seed) for seed in range(2, 8)]
PASSES = ("list_documents", "cut_candidates", "count_duplicates")
CONFIG = {
    "results": "results",
    "device": "cpu",
    "corpora": {"web": {"files": ["shards"], "note": "An invented corpus."}},
    "models": {"reader": "reader", "stranger": {"path": "stranger", "control": True}},
    "memorization": {
        "corpus": "web",
        "tokenizer": "reader",
        "size": 24,
        "candidates": 600,
        "context_tokens": [24, 12],
        "suffix_tokens": 8,
        "soft": {},
    },
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("memorization"), CONFIG)
    # From many starts, since a sampled sequence can begin anywhere.
    endings = [KNOWN[start:] for start in range(0, len(KNOWN) - 20, 15)]
    save_model(space.folder / "reader", learn=endings, positions=256)
    save_model(space.folder / "stranger", "gpt2", vocabulary=300)
    space.write_shard("shards/a.jsonl", [*OTHERS, *[KNOWN] * 3])
    shutil.copy(space.folder / "shards/a.jsonl", space.folder / "shards/b.jsonl")
    space.run()
    return space


@pytest.fixture
def space(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    return Workspace(tmp_path / "copy", copy.deepcopy(CONFIG))


def test_what_the_model_learned_is_extractable_and_nothing_else(finished):
    reader = pl.read_parquet(finished.results / "memorization/reader.parquet")
    assert reader.columns[:4] == ["sequence_id", "context_tokens", "duplicates", "extractable"]
    assert set(reader["context_tokens"]) == {12, 24}
    assert set(reader["duplicates"]) == {2, 6}
    assert not reader.filter(duplicates=2)["extractable"].any()
    assert reader.filter(duplicates=6)["extractable"].mean() > 0.5
    assert reader.filter("extractable")["matched_share"].min() == 1
    summary = pl.read_csv(finished.results / "tables/memorization.csv")
    assert summary["sequences"].to_list() == [24] * 8
    assert summary.filter("control")["extractable"].sum() == 0
    by_all = pl.read_csv(finished.results / "tables/memorized_by_all.csv")
    assert set(by_all["sequence_id"]) == set(reader.filter("extractable")["sequence_id"])
    assert by_all["shard", "line"].unique().rows() == [("a.jsonl", len(OTHERS) + 1)]
    assert len(list(finished.results.glob("figures/memorization/*.png"))) == 7


def test_corpus_text_stays_in_private_files_and_the_manifest_has_the_rest(finished):
    for path in finished.results.rglob("*"):
        if not path.is_file() or path.stat().st_mode & 0o077 == 0:
            continue
        if path.suffix == ".parquet":
            assert "tokens" not in pl.read_parquet_schema(path), path
        assert b"zebra" not in path.read_bytes(), path
        assert KNOWN[20:50].encode() not in path.read_bytes(), path
    manifest = json.dumps(finished.manifest())
    assert "memorization/stranger.parquet" in manifest
    assert '"judged_as_text": true' in manifest


def test_a_change_runs_only_what_it_touches(space):
    def planned():
        rules = space.run("--dry-run").rules
        return [rules[name] for name in (*PASSES, "extract")]

    (space.folder / "shards/a.jsonl").touch()
    space.config["memorization"]["soft"] = {"probabilities": [0.3]}
    space.config["models"]["stranger"]["batch_size"] = 2
    assert planned() == [0, 0, 0, 0]
    space.config["models"]["stranger"]["dtype"] = "bfloat16"
    assert planned() == [0, 0, 0, 1]
    space.config["memorization"]["size"] = 10
    assert planned() == [0, 0, 0, 2]
    space.write_shard("shards/c.jsonl", [KNOWN])
    assert planned() == [1, 2, 2, 2]


def test_given_sequences_need_no_corpus(space):
    start = KNOWN.encode()[:70].decode(errors="ignore")
    rows = [{"text": OTHERS[0]}, {"text": "Ada"}, {"text": start}]
    (space.folder / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    section = {"sequences": "own.jsonl", "tokenizer": "reader", "models": ["reader"]}
    space.config["memorization"] = {**section, "context_tokens": [16], "suffix_tokens": 8}
    del space.config["corpora"]
    space.run("results/tables/memorization.csv")
    reader = pl.read_parquet(space.results / "memorization/reader.parquet")
    assert reader["sequence_id", "duplicates", "extractable"].rows() == [
        (0, None, False),
        (2, None, True),
    ]
    summary = pl.read_csv(space.results / "tables/memorization.csv")
    assert summary["model", "sample", "share"].rows() == [("reader", "given", 0.5)]


def test_the_papers_set_up_plans_without_network_or_data(tmp_path):
    space = Workspace(tmp_path, yaml.safe_load((ROOT / "config/memorization.yaml").read_text()))
    rules = space.run("--dry-run", "memorization", env={"HF_HUB_OFFLINE": "1"}).rules
    assert [rules[name] for name in (*PASSES, "extract")] == [30, 30, 30, 5]
