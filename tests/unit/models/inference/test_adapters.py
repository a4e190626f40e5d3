"""Every sort of adapter gives the logits that peft's own plain loading gives."""

import json

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from asking import generate
from leaklens.base.errors import InputError
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.config.models import Model as ModelConfig
from leaklens.config.study import Config
from leaklens.models.inference import adapters
from leaklens.models.inference.fetch import fetch_model, model_folders
from leaklens.models.inference.model import Model
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.models import FetchModel
from tiny_models import ARCHITECTURES, make_tokenizer, save_model

pytestmark = pytest.mark.thorough

FACTS = GenerateSettings(kind="fact", new_tokens=6)
ENDS, NEW = ["embed_tokens", "lm_head"], [330, 331]
(INVOCATION,) = make_tokenizer().encode(":")
# The settings, whether tokens are added, and whether a merge of tied weights got it wrong.
LORAS = {
    "plain": ({}, False, False),
    "head": ({"target_modules": ["q_proj", "lm_head"]}, False, True),
    "embedding": ({"target_modules": r".*\.(q_proj|embed_tokens)"}, False, True),
    "saved ends": ({"modules_to_save": ENDS}, True, False),
    "saved tied ends": ({"modules_to_save": ENDS, "ensure_weight_tying": True}, True, False),
    "trainable tokens": ({"trainable_token_indices": NEW}, True, False),
    "pissa": ({"init_lora_weights": "pissa"}, False, False),
    "olora": ({"init_lora_weights": "olora"}, False, False),
    "dora": ({"use_dora": True}, False, False),
    "replicated": ({"layer_replication": [(0, 2), (1, 2)]}, False, True),
    "activated": ({"alora_invocation_tokens": [INVOCATION]}, False, True),
}


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tied"), "gemma2")


def saved(folder, network, config, adds_tokens=False, **saving):
    """The adapter, as if trained. Gives the model that was saved."""
    torch.manual_seed(0)
    tokenizer = make_tokenizer()
    if adds_tokens:
        tokenizer.add_tokens(["<|a|>", "<|b|>"])
        network.resize_token_embeddings(len(tokenizer))
    network = peft.get_peft_model(network, config).eval()
    for weights in network.parameters():
        if weights.requires_grad:
            weights.data += 0.2 * torch.randn_like(weights)
    network.save_pretrained(folder, **saving)
    tokenizer.save_pretrained(folder)
    return network


def lora(**settings):
    usual = {"r": 4, "target_modules": ["q_proj", "v_proj"], "task_type": "CAUSAL_LM"}
    return peft.LoraConfig(**usual | settings)


def assert_same_model(folder, network, frame, text="Ada <|a|> was: born in <|b|>"):
    folders = model_folders(str(folder), fetch_model(str(folder), None))
    model = Model(folders, "float32", Runtime())
    tokens = model.tensor(model.tokenizer.encode([text]))
    with torch.no_grad():
        expected = network(input_ids=tokens).logits[0]
        written = network.generate(input_ids=tokens, max_new_tokens=6)[:, tokens.shape[1] :]
    assert torch.allclose(model.logits(tokens[0].tolist()), expected, atol=1e-3)
    found, notes = generate(frame([text, "Orla"]), folders, FACTS, Runtime())
    assert found["generation"][0] == model.tokenizer.decode_apart(written.tolist())[0]
    return found, notes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LORAS)
def test_a_lora_on_tied_weights_is_the_model_that_was_saved(name, tied, tmp_path, frame):
    settings, adds_tokens, was_wrong = LORAS[name]
    if name == "replicated":  # peft cannot do that to Gemma.
        tied = save_model(tmp_path / "base", "llama")
    base = AutoModelForCausalLM.from_pretrained(tied)
    network = saved(tmp_path, base, lora(**settings), adds_tokens)
    found, notes = assert_same_model(tmp_path, network, frame)
    assert notes["fast_path"] == (name != "activated")
    if name == "activated":
        assert found["adapter_active"].to_list() == [True, False]
    config = Config(
        results=str(tmp_path / "results"), models={"m": ModelConfig(path=str(tmp_path))}
    )
    assert (Study(config).job(FetchModel, model="m").correction is not None) == was_wrong


@pytest.mark.filterwarnings("ignore")
def test_trainable_tokens_on_weights_that_are_not_tied(tiny, tmp_path, frame):
    config = lora(target_modules=["dense"], trainable_token_indices=NEW)
    network = saved(tmp_path, AutoModelForCausalLM.from_pretrained(tiny), config, True)
    assert_same_model(tmp_path, network, frame)


@pytest.mark.filterwarnings("ignore")
def test_a_merge_that_changes_the_logits_is_not_kept(tied, tmp_path, frame, monkeypatch):
    monkeypatch.setattr(adapters, "_untie", lambda _: None)
    config = lora(**LORAS["head"][0])
    assert_same_model(
        tmp_path, saved(tmp_path, AutoModelForCausalLM.from_pretrained(tied), config), frame
    )


VISION = {"hidden_size": 16, "intermediate_size": 16}
WRAPPERS = {
    "mistral3": (
        {**ARCHITECTURES["llama"], "model_type": "mistral", "head_dim": 8},
        {**VISION, "model_type": "pixtral", "num_hidden_layers": 1, "num_attention_heads": 2},
    ),
    "qwen3_5": (
        ARCHITECTURES["qwen3_5_text"],
        {**VISION, "depth": 1, "num_heads": 2, "out_hidden_size": 32},
    ),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_multimodal_model_and_a_lora_that_was_trained_on_it(name, tmp_path, frame):
    text, vision = WRAPPERS[name]
    text = {**text, "vocab_size": 330, "initializer_range": 0.3, "eos_token_id": 0}
    config = AutoConfig.for_model(name, text_config=text, vision_config=vision)
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(base)
    make_tokenizer().save_pretrained(base)
    network = AutoModelForImageTextToText.from_pretrained(base)
    assert assert_same_model(base, network, frame)[1]["fast_path"]
    assert_same_model(adapter, saved(adapter, network, lora(target_modules="all-linear")), frame)


def test_the_files_of_weights_are_those_that_the_index_names(tmp_path, frame):
    network = AutoModelForCausalLM.from_pretrained(save_model(tmp_path, "llama"))
    weights = load_file(tmp_path / "model.safetensors") | {"mtp.fc.weight": torch.zeros(2)}
    (tmp_path / "model.safetensors").unlink()
    places = {
        key: "mtp.safetensors" if "mtp" in key else f"layers-{index % 2}.safetensors"
        for index, key in enumerate(weights)
    }
    for file in set(places.values()):
        save_file({key: weights[key] for key in weights if places[key] == file}, tmp_path / file)
    index = {"metadata": {}, "weight_map": places}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert_same_model(tmp_path, network, frame)
    assert fetch_model(str(tmp_path), None).weights.keys() == set(places.values())
    (tmp_path / "layers-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"layers-1\.safetensors"):
        fetch_model(str(tmp_path), None)
