from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.corpus_text import RETAINED, find_retained
from leaklens.base.storage.schemas import PAIRS
from leaklens.corpus.reading import Reading
from leaklens.counting.recognizer import Recognizer


def run(
    pairs: list[Path], kinds: list[str], shard: Path, reading: Reading, retained: Path
) -> dict[str, Any]:
    known = [
        Recognizer(PAIRS.read(file).with_columns(kind=pl.lit(kind)), ["object"])
        for file, kind in zip(pairs, kinds, strict=True)
    ]
    texts = find_retained(shard, reading, known)
    RETAINED.write(texts, retained, private=True)
    return {"texts": len(texts)}
