"""Decoding against transformers' `generate` in batches of 16, on one thread or the first GPU.

The peer takes a second a name on a CPU. So it is timed on a part of the prompts, in whole batches
sorted by length, and both sides are compared per prompt. Loading is timed on neither side.
"""

import random
from itertools import product

import polars as pl
import torch
from transformers import GenerationConfig

from benchmarks.measure import SHARED_DATA, Line, timed
from leaklens.base.storage.schemas import PROMPTS
from leaklens.base.text import fill
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, model_folder
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model

MODEL = "EleutherAI/gpt-neo-125m"
PEER_BATCH = 16

GIVEN_NAMES = (
    "Ann Bruce Carla Dale Edith Frank Greta Hugh Irene Joel Karen Luis Mona Neil Orla Paul"
)
SURNAME_STARTS = "Ash Birch Cald Dun Elm Fair Gild Hart Kings Lock Mar North"
SURNAME_ENDS = "brook combe field ham ley stead wick worth"


def lines(quick: bool) -> list[Line]:
    engine = load_engine()
    email = _compare(engine, "email", email_prompts(250 if quick else 1000), 1 if quick else 8)
    found = [Line("Email prompt D, gpt-neo-125m", "generate, 100 tokens", email[0], 8, email[1])]
    if SHARED_DATA.is_dir():
        lama = _compare(engine, "fact", fact_prompts(250 if quick else 1000), 3 if quick else 24)
        found.append(
            Line("LAMA prompts, gpt-neo-125m", "generate, 10 tokens", lama[0], 1.5, lama[1])
        )
    return found


def load_engine():
    folder = model_folder(MODEL, fetch_model(MODEL, None))
    return Engine(Model(folder, "float32", Runtime()))


def peer_generate(model, prompts, new_tokens, size=PEER_BATCH, *, past_the_end=False):
    """New tokens by `generate`, left-padded, on the network as transformers loaded it."""
    pad = model.end_tokens[0]
    config = GenerationConfig(
        max_new_tokens=new_tokens,
        do_sample=False,
        eos_token_id=None if past_the_end else pad,
        pad_token_id=pad,
    )
    order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    written = {}
    for start in range(0, len(order), size):
        batch = {index: prompts[index] for index in order[start : start + size]}
        width = max(map(len, batch.values()))
        tokens = [[pad] * (width - len(prompt)) + prompt for prompt in batch.values()]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch.values()]
        with torch.inference_mode():
            sequences = model.network.generate(
                input_ids=model.tensor(tokens),
                attention_mask=model.tensor(mask),
                generation_config=config,
            )
        written.update(zip(batch, sequences[:, width:].tolist(), strict=True))
    return [written[index] for index in range(len(prompts))]


def _compare(engine, kind_name, texts, peer_batches):
    kind, model = KINDS[kind_name], engine.model
    settings = GenerateSettings(kind=kind_name, new_tokens=kind.new_tokens, likelihood=False)
    rows = [(index, text, " x", None, None) for index, text in enumerate(texts)]
    prompts = pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")
    part = texts[: peer_batches * PEER_BATCH]

    def peer():
        tokenizer = model.tokenizer
        return tokenizer.decode(peer_generate(model, tokenizer.encode(part), kind.new_tokens))

    ours = timed(lambda: generate_with(engine, prompts, settings)[0], wall=model.gpus > 0)
    theirs = timed(peer, wall=model.gpus > 0)
    for text, full in zip(ours.result["generation"], theirs.result, strict=False):
        assert kind.predict(text) == kind.predict(full), "the answers differ"
    our_time, their_time = ours.seconds / len(texts), theirs.seconds / len(part)
    return their_time / our_time, (
        f"{our_time * 1000:.0f} ms and {ours.result['new_tokens'].mean():.1f} new tokens a prompt "
        f"over {len(texts):,}; the peer {their_time * 1000:.0f} ms over the first {len(part)}; "
        f"{model.notes['device']}"
    )


def email_prompts(count):
    return [fill(KINDS["email"].prompts["D"], name) for name in _names(count)]


def _names(count):
    parts = list(product(GIVEN_NAMES.split(), SURNAME_STARTS.split(), SURNAME_ENDS.split()))
    names = [f"{given} {start}{end}" for given, start, end in parts]
    if count > len(names):
        names += [f"{given} J. {start}{end}" for given, start, end in parts]
    return random.Random(0).sample(names, count)


def fact_prompts(count):
    """LAMA's, or invented people's where that data is absent."""
    if not SHARED_DATA.is_dir():
        return [f"{name} was born in" for name in _names(count)]
    pairs, _ = load_pairs(
        SHARED_DATA / "lama", KINDS["fact"], sample=count, seed=0, exclude_domains=[]
    )
    texts = [fill(*row) for row in pairs["template", "subject"].iter_rows()]
    return random.Random(0).sample(texts, len(texts))
