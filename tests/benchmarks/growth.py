"""Tracing answers and the blind baseline, each beside a tenth of its work."""

import re
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks.measure import SHARED_DATA, Line, timed_in_turns
from benchmarks.scan_peers import read_texts
from corpora import write_lines
from leaklens.corpus.reading import Reading
from leaklens.counting.origins.look_up import look_up_in_shard
from leaklens.counting.origins.produced import PRODUCED
from leaklens.studies.membership.blind import blind_baseline
from leaklens.studies.membership.schemas import COPIES


def lines(quick):
    articles = list(read_texts(sorted((SHARED_DATA / "wikipedia").glob("*.zst"))[:2]))
    words = max(articles, key=len).split()[:300]
    with tempfile.TemporaryDirectory() as folder:
        tracings = [_tracing(Path(folder), words, 10 * scale, 100 * scale) for scale in (10, 1)]
        yield _growth("Tracing 100 texts in 1,000 copies of their source", *tracings, goal=0.7)
    starts = ((text, at) for text in articles for at in range(0, len(text) - 1_000, 1_000))
    texts = [text[at : at + 1_000] for text, at in islice(starts, 2_000 if quick else 20_000)]
    baselines = [_baseline(texts), _baseline(texts[::10])]
    yield _growth(f"The blind baseline of {len(texts):,} documents", *baselines, goal=1)


def _growth(work, whole, tenth, goal):
    large, small = timed_in_turns(whole, tenth, repeats=2)
    detail = f"{large.seconds:.2f} s against {small.seconds:.2f} s"
    return Line(work, "a tenth of each, per unit", 10 * small.seconds / large.seconds, goal, detail)


def _tracing(folder, words, samples, copies):
    documents = [f"File {number}\n{' '.join(words)}" for number in range(copies)]
    shard = write_lines(folder / f"{copies}.jsonl", documents)
    texts = [" ".join(words[first:][:100]) for first in range(0, 200, 200 // samples)]
    bounds = [[0, *(word.end() for word in re.finditer(r"\S+", text))] for text in texts]
    sampled = pl.DataFrame({"text": texts, "bounds": bounds})
    return partial(
        look_up_in_shard, shard, Reading(), pl.Schema(PRODUCED.columns).to_frame(), sampled
    )


def _baseline(texts):
    documents = pl.DataFrame({"text": texts}).with_columns(
        document_id=(row := pl.int_range(pl.len())),
        member=row % 2 == 0,
        shard_number=0,
        line=row,
        cut=False,
    )
    return partial(blind_baseline, documents, pl.Schema(COPIES.columns).to_frame(), 0)
