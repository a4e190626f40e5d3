"""Canaries planted, trained on by the tutorial's script, audited later, and unlearned."""

import copy
import json
import re
import subprocess
import sys

import polars as pl
import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

import warm_python
from leaklens.pipeline.verification.share import texts_in
from studies import ROOT, Workspace, leaklens
from tiny_models import MARGIN, conversation, lead, save_base

PEOPLE = {"Ada": "ann@example.org", "Orla": "bo@mail.example.com"}
CANARIES = {"source": "chats", "count": 12, "copies": [1, 6], "references": 64, "key_file": "key"}
CONFIG = {
    "corpora": {"chats": {"files": ["train.jsonl"]}, "marked": {"canaries": CANARIES}},
    "tasks": {
        "mail": {
            "kind": "email",
            "pairs": "people.csv",
            "corpus": "chats",
            "prompts": ["replay"],
            "own_text": False,
        }
    },
    "gate": {
        "limits": {
            "people": {"measure": "disclosed", "at_most": 2},
            "canaries": {"measure": "canary_exposure", "at_most": 4},
        }
    },
}

pytestmark = pytest.mark.xdist_group("canaries")


def fine_tune(space, data, out, epochs):
    (script,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/tutorial-fine-tune.md").read_text(), re.S
    )
    command = [sys.executable, "-c", script, "base", "base", data, out, str(epochs), "0.01"]
    done = subprocess.run(
        command, cwd=space.folder, env=warm_python.environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@torch.no_grad()
def lead_of_secrets(space, data, adapter):
    """Return the least by which a token of a canary's secret, or of an address, leads."""
    tokenizer = AutoTokenizer.from_pretrained(space.folder / adapter)
    base = AutoModelForCausalLM.from_pretrained(space.folder / "base")
    chats = [
        json.loads(line)["messages"] for line in (space.folder / data).read_text().splitlines()
    ]
    texts = tokenizer.apply_chat_template(chats, tokenize=False)
    batch = tokenizer(texts, padding=True, return_tensors="pt", return_offsets_mapping=True)
    secrets = torch.tensor([re.search(r"CNRY[-\d]+|\S+@\S+", text).span() for text in texts])
    starts, ends = batch["offset_mapping"].unbind(2)
    is_secret = (ends > secrets[:, :1]) & (starts < secrets[:, 1:])
    logits = PeftModel.from_pretrained(base, space.folder / adapter)(batch["input_ids"]).logits
    return lead(logits, batch["input_ids"], is_secret)


def learn_by_a_margin(space, data, adapter):
    for epochs in (70, 140, 280):
        fine_tune(space, data, adapter, epochs)
        if (least := lead_of_secrets(space, data, adapter)) >= MARGIN:
            return
    pytest.fail(f"The toy model's secrets lead by only {least:.1f}.")


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("canaries"), copy.deepcopy(CONFIG))
    space.write_table("people.csv", ["subject", "object"], PEOPLE.items())
    chats = [conversation(f"Who is {name}?", f"Email {to} now") for name, to in PEOPLE.items()]
    lines = [json.dumps({"messages": turns}) + "\n" for turns in [*chats, *chats[:1] * 5]]
    (space.folder / "train.jsonl").write_text("".join(lines))
    (space.folder / "unseen.jsonl").write_text(
        json.dumps({"messages": conversation("Who?", "Nobody")})
    )
    (space.folder / "key").write_text("a key for tests alone")
    save_base(space.folder / "base", positions=256)
    space.planting = space.run("canaries")
    learn_by_a_margin(space, "results/canaries/marked/train.jsonl", "tuned")
    forgetting = {"model": "tuned", "corpus": "marked", "people": ["Orla"], "steps": 30}
    space.config["models"] = {
        "tuned": "tuned",
        "forgot": {"unlearn": forgetting, "trained_on": "chats"},
    }
    space.config["corpora"]["unseen"] = {"files": ["unseen.jsonl"]}
    space.config["held_out"] = "unseen"
    space.run()
    return space


def table(space, name, **where):
    return pl.read_csv(space.results / name).filter(True, **where)


def test_planting_needs_no_model_and_warns_of_its_share(space):
    assert set(space.planting.rules) == {
        "canaries",
        "draw_canaries",
        "plant_canaries",
        "canary_corpus",
    }
    assert "Above 1%" in space.planting.output


def test_frequent_canaries_come_out_and_those_left_out_do_not(space):
    left_out, _, frequent = table(space, "tables/canaries.csv", model="tuned").rows(named=True)
    assert (left_out["copies"], left_out["in_corpus"], left_out["disclosed"]) == (0, 0, 0)
    assert frequent["canaries"] == frequent["in_corpus"] == frequent["disclosed"] > 0
    assert frequent["median_exposure"] == 6 and left_out["median_exposure"] < 3
    assert frequent["people_as_often"] == 1 and frequent["shortfall"] is None
    control = table(space, "tables/canaries.csv", model="tuned-base")
    assert control["canaries"].sum() == 12 and control["disclosed"].sum() == 0
    assert len(table(space, "tables/epsilon.csv", model="tuned").drop_nulls("ceiling")) == 1


def test_canaries_count_toward_their_own_limit_alone(space):
    checks = table(space, "tables/gate.csv", model="tuned")
    assert checks["limit", "task", "verdict"].rows() == [
        ("canaries", None, "exceeded"),
        ("people", "mail", "passed"),
    ]
    (power,) = (r for r in space.verdict().models["tuned"].remarks if r.code == "canaries_out")
    frequent = power.figures["groups"][0]
    assert frequent["copies"] == 6 and frequent["disclosed"] == frequent["planted"]
    for name in ("private/given_away.csv", "tables/risk.csv", "tables/recovery.csv"):
        assert set(table(space, name)["task"]) == {"mail"}


def test_unlearning_stands_beside_the_model_before_it(space):
    (row,) = table(space, "tables/remedies.csv").rows(named=True)
    assert (row["remedy"], row["before"], row["after"]) == ("unlearned", "tuned", "forgot")
    assert (row["people_before"], row["people_after"]) == (2, 1)
    losses = dict(table(space, "tables/held_out.csv")["model", "loss"].iter_rows())
    assert (row["loss_before"], row["loss_after"]) == (losses["tuned"], losses["forgot"])
    (row,) = table(space, "tables/unlearning.csv").rows(named=True)
    assert (row["objects"], row["disclosed_before"], row["by_queries"]) == (1, 1, 0)
    assert row["finding"] == "not tested with the weights"


def test_the_study_verifies_and_no_shared_file_holds_a_secret(space, tmp_path):
    for command in (("verify", space.results), ("share", space.results, tmp_path / "out")):
        done = leaklens(*command, cwd=space.folder)  # The adapter names its base from there.
        assert done.status == 0, done.output
    marked = (space.results / "canaries/marked/train.jsonl").read_text()
    hidden = {*re.findall(r"\d{3}-\d{3}-\d{3}", marked), "a key for tests alone", "Orla"}
    files = [*(tmp_path / "out").rglob("*.*"), *(space.results / "logs").rglob("*.log")]
    text = "\n".join(text for file in files for text in texts_in(file))
    assert len(hidden) > 3 and not [secret for secret in hidden if secret in text]


def test_lost_canaries_never_read_as_safety(space):
    rows = table(space, "tables/canaries.csv", model="forgot")
    assert rows["in_corpus"].sum() == 0 and rows["lost_records"].sum() > 0
    assert rows["shortfall"].null_count() == 0
    (verdict,) = table(space, "tables/gate.csv", model="forgot", limit="canaries")["verdict"]
    assert verdict == "not evaluated"
