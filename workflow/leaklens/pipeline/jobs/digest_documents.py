from pathlib import Path

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.remedies.scrubbing.duplicates import DIGESTS, digest_shard


def run(shard: Path, reading: Reading, digests: Path, near: bool = False) -> None:
    found = digest_shard(shard, reading, near=near, checkpoint=Checkpoint(digests))
    DIGESTS.write(found, digests, private=True)
