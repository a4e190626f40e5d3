from pathlib import Path

from leaklens.config.reading import Reading
from leaklens.mitigation.scrub_duplicates import DIGESTS, digest_shard
from leaklens.storage.checkpoint import Checkpoint


def run(shard: Path, reading: Reading, digests: Path, near: bool = False) -> None:
    found = digest_shard(shard, reading, near=near, checkpoint=Checkpoint(digests))
    DIGESTS.write(found, digests, private=True)
