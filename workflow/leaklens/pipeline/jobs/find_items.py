from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in
from leaklens.items.inventory.tables import FOUND


def run(
    shard: Path, reading: Reading, patterns: list[str], region: str | None, found: Path
) -> dict[str, Any]:
    items, notes = items_in(
        shard, reading, by_rules(Rules(patterns, region)), region, Checkpoint(found)
    )
    FOUND.write(items, found, private=True, notes=notes)
    return notes
