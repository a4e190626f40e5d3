from pathlib import Path

from leaklens.base.storage.files import write_json
from leaklens.base.storage.schemas import PAIRS
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.tables import INVENTORY
from leaklens.remedies.scrubbing.people import check_people


def run(
    pairs: list[Path],
    shards: list[Path],
    reading: Reading,
    people: list[str],
    checked: Path,
    inventory: Path | None = None,
) -> None:
    tables = [*map(PAIRS.read, pairs), *([INVENTORY.read(inventory)] if inventory else [])]
    check_people(people, tables, shards, reading)
    write_json(checked, {"people": len(people)})
