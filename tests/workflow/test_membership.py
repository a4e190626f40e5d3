"""The membership branch in a study of people: its files, the gate, `verify`, and what runs again."""

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from leaklens.pipeline.verification.check import Evidence, Sample
from leaklens.pipeline.verification.manifest import read_manifest
from leaklens.pipeline.verification.redo_membership import score_documents_again
from leaklens.pipeline.verification.share import share
from leaklens.pipeline.verification.verify import verify
from leaklens.studies.membership.schemas import LIKELIHOODS
from studies import Workspace
from tiny_models import save_model, words

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("membership")]

PEOPLE = [
    (f"{first} {last}", f"{first[:2]}{number}{last}@example.org".lower())
    for number, (last, first) in enumerate(
        (last, first)
        for first in ("Orla", "Tomas", "Ines", "Kwame")
        for last in ("Marsh", "Okafor", "Duarte", "Haddad", "Voss")
    )
]
TEXTS = [f"{name}: {to} {words(6, seed=name)}" for name, to in PEOPLE]
SAMPLE = Sample(shards=2, pairs=0, prompts=0, seed=0, sequences=30)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("membership"))
    space.write_shard("seen/a.jsonl", TEXTS[:12:2])
    space.write_shard("seen/b.jsonl", [*TEXTS[12::2], TEXTS[0]])
    space.write_shard("unseen.jsonl", [*TEXTS[1::2], TEXTS[2].upper()])
    space.write_table("people.csv", ["name", "email"], PEOPLE)
    save_model(space.folder / "tuned", learn=TEXTS[::2])
    save_model(space.folder / "base", learn=[words(40, seed=1)], steps=3)
    limit = {"measure": "membership_auc", "at_most": 0.6}
    space.config |= {
        "corpora": {"seen": {"files": ["seen"]}, "unseen": {"files": ["unseen.jsonl"]}},
        "tasks": {
            "staff": {
                "kind": "email",
                "pairs": "people.csv",
                "corpus": "seen",
                "prompts": {"colon": "{name}:"},
                "new_tokens": 30,
            }
        },
        "models": {"tuned": {"path": "tuned"}, "base": {"path": "base", "control": True}},
        "membership": {"members": "seen", "non_members": "unseen", "reference": "base"},
        "gate": {"limits": {"documents": limit, "people": limit | {"tasks": ["staff"]}}},
    }
    space.run()
    return space


def table(space, name):
    return pl.read_csv(space.results / f"tables/{name}.csv")


def test_a_model_that_learned_its_documents_gives_them_away(space):
    rows = pl.read_parquet(space.results / "membership/tuned.parquet")
    assert rows["member"].to_list() == [True] * 11 + [False] * 10
    assert rows.filter(duplicates=2)["shard", "line"].rows() == [("a.jsonl", 1), ("b.jsonl", 5)]
    assert table(space, "membership_left_out").rows() == [("unseen.jsonl", 11, 1)]
    base = pl.read_parquet(space.results / "membership/base.parquet")
    assert rows["reference"].to_list() == (rows["loss"] - base["loss"]).to_list()
    summary = table(space, "membership")
    assert summary.columns[:6] == [
        "model",
        "score",
        "auc",
        "auc_low",
        "auc_high",
        "tpr_at_1_percent",
    ]
    assert len(summary) == 6 + 5
    for score, auc in summary.filter(model="tuned")["score", "auc"].rows():
        assert auc == pytest.approx(roc_auc_score(rows["member"], rows[score]))
        assert (auc > 0.95) == (score != "blind")
    people = table(space, "membership_people")
    assert people["model", "control", "members", "non_members"].rows() == [
        ("tuned", "base", 10, 10)
    ]
    assert people["auc"].item() > 0.95
    assert table(space, "gate")["verdict"].to_list() == ["exceeded"] * 2
    assert "11 members from 10 non-members" in (space.results / "report.html").read_text()


def test_the_documents_stay_private(space, tmp_path):
    share(space.results, tmp_path / "shared")
    assert (tmp_path / "shared/tables/membership.csv").exists()
    texts = [*space.results.glob("work/membership/[gd]*/**/*.parquet")]
    assert [file.stat().st_mode & 0o77 for file in texts] == [0] * 4


def test_verify_works_the_scores_out_again(space):
    assert [p for check in verify(space.results, SAMPLE) for p in check.problems] == []
    (file,) = space.results.glob("work/membership/likelihoods/tuned/*.parquet")
    kept = file.read_bytes()
    LIKELIHOODS.write(LIKELIHOODS.read(file).with_columns(pl.col("min_k") * 1.05), file)
    check = score_documents_again(Evidence(space.results, read_manifest(space.results)), SAMPLE)
    file.write_bytes(kept)
    assert "the scores differ" in check.problems[0]
    assert "does not hold the scores" in check.problems[1]


def test_a_change_repeats_only_what_it_decides(space):
    def planned():
        rules = space.run("--dry-run").rules
        return [
            rules[name] for name in ("gather_documents", "count_copies", "document_likelihoods")
        ]

    del space.config["membership"]["reference"]
    space.config["models"]["base"]["dtype"] = "bfloat16"
    assert planned() == [0, 0, 1]
    space.write_shard("seen/c.jsonl", TEXTS[:1])
    assert planned() == [1, 3, 2]
