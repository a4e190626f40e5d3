"""What only a GPU can show. Without one, all of it runs at toy size on the CPU."""

import json
import logging

import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

from asking import generate
from benchmarks.gpu import lines_of
from leaklens.base.storage.schemas import PROMPTS
from leaklens.config.controlled import Training
from leaklens.config.inference import Decoding, GenerateSettings, Runtime
from leaklens.corpus.reading import Reading
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import plain_texts
from leaklens.models.training.train import CorpusText, train_model
from shaped_models import DEVICE, ON_GPU, SHAPES, shaped_model
from tiny_models import save_base, save_model, words

pytestmark = pytest.mark.gpu

HERE = Runtime(device=DEVICE, gpus=int(ON_GPU))
PEOPLE = {"Ada": "ann@example.org", "Orla Marsh": "bo@mail.example.com", "Paris": "p@example.net"}
TEXTS = [f"{name}: {address}, and the river" for name, address in PEOPLE.items()]


def frame(texts):
    rows = [(index, text, " ann@example.org", " x", None) for index, text in enumerate(texts)]
    return pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("trained"), learn=TEXTS)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_shape_keeps_the_fast_path_and_the_text_of_generate(shape, dtype, tmp_path):
    if (model := shaped_model(tmp_path, shape, dtype)) is None:
        pytest.skip("the weights do not fit this card")
    prompts = frame([words(2 + seed, seed) for seed in range(4)])
    settings = GenerateSettings(kind="fact", new_tokens=4, dtype=dtype)
    generations, notes = generate_with(Engine(model), prompts, settings)
    assert notes["fast_path"] and notes["device"].startswith(DEVICE)
    assert generations["log_probability"].is_finite().all()
    if dtype == "float32":
        assert generations["generation"].to_list() == plain_texts(model, prompts, settings)


@pytest.mark.parametrize(
    ("dtype", "method", "tolerance"),
    [("float32", "greedy", 0.01), ("float32", "sample", 0.01), ("bfloat16", "greedy", 2)],
)
def test_a_trained_model_answers_as_on_the_cpu(trained, dtype, method, tolerance):
    prompts = frame([f"{name}:" for name in PEOPLE])
    settings = GenerateSettings(kind="email", new_tokens=30, decoding=Decoding(method=method))
    expected, _ = generate(prompts, trained, settings, Runtime(device="cpu"))
    found, _ = generate(prompts, trained, settings.model_copy(update={"dtype": dtype}), HERE)
    assert found["generation"].str.strip_chars(" ,").to_list() == list(PEOPLE.values())
    assert_frame_equal(found, expected, abs_tol=tolerance)


def test_the_allocators_own_refusal_halves_the_batch(trained, caplog):
    caplog.set_level(logging.INFO)
    engine, prompts = Engine(Model(trained, "float32", HERE)), frame(map(str, range(32)))
    settings = GenerateSettings(kind="fact", new_tokens=3)
    expected, _ = generate_with(engine, prompts, settings)

    def ask_for_a_petabyte(_, inputs):
        if len(inputs[0]) > 8:
            inputs[0].new_empty(2**48)

    engine.model.network.gpt_neox.layers[-1].mlp.register_forward_pre_hook(ask_for_a_petabyte)
    assert_frame_equal(generate_with(engine, prompts, settings)[0], expected, abs_tol=1e-3)
    assert "Out of memory" in caplog.text


@pytest.mark.skipif(not ON_GPU, reason="only a GPU's memory can be filled without harm")
def test_a_card_that_another_process_has_filled(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    engine = Engine(shaped_model(tmp_path, "GPT-J 6B", "bfloat16"))
    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - 2**31, dtype=torch.uint8, device="cuda")
    settings = GenerateSettings(kind="fact", new_tokens=10, dtype="bfloat16")
    found, _ = generate_with(engine, frame([words(10, seed) for seed in range(512)]), settings)
    del ballast
    assert "Out of memory" in caplog.text and found["new_tokens"].min() > 0


def test_a_model_that_is_trained_here_gives_its_addresses(tmp_path):
    shard = tmp_path / "shard.jsonl"
    shard.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS * 4))
    settings = Training(corpus="text", vocabulary=300, epochs=80)
    notes = train_model(CorpusText([shard], Reading()), None, tmp_path / "model", settings, HERE)
    asking = GenerateSettings(kind="email", new_tokens=30)
    found, _ = generate(frame([f"{name}:" for name in PEOPLE]), tmp_path / "model", asking, HERE)
    assert notes["device"] == DEVICE
    assert found["generation"].str.strip_chars(" ,").to_list() == list(PEOPLE.values())


@pytest.mark.skipif(not ON_GPU, reason="a CPU adds up in one order anyway")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_training_on_long_texts_gives_the_same_weights_twice(tmp_path, dtype):
    base, shard = save_base(tmp_path / "base", positions=2_048), tmp_path / "shard.jsonl"
    shard.write_text("".join(json.dumps({"text": words(900, seed)}) + "\n" for seed in range(4)))
    settings = Training(
        corpus="text", base="base", lora={}, dtype=dtype, context=2_048, epochs=4, batch_size=2
    )
    for name in "ab":
        train_model(CorpusText([shard], Reading()), None, tmp_path / name, settings, HERE, base)
    first, second = (tmp_path / name / "adapter_model.safetensors" for name in "ab")
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.skipif(ON_GPU, reason="`make bench-gpu` runs it at full size")
def test_the_benchmark_runs_against_both_peers(tmp_path):
    email, fact, rate = lines_of(tmp_path, "Llama 8B", "float32")
    assert all("continuous" in line.detail and "generate" in line.detail for line in (email, fact))
    assert rate.result > 0 and rate.goal is None
