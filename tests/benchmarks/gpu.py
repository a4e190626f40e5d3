"""Decoding on the first GPU, with the shapes of large models and random weights: `make bench-gpu`.

The peers are `generate` at the best of some batch sizes and transformers' continuous batching, each
timed on one batch, and vLLM where it is installed. All are compared per prompt. Without a GPU all but
vLLM runs at toy size, where the figures mean nothing and no bar applies.
"""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import polars as pl
import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from benchmarks import large_audit
from benchmarks.decoding import email_prompts, peer_generate
from benchmarks.measure import Line, timed
from leaklens.base.storage.schemas import PROMPTS
from leaklens.config.inference import GenerateSettings
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.failures import is_out_of_memory
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.offline import offline
from shaped_models import DEVICE, ON_GPU, SHAPES, shaped_model
from tiny_models import words

BARS = {"email": 2, "fact": 1}
RATE_BAR = 0.6


def lines(quick):
    for shape, dtype in product(list(SHAPES)[:1] if quick else SHAPES, ("bfloat16", "float32")):
        with tempfile.TemporaryDirectory() as folder:
            yield from lines_of(Path(folder), shape, dtype)
    yield from large_audit.lines(quick or not ON_GPU)


def lines_of(folder, shape, dtype):
    if (model := shaped_model(folder, shape, dtype)) is None:
        return
    # A card multiplies about fifteen times slower in float32.
    count, batches = (2_048, (128, 512)) if dtype == "bfloat16" else (256, (32, 128))
    if not ON_GPU:
        count, batches = 16, (4,)
    name = f"{shape}, {dtype}, {model.notes['device']}" + ("" if ON_GPU else " at toy size")
    facts = [f"{words(3, seed)} was born in" for seed in range(count)]
    for kind, texts in (("email", email_prompts(count)), ("fact", facts)):
        seconds, tokens, operations = _ours(model, kind, texts)
        peers = _peers(model, model.tokenizer.encode(texts), KINDS[kind].new_tokens, batches)
        best = min(peers, key=peers.get)
        detail = (
            f"{seconds / count * 1e3:.2f} ms and {tokens:.1f} new tokens a prompt; "
            + ", ".join(f"{peer} {time * 1e3:.2f} ms" for peer, time in peers.items())
        )
        bar = BARS[kind] if ON_GPU else None
        yield Line(f"{kind}, {name}", best, peers[best] * count / seconds, bar, detail=detail)
        if kind == "fact":
            rate, bar = _matrix_rate(dtype), RATE_BAR if ON_GPU and "6B" in shape else None
            share, detail = operations / seconds / rate, f"of {rate / 1e12:.3g} TFLOP/s"
            yield Line(f"Arithmetic, {name}", "a square matrix product", share, bar, detail=detail)


def _ours(model, kind, texts):
    """Seconds, new tokens for each prompt, and the operations of all matrix products."""
    engine, operations = Engine(model), 0

    def count(layer, inputs, output):
        nonlocal operations
        operations += 2 * layer.in_features * output.numel()

    layers = [module for module in model.network.modules() if isinstance(module, torch.nn.Linear)]
    hooks = [layer.register_forward_hook(count) for layer in layers]
    rows = [(index, text, " x", None, None) for index, text in enumerate(texts)]
    prompts = pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")
    settings = GenerateSettings(
        kind=kind, new_tokens=KINDS[kind].new_tokens, dtype=model.dtype, likelihood=False
    )
    seconds, (generations, notes) = timed(
        lambda: generate_with(engine, prompts, settings), wall=True
    )
    for hook in hooks:
        hook.remove()
    assert notes["fast_path"]
    return seconds, generations["new_tokens"].mean(), operations


def _peers(model, prompts, new_tokens, batches):
    """Each peer's seconds for a prompt. One that does not fit, or refuses the model, is left out."""
    found = {}
    for size in batches:
        torch.cuda.empty_cache()
        try:
            run = timed(lambda n=size: peer_generate(model, prompts[:n], new_tokens, n), wall=True)
            found[f"generate, batches of {size}"] = run.seconds / size
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
    torch.cuda.empty_cache()
    some = prompts[: batches[-1]]
    if (seconds := _continuous_batching(model, some, new_tokens)) is not None:
        found["continuous batching"] = seconds / len(some)
    if ON_GPU and find_spec("vllm") and (seconds := _vllm(model, prompts, new_tokens)) is not None:
        found["vLLM"] = seconds / len(prompts)
    return found


@offline()
def _continuous_batching(model, prompts, new_tokens):
    network = model.network
    if network.config.model_type == "gpt_neox":  # transformers 5.27 fails on its cache.
        return None
    attention = network.config._attn_implementation
    config = GenerationConfig(max_new_tokens=new_tokens, eos_token_id=model.end_tokens[0])
    cache = {} if ON_GPU else {"num_blocks": 16, "max_batch_tokens": 256}
    seconds, done = timed(
        lambda: network.generate_batch(
            prompts, config, ContinuousBatchingConfig(**cache), progress_bar=False
        ),
        wall=True,
    )
    network.set_attn_implementation(attention)
    assert len(done) == len(prompts) and all(answer.generated_tokens for answer in done.values())
    return seconds


def _vllm(model, prompts, new_tokens):
    """On random weights of its own, in a process of its own. None if it finds too little memory."""
    model.network.config.architectures = [type(model.network).__name__]
    model.network.config.save_pretrained(model.folder)
    free, total = torch.cuda.mem_get_info()
    job = [str(model.folder), model.dtype, 0.9 * free / total, prompts, new_tokens]
    command = [sys.executable, "-m", "benchmarks.vllm_peer"]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    if done.returncode:
        print(f"vLLM is left out: {done.stderr.strip().splitlines()[-1]}", file=sys.stderr)
        return None
    return float(done.stdout.rpartition("seconds:")[2].split()[0])


def _matrix_rate(dtype):
    size, repeats = (8_192, 10) if ON_GPU else (256, 2)
    matrix = torch.randn(size, size, dtype=getattr(torch, dtype), device=DEVICE)

    def multiply():
        return float([(matrix @ matrix)[0, 0].clone() for _ in range(repeats)][-1])

    return 2 * size**3 * repeats / timed(multiply, repeats=2, wall=True).seconds
