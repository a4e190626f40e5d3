from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.items.inventory.merge import merged
from leaklens.items.inventory.selection import not_read
from leaklens.items.inventory.tables import FOUND, INVENTORY


def run(
    found: list[Path],
    allow: list[str],
    region: str | None,
    absent: list[str],
    inventory: Path,
    detected: tuple[Path, ...] = (),
) -> dict[str, Any]:
    items, notes = merged(
        map(FOUND.read, found), map(FOUND.read, detected), allow=allow, region=region
    )
    if present := [kind for kind in absent if kind in notes["items"]]:
        raise InputError(
            f"The corpus holds items of the kind {', '.join(present)}, which `inventory.absent` "
            "says it lacks. Take that out of the list, so that they are asked for."
        )
    notes["detected_kinds"] = FOUND.notes(detected[0])["kinds"] if detected else []
    notes["unread"] = not_read(map(FOUND.notes, found))
    INVENTORY.write(items, inventory, private=True, notes=notes | {"allow": [allow, region]})
    return notes
