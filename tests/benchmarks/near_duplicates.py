"""MinHash on real licence texts, beside the exact overlap of every two documents."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.measure import SHARED_DATA, Line, timed
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.remedies.scrubbing.duplicates import DIGESTS, digest_shard, find_repeats

SHARD = SHARED_DATA / "licenses/00.jsonl.zst"


def dropped(near):
    with tempfile.TemporaryDirectory() as folder:
        DIGESTS.write(digest_shard(SHARD, Reading(), near=near), path := Path(folder, "digests"))
        return find_repeats([path])["line"].to_numpy() - 1


def overlaps(texts):
    """Each text's greatest Jaccard similarity to an earlier one, over runs of five words."""
    runs = CountVectorizer(token_pattern=r"[^\W_]+", ngram_range=(5, 5), binary=True)
    held = runs.fit_transform(texts)
    shared, sizes = (held @ held.T).toarray(), held.sum(axis=1).A1
    return np.tril(shared / np.maximum(sizes[:, None] + sizes - shared, 1), -1).max(axis=1)


def lines(quick):
    texts = [document.text for document in Shard(SHARD, Reading()).documents()]
    dropped(near=True)  # Loads the library.
    ours, exact = timed(lambda: dropped(near=True)), timed(lambda: overlaps(texts))
    goes = np.isin(np.arange(len(texts)), ours.result)
    close, far = exact.result >= 0.85, exact.result < 0.5
    detail = (
        f"of {len(texts):,} texts {len(dropped(near=False))} are equal and {goes.sum()} near; drops "
        f"{goes[close].sum()} of {close.sum()} at 0.85 or more, {goes[far].sum()} of {far.sum()} under "
        f"0.5; {sum(map(len, texts)) / 1e6 / ours.seconds:.1f} MB/s"
    )
    yield Line("Near-duplicates", "comparing all pairs", exact.seconds / ours.seconds, None, detail)
