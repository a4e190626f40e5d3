from pathlib import Path
from typing import Any

from leaklens.base.storage.schemas import PAIRS
from leaklens.items.inventory.selection import asked_pairs
from leaklens.items.inventory.tables import INVENTORY
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.discover import merge_discovered
from leaklens.items.pairs.labels import check_aliases
from leaklens.items.pairs.load import load_pairs
from leaklens.items.pairs.table_settings import TableReading


def run(
    kind: str,
    pairs: Path,
    source: Path | None = None,
    discovered: tuple[Path, ...] = (),
    inventory: Path | None = None,
    limit: int = 0,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: tuple[str, ...] = (),
    table: TableReading | None = None,
) -> dict[str, Any]:
    if inventory is not None:
        stored = INVENTORY.notes(inventory)
        detected = stored["detected_kinds"]
        frame, notes = asked_pairs(
            INVENTORY.read(inventory), KINDS[kind], limit=limit, seed=seed, detected_kinds=detected
        )
        notes["caveats"] += stored["unread"]
        PAIRS.write(
            frame,
            pairs,
            private=True,
            notes={"caveats": notes["caveats"], "allow": stored["allow"]},
        )
        return notes
    choice: dict[str, Any] = {"sample": sample, "seed": seed, "exclude_domains": exclude_domains}
    if source is None:
        frame, notes = merge_discovered(discovered, KINDS[kind], limit=limit, **choice)
    else:
        frame, notes = load_pairs(source, KINDS[kind], table=table, **choice)
        notes |= check_aliases(frame, KINDS[kind], str(source))
    kept = {"answer_sets": notes.pop("answer_sets")} if "answer_sets" in notes else None
    PAIRS.write(frame, pairs, private=KINDS[kind].personal, notes=kept)
    return notes
