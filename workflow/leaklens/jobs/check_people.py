from pathlib import Path

from leaklens.config.reading import Reading
from leaklens.inventory.tables import INVENTORY
from leaklens.mitigation.scrub_people import check_people
from leaklens.storage.files import write_json
from leaklens.storage.schemas import PAIRS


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
