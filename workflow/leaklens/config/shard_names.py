"""The names that shards go by. How a shard is read follows from its first bytes."""

SHARD_SUFFIXES = (
    ".jsonl.zst",
    ".json.zst",
    ".jsonl.zstd",
    ".jsonl.gz",
    ".json.gz",
    ".jsonl",
    ".ndjson",
    ".parquet",
)


def is_shard_name(name: str) -> bool:
    """Hidden files are no shards: macOS leaves a `._` twin beside each file that it copies."""
    return name.lower().endswith(SHARD_SUFFIXES) and not name.startswith(".")
