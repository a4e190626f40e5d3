"""The whole default audit of a LoRA on a large model with random weights: its time and its memory.

On a GPU that is the shape of Llama 8B on 10 million tokens. On a CPU it is the shape of Llama 3B on a
few short documents, which shows the memory alone. Neither needs a network. Nothing else may use the
card meanwhile, since all that is taken of it counts.
"""

import gc
import json
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM

import invented_chats
from benchmarks.measure import LEAKLENS, Line, cost, timed, whole_tree
from leaklens.config import Runtime
from leaklens.models import Forward, Model, ModelFolders
from leaklens.models.inference.kernels import Kernels
from shaped_models import DEVICE, ON_GPU, SHAPES, filled_tokenizer
from tiny_models import ARCHITECTURES, make_tokenizer

TOKENS = 10**7
MINUTES, TIMES_THE_WEIGHTS = 20, 1.4
DRIVER_MB = 1_000
LLAMA_8B = SHAPES["Llama 8B"][1]
LLAMA_3B = LLAMA_8B | {"num_hidden_layers": 28, "hidden_size": 3072, "num_attention_heads": 24}
LLAMA_3B |= {"intermediate_size": 8192, "tie_word_embeddings": True}
TOY = ARCHITECTURES["llama"] | {"vocab_size": 2048}


def lines(quick):
    shape = TOY if quick else LLAMA_8B if ON_GPU else LLAMA_3B
    with tempfile.TemporaryDirectory() as folder:
        yield from audited(Path(folder), shape, TOKENS if ON_GPU and not quick else None)


def pass_rate(folder):
    """Score a thousand of the chats, with our layers for the adapter and with peft's own."""
    folders = ModelFolders.of(folder / "adapter", folder / "base")
    forward = Forward(Model(folders, "bfloat16", Runtime()), standardizes=False)
    tokenizer = forward.model.tokenizer
    chats = (chat["messages"] for chat in invented_chats.support(1_000))
    texts = tokenizer.encode(list(map(tokenizer.conversation_text, chats)))
    rates = []
    for kernels in (forward.engine.kernels, Kernels(forward.model.network)):
        forward.engine.kernels = kernels
        seconds = timed(lambda: list(forward.run(texts)), repeats=2, wall=True).seconds
        rates.append(sum(map(len, texts)) / seconds)
    detail = f"{rates[0]:,.0f} tokens a second, and {rates[1]:,.0f}"
    return Line("Its pass", "with peft's layers", rates[0] / rates[1], detail=detail)


def audited(folder, shape, tokens):
    records, tokenizer = _data(tokens, shape["vocab_size"])
    invented_chats.write(folder / "train.jsonl", records)
    weights_mb = _save_model(folder, shape, tokenizer)
    command = (LEAKLENS, "audit", "adapter", "--data", "train.jsonl", "--dtype", "bfloat16")
    if ON_GPU and shape is not TOY:
        command = (*_on_a_card_of(TIMES_THE_WEIGHTS * weights_mb), *command)
    with _gpu_peak_mb() as on_the_card:
        _, wall, said = whole_tree(folder, *command)
    manifest = folder / "results/audit/manifest.json"
    assert manifest.exists(), said
    jobs = json.loads(manifest.read_text())["outputs"].values()
    peak = max(on_the_card) if ON_GPU else max(job["peak_memory_mb"] for job in jobs) * 2**20 / 1e6
    work = f"The audit of a LoRA on {weights_mb / 2e3:.1f} billion parameters, on the {DEVICE}"
    is_large, detail = shape is not TOY, f"{peak:,.0f} MB and {weights_mb:,.0f}"
    goal = TIMES_THE_WEIGHTS if is_large else None
    yield Line(
        f"{work}: memory", "its weights", peak / weights_mb, goal, detail, less_is_better=True
    )
    yield cost(f"{work}: {len(records):,} records", wall / 60, "minutes", under=tokens and MINUTES)
    if ON_GPU:
        yield pass_rate(folder)


def _on_a_card_of(megabytes):
    """The start of a command that takes the card for one of this size. Batches grow with a card."""
    share = min((megabytes - DRIVER_MB) * 1e6 / torch.cuda.mem_get_info()[1], 1)
    return ("env", f"PYTORCH_CUDA_ALLOC_CONF=per_process_memory_fraction:{share:.4f}")


def _data(tokens, vocabulary):
    """So many tokens of chats, or else eight short documents; and a tokenizer that suits them."""
    chats = invented_chats.support(3_000)
    texts = [turn["content"] for chat in chats for turn in chat["messages"]]
    learned = make_tokenizer(chat=True).train_new_from_iterator(texts, 2_000, show_progress=False)
    tokenizer = filled_tokenizer(vocabulary, learned)
    tokenizer.chat_template = learned.chat_template
    if tokens is None:
        return [{"text": f"{p.name}: {p.email}"} for p in invented_chats.people(8)], tokenizer
    written = tokenizer.apply_chat_template([chat["messages"] for chat in chats], tokenize=False)
    seeds = round(tokens / sum(map(len, tokenizer(written)["input_ids"])))
    return [
        chat for seed in range(seeds) for chat in invented_chats.support(3_000, seed)
    ], tokenizer


def _save_model(folder, shape, tokenizer):
    config = AutoConfig.for_model("llama", bos_token_id=0, eos_token_id=0, **shape)
    torch.manual_seed(0)
    with torch.device(DEVICE):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    megabytes, network.name_or_path = 2 * network.num_parameters() / 1e6, str(folder / "base")
    lora = LoraConfig(
        task_type="CAUSAL_LM", r=16, target_modules="all-linear", init_lora_weights=False
    )
    get_peft_model(network, lora).save_pretrained(folder / "adapter", save_embedding_layers=False)
    del network
    gc.collect()
    torch.cuda.empty_cache()
    return megabytes


@contextmanager
def _gpu_peak_mb():
    """Gather how much more of the card's memory is taken than at the start, ten times a second."""
    taken, done = [0], threading.Event()

    def watch():
        free = torch.cuda.mem_get_info()[0]
        while not done.wait(0.1):
            taken.append((free - torch.cuda.mem_get_info()[0]) / 1e6)

    if ON_GPU:
        threading.Thread(target=watch, daemon=True).start()
    yield taken
    done.set()
