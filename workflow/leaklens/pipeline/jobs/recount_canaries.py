from pathlib import Path
from typing import Any

from leaklens.config.counting import Engine, ScanSettings
from leaklens.pipeline.jobs import scan


def run(
    shard: Path,
    pairs: Path,
    settings: ScanSettings,
    engine: Engine,
    cache: Path,
    threads: int,
    offsets: Path,
) -> dict[str, Any]:
    return scan.run(shard, pairs, settings, engine, cache, threads, offsets)
