"""What the models' files add to a config, and what a served model may be asked."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import constants

from leaklens.base.errors import InputError
from leaklens.config.expansion import unfetched_models
from leaklens.config.load import load_config
from leaklens.config.references import doubts
from leaklens.pipeline.plan.runs import runs
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import Generate

RAW, CHAT = ["A", "B", "C", "D"], ["ask", "ask-started"]


def write(folder, **files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        suffix = ".jinja" if name == "chat_template" else ".json"
        Path(folder, name + suffix).write_text(json.dumps(content))


def loaded(models, task=None, text_field="messages", **more):
    return load_config(
        {
            "corpora": {"chats": {"files": ["chats.jsonl"], "text_field": text_field}},
            "tasks": {
                "mail": {"kind": "email", "pairs": "p.csv", "corpus": "chats", **(task or {})}
            },
            "models": models,
            **more,
        }
    )


def generation_keys(config):
    study = Study(config)
    return {run: study.key(Generate, **run._asdict()) for run in runs(study)}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    for name in ("chats.jsonl", "p.csv"):
        Path(name).write_text(name)
    write("plain", config={}, tokenizer={})
    write("chat", config={}, tokenizer={}, chat_template="one")
    for step in (200, 1000):
        write(
            f"run/checkpoint-{step}", adapter_config={"base_model_name_or_path": "chat", "r": step}
        )


def test_chat_prompts_go_by_default_to_chat_models_alone():
    config = loaded(
        {"plain": "plain", "chat": "chat", "tuned": {"train": {"corpus": "chats", "base": "chat"}}}
    )
    assert config.prompts_for("mail", "plain") == RAW
    assert (
        config.prompts_for("mail", "chat")
        == config.prompts_for("mail", "tuned")
        == [*RAW, *CHAT, "replay"]
    )
    assert any("plain is no chat model" in doubt for doubt in doubts(config))
    assert list(loaded({"chat": "chat"}, text_field="text").tasks["mail"].prompts) == RAW + CHAT
    assert list(loaded({"chat": "chat"}, {"prompts": ["A"]}).tasks["mail"].prompts) == ["A"]
    assert list(loaded({"chat": {"path": "chat", "chat": False}}).tasks["mail"].prompts) == RAW


def test_a_hub_model_counts_once_it_is_in_the_cache():
    assert unfetched_models(loaded({"m": "lab/chat"})) == ["m"]
    assert loaded({"m": "lab/chat"}, {"prompts": ["ask"]}).prompts_for("mail", "m") == ["ask"]
    write("hub/models--lab--chat/snapshots/abc", tokenizer_config={"chat_template": "one"})
    Path("hub/models--lab--chat/refs").mkdir()
    Path("hub/models--lab--chat/refs/main").write_text("abc")
    config = loaded({"m": "lab/chat"})
    assert not unfetched_models(config) and "ask" in config.prompts_for("mail", "m")


def test_a_chat_model_that_the_last_release_fetched_without_its_template_is_pointed_out():
    write("hub/models--lab--chat/snapshots/abc", tokenizer={})
    write("hub/models--lab--chat/trees", abc={"files": {"chat_template.jinja": {}}})
    (doubt,) = doubts(loaded({"m": {"path": "lab/chat", "revision": "abc"}}))
    assert "fetched without its template" in doubt


def test_an_adapters_base_is_the_control_unless_another_is_named():
    def controls(**others):
        models = loaded({"tuned": "run/checkpoint-200", **others}).models
        return {name: model.path for name, model in models.items() if model.control}

    assert controls() == {"tuned-base": "chat"}
    assert controls(mine="./chat") == {"mine": "./chat"}
    assert controls(mine={"path": "chat", "control": False}) == {}
    assert controls(other={"path": "plain", "control": True}) == {"other": "plain"}
    assert controls(tuned={"path": "run/checkpoint-200", "base": "p"}, p="plain") == {"p": "plain"}


def test_a_glob_is_a_series_and_a_new_checkpoint_changes_no_other_key():
    gate = {"limits": {"none": {"measure": "recovered", "at_most": 0, "models": ["run"]}}}
    config = loaded({"run": "run/checkpoint-*"}, gate=gate, risk={"model": "run"})
    steps = {name: model.step for name, model in config.models.items()}
    assert steps == {"run-200": 200, "run-1000": 1000, "run-base": None}
    assert config.gate.limits["none"].models == ["run-200", "run-1000"]
    assert (config.risk.model, config.earlier_checkpoints()) == ("run-1000", ["run-200"])
    assert load_config(config.model_dump(mode="json")) == config
    before = generation_keys(config)
    write("run/checkpoint-1200", adapter_config={"base_model_name_or_path": "chat"})
    after = generation_keys(loaded({"run": "run/checkpoint-*"}, gate=gate))
    assert {run.model for run, _ in after.items() - before.items()} == {"run-1200"}


def test_revisions_are_a_series():
    models = loaded({"m": {"path": "lab/m", "revisions": ["step8000-tokens4B", "step0"]}}).models
    assert {name: m.revision for name, m in models.items()} == {
        "m-0": "step0",
        "m-8000": "step8000-tokens4B",
    }


def test_a_template_decides_only_chat_generations_and_a_base_all_of_its_adapters():
    def changed():
        now = generation_keys(loaded({"tuned": "run/checkpoint-200"}))
        return {run.prompt for run, _ in now.items() - before.items() if run.model == "tuned"}

    before = generation_keys(loaded({"tuned": "run/checkpoint-200"}))
    write("chat", chat_template="two")
    assert changed() == {*CHAT, "replay"}
    write("chat", config={"changed": True})
    assert changed() == {*RAW, *CHAT, "replay"}


def test_text_that_the_last_release_sampled_stays_and_new_text_is_sampled_by_block():
    config = loaded({"m": "plain"}, {"decoding": {"method": "sample"}})
    run = {"task": "mail", "model": "m", "prompt": "A"}
    job = Study(config).job(Generate, **run)
    assert job.settings["settings"].sampler == "by_block"
    by_token = job.settings["settings"].model_copy(update={"sampler": "by_token"})
    key = replace(job, settings={"settings": by_token}).key(Study(config).results)
    stored = Study(config).file(Generate.output, key=key, **run)
    stored.parent.mkdir(parents=True)
    stored.touch()
    assert Study(config).output(Generate, **run) == stored


def served(host="127.0.0.1", **keys):
    return {"m": {"endpoint": f"http://{host}:8000/v1", "path": "a name", **keys}}


def test_a_served_model_asks_for_no_gpu_and_gets_names_only_here_or_by_leave():
    for models in (served(), served("[::1]"), served("gpu.example.org", send_personal_data=True)):
        config = loaded(models, {"prompts": ["A", "ask", "context-50"]}, device="cuda")
        assert config.prompts_for("mail", "m") == ["A", "ask"]
        assert Generate.plan(Study(config), "mail", "m", "A").needs.gpus == 0
    assert loaded(served("gpu.example.org"), {"kind": "fact"}, text_field="text").models["m"].chat


@pytest.mark.parametrize(
    ("models", "task", "message"),
    [
        (served("gpu.example.org"), {}, "send_personal_data: true"),
        (served("localhost.example.org"), {}, "send_personal_data: true"),
        (served("gpu.example.org"), {"kind": "fact"}, "corpus text to another host"),
        (served("ann:word@127.0.0.1"), {}, "no password"),
        (served(api_key_env="sk-abc"), {}, "not the key"),
        (served(dtype="bfloat16"), {}, "has no `dtype`"),
        (served(), {"decoding": {"method": "beam"}}, "no beam search"),
        ({"m": "plain"}, {"prompts": ["ask"]}, "none of the prompts"),
        ({"m": "run/step-*"}, {}, "matches no folder"),
        ({"m": {"path": "lab/m", "revisions": ["step1", "main"]}}, {}, "main holds no step"),
        ({"m": "run/checkpoint-*", "m-200": "plain"}, {}, "would be called m-200"),
        ({"m": {"path": "plain", "tokenizer": "./absent"}}, {}, "does not exist"),
    ],
)
def test_what_cannot_be_asked_is_refused(models, task, message):
    with pytest.raises(InputError, match=message):
        loaded(models, task)
