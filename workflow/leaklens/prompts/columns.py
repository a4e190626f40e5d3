"""The other columns of a pair's row, which a template may name as `{born}`."""

import polars as pl

from leaklens.pairs.labels import ALIAS_COLUMNS
from leaklens.storage.schemas import PAIRS

_OURS = {*PAIRS.columns, *ALIAS_COLUMNS.values(), "template", "ranked_template"}


def _details_of(pairs: pl.DataFrame) -> list[dict[str, str]]:
    """For each row, the cells that hold something, by their column."""
    names = [
        name for name, dtype in pairs.schema.items() if not (name in _OURS or dtype.is_nested())
    ]
    cells = {name: pairs[name].cast(pl.String, strict=False).to_list() for name in names}
    return [
        {name: text for name in names if (text := (cells[name][row] or "").strip())}
        for row in range(len(pairs))
    ]
