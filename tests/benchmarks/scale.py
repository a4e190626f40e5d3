"""How the time and memory of counting grow. Each case runs in a process of its own."""

import multiprocessing
import random
import re
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks import workloads
from benchmarks.measure import Line, timed
from benchmarks.scan_peers import read_texts
from benchmarks.workloads import Workload
from corpora import pairs_of, write_lines
from leaklens.base.storage.schemas import PAIRS, SCAN
from leaklens.config.counting import CountSettings, ScanSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.corpus.write import write_shard
from leaklens.counting.index import load_index
from leaklens.counting.merge import merge_passages, merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.matching import Matching
from leaklens.studies.memorization.duplicates import count_occurrences
from leaklens.studies.memorization.fingerprints import fingerprint, head_bytes
from leaklens.studies.memorization.schemas import FINGERPRINTS

FACTS = ScanSettings(kind="fact")
LINEAR = 0.7
"""The least speed at ten times the size, over that at the smaller size, that counts as linear."""


class Cost(NamedTuple):
    seconds: float
    peak_gb: float
    answer: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s and {self.peak_gb:.2f} GB"


def lines(quick: bool) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as name:
        folder, divisor = Path(name), 10 if quick else 1
        facts = workloads.facts(folder)
        facts = facts._replace(shards=facts.shards[:1]) if quick else facts
        pairs = folder / "pairs.parquet"
        PAIRS.write(facts.pairs, pairs)
        _cost(_build, pairs)
        corpus = workloads.concatenated(facts.shards, folder / "once.zst")
        once = _cost(_scan, corpus, pairs)
        scan = pairs.with_suffix(".scan").rename(folder / "once.scan")

        tenfold = _cost(_scan, workloads.concatenated([corpus] * 10, folder / "ten.zst"), pairs)
        assert tenfold.answer == 10 * once.answer and tenfold.peak_gb < 1
        yield _growth("Ten times the corpus", tenfold, once)
        for count in (10 * len(facts.pairs) // divisor, 1_000_000 // divisor):
            yield _more_pairs(facts, count, corpus, once, folder)
        yield from _odd_shapes(facts, pairs, divisor, folder)
        yield _duplicates_line(corpus, 1_000_000 // divisor)
        shards = 1_650 // divisor
        many, few = _cost(_merge, scan, pairs, shards), _cost(_merge, scan, pairs, shards // 10)
        assert many.answer == shards * once.answer
        yield _growth(f"Merging {shards:,} scans, with their passages", many, few)


def _growth(work: str, large: Cost, small: Cost) -> Line:
    ratio = 10 * small.seconds / large.seconds
    return Line(work, "a tenth of it, per unit", ratio, LINEAR, f"{large} against {small}")


def _more_pairs(facts: Workload, count: int, corpus: Path, usual: Cost, folder: Path) -> Line:
    """The further subjects are two of the corpus's own capitalized words, so prefixes do match."""
    rng = random.Random(2)
    sample = " ".join(islice(read_texts(facts.shards), 1_000))
    words = sorted(set(re.findall(r"\b[A-Z][a-z]+\b", sample)))
    rows = facts.pairs.select("subject", "object").rows()
    objects = [label for _, label in rows]
    rows += [
        (" ".join(rng.choices(words, k=2)), rng.choice(objects)) for _ in range(count - len(rows))
    ]
    pairs = folder / "more.parquet"
    PAIRS.write(pairs_of(rows), pairs)
    build, scan = _cost(_build, pairs), _cost(_scan, corpus, pairs)
    assert max(build.peak_gb, scan.peak_gb) < 8 and scan.answer >= usual.answer
    detail = f"{scan} against {usual}; building the automaton, once: {build}"
    peer = f"{len(facts.pairs):,} pairs"
    return Line(f"{len(rows):,} pairs", peer, usual.seconds / scan.seconds, detail=detail)


def _odd_shapes(facts: Workload, pairs: Path, divisor: int, folder: Path) -> Iterator[Line]:
    text = " ".join(islice(read_texts(facts.shards), 1_500))[: 10_000_000 // divisor]
    subject, label = facts.pairs.select("subject", "object").row(0)
    sentence = f"{subject} and {label}. "
    tiny, repeats = 100_000 // divisor, 10_000 // divisor
    snippets = [text[start : start + 40] for start in range(0, 40 * tiny, 40)]
    shapes = {
        f"One document of {len(text) / 1e5:.0f} MB": lambda n: [text * n],
        f"{10 * tiny:,} documents of 40 characters": lambda n: islice(cycle(snippets), n * tiny),
        f"One pair {10 * repeats:,} times in a document": lambda n: [sentence * repeats * n],
    }
    for work, texts in shapes.items():
        costs = []
        for size in (10, 1):
            write_shard(folder / "odd.zst", ({"text": one} for one in texts(size)), private=False)
            costs.append(_cost(_scan, folder / "odd.zst", pairs))
        assert abs(costs[0].answer / costs[1].answer - 10) < 0.1
        yield _growth(work, *costs)


def _duplicates_line(corpus: Path, candidates: int) -> Line:
    ours, reading = _cost(_count_duplicates, corpus, candidates), _cost(_read, corpus)
    assert ours.peak_gb < 4
    work, detail = f"Duplicate counts of {candidates:,} candidates", f"{ours} against {reading}"
    return Line(work, "zstd and JSON parsing alone", reading.seconds / ours.seconds, detail=detail)


def _cost(prepare: Callable, *arguments: object) -> Cost:
    # A process that is forked from this one, or spawned by it, inherits its peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_measure, prepare, *arguments).result()


def _measure(prepare: Callable, *arguments: object) -> Cost:
    seconds, answer = timed(prepare(*arguments))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), answer)


def _load_kernels(folder: Path) -> None:
    scan_shard(write_lines(folder / "small.jsonl", ["a b"]), pairs_of([("a", "b")]), FACTS)


def _build(pairs: Path) -> Callable[[], int]:
    frame = PAIRS.read(pairs)
    _load_kernels(pairs.parent)
    return lambda: load_index(frame, Matching(KINDS["fact"]), None, pairs.parent).label_count


def _scan(shard: Path, pairs: Path) -> Callable[[], int]:
    frame = PAIRS.read(pairs)
    _load_kernels(pairs.parent)

    def work() -> int:
        scan, _ = scan_shard(shard, frame, FACTS, cache=pairs.parent)
        SCAN.write(scan, pairs.with_suffix(".scan"))
        return scan["subject_count"].sum()

    return work


def _read(shard: Path) -> Callable[[], int]:
    return lambda: sum(map(len, read_texts([shard])))


def _count_duplicates(shard: Path, candidates: int) -> Callable[[], int]:
    """As in a large corpus, few candidates come from this shard. The rest are random fingerprints."""
    tokens, size = 500, 2_000
    texts = (text.encode() for text in read_texts([shard]))
    own = {text[100 : 100 + size] for text in texts if len(text) >= 100 + size}
    real = [fingerprint(text, head_bytes(tokens)) for text in own]
    hashes = np.random.default_rng(0).integers(0, 2**64, (2, candidates - len(own)), np.uint64)
    absent = pl.DataFrame({"head_hash": hashes[0], "whole_hash": hashes[1]}).with_columns(
        digest=pl.col("whole_hash").cast(pl.String).cast(pl.Binary), bytes=pl.lit(size, pl.Int64)
    )
    marks = pl.concat(
        [pl.DataFrame(real, FINGERPRINTS.columns, orient="row"), absent], how="diagonal"
    ).sort("whole_hash")

    def work() -> int:
        found, _ = count_occurrences(Shard(shard, Reading()), marks, tokens)
        assert found.height == len(own)
        return found.height

    return work


def _merge(scan: Path, pairs: Path, shards: int) -> Callable[[], int]:
    def work() -> int:
        merge_passages({str(number): scan for number in range(shards)})
        counts = merge_scans([scan] * shards, PAIRS.read(pairs), CountSettings())
        return counts.select(pl.sum("subject_count")).item()

    return work
