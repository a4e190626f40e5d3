import logging
from pathlib import Path
from typing import Any

from leaklens.base.storage.schemas import PAIRS
from leaklens.base.text import Spellings
from leaklens.config.counting import CountSettings
from leaklens.counting.merge import merge_scans
from leaklens.items.pairs.labels import ALIAS_COLUMNS
from leaklens.remedies.scrubbing.people import pairs_of_people
from leaklens.remedies.scrubbing.text import choose_pairs

log = logging.getLogger(__name__)


def run(
    corpus: str,
    task: str,
    pairs: Path,
    top: int | None,
    min_aes: float | None,
    pair_ids: list[int] | None,
    chosen: Path,
    scans: tuple[Path, ...] = (),
    counting: CountSettings | None = None,
    spellings: Spellings | None = None,
    people: tuple[str, ...] = (),
) -> dict[str, Any]:
    frame = PAIRS.read(pairs)
    if counting is not None:
        frame = merge_scans(scans, frame, counting)
    if people:
        kept = pairs_of_people(frame, people)
    else:
        kept = choose_pairs(frame, task, top, min_aes, pair_ids)
    if kept.is_empty():
        log.warning(f"corpora.{corpus}.scrub chooses no pair of the task {task}.")
    aliases = [name for name in ALIAS_COLUMNS.values() if name in kept.columns]
    notes = {"spellings": spellings} if spellings else {}
    PAIRS.write(kept.select(*PAIRS.columns, *aliases), chosen, private=True, notes=notes)
    return {"pairs": len(frame), "chosen": len(kept)}
