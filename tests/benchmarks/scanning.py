"""The scan beside its peers. Automata are built before the clock starts, ours and theirs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks import scan_peers, workloads
from benchmarks.measure import Line, timed, timed_in_turns
from benchmarks.workloads import Workload
from corpora import pairs_of, write_lines
from leaklens.base.storage.schemas import SCAN
from leaklens.config.counting import CountSettings, Engine, ScanSettings
from leaklens.counting.merge import merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS

LIMIT = "zstd and JSON parsing alone"
REGEX_SAMPLE_CHARACTERS = 50_000


def counts(
    workload: Workload, kind: str, folder: Path, *, engine: Engine = "fast", threads: int = 1
) -> pl.DataFrame:
    """All that the workflow does from shards to counts, the files in between included."""
    settings = ScanSettings(kind=kind, verbatim_pattern=KINDS[kind].verbatim_pattern)
    scans = [folder / f"scan-{number}.parquet" for number in range(len(workload.shards))]
    for shard, path in zip(workload.shards, scans, strict=True):
        scan, notes = scan_shard(
            shard, workload.pairs, settings, engine=engine, threads=threads, cache=folder
        )
        SCAN.write(scan, path, notes=notes)
    return merge_scans(scans, workload.pairs, CountSettings())


def lines(quick: bool) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as name:
        folder, repeats = Path(name), 2 if quick else 5
        facts = workloads.facts(folder)
        facts = facts._replace(shards=facts.shards[:1]) if quick else facts
        yield from _fact_lines(facts, folder, repeats)
        for kind, people in (("email", 3_300), ("phone", 3_100)):
            workload = workloads.contacts(kind, people, facts.shards[0], folder)
            yield _personal_line(workload, kind, folder, repeats)
        yield _threads_line(facts, folder, repeats)


def _fact_lines(workload: Workload, folder: Path, repeats: int) -> Iterator[Line]:
    work = f"Scan for {workload.name}, from .zst to counts, one core"
    rows = workload.pairs.select("subject", "object").rows()
    labels = sorted({label for row in rows for label in row})
    texts = [text.encode() for text in scan_peers.read_texts(workload.shards)]
    megabytes = sum(map(len, texts)) / 1e6
    # Peers that start from text in memory get every fourth document, to keep the run short.
    sample = texts[::4]
    sample_megabytes = sum(map(len, sample)) / 1e6
    del texts
    hyperscan = scan_peers.Hyperscan(labels)
    counts(workload._replace(shards=workload.shards[:1]), "fact", folder)
    ours, limit, in_hyperscan, *in_rust = timed_in_turns(
        partial(counts, workload, "fact", folder),
        partial(_characters, workload),
        partial(hyperscan.match, sample),
        *(partial(match, sample) for match in scan_peers.rust_matchers(labels)),
        repeats=repeats,
    )
    speed = megabytes / ours.seconds

    def line(peer: str, peer_speed: float, goal: float | None) -> Line:
        detail = f"{speed:.0f} against {peer_speed:.3g} MB/s"
        return Line(work, peer, speed / peer_speed, goal, detail)

    thresholds = CountSettings().aes.thresholds
    in_python = timed(partial(scan_peers.python_pairing(rows, thresholds), workload.shards))
    columns = ["subject_count", "object_count", *(f"cooc_{d}" for d in thresholds)]
    assert ours.result.select(columns).rows() == [
        (*row[:2], *(sum(row[2 : 3 + i]) for i in range(len(thresholds))))
        for row in in_python.result
    ]
    yield line("pyahocorasick with pairing in Python", megabytes / in_python.seconds, 6)

    decoded = [text.decode() for text in sample]
    assert {run.result for run in in_rust} == {_mentions(decoded, labels, "substring", folder)}
    assert sum(map(hyperscan.mentions, sample)) == _mentions(decoded, labels, "word", folder)
    matchers = {"Hyperscan": in_hyperscan.seconds, "ahocorasick_rs": min(in_rust).seconds}
    for name, seconds in matchers.items():
        yield line(f"{name}, matching only", sample_megabytes / seconds, 2)
    yield line(LIMIT, megabytes / limit.seconds, 0.25)

    start = ["\n".join(decoded[:100])[:REGEX_SAMPLE_CHARACTERS]]
    in_regexes = timed(partial(scan_peers.regex_matcher(labels), start))
    assert in_regexes.result == _mentions(start, labels, "substring", folder)
    regex_speed = len(start[0].encode()) / 1e6 / in_regexes.seconds
    yield line("one regex for each label, as in the paper", regex_speed, None)


def _characters(workload: Workload) -> int:
    return sum(map(len, scan_peers.read_texts(workload.shards)))


def _mentions(texts: list[str], labels: list[str], match: str, folder: Path) -> int:
    shard = write_lines(folder / "sample.jsonl", texts)
    pairs = pairs_of([(label, "\0") for label in labels])
    scan, _ = scan_shard(shard, pairs, ScanSettings(kind="fact", match=match))
    return scan["subject_count"].sum()


def _personal_line(workload: Workload, kind: str, folder: Path, repeats: int) -> Line:
    expected = counts(workload, kind, folder, engine="reference")
    assert counts(workload, kind, folder).equals(expected) and expected["aes"].sum() > 0
    ours, limit = timed_in_turns(
        partial(counts, workload, kind, folder), partial(_characters, workload), repeats=repeats
    )
    megabytes = sum(len(text.encode()) for text in scan_peers.read_texts(workload.shards)) / 1e6
    detail = f"{megabytes / ours.seconds:.0f} against {megabytes / limit.seconds:.0f} MB/s"
    work = f"Scan for {workload.name}, from .zst to counts, one core"
    return Line(work, LIMIT, limit.seconds / ours.seconds, 0.3, detail)


def _threads_line(workload: Workload, folder: Path, repeats: int) -> Line:
    shard = workloads.concatenated(workload.shards * 2, folder / "one.jsonl.zst")
    scan = partial(scan_shard, shard, workload.pairs, ScanSettings(kind="fact"), cache=folder)
    # One thread's speed swings with the machine's other guests, so neighbouring runs are compared.
    ratios = []
    for _ in range(2 * repeats - 1):
        one, two = timed(scan, wall=True), timed(partial(scan, threads=2), wall=True)
        assert one.result[0].equals(two.result[0]) and one.result[1] == two.result[1]
        ratios.append(one.seconds / two.seconds)
    detail = f"the median of {len(ratios)} rounds, from {min(ratios):.2f}x to {max(ratios):.2f}x"
    return Line("One shard on two threads", "one thread", median(ratios), 1.6, detail)
