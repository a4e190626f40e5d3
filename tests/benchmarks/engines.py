"""Decoding and scoring against CTranslate2, with gpt2 in float32 on one thread.

The peer gets all prompts at once, sorts them by length, and runs at the best of some batch sizes.
Loading is timed on neither side. Our time includes reading two of the job's rows both ways.
"""

import tempfile
from functools import partial

import ctranslate2
import polars as pl
from ctranslate2.converters import TransformersConverter

from benchmarks.decoding import email_prompts, fact_prompts
from benchmarks.measure import Line, timed_in_turns
from leaklens.base.storage.schemas import PROMPTS
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, model_folder
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model

MODEL = "openai-community/gpt2"
PEER_BATCHES = (64, 256)
CITIES = [
    f" {city}" for city in ("London", "Paris", "New York", "Rio de Janeiro", "Kyoto", "Lagos")
]


def lines(quick):
    folder = model_folder(MODEL, fetch_model(MODEL, None))
    engine = Engine(Model(folder, "float32", Runtime()))
    with tempfile.TemporaryDirectory() as converted:
        TransformersConverter(str(folder)).convert(converted, force=True)
        peer = ctranslate2.Generator(converted, compute_type="float32", intra_threads=1)
    count, repeats = (64, 1) if quick else (256, 2)
    yield _writing(engine, peer, "fact", fact_prompts(count), repeats, goal=1.3)
    yield _writing(engine, peer, "email", email_prompts(count // 4), 1, goal=5)
    yield _scoring(engine, peer, fact_prompts(count // 4), repeats)


def _ours(engine, texts, settings):
    rows = [(index, text, CITIES[0], CITIES[1], CITIES[2:]) for index, text in enumerate(texts)]
    engine._checked = 0  # As in a new job.
    prompts = pl.DataFrame(rows, schema=PROMPTS.columns, orient="row")
    return generate_with(engine, prompts, settings)[0]


def _writing(engine, peer, name, texts, repeats, goal):
    kind, tokenizer = KINDS[name], engine.model.tokenizer
    settings = GenerateSettings(kind=name, new_tokens=kind.new_tokens, likelihood=False)

    def theirs(size):
        found = peer.generate_batch(
            [tokenizer.backend.convert_ids_to_tokens(ids) for ids in tokenizer.encode(texts)],
            max_batch_size=size,
            max_length=kind.new_tokens,
            include_prompt_in_result=False,
        )
        return tokenizer.decode([result.sequences_ids[0] for result in found])

    peers = [partial(theirs, size) for size in PEER_BATCHES if size <= max(len(texts), 64)]
    ours, *others = timed_in_turns(lambda: _ours(engine, texts, settings), *peers, repeats=repeats)
    best = min(others, key=lambda run: run.seconds)
    answers = [list(map(kind.predict, side)) for side in (ours.result["generation"], best.result)]
    assert answers[0] == answers[1], "the answers differ"
    return _line(f"{len(texts)} {name} prompts", ours, best, len(texts), goal)


def _scoring(engine, peer, texts, repeats):
    tokenizer = engine.model.tokenizer
    settings = GenerateSettings(kind="fact", new_tokens=1)

    def theirs(size):
        answers = tokenizer.encode(CITIES)
        rows = [prompt + answer for prompt in tokenizer.encode(texts) for answer in answers]
        found = peer.score_batch(
            [tokenizer.backend.convert_ids_to_tokens(ids) for ids in rows], max_batch_size=size
        )
        return [sum(result.log_probs[-len(answers[0]) :]) for result in found[:: len(answers)]]

    peers = [partial(theirs, size) for size in (16, 64)]
    ours, *others = timed_in_turns(lambda: _ours(engine, texts, settings), *peers, repeats=repeats)
    best = min(others, key=lambda run: run.seconds)
    assert (ours.result["log_probability"] - pl.Series(best.result)).abs().max() < 0.01
    return _line(
        f"Scoring {len(CITIES)} objects after {len(texts)} prompts", ours, best, len(texts), 2
    )


def _line(work, ours, theirs, count, goal):
    detail = (
        f"{ours.seconds / count * 1e3:.0f} ms a prompt; the peer {theirs.seconds / count * 1e3:.0f}"
    )
    return Line(f"{work}, gpt2", "CTranslate2", theirs.seconds / ours.seconds, goal, detail)
