"""Small shards and tables of pairs for tests."""

import json

import polars as pl


def write_lines(path, texts, *, escaped=True):
    """A plain JSON Lines shard with one document for each text."""
    lines = (json.dumps({"text": text}, ensure_ascii=escaped) + "\n" for text in texts)
    path.write_bytes("".join(lines).encode("utf-8", "backslashreplace"))
    return path


def pairs_of(rows):
    """A PAIRS frame from (subject, object) rows. As in a sample, ids are not row numbers."""
    return pl.DataFrame(
        [(3 * row + 1, subject, label, None) for row, (subject, label) in enumerate(rows)],
        {"pair_id": pl.Int64, "subject": pl.String, "object": pl.String, "relation": pl.String},
        orient="row",
    )


def records_of(shard):
    """Each of a shard's documents, with all its fields."""
    for batch in shard.batches(all_fields=True):
        yield from (batch.whole_record(document.line) for document in batch.documents())
