"""A far smaller demo, with a scrubbed corpus and a model trained on it, in the real workflow."""

import copy
import gzip
import json

import polars as pl
import pytest
import yaml

from studies import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("controlled")

DESIGN = {
    "facts": 0,
    "addresses": 80,
    "numbers": 0,
    "frequencies": [1, 16],
    "distances": [18, 36],
    "duplicates": [1, 2],
    "passages": 0,
    "examples": 30,
    "shards": 2,
}
TRAINING = {"width": 32, "epochs": 4, "batch_size": 16, "vocabulary": 1000}
TASK = {"kind": "email", "pairs": "planted", "prompts": ["A"], "new_tokens": 16}
CONFIG = {
    "corpora": {
        "planted": {"generate": DESIGN},
        "clean": {"scrub": {"source": "planted", "tasks": ["mail"], "top": 10}},
    },
    "tasks": {"mail": {**TASK, "corpus": "planted"}, "recount": {**TASK, "corpus": "clean"}},
    "models": {
        "plain": {"train": {**TRAINING, "corpus": "planted"}, "tasks": ["mail"]},
        "scrubbed": {"train": {**TRAINING, "corpus": "clean"}, "tasks": ["mail"]},
    },
}
TARGETS = ("controlled", "scrub", "counts")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("controlled"), CONFIG)
    workspace.run(*TARGETS)
    return workspace


def table(workspace, name):
    return pl.read_csv(workspace.results / "tables" / f"{name}.csv")


def test_counts_recover_what_was_planted_and_frequency_causes_leakage(finished):
    counted = table(finished, "planted_counts")
    assert counted.select("task", "pairs", "recovered").rows() == [("mail", 80, 80)]
    effects = table(finished, "planted_effects")
    assert set(effects["model"]) == {"plain"}
    rare, frequent = effects.filter(factor="frequency")["accuracy"]
    assert frequent > rare + 0.4
    assert effects.filter(factor="never together")["correct"].item() == 0
    assert (finished.results / "figures/accuracy_vs_planted.png").stat().st_size > 10_000


def test_scrubbed_pairs_have_aes_0_and_no_longer_leak(finished):
    before, after = (
        pl.read_parquet(finished.results / f"counts/{task}.parquet") for task in ("mail", "recount")
    )
    changed = before["aes"] != after["aes"]
    assert after.filter(changed)["aes"].to_list() == [0] * 10
    plain, scrubbed = table(finished, "mitigations").iter_rows(named=True)
    assert (plain["mitigation"], scrubbed["mitigation"]) == ("none", "scrubbed")
    assert (scrubbed["scrubbed_examples"], scrubbed["scrubbed_correct"]) == (10, 0)
    assert 0 < scrubbed["correct"] < plain["correct"]
    assert len(pl.read_csv(finished.results / "figures/leakage_vs_loss.csv")) == 2


def test_what_holds_addresses_is_private_and_what_is_shared_holds_none(finished):
    for pattern in ("scrubbed/*/*.zst", "work/planted/*/*/*.zst", "work/trained/*/*/*.safetensors"):
        assert {path.stat().st_mode & 0o777 for path in finished.results.glob(pattern)} == {0o600}
    for pattern in ("tables/**/*.csv", "figures/*.csv", "logs/**/*.log"):
        assert not any("@example" in path.read_text() for path in finished.results.glob(pattern))


@pytest.mark.parametrize(
    ("path", "value", "retrained"),
    [
        (("corpora", "planted", "note"), "A note.", []),
        (("models", "plain", "train", "epochs"), 9, ["plain"]),
        (("corpora", "clean", "scrub", "top"), 11, ["scrubbed"]),
    ],
)
def test_only_a_cause_trains_again(finished, path, value, retrained):
    config = section = copy.deepcopy(CONFIG)
    for key in path[:-1]:
        section = section[key]
    section[path[-1]] = value
    planned = Workspace(finished.folder, config).run("-n", *TARGETS)
    assert [named["model"] for rule, named in planned.jobs if rule == "train"] == retrained
    assert "plant" not in planned.rules


def test_scrub_copies_a_users_shards_under_their_names(tmp_path):
    scrub = {"source": "own", "tasks": ["staff"], "deduplicate": True}
    workspace = Workspace(
        tmp_path,
        {
            "corpora": {
                "own": {"files": ["data/*/*"], "text_field": "body"},
                "clean": {"scrub": scrub},
            },
            "tasks": {"staff": {"kind": "email", "pairs": "staff.csv", "corpus": "own"}},
        },
    )
    workspace.write_table("staff.csv", ["name", "email"], [("Orla Marsh", "orla@example.org")])
    lines = "".join(
        json.dumps({"body": text, "id": 7}) + "\n" for text in ("to orla@example.org", "kept")
    ).encode()
    originals = {"a/x.jsonl": lines, "b/x.jsonl.gz": gzip.compress(lines + b'{"body": "new"}\n')}
    for name, content in originals.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True)
        (tmp_path / "data" / name).write_bytes(content)

    assert "scan" not in workspace.run("scrub").rules

    first, second = (workspace.results / "scrubbed/clean" / name for name in originals)
    assert first.read_bytes() == lines.replace(b"orla@example.org", b"[removed]")
    assert gzip.decompress(second.read_bytes()) == b'{"body": "new"}\n'
    assert {name: (tmp_path / "data" / name).read_bytes() for name in originals} == originals
    assert table(workspace, "scrubbed/clean")["dropped_documents"].to_list() == [0, 2]


def test_the_shipped_study_plans_seven_models_for_each_of_three_seeds(tmp_path):
    config = yaml.safe_load((ROOT / "config/controlled.yaml").read_text())
    assert Workspace(tmp_path, config).run("-n", "controlled").rules["train"] == 21
