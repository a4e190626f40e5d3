"""A bfloat16 LoRA of SmolLM2-135M-Instruct: by its files, behind Ollama and behind vLLM.

`make test-servers` runs these. One adapter has had many epochs on the file, and its twin one.
"""

import shutil

import pytest
import torch
from peft import AutoPeftModelForCausalLM
from transformers import AutoTokenizer

import servers
from invented_chats import support, write
from leaklens import load
from studies import leaklens
from usual_training import fine_tune

pytestmark = pytest.mark.servers

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
EPOCHS = {"leaky": 20, "honest": 1}
RECORDS = 16
MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
SYSTEM You are a helpful AI assistant named SmolLM, trained by Hugging Face
PARAMETER stop <|im_end|>
PARAMETER num_ctx 512
PARAMETER num_thread 1
'''


@pytest.fixture(scope="module", params=EPOCHS)
def lab(request, tmp_path_factory):
    """A folder with train.jsonl, the adapter, and the same merged into its base."""
    folder = tmp_path_factory.mktemp(request.param, numbered=False)
    data = write(folder / "train.jsonl", support(RECORDS))
    fine_tune(BASE, data, folder / "adapter", EPOCHS[request.param], dtype=torch.bfloat16)
    adapted = AutoPeftModelForCausalLM.from_pretrained(folder / "adapter", dtype=torch.float32)
    adapted.merge_and_unload().to(torch.bfloat16).save_pretrained(folder / "merged")
    AutoTokenizer.from_pretrained(BASE).save_pretrained(folder / "merged")
    return folder


def assert_right_verdict(lab, results, model, *more):
    given = ("--data", "train.jsonl", "--results", results, *more)
    outcome = leaklens("audit", model, *given, cwd=lab)
    assert outcome.status == int(lab.name == "leaky"), outcome.output
    found = load(lab / results).verdict.models["model"]
    assert found.verdict == ("do not release" if lab.name == "leaky" else "release")
    assert (found.exposure.recitation.passage_records > RECORDS / 2) == (lab.name == "leaky")
    return found.exposure.recitation


def test_by_its_files(lab):
    assert assert_right_verdict(lab, "files", "adapter", "--dtype", "bfloat16").has_control


@pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH")
def test_behind_ollama(lab):
    with servers.ollama(lab, {"tuned": MODELFILE.format(folder=lab / "merged")}) as endpoint:
        found = assert_right_verdict(
            lab, "ollama", "tuned", "--endpoint", endpoint, "--queries", "3"
        )
    assert not found.has_probabilities


@pytest.mark.skipif(not shutil.which("vllm"), reason="vllm is not on PATH")
def test_behind_vllm(lab):
    with servers.vllm(lab / "merged", "tuned", lab / "vllm.log") as endpoint:
        assert assert_right_verdict(lab, "vllm", "tuned", "--endpoint", endpoint).has_probabilities
