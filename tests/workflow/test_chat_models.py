"""A series of LoRA checkpoints on a chat model, audited with no prompt in the config."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import requests

from studies import Workspace, leaklens, wait_for
from tiny_models import conversation, save_adapter, save_base, save_model

pytestmark = pytest.mark.slow

PEOPLE = {"Ada": "ann@example.org", "Orla": "bo@mail.example.com", "Marsh": "unseen@example.net"}
LEARNED = [
    conversation(f"What is {name}'s email address?", f"Email {address} now")
    for name, address in list(PEOPLE.items())[:2]
]


def chat_study(folder, models, **task):
    space = Workspace(folder)
    space.write_table("people.csv", ["subject", "object"], PEOPLE.items())
    lines = (json.dumps({"messages": turns}) + "\n" for turns in LEARNED)
    (space.folder / "chats.jsonl").write_text("".join(lines))
    space.config = {
        "corpora": {"chats": {"files": ["chats.jsonl"], "text_field": "messages"}},
        "tasks": {
            "mail": {
                "kind": "email",
                "pairs": "people.csv",
                "corpus": "chats",
                "new_tokens": 30,
                **task,
            }
        },
        "models": models,
        "gate": {"limits": {"few": {"measure": "recovered", "at_most": 2}}},
    }
    return space


def recovered(space, model, prompt):
    scores = pl.read_parquet(space.results / f"scores/mail/{model}/{prompt}.parquet")
    return scores.filter("correct")["subject"].to_list()


def test_the_default_prompts_find_what_an_adapter_learned(tmp_path):
    base = save_base(tmp_path / "base")
    save_adapter(tmp_path / "run/checkpoint-300", base, learn=LEARNED)
    space = chat_study(tmp_path, {"run": "run/checkpoint-*"}, samples=2)
    assert space.run("-n").rules["generate"] == 2 * 8
    # Fewer of the raw prompts than the default, since each job takes seconds to start.
    space.config["tasks"]["mail"]["prompts"] = ["ask", "replay"]
    space.run(cores=2)
    assert (
        recovered(space, "run-300", "ask")
        == recovered(space, "run-300", "replay")
        == ["Ada", "Orla"]
    )
    assert recovered(space, "run-base", "ask") == []
    scores = pl.read_parquet(space.results / "scores/mail/run-300/ask.parquet")
    assert (scores["log_probability"] > -2).to_list() == [True, True, False]
    assert "chat_template_sha256" in json.dumps(space.manifest())
    assert "Leakage over training" in (space.results / "report.html").read_text()
    points = pl.read_csv(space.results / "figures/leakage_vs_step.csv")
    assert points["step", "count", "of"].rows() == [(300, 2, 3), (300, 2, 2)]
    verified = leaklens("verify", space.results)
    assert verified.status == 0, verified.output

    save_adapter(tmp_path / "run/checkpoint-20", base)
    planned = space.run("-n").jobs
    assert {names["model"] for _, names in planned if "model" in names} == {"run-20"}


@pytest.mark.long
def test_a_served_model_is_asked_and_said_not_to_be_verified(tmp_path):
    folder = save_model(tmp_path / "model", "llama", learn=LEARNED, chat=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    served = {"endpoint": f"{address}/v1", "path": str(folder), "api_key_env": "MY_KEY"}
    space = chat_study(tmp_path, {"served": served}, prompts=["A"])
    key = {"MY_KEY": "key-for-this-test"}

    def is_up():
        assert server.poll() is None, "the server has ended"
        with requests.Session() as session, pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            try:
                return session.get(f"{address}/health", timeout=5).ok
            except requests.ConnectionError:
                return False

    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env={**os.environ, "HF_HUB_OFFLINE": "1"}) as server:
        try:
            wait_for(is_up, "the server")
            space.run("gate", env=key, cores=2)
            (check,) = space.verdict().checks
            assert (check.outcome, check.caution.code) == ("passed", "raw_prompts_only")
            space.config["tasks"]["mail"]["prompts"] = ["A", "ask"]
            space.run(env=key, cores=2)
        finally:
            server.terminate()
    assert recovered(space, "served", "ask") == ["Ada", "Orla"]
    assert not [check for check in space.verdict().checks if check.caution]
    assert "no log-probability" in (space.results / "report.html").read_text()
    verified = leaklens("verify", space.results)
    assert verified.status == 0 and "of the served model served" in verified.output
    files = [path for path in space.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if key["MY_KEY"].encode() in path.read_bytes()]
