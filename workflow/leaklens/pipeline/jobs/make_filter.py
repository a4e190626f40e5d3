from pathlib import Path
from typing import Any

from leaklens.base.storage.files import write_text
from leaklens.base.storage.schemas import PEOPLE
from leaklens.counting.recognizer import NAME
from leaklens.items.inventory.tables import INVENTORY
from leaklens.items.pairs.labels import aliases_of
from leaklens.remedies.access_request import with_kind_keys
from leaklens.remedies.filtering.item_filter import ItemFilter, Label


def run(
    allow: list[str],
    kinds: list[str],
    region: str | None,
    item_filter: Path,
    people: Path | None = None,
    inventory: Path | None = None,
) -> dict[str, Any]:
    frames = [PEOPLE.read(people)] if people else []
    if inventory:  # All of it, and not only the sample that was asked for.
        frames.append(with_kind_keys(INVENTORY.read(inventory), region))
    labels: set[Label] = set()
    for frame in frames:
        for role, own in (("subject", [NAME] * len(frame)), ("object", frame["kind"])):
            for kind, label, aliases in zip(own, frame[role], aliases_of(frame, role), strict=True):
                labels |= {(kind, written) for written in (label, *aliases) if written}
    write_text(item_filter, ItemFilter.of(labels, allow, kinds).dumps(), private=True)
    return {"labels": len(labels)}
