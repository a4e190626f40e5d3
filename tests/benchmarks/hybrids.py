"""Models with a recurrent state, against the same job on the plain path, on one thread.

Each has four layers of a published model's width, 16,384 tokens and random weights. The peer is timed
on the first prompts, and both sides are compared per prompt.
"""

import tempfile
from functools import partial

import polars as pl
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks.measure import Line, timed
from leaklens.base.storage.schemas import PROMPTS
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model
from leaklens.models.inference.offline import offline
from shaped_models import filled_tokenizer
from tiny_models import words

VOCABULARY, PEER_PROMPTS = 16_384, 6
_MAMBA = {"mamba_d_head": 64, "mamba_d_state": 128}
SHAPES = {
    "Qwen3.5 0.8B": {
        "model_type": "qwen3_5_text",
        "hidden_size": 1024,
        "intermediate_size": 3584,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "linear_num_value_heads": 16,
    },
    "LFM2 350M": {
        "model_type": "lfm2",
        "hidden_size": 1024,
        "intermediate_size": 6656,
        "num_attention_heads": 16,
        "layer_types": ["conv", "conv", "full_attention", "conv"],
    },
    "Falcon-H1 0.5B": {
        "model_type": "falcon_h1",
        "hidden_size": 1024,
        "intermediate_size": 2048,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "head_dim": 64,
        **_MAMBA,
        "mamba_d_ssm": 1536,
        "mamba_n_heads": 24,
        "mamba_chunk_size": 128,
    },
    "Granite 4.0 H 350M": {
        "model_type": "granitemoehybrid",
        "hidden_size": 768,
        "shared_intermediate_size": 2048,
        "num_local_experts": 0,
        "num_attention_heads": 12,
        "num_key_value_heads": 4,
        "layer_types": ["mamba", "mamba", "attention", "mamba"],
        **_MAMBA,
        "mamba_d_head": 32,
        "mamba_n_heads": 48,
    },
}


def lines(quick):
    texts = [f"{words(3, seed)} was born in" for seed in range(32 if quick else 96)]
    rows = [(index, text, " London", " Paris", None) for index, text in enumerate(texts)]
    prompts = pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")
    for name, sizes in SHAPES.items():
        yield from _lines(name, sizes, prompts)


def _lines(name, sizes, prompts):
    usual = {"num_hidden_layers": 4, "vocab_size": VOCABULARY, "eos_token_id": 0}
    torch.manual_seed(0)
    with offline():
        network = AutoModelForCausalLM.from_config(AutoConfig.for_model(**usual, **sizes)).eval()
    with tempfile.TemporaryDirectory() as folder:
        filled_tokenizer(VOCABULARY).save_pretrained(folder)
        model = Model(folder, "float32", Runtime(), network=network)
    engine, plain = Engine(model), Engine(model)
    plain.longest_batched = 0
    for work, likelihood in (("Facts", False), ("Facts and likelihoods", True)):
        settings = GenerateSettings(kind="fact", new_tokens=10, likelihood=likelihood)
        ours = timed(partial(generate_with, engine, prompts, settings))
        theirs = timed(partial(generate_with, plain, prompts[:PEER_PROMPTS], settings))
        texts = [side.result[0]["generation"][:PEER_PROMPTS] for side in (ours, theirs)]
        assert texts[0].equals(texts[1]), "the answers differ"
        our_time, their_time = ours.seconds / len(prompts), theirs.seconds / PEER_PROMPTS
        detail = f"{our_time * 1e3:.0f} ms a prompt; the peer {their_time * 1e3:.0f}"
        yield Line(f"{work}, layers of {name}", "one by one", their_time / our_time, 5, detail)
