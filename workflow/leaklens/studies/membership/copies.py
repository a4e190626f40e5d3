"""How often the members' corpus holds each tested document, alone or inside a longer one.

Only the words count, so that a copy is found whatever its spacing, punctuation and letter case.
"""

from collections import Counter
from typing import Any

import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.corpus import Document, Shard, pass_over
from leaklens.studies.membership.documents import opening
from leaklens.studies.membership.schemas import COPIES
from leaklens.studies.memorization.duplicates import DuplicateCounter
from leaklens.studies.memorization.fingerprints import fingerprint
from leaklens.studies.memorization.schemas import FINGERPRINTS

SHORTEST_PASSAGE = 64
"""In bytes. A shorter text stands inside others by chance, so only equal documents are its copies."""

_COUNTED = pl.Schema({"text_id": pl.Int64, "copies": pl.Int64})


def words_of(texts: pl.Series) -> pl.Series:
    """Return each text's words in lower case, with one space between them and at each end."""
    plain = " " + texts.str.normalize("NFKD").str.to_lowercase() + " "
    return plain.str.replace_all(r"[^\p{L}\p{N}\p{M}]+", " ")


def with_words(documents: pl.DataFrame) -> pl.DataFrame:
    """Adds the `words` to look for, and a `text_id` that documents with the same words share."""
    words = words_of(documents["text"])
    # A cut may lie inside a word.
    sought = words.str.strip_chars_end().zip_with(documents["cut"], words)
    first = pl.col("document_id").min().over("words")
    return documents.with_columns(words=sought).with_columns(text_id=first.cast(pl.Int64))


def count_copies(
    shard: Shard, documents: pl.DataFrame, tokens: int, checkpoint: Checkpoint | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Count the DOCUMENTS' copies in a shard. Return a COPIES frame, and the shard's notes."""
    documents = with_words(documents)
    distinct = documents.unique("text_id", maintain_order=True)
    is_long = pl.col("words").str.len_bytes() >= SHORTEST_PASSAGE
    long = pl.DataFrame(
        [
            (*fingerprint(words.encode(), SHORTEST_PASSAGE), text_id)
            for words, text_id in distinct.filter(is_long)["words", "text_id"].iter_rows()
        ],
        pl.Schema({**FINGERPRINTS.columns, "text_id": pl.Int64}),
        orient="row",
    ).sort("whole_hash", "digest")
    short = distinct.filter(~is_long).select("text_id", words=pl.col("words").str.strip_chars())
    finder, long_ids = DuplicateCounter(long, SHORTEST_PASSAGE), long["text_id"].to_list()

    def count(read: list[Document]) -> pl.DataFrame:
        texts = [document.text for document in read]
        joined = "\n".join(words_of(pl.Series(texts, dtype=pl.String))).encode()
        found = Counter(long_ids[row] for row in finder.find(joined))
        if len(short):
            equal = _openings(texts, tokens).to_frame("words").join(short, on="words")
            found.update(equal["text_id"])
        return pl.DataFrame(list(found.items()), _COUNTED, orient="row")

    counted, notes = pass_over(shard, count, checkpoint, lambda f: f.group_by("text_id").sum())
    copies = documents.join(counted, on="text_id").select(*COPIES.columns)
    return copies.sort("document_id"), notes


def count_plainly(texts: list[str], documents: pl.DataFrame, tokens: int) -> list[int]:
    """Each document's copies among `texts`, with no hashing."""
    corpus = "\n".join(words_of(pl.Series(texts, dtype=pl.String)))
    whole = Counter(_openings(texts, tokens))
    return [
        _occurrences(words, corpus)
        if len(words.encode()) >= SHORTEST_PASSAGE
        else whole[words.strip()]
        for words in with_words(documents)["words"]
    ]


def _openings(texts: list[str], tokens: int) -> pl.Series:
    openings = pl.Series([opening(text, tokens) for text in texts], dtype=pl.String)
    return words_of(openings).str.strip_chars()


def _occurrences(words: str, corpus: str) -> int:
    """Count the places of `words`. Unlike `str.count`, it takes those that overlap."""
    count, place = 0, -1
    while (place := corpus.find(words, place + 1)) >= 0:
        count += 1
    return count
