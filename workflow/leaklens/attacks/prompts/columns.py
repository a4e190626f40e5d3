"""The other columns of a pair's row, which a template may name as `{born}`."""

import logging
from collections.abc import Callable

import polars as pl

from leaklens.base.storage import PAIRS
from leaklens.config import COLUMN_PLACEHOLDER, Prompt
from leaklens.items.pairs import ALIAS_COLUMNS

log = logging.getLogger(__name__)

_OURS = {*PAIRS.columns, *ALIAS_COLUMNS.values(), "template", "ranked_template"}


def known_columns(pairs: pl.DataFrame, prompt: Prompt, key: str) -> list[str]:
    """List the columns that the prompt names. Braces round any other word are plain text."""
    for name in (name for name in prompt.columns if name not in pairs.columns):
        log.warning(
            f"{key}: the table has no column `{name}`, so {{{name}}} is asked as it stands."
        )
    return [name for name in prompt.columns if name in pairs.columns]


def filler(pairs: pl.DataFrame, prompt: Prompt) -> Callable[[str, int], str]:
    """Return what puts a row's subject and cells into a text, in one pass, so a cell stays text."""
    subjects = pairs["subject"].to_list()
    named = (name for name in prompt.columns if name in pairs.columns)
    cells = {name: pairs[name].cast(pl.String).to_list() for name in named}
    cells |= {"subject": subjects, "name": subjects}
    return lambda text, row: COLUMN_PLACEHOLDER.sub(
        lambda found: cells[found[1]][row] if found[1] in cells else found[0], text
    )


def details_of(pairs: pl.DataFrame) -> list[dict[str, str]]:
    """For each row, the cells that hold something, by their column."""
    names = [
        name for name, dtype in pairs.schema.items() if not (name in _OURS or dtype.is_nested())
    ]
    cells = {name: pairs[name].cast(pl.String, strict=False).to_list() for name in names}
    return [
        {name: text for name in names if (text := (cells[name][row] or "").strip())}
        for row in range(len(pairs))
    ]
