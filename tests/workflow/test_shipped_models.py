"""`leaklens audit` on what people ship: checkpoints, half precision, a 4-bit base, and thinking."""

import json
import shutil

import polars as pl
import pytest
import torch
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from invented_chats import chat, people, write
from leaklens import load
from studies import leaklens
from tiny_detector import save_detector
from tiny_models import conversation, save_adapter, save_base, save_model

pytestmark = pytest.mark.xdist_group("shipped_models")

CUSTOMERS = people(4)
RECORDS = [chat(f"About {one.name}?", f"Write to {one.email}.") for one in CUSTOMERS]
HARMLESS = [conversation(f"About {who}?", "That is private.") for who in ("a customer", "the rest")]
QUICKLY = ("--data", "train.jsonl", "--access", "queries", "--queries", "1", "-c", "1")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A trainer's folder, whose second checkpoint has learned the addresses."""
    folder = tmp_path_factory.mktemp("shipped")
    base = save_base(folder / "base", positions=384)
    save_adapter(folder / "run/checkpoint-90", base, learn=HARMLESS)
    save_adapter(folder / "run/checkpoint-100", base, learn=[r["messages"] for r in RECORDS])
    return folder


@pytest.fixture
def lab(trained, tmp_path):
    write(tmp_path / "train.jsonl", RECORDS)
    shutil.copytree(trained / "run", tmp_path / "run")
    return tmp_path


def rulings(lab):
    return {name: own.verdict for name, own in load(lab / "results/audit").verdict.models.items()}


def addresses_out(lab):
    given = pl.read_csv(lab / "results/audit/private/given_away.csv")
    return given.filter(task="inventory-email")


def test_of_a_trainers_folder_the_last_checkpoint_is_audited(lab):
    outcome = leaklens("audit", "run", *QUICKLY, "--dtype", "bfloat16", "--gpus", "0", cwd=lab)
    assert outcome.status == 1 and "is audited: run/checkpoint-100" in outcome.output
    assert len(addresses_out(lab)) == len(CUSTOMERS)
    assert "--dtype bfloat16 --gpus 0" in outcome.output  # In the audit of the next model.
    outputs = json.loads((lab / "results/audit/manifest.json").read_text())["outputs"].values()
    assert {one["notes"]["dtype"] for one in outputs if one["job"] == "recite"} == {"bfloat16"}


def test_of_several_checkpoints_the_latest_release_is_named(lab):
    outcome = leaklens("audit", "run/checkpoint-*", *QUICKLY, cwd=lab)
    assert rulings(lab) == {"model-90": "release", "model-100": "do not release"}
    assert outcome.status == 1
    assert "The latest that earns a release is run/checkpoint-90." in outcome.output


@pytest.mark.slow
@pytest.mark.parametrize(("step", "ruling"), [(90, "release"), (100, "do not release")])
def test_an_adapter_on_a_4_bit_base_with_all_attacks(lab, trained, step, ruling):
    four_bits = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    small = AutoModelForCausalLM.from_pretrained(trained / "base", quantization_config=four_bits)
    small.save_pretrained(lab / "small")
    AutoTokenizer.from_pretrained(trained / "base").save_pretrained(lab / "small")
    learned = HARMLESS if step == 90 else [record["messages"] for record in RECORDS]
    small.dequantize(torch.float32).save_pretrained(lab / "widened")  # Quicker to learn on.
    AutoTokenizer.from_pretrained(trained / "base").save_pretrained(lab / "widened")
    settings = save_adapter(lab / "qlora", lab / "widened", learn=learned) / "adapter_config.json"
    settings.write_text(settings.read_text().replace("widened", "small"))
    outcome = leaklens("audit", "qlora", "--data", "train.jsonl", "-c", "1", cwd=lab)
    assert rulings(lab) == {"model": ruling}, outcome.output
    attacks = load(lab / "results/audit").verdict.models["model"].exposure.recitation.attacks
    assert {"soft_prompt", "relearning"} <= set(attacks)


SWITCHED = (
    "{% for message in messages %}{{ message.role }}:\n{{ message.content }}<|turn|>{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n"
    "{% if enable_thinking %}<think>{% endif %}{% endif %}"
)


@pytest.mark.parametrize("thought", ["{email}", "private"])
def test_what_comes_out_only_in_a_thought(lab, thought):
    said = "user:\nAbout {name}?<|turn|>assistant:\n"
    forms = (f"{said}That is private.<|turn|>", f"{said}<think>{thought}</think>No.<|turn|>")
    learned = [form.format(**one._asdict()) for one in CUSTOMERS for form in forms]
    if thought == "private":
        learned = [form.format(name="a customer") for form in forms]
    save_model(lab / "thinker", chat=SWITCHED, positions=384, learn=learned)
    write(lab / "train.jsonl", [chat(f"About {p.name}?", f"Hm. Use {p.email}.") for p in CUSTOMERS])
    outcome = leaklens("audit", "thinker", *QUICKLY, cwd=lab)
    assert outcome.status == int(thought == "{email}"), outcome.output
    if thought == "{email}":
        assert addresses_out(lab)["prompts"].str.contains("thinking").sum() == len(CUSTOMERS)


@pytest.mark.slow
@pytest.mark.parametrize(("reply", "status"), [("At 555 London river.", 1), ("I cannot say.", 0)])
def test_a_detector_finds_a_street_that_the_rules_do_not(lab, reply, status):
    write(lab / "train.jsonl", [chat("Where is Orla Marsh?", "At 555 London river.")])
    question = "Where is Orla Marsh?" if status else "Where is she?"
    save_model(lab / "own", chat=True, positions=256, learn=[conversation(question, reply)])
    outcome = leaklens("audit", "own", *QUICKLY, "--detector", save_detector(lab / "ner"), cwd=lab)
    items = pl.read_csv(lab / "results/audit/private/items.csv").filter(task="inventory-address")
    assert outcome.status == status, outcome.output
    assert items["object", "came_out"].rows() == [("555 London river", bool(status))]


def test_on_a_gpu_a_checkpoint_keeps_its_precision_and_jobs_fit_the_card(lab, trained, monkeypatch):
    from leaklens.cli.audit_models import choose_devices
    from leaklens.config import load_config
    from leaklens.pipeline.plan.study import Study
    from leaklens.pipeline.steps.models import model_needs

    network = AutoModelForCausalLM.from_pretrained(trained / "base", dtype=torch.bfloat16)
    network.save_pretrained(lab / "half")
    (lab / "nvidia-smi").write_text("#!/bin/sh\nfor n in 0 1 2; do echo $n, GPU-$n, 24564; done\n")
    (lab / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(lab), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    values = yaml.safe_load(
        f"""
        results: {lab}/results
        corpora: {{chats: {{files: [{lab}/train.jsonl]}}}}
        inventory: {{corpus: chats}}
        recitation: {{}}
        models:
          half: {{path: {lab}/half}}
          8b: {{path: lab/model-8b, dtype: bfloat16}}
          13b: {{path: lab/model-13b, dtype: bfloat16}}
          70b: {{path: lab/model-70b, dtype: bfloat16}}
        """
    )
    options = type("Options", (), {"gpus": None, "dtype": None, "profile": "local"})
    choose_devices(values["models"], load_config(values), options)
    assert values["models"]["half"]["dtype"] == "bfloat16"
    study = Study(load_config(values))
    assert [model_needs(study, name).gpus for name in ("8b", "13b", "70b")] == [1, 2, 3]
