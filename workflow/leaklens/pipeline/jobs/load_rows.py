from pathlib import Path
from typing import Any

from leaklens.base.storage.schemas import PAIRS
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.items.pairs.table_settings import TableReading


def run(
    kind: str,
    source: Path,
    rows: Path,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: tuple[str, ...] = (),
    table: TableReading | None = None,
) -> None:
    whole = (table or TableReading()).model_copy(update={"whole_rows": True})
    choice: dict[str, Any] = {"sample": sample, "seed": seed, "exclude_domains": exclude_domains}
    PAIRS.write(load_pairs(source, KINDS[kind], table=whole, **choice)[0], rows, private=True)
