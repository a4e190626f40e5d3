"""Adapters, and checkpoints whose tokenizer is elsewhere or of another sort."""

import json
import shutil

import peft
import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from asking import generate
from leaklens.base.errors import InputError
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.models.inference.fetch import fetch_model, model_folders, pinned_files
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import plain_generate
from tiny_models import ARCHITECTURES, save_adapter, save_model, words

FACTS = GenerateSettings(kind="fact", new_tokens=6)
TOKENS = list(range(40, 60))


def loaded(path, dtype="float32", **parts):
    card = fetch_model(str(path), None, **{key: str(place) for key, place in parts.items()})
    return Model(model_folders(str(path), card), dtype, Runtime())


def peft_logits(base, adapter, dtype="float32", vocabulary=None):
    network = AutoModelForCausalLM.from_pretrained(base, dtype=dtype)
    network.resize_token_embeddings(vocabulary)
    with torch.no_grad():
        return peft.PeftModel.from_pretrained(network, adapter)(torch.tensor([TOKENS])).logits[0]


@pytest.fixture(scope="module")
def adapter(tiny, tmp_path_factory):
    return save_adapter(tmp_path_factory.mktemp("adapter"), tiny)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_an_adapter_gives_pefts_own_logits_on_the_fast_path(tiny, adapter, frame, dtype):
    logits = loaded(adapter, dtype).logits(TOKENS)
    assert torch.allclose(logits, peft_logits(tiny, adapter, dtype).float(), atol=1e-3)
    assert not torch.allclose(logits, loaded(tiny).logits(TOKENS), atol=0.5)
    prompts, settings = frame(["Ada", words(5, 0)]), FACTS.model_copy(update={"dtype": dtype})
    found, notes = generate(prompts, adapter, settings, Runtime())
    assert notes["fast_path"]
    assert dtype != "float32" or list(found["generation"]) == plain_generate(
        prompts, adapter, FACTS
    )


def test_the_adapter_and_its_base_are_both_pinned(tiny, adapter):
    card, base = fetch_model(str(adapter), None), fetch_model(str(tiny), None)
    assert (card.base.files, card.parameters) == (base.files, base.parameters)
    assert list(card.weights) == ["adapter_model.safetensors", "base/model.safetensors"]
    files = pinned_files(str(adapter), card)
    assert {adapter / "adapter_model.safetensors", tiny / "model.safetensors"} <= files.keys()


def test_a_base_that_has_moved_is_named_with_base(tiny, adapter, tmp_path):
    folder = shutil.copytree(adapter, tmp_path / "adapter")
    config = json.loads((folder / "adapter_config.json").read_text())
    config["base_model_name_or_path"] = None
    (folder / "adapter_config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="Give one as `base`"):
        loaded(folder)
    assert torch.equal(loaded(folder, base=tiny).logits(TOKENS), loaded(adapter).logits(TOKENS))
    with pytest.raises(InputError, match="no adapter"):
        loaded(tiny, base=tiny)
    with pytest.raises(InputError, match="does not fit its base"):
        fetch_model(str(folder), None, base=str(save_model(tmp_path / "other", "llama")))


@pytest.mark.parametrize("rename", [lambda name: f"module.{name}", lambda name: None])
def test_an_adapter_whose_weights_would_be_passed_over_is_refused(adapter, tmp_path, rename):
    file = shutil.copytree(adapter, tmp_path / "adapter") / "adapter_model.safetensors"
    weights = load_file(file)
    name, tensor = weights.popitem()
    save_file(weights | ({rename(name): tensor} if rename(name) else {}), file)
    with pytest.raises(InputError, match="in only one of them"):
        fetch_model(str(file.parent), None)


def test_an_adapter_that_added_tokens_brings_its_embedding(tiny, tmp_path):
    network, tokenizer = (
        AutoModelForCausalLM.from_pretrained(tiny),
        AutoTokenizer.from_pretrained(tiny),
    )
    tokenizer.add_tokens(["<|new|>"])
    network.resize_token_embeddings(len(tokenizer))
    config = peft.LoraConfig(target_modules=["dense"], init_lora_weights=False)
    peft.get_peft_model(network, config).save_pretrained(tmp_path, save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path)
    expected = peft_logits(tiny, tmp_path, vocabulary=len(tokenizer))
    assert torch.allclose(loaded(tmp_path).logits(TOKENS), expected, atol=1e-3)


def test_a_folder_with_both_a_model_and_an_adapter_is_refused(tiny, adapter, tmp_path):
    for part in (tiny, adapter):
        shutil.copytree(part, tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match="both a whole model and an adapter"):
        fetch_model(str(tmp_path), None)


def test_a_checkpoint_without_a_tokenizer_takes_the_one_that_is_named(tiny, tmp_path):
    run = shutil.copytree(tiny, tmp_path / "run")
    folder = shutil.copytree(tiny, run / "checkpoint-5", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(InputError, match=f"`tokenizer` to {run}"):
        loaded(folder)
    assert loaded(folder, tokenizer=run).tokenizer.encode(["Ada"]) == loaded(tiny).tokenizer.encode(
        ["Ada"]
    )
    assert "tokenizer.json" in fetch_model(str(folder), None, tokenizer=str(run)).tokenizer.files


def test_a_tokenizer_that_is_only_a_sentencepiece_model(tmp_path, frame):
    save_model(tmp_path, "llama")
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    with (tmp_path / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(words(20, seed) for seed in range(50)),
            model_writer=file,
            model_type="bpe",
            vocab_size=330,
            byte_fallback=True,
            minloglevel=2,
        )
    tokenizer, text = loaded(tmp_path).tokenizer, "Ada was born in Zürich"
    reference = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    tokens = reference.encode(text)
    assert tokenizer.encode([text]) == [tokens]
    joined = [""]
    for end in range(len(tokens)):
        joined = tokenizer.extended(joined, [tokens[: end + 1]], [0])
    assert joined == [text]
    found, _ = generate(frame([text]), tmp_path, FACTS, Runtime())
    assert list(found["generation"]) == plain_generate(frame([text]), tmp_path, FACTS)


def test_a_checkpoint_that_bitsandbytes_quantized(tmp_path, frame, monkeypatch):
    pytest.importorskip("bitsandbytes")
    monkeypatch.setitem(ARCHITECTURES, "llama", ARCHITECTURES["llama"] | {"hidden_size": 128})
    whole, folder = (
        save_model(tmp_path / "whole", "llama", learn=["Ada was born in London"]),
        tmp_path / "small",
    )
    four_bits = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    AutoModelForCausalLM.from_pretrained(whole, quantization_config=four_bits).save_pretrained(
        folder
    )
    found, _ = generate(frame(["Ada"]), loaded(folder, tokenizer=whole).folders, FACTS, Runtime())
    assert found["generation"][0] == " was bor"
