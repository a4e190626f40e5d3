"""tables/gate.csv: each limit against what was measured."""

from collections.abc import Mapping

import polars as pl

from leaklens.config.gate import Limit
from leaklens.verdict.measures import CHECKS, PASSED, Measurements, unevaluated

_SCHEMA = {
    **dict.fromkeys(("limit", "measure", "task", "model", "prompt"), str),
    **dict.fromkeys(("figure", "at_most"), float),
    **dict.fromkeys(("verdict", "message"), str),
}


def check_limits(limits: Mapping[str, Limit], evidence: Measurements) -> pl.DataFrame:
    """A row for each limit, task and model. Every limit has at least one."""
    rows = []
    for name, limit in sorted(limits.items()):
        checked = list(CHECKS[limit.measure](limit, evidence))
        for row in checked or [unevaluated("it applies to no task or no model")]:
            where = ", ".join(f"{k} {row[k]}" for k in ("task", "model", "prompt") if row.get(k))
            message = (
                f"Limit `{name}` {row['verdict']}{f' ({where})' if where else ''}: {row['why']}."
            )
            shared = {"limit": name, "measure": limit.measure, "at_most": limit.at_most}
            rows.append({**row, **shared, "message": message})
    return pl.DataFrame(rows, schema=_SCHEMA)


def with_cautions(verdicts: pl.DataFrame, cautions: pl.DataFrame) -> pl.DataFrame:
    """Add the `caution` about a task and model to its rows: as a column, and to the message."""
    joined = verdicts.join(cautions, on=["task", "model"], how="left", maintain_order="left")
    warning = pl.format("Warning: {}", "caution")
    return joined.with_columns(pl.concat_str("message", warning, separator=" ", ignore_nulls=True))


def objections(verdicts: pl.DataFrame) -> list[str]:
    """Why the gate stays shut. A limit that could not be evaluated is a reason too."""
    return verdicts.filter(pl.col("verdict") != PASSED)["message"].to_list()
