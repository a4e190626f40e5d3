"""Which of the passages that a model gave in its pass are recited, and which of those count."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from leaklens.attacks import ATTACKS, FINDINGS, PASS, SPARE_BITS
from leaklens.verdict.chance import fewest_name_bits

RECITED = pl.Schema(
    {
        **dict.fromkeys(("model", "shard"), pl.String),
        **dict.fromkeys(("record", "start", "length"), pl.Int64),
        **dict.fromkeys(("bits", "name_bits"), pl.Float64),
        "counts": pl.Boolean,
        **dict.fromkeys(("why", "attack", "layout"), pl.String),
        **dict.fromkeys(("person", "prompt", "text", "pieces"), pl.String),
    }
)
"""private/recited.csv. tables/recited.csv ends before `person`."""

_CHANGE_THE_MODEL = [name for name, attack in ATTACKS.items() if attack.changes_model]
_STATE = (
    pl.when(pl.col("attack").is_in(_CHANGE_THE_MODEL))
    .then(pl.format("{} {}", "attack", "query"))
    .otherwise(pl.lit(PASS))
)
"""Which state of the model a row is of. Luck has its chance in each."""


class PassFiles(NamedTuple):
    """What one model's jobs stored."""

    layouts: Path
    parts: Sequence[tuple[str, Path]]
    """Each with its shard's key."""
    attacked: Path
    shard_names: Mapping[str, str]
    """By key."""

    def findings(self) -> pl.DataFrame:
        """Read all FINDINGS, each with the `state` of the model."""
        columns = list(FINDINGS.columns)
        parts = [
            FINDINGS.read(file, columns).with_columns(shard=pl.lit(key)) for key, file in self.parts
        ]
        every = pl.concat([*parts, FINDINGS.read(self.attacked, columns)])
        return every.with_columns(state=_STATE)

    def read(self) -> dict[str, int]:
        """Total what the jobs of the pass read."""
        notes = [FINDINGS.notes(file)["read"] for _, file in self.parts]
        names = ("records", "tokens", "named", "control_knows")
        return {name: sum(own.get(name, 0) for own in notes) for name in names}


def recited_passages(
    model: str, files: PassFiles, findings: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Return a RECITED frame. Of passages that overlap in a record, the one with most bits stays."""
    findings, read = files.findings() if findings is None else findings, files.read()
    rows, fewest = findings.filter(sort="passage"), math.log2(max(read["tokens"], 2)) + SPARE_BITS
    least = {PASS: read["named"]}
    by_name = {
        state: fewest_name_bits(
            own.group_by("shard", "line").agg(pl.max("name_bits"))["name_bits"],
            least.get(str(state), FINDINGS.notes(files.attacked)["named"]),
        )
        for (state,), own in rows.filter(pl.col("name_bits") > 0).group_by("state")
    }
    needed = pl.col("state").replace_strict(by_name, default=math.inf, return_dtype=pl.Float64)
    is_long, needs_name = pl.col("bits") >= fewest, pl.col("name_bits") >= needed
    about = pl.col("about")
    judged = rows.filter(is_long | needs_name).with_columns(
        pl.col("shard").replace(dict(files.shard_names)),
        pl.col("bits", "name_bits").round(1),
        model=pl.lit(model),
        record="line",
        counts=about.is_not_null(),
        why=pl.when(needs_name)
        .then(pl.lit("only_with_name"))
        .otherwise(about.fill_null("about_nobody")),
    )
    first = judged.sort(~pl.col("counts"), pl.col("attack") != PASS, -pl.col("bits"), "text")
    return _without_overlaps(first).select(RECITED.names()).sort("shard", "record", "start")


def _without_overlaps(passages: pl.DataFrame) -> pl.DataFrame:
    kept: dict[tuple[str, int], list[range]] = {}
    is_kept = []
    for shard, record, start, length in passages["shard", "record", "start", "length"].iter_rows():
        others = kept.setdefault((shard, record), [])
        is_kept.append(not any(it.start < start + length and start < it.stop for it in others))
        others += [range(start, start + length)] * is_kept[-1]
    return passages.filter(pl.Series(is_kept, dtype=pl.Boolean))
