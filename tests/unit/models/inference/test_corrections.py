"""Which stored results are redone, and which models the plan calls slow."""

import json

import pytest

from leaklens.base.errors import InputError
from leaklens.config.load import load_config
from leaklens.pipeline.plan.network import slow_path
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import Generate
from leaklens.pipeline.steps.models import FetchModel

PHI = {"original_max_position_embeddings": 2048, "rope_scaling": {"type": "longrope"}}
PROMPTS = ["A", "ask", "context-2000", "context-50"]


@pytest.fixture
def study_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m").mkdir()
    (tmp_path / "00.jsonl").write_text('{"text": "a"}\n')
    (tmp_path / "pairs.csv").write_text("name,email\nAnn,ann@example.org\n")

    def make(files, model="./m"):
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / "m" / name).write_text(text)
        task = {"kind": "email", "pairs": "pairs.csv", "corpus": "c", "prompts": PROMPTS}
        config = {"corpora": {"c": {"files": ["00.jsonl"]}}, "tasks": {"t": task}}
        return Study(load_config(config | {"models": {"m": model}}))

    return make


def redone(study):
    return [
        prompt
        for prompt in study.config.prompts_for("t", "m")
        if study.job(Generate, task="t", model="m", prompt=prompt).version != Generate.version
    ]


@pytest.mark.parametrize(
    ("config", "template", "prompts", "is_slow"),
    [
        ({}, "{{ messages }}", [], False),
        ({}, "{{ messages }}<think>", ["ask"], False),
        ({}, "{% if enable_thinking %}<think>{% endif %}", [], False),
        (PHI, "{{ messages }}", ["context-2000"], True),
        ({"model_type": "rwkv"}, "", [], True),
    ],
)
def test_only_what_was_wrong_is_redone(study_of, config, template, prompts, is_slow):
    study = study_of({"config.json": config, "chat_template.jinja": template})
    assert redone(study) == prompts
    assert study.job(FetchModel, model="m").version == FetchModel.version
    assert (slow_path(study.config, "m") is not None) == is_slow


def test_a_server_is_asked_again_and_gets_contexts_with_a_tokenizer(study_of):
    served = {"endpoint": "http://127.0.0.1:8000/v1", "path": "m"}
    assert redone(study_of({}, served)) == ["A", "ask"]
    assert redone(study_of({"tokenizer.json": {}}, served | {"tokenizer": "./m"})) == PROMPTS


@pytest.mark.parametrize("path", ["./m", "./m/q4.gguf"])
def test_a_gguf_model_is_sent_to_a_server(study_of, path):
    with pytest.raises(InputError, match="llama-server"):
        study_of({"q4.gguf": "GGUF"}, path)
