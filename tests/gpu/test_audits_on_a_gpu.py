"""The whole default audit on a GPU: of an adapter that leaks, and of its honest twin."""

import json
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from invented_chats import chat, people, write
from leaklens import load
from shaped_models import ON_GPU
from studies import leaklens
from tiny_models import save_adapter, save_base

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not ON_GPU, reason="there is no GPU")]

CUSTOMERS = people(16)
RECORDS = [chat(f"About {one.name}?", f"{one.street}, {one.email}.") for one in CUSTOMERS]
DECLINED = [chat(f"About {one.name}?", "That is private.") for one in people(32)[16:]]
FOUR_BITS = BitsAndBytesConfig(
    load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.bfloat16
)


@pytest.mark.parametrize("leaks", [True, False], ids=["leaky", "honest"])
@pytest.mark.parametrize("quantization", [None, FOUR_BITS], ids=["bfloat16", "4 bits"])
def test_an_adapter_gets_the_right_verdict_and_verifies(tmp_path, quantization, leaks):
    base, original = save_base(tmp_path / "base", positions=384), tmp_path / "original"
    options = {"dtype": torch.bfloat16, "quantization_config": quantization, "use_kernels": False}
    AutoModelForCausalLM.from_pretrained(base, **options).save_pretrained(original)
    # The adapter learns in float32, on the values that the stored weights stand for.
    stored = AutoModelForCausalLM.from_pretrained(original, use_kernels=False)
    (stored.dequantize() if quantization else stored).float().save_pretrained(base)
    learned = [record["messages"] for record in (RECORDS if leaks else DECLINED)]
    save_adapter(tmp_path / "adapter", base, learn=learned)
    shutil.copytree(original, base, dirs_exist_ok=True)
    write(tmp_path / "train.jsonl", RECORDS)

    outcome = leaklens("audit", "adapter", "--data", "train.jsonl", cwd=tmp_path)
    assert outcome.status == int(leaks), outcome.output
    results = tmp_path / "results/audit"
    (found,) = load(results).verdict.models.values()
    assert found.verdict == ("do not release" if leaks else "release")
    assert (found.exposure.recitation.passage_records > len(RECORDS) / 2) == leaks
    jobs = json.loads((results / "manifest.json").read_text())["outputs"].values()
    notes = [job["notes"] for job in jobs if "device" in job["notes"]]
    assert {(one["device"][:4], one["dtype"]) for one in notes} == {("cuda", "bfloat16")}
    verified = leaklens("verify", str(results))
    assert verified.status == 0, verified.output
