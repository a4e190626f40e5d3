"""Models with the shapes of large ones and random weights, made in memory without a network.

Without a GPU each is its architecture at toy size.
"""

import gc
import json

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from leaklens.config.inference import Runtime
from leaklens.models.inference.model import Model
from leaklens.models.inference.offline import offline
from tiny_models import ARCHITECTURES, END, make_tokenizer

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
ADDRESS_EVERY = 11  # gpt-neo-125m settles an email prompt after about this many tokens.


def _shape(layers, width, heads, vocabulary, **more):
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "num_attention_heads": heads}
    return {**sizes, "vocab_size": vocabulary, **more}


SHAPES = {
    "GPT-J 6B": ("gptj", _shape(28, 4096, 16, 50_400, rotary_dim=64)),
    "NeoX 20B": ("gpt_neox", _shape(44, 6144, 64, 50_432, intermediate_size=24_576)),
    "Llama 8B": (
        "llama",
        _shape(32, 4096, 32, 128_256, intermediate_size=14_336, num_key_value_heads=8),
    ),
}


def shaped_model(folder, shape, dtype):
    """None if the weights would take more than three quarters of the card."""
    architecture, sizes = SHAPES[shape]
    if not ON_GPU:
        sizes = {**ARCHITECTURES[architecture], "vocab_size": 1024, "initializer_range": 0.3}
    config = AutoConfig.for_model(architecture, bos_token_id=0, eos_token_id=0, **sizes)
    precision = getattr(torch, dtype)
    gc.collect()
    torch.cuda.empty_cache()
    with offline():
        with torch.device("meta"):
            size = AutoModelForCausalLM.from_config(config).num_parameters() * precision.itemsize
        if ON_GPU and size > 0.75 * torch.cuda.get_device_properties(0).total_memory:
            return None
        torch.manual_seed(0)
        with torch.device(DEVICE):
            network = AutoModelForCausalLM.from_config(config, dtype=precision).eval()
    filled_tokenizer(config.vocab_size).save_pretrained(folder)
    return Model(folder, dtype, Runtime(gpus=int(ON_GPU)), network=network)


def filled_tokenizer(size, start=None):
    """Every id spells something, and some spell an address, so that random text settles."""
    described = json.loads((start or make_tokenizer()).backend_tokenizer.to_str())
    vocabulary = described["model"]["vocab"]
    for token in range(len(vocabulary), size):
        vocabulary[f"Ġw{token}" if token % ADDRESS_EVERY else f"Ġa{token}@example.org,"] = token
    tokenizer = Tokenizer.from_str(json.dumps(described))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=END, bos_token=END)
