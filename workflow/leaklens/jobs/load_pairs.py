from pathlib import Path
from typing import Any

from leaklens.config.table import TableReading
from leaklens.kinds import KINDS
from leaklens.pairs.discover import merge_discovered
from leaklens.pairs.labels import check_aliases
from leaklens.pairs.load import load_pairs
from leaklens.storage.schemas import PAIRS


def run(
    kind: str,
    pairs: Path,
    source: Path | None = None,
    discovered: tuple[Path, ...] = (),
    limit: int = 0,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: tuple[str, ...] = (),
    table: TableReading | None = None,
) -> dict[str, Any]:
    choice: dict[str, Any] = {"sample": sample, "seed": seed, "exclude_domains": exclude_domains}
    if source is None:
        frame, notes = merge_discovered(discovered, KINDS[kind], limit=limit, **choice)
    else:
        frame, notes = load_pairs(source, KINDS[kind], table=table, **choice)
        notes |= check_aliases(frame, KINDS[kind], str(source))
    PAIRS.write(frame, pairs, private=KINDS[kind].personal)
    return notes
