"""An erasure with its proof, in every format, at one size and at ten times that."""

import json
import random
import tempfile
from pathlib import Path

import polars as pl

import invented_chats
from benchmarks.measure import LEAKLENS, Line, cost, timed, whole_tree
from leaklens.base.compression import ZSTD
from leaklens.base.storage.files import sha256_of
from leaklens.corpus.formats.text_files import listing_shard
from leaklens.corpus.reading import Reading
from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target, for_erasure

NAME, ADDRESS = "Zoë Marsh", "zoe.marsh@example.org"
WORDS = "the order was sent on Monday and has not come, so please look into it. Café 42".split()  # noqa: SIM905


def table(rows):
    """One row in fifty is hers. Every row has its own category."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=200)) for _ in range(rows)]
    texts[::50] = [f"{text} {NAME} has {ADDRESS}" for text in texts[::50]]
    by = pl.Series([f"customer {row}" for row in range(rows)], dtype=pl.Categorical)
    return pl.DataFrame({"text": texts, "by": by})


def text_files(frame, path):
    files = [path.with_name(f"{number}.txt") for number in range(len(frame))]
    for file, text in zip(files, frame["text"], strict=True):
        file.write_text(text)
    path.write_bytes(listing_shard(path.parent, files, list(map(sha256_of, files))))


def compressed(frame, path):
    with path.open("wb") as file, ZSTD.writer(file) as stream:
        stream.write(frame.write_ndjson().encode())


def one_record(frame, path):
    turns = [{"role": "user", "content": text} for text in frame["text"]]
    path.write_text(json.dumps({"messages": turns}))


WRITERS = {
    "JSON Lines": pl.DataFrame.write_ndjson,
    "JSON Lines, zstd": compressed,
    "JSON Lines, all in one record": one_record,
    "JSON array": pl.DataFrame.write_json,
    "CSV": pl.DataFrame.write_csv,
    "Parquet": pl.DataFrame.write_parquet,
    "Arrow file": pl.DataFrame.write_ipc,
    "Arrow stream": pl.DataFrame.write_ipc_stream,
    "text files": text_files,
}


def erasure(write, rows):
    """CPU seconds, and the copy's bytes. One row in a hundred is dropped."""
    pairs = pl.DataFrame({"subject": [NAME], "object": [ADDRESS]})
    scrubber = Scrubber(for_erasure([Target(pairs, KINDS["email"], "word")], [NAME]), "#", False)
    with tempfile.TemporaryDirectory() as folder:
        source, copy = Path(folder, "source"), Path(folder, "copy")
        write(table(rows), source)
        drop = range(2, rows, 100)
        seconds, notes = timed(lambda: scrub_shard(source, copy, Reading(), scrubber, drop))
        assert notes["replacements"] == 2 * rows // 50
        return seconds, copy.stat().st_size, notes["characters"]


def without_a_config(chats):
    """CPU seconds of the whole command. The customers' phone numbers share their endings."""
    records = [one for seed in range(chats // 200) for one in invented_chats.support(200, seed)]
    with tempfile.TemporaryDirectory() as folder:
        invented_chats.write(Path(folder, "chats.jsonl"), records)
        seconds, _, said = whole_tree(
            folder, LEAKLENS, "scrub", "--in", "chats.jsonl", "--out", "clean"
        )
    assert f"{chats:,} of {chats:,} records changed" in said, said
    return seconds


def lines(quick):
    small, large = (without_a_config(chats // (10 if quick else 1)) for chats in (2_000, 20_000))
    yield cost("leaklens scrub of 20,000 support chats", large, "s", under=30)
    yield Line(
        "The same", "a tenth of them", large / small, 10, f"{small:.1f} s", less_is_better=True
    )
    rows = 100 if quick else 500
    erasure(
        pl.DataFrame.write_parquet, 50
    )  # Loads libraries and word lists, and compiles the patterns.
    for name, write in WRITERS.items():
        (small, small_size, _), (large, size, characters) = (
            erasure(write, n * rows) for n in (1, 10)
        )
        detail = (
            f"{characters / 1e6:.1f} MB of text at {characters / 1e6 / large:.2f} MB/s; "
            f"{large / small:.1f} times the time and {size / small_size:.1f} times the output"
        )
        yield Line(f"Erasure in {name}", "a tenth of it, per byte", 10 * small / large, 0.7, detail)
