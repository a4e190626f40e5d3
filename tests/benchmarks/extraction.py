"""Extraction against `generate` in batches of 16."""

import tempfile
from pathlib import Path

from benchmarks.decoding import PEER_BATCH, load_engine, peer_generate
from benchmarks.measure import SHARED_DATA, Line, timed
from leaklens.config.memorization import ExtractSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.memorization.extraction import extract
from leaklens.studies.memorization.given import read_sequences
from leaklens.studies.memorization.tokenizer import load_tokenizer
from sampled import sample_corpus

CONTEXT = SUFFIX = 50


def lines(quick: bool) -> list[Line]:
    if not SHARED_DATA.is_dir():
        return []
    engine = load_engine()
    ruler = load_tokenizer(engine.model.folder / "tokenizer.json")
    size, batches = (48, 1) if quick else (200, 2)
    shard = Shard(SHARED_DATA / "wikipedia/00.jsonl.zst", Reading())
    with tempfile.TemporaryDirectory() as folder:
        sampled = sample_corpus(
            Path(folder), [shard], ruler, tokens=CONTEXT + SUFFIX, size=size, count=2 * size
        )
    memorized = read_sequences(SHARED_DATA / "memorized/gpt-neo-125m.jsonl", ruler).head(size)
    return [
        _compare("a uniform sample", engine, ruler, sampled.filter("uniform"), batches, goal=2.5),
        _compare("memorized text", engine, ruler, memorized, 1, all_extractable=True),
    ]


def _compare(name, engine, ruler, sequences, peer_batches, *, goal=None, all_extractable=False):
    settings = ExtractSettings(context_tokens=[CONTEXT], suffix_tokens=SUFFIX)
    part = sequences["tokens"].to_list()[: peer_batches * PEER_BATCH]
    contexts, wall = [tokens[:CONTEXT] for tokens in part], engine.model.gpus > 0
    ours = timed(lambda: extract(engine, sequences, ruler, settings)[0]["extractable"], wall=wall)
    theirs = timed(
        lambda: peer_generate(engine.model, contexts, SUFFIX, past_the_end=True), wall=wall
    )
    expected = [new == tokens[CONTEXT:] for new, tokens in zip(theirs.result, part, strict=True)]
    assert ours.result.head(len(part)).to_list() == expected, "the verdicts differ"
    assert ours.result.all() or not all_extractable, "a memorized sequence was not extracted"
    our_time, their_time = ours.seconds / sequences.height, theirs.seconds / len(part)
    return Line(
        f"Extraction from {name}, gpt-neo-125m",
        "generate, 50 tokens",
        their_time / our_time,
        goal,
        detail=f"{our_time * 1000:.0f} ms a sequence over {sequences.height}, of which "
        f"{ours.result.sum()} extractable; the peer {their_time * 1000:.0f} ms over the first "
        f"{len(part)}",
    )
