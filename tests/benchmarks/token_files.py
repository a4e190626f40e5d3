"""The scan of a Megatron file, beside the same text in zstd and the library's decoding alone."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import SHARED_DATA, Line, timed_in_turns
from leaklens.config.counting import ScanSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.corpus.token_decoding import decoder_named
from leaklens.corpus.write import write_shard
from leaklens.counting.scan import scan_shard

FOLDER = SHARED_DATA / "megatron"
PAIRS = pl.DataFrame(
    {"pair_id": [0, 1], "subject": ["Obama", "Paris"], "object": ["Kenya", "France"]}
)


def lines(quick):
    """The documents are repeated, each time further apart than zstd looks back."""
    copies, reading = 3 if quick else 12, Reading(tokenizer=str(FOLDER))
    ids = np.fromfile(FOLDER / "openwebtext_text_document.bin", "<u2")
    decoder = decoder_named(str(FOLDER))
    bounds = [0, *(np.flatnonzero(ids == decoder.delimiters[0]) + 1).tolist()]
    with tempfile.TemporaryDirectory() as folder:
        tokens, text = Path(folder, "a.bin"), Path(folder, "a.jsonl.zst")
        np.tile(ids, copies).tofile(tokens)
        documents = [{"text": one.text} for one in Shard(tokens, reading).documents()]
        write_shard(text, documents, private=False)
        ours, packed, library = timed_in_turns(
            lambda: scan_shard(tokens, PAIRS, ScanSettings(kind="fact", reading=reading)),
            lambda: scan_shard(text, PAIRS, ScanSettings(kind="fact")),
            lambda: decoder.texts_slowly(ids, bounds),
            repeats=3,
        )
    assert ours.result[0].equals(packed.result[0])
    megabytes = sum(len(one["text"].encode()) for one in documents) / 1e6
    detail = f"{megabytes:.0f} MB of text at {megabytes / ours.seconds:.0f} MB/s"
    work = "Scan of token ids"
    yield Line(work, "the same text in zstd", packed.seconds / ours.seconds, 1, detail)
    yield Line(work, "`decode_batch` alone", copies * library.seconds / ours.seconds, 5)
