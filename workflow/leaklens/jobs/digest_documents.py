from pathlib import Path

from leaklens.config.reading import Reading
from leaklens.mitigation.scrub_duplicates import DIGESTS, digest_shard


def run(shard: Path, reading: Reading, digests: Path, near: bool = False) -> None:
    DIGESTS.write(digest_shard(shard, reading, near=near), digests, private=True)
