from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.inventory.rules import Rules
from leaklens.inventory.scan import by_rules, items_in
from leaklens.inventory.tables import FOUND
from leaklens.storage.checkpoint import Checkpoint


def run(
    shard: Path, reading: Reading, patterns: list[str], region: str | None, found: Path
) -> dict[str, Any]:
    items, notes = items_in(
        shard, reading, by_rules(Rules(patterns, region)), region, Checkpoint(found)
    )
    FOUND.write(items, found, private=True, notes=notes)
    return notes
