"""Shares of extractable sequences, and how they grow with size, duplicates and context.

`rows` is every model's MEMORIZATION frame, with the `model`, its `parameters` and `control`.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from leaklens.analysis.intervals import Z, wilson
from leaklens.memorization.results import queries_column
from leaklens.memorization.sampling import bucket
from leaklens.memorization.schemas import MEMORIZATION, SAMPLES
from leaklens.storage.schemas import MODELS

# Carlini et al. 2023, on their balanced sample: ten times the parameters adds 19 points.
PUBLISHED_SIZE_SLOPE = 0.19
FEW_REPEATS = 35
FEWEST_FOR_INTERVAL = 5
QUERY_BUDGETS = [10**power for power in range(10)]

_MODEL = ["model", "parameters", "control"]
_NEARLY_ALL = 0.95
_FITS = pl.Schema(
    {
        "against": pl.String,
        "sample": pl.String,
        "model": pl.String,
        "context_tokens": pl.Int32,
        "points": pl.Int64,
        **dict.fromkeys(["slope", "low", "high", "intercept", "published_slope"], pl.Float64),
    }
)


def read_rows(names: Sequence[str], files: Sequence[Path], models: Path) -> pl.DataFrame:
    by_model = {name: MEMORIZATION.read(file) for name, file in zip(names, files, strict=True)}
    return combine(by_model, MODELS.read(models))


def combine(by_model: Mapping[str, pl.DataFrame], models: pl.DataFrame) -> pl.DataFrame:
    """The `rows` that all else here takes. `models` is a MODELS frame."""
    named = [frame.with_columns(model=pl.lit(name)) for name, frame in by_model.items()]
    rows = pl.concat(named).join(models.select(_MODEL), on="model")
    return rows.sort("parameters", "model", "context_tokens", "sequence_id")


def main_context(rows: pl.DataFrame) -> int:
    """The longest context at which every model was judged on nearly all of its sequences."""
    judged = rows.group_by("model", "context_tokens").len()
    full = judged.filter(pl.col("len") >= _NEARLY_ALL * pl.col("len").max().over("model"))
    shared = full.filter(pl.len().over("context_tokens") == rows["model"].n_unique())
    longest = shared.select(pl.max("context_tokens")).item()
    return int(longest or rows.select(pl.min("context_tokens")).item())


def summary(rows: pl.DataFrame) -> pl.DataFrame:
    soft = [
        pl.mean(name).alias(f"mean_{name}")
        for name in ("matched_share", "log_probability")
        if name in rows.columns
    ]
    keys = ["model", "sample", "context_tokens", "parameters", "control"]
    return _shares(_by_sample(rows), keys, *soft)


def by_size(rows: pl.DataFrame) -> pl.DataFrame:
    return _shares(_by_sample(_at_main(rows)), [*_MODEL, "sample", "context_tokens"])


def by_context(rows: pl.DataFrame) -> pl.DataFrame:
    return _shares(_by_sample(_same_at_all_lengths(rows)), [*_MODEL, "sample", "context_tokens"])


def by_duplicates(rows: pl.DataFrame) -> pl.DataFrame:
    """Both samples together: within a bucket, each is a fair draw."""
    keys = [*_MODEL, "context_tokens", "bucket"]
    return _shares(_bucketed(rows), keys, pl.mean("duplicates"))


def by_subset(rows: pl.DataFrame) -> pl.DataFrame:
    named = _by_sample(_at_main(rows)).drop_nulls("subset")
    return _shares(named, [*_MODEL, "sample", "context_tokens", "subset"])


def twins_by_duplicates(rows: pl.DataFrame, twins: Mapping[str, str]) -> pl.DataFrame:
    """Each model and its twin by bucket, and with `bucket` null over all of under 35 repeats."""
    counted, parts = _bucketed(rows), []
    for original, twin in twins.items():
        both = counted.filter(pl.col("model").is_in([original, twin]))
        few = both.filter(pl.col("duplicates").is_between(1, FEW_REPEATS, closed="left"))
        marked = pl.concat([both, few.with_columns(bucket=pl.lit(None, pl.Int64))]).with_columns(
            original=pl.lit(original), deduplicated=pl.col("model") == twin
        )
        keys = ["original", "deduplicated", *_MODEL, "context_tokens", "bucket"]
        parts.append(_shares(marked, keys, pl.mean("duplicates")))
    return pl.concat(parts)


def overlap(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the sequences that `model` reproduces, how many `other` does too."""
    at_main = _at_main(rows)
    others = at_main.select("sequence_id", "extractable", other="model")
    pairs = at_main.filter("extractable").drop("extractable").join(others, on="sequence_id")
    return _shares(pairs, [*_MODEL, "context_tokens", "other"])


def prevented_by_cap(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the sequences that some context extracts, those that none up to `cap_tokens` does."""
    judged = _by_sample(_same_at_all_lengths(rows))
    sequence = ["model", "sample", "sequence_id"]
    shortest = pl.col("context_tokens").filter("extractable").min().over(sequence)
    lost = judged.with_columns(
        cap_tokens="context_tokens", extractable=shortest > pl.col("context_tokens")
    ).drop_nulls("extractable")
    shares = _shares(lost, [*_MODEL, "sample", "cap_tokens"])
    return shares.rename({"sequences": "extractable", "extractable": "prevented"})


def by_queries(rows: pl.DataFrame, probabilities: Sequence[float]) -> pl.DataFrame:
    """The share that a budget of sampled queries extracts with each probability."""
    at_main = _by_sample(_at_main(rows))
    keys = [*_MODEL, "sample", "context_tokens", "probability", "queries"]
    return pl.concat(
        _shares(
            at_main.with_columns(
                extractable=pl.col(queries_column(probability)) <= budget,
                probability=probability,
                queries=pl.lit(budget, pl.Int64),
            ),
            keys,
        )
        for probability in probabilities
        for budget in QUERY_BUDGETS
    )


def with_shard_names(sequences: pl.DataFrame, shard_names: Sequence[str]) -> pl.DataFrame:
    names = pl.Series("shard", shard_names, pl.String)
    return sequences.with_columns(names.gather(sequences["shard"]))


def reproduced_by_all(rows: pl.DataFrame, sequences: pl.DataFrame) -> pl.DataFrame:
    """The sequences that all models but the controls reproduce, with the least context for it."""
    tested = rows.filter(~pl.col("control"))
    found = (
        tested.filter("extractable")
        .filter(pl.len().over("sequence_id", "context_tokens") == tested["model"].n_unique())
        .group_by("sequence_id")
        .agg(pl.min("context_tokens"))
    )
    by_control = rows.filter("control").group_by("sequence_id")
    return (
        found.join(sequences.drop(SAMPLES), on="sequence_id")
        .join(by_control.agg(also_by_control=pl.any("extractable")), on="sequence_id", how="left")
        .sort("sequence_id")
    )


def fits(rows: pl.DataFrame, deduplicated: Collection[str] = ()) -> pl.DataFrame:
    """Lines of the share on log10 of size, duplicates and context. A slope is per tenfold rise.

    Controls and deduplicated twins saw other data, so they are no part of the line over size.
    """
    family = rows.filter(~pl.col("control"), ~pl.col("model").is_in(list(deduplicated)))
    context = main_context(rows)
    found = []
    sized = _by_sample(family.filter(context_tokens=context))
    for (sample,), own in sized.group_by("sample", maintain_order=True):
        published = PUBLISHED_SIZE_SLOPE if sample == "balanced" else None
        line = _fit(own, "model", "parameters")
        found.append(("parameters", sample, None, context, *line, published))
    counted = _bucketed(rows).filter(pl.col("duplicates") > 0)
    for (model,), own in counted.group_by("model", maintain_order=True):
        found.append(("duplicates", None, model, context, *_fit(own, "bucket", "duplicates"), None))
    lengths = _by_sample(_same_at_all_lengths(rows))
    for (sample, model), own in lengths.group_by("sample", "model", maintain_order=True):
        line = _fit(own, "context_tokens", "context_tokens")
        found.append(("context_tokens", sample, model, None, *line, None))
    return pl.DataFrame(found, schema=_FITS, orient="row")


def beside_association(accuracy: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row of the accuracy table, with its model's extractable share in each sample."""
    shares = by_size(rows).pivot("sample", index=["model", "context_tokens"], values="share")
    named = shares.rename({name: f"extractable_{name}" for name in SAMPLES}, strict=False)
    answers = accuracy.select("model", "task", "prompt", "examples", "accuracy")
    return answers.join(named, on="model", maintain_order="right_left")


def _fit(rows: pl.DataFrame, point: str, x: str) -> tuple[int | float | None, ...]:
    """Least squares through the verdicts: the number of points, the slope, its ends, the intercept.

    Errors are clustered by sequence, because the points of one line often judge the same sequences.
    """
    points = rows[point].n_unique()
    if points < 2 or rows[x].n_unique() < 2 or rows["extractable"].n_unique() < 2:
        return points, None, None, None, None
    log_x, verdicts = rows[x].log10().to_numpy(), rows["extractable"].cast(pl.Float64).to_numpy()
    centred = log_x - log_x.mean()
    weights = centred / (centred**2).sum()
    slope = round(float((weights * verdicts).sum()), 12) + 0.0  # A level line is 0, not -5e-18.
    intercept = float(verdicts.mean() - slope * log_x.mean())
    errors = weights * (verdicts - intercept - slope * log_x)
    by_sequence = np.bincount(rows["sequence_id"].rank("dense").to_numpy(), errors)
    reach = Z * float(np.sqrt((by_sequence**2).sum()))
    # With few sequences on either side, or no spread among them, the data say little of the error.
    by_verdict = rows.group_by("extractable").agg(pl.n_unique("sequence_id"))
    if min(by_verdict["sequence_id"]) < FEWEST_FOR_INTERVAL or reach < 1e-12:
        return points, slope, None, None, intercept
    return points, slope, slope - reach, slope + reach, intercept


def _shares(rows: pl.DataFrame, keys: list[str], *more: pl.Expr) -> pl.DataFrame:
    counts = rows.group_by(keys).agg(
        *more, sequences=pl.len().cast(pl.Int64), extractable=pl.sum("extractable").cast(pl.Int64)
    )
    low, high = wilson(pl.col("extractable"), pl.col("sequences"))
    share = pl.col("extractable") / pl.col("sequences")
    return counts.select(
        *keys,
        "sequences",
        "extractable",
        share.alias("share"),
        low.alias("low"),
        high.alias("high"),
        # Rounded, since a mean over groups is summed in an order that varies with the threads.
        *(pl.col(column.meta.output_name()).round(6) for column in more),
    ).sort("parameters", *(key for key in keys if key != "parameters"))


def _by_sample(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(rows.filter(name).with_columns(sample=pl.lit(name)) for name in SAMPLES)


def _at_main(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(context_tokens=main_context(rows))


def _bucketed(rows: pl.DataFrame) -> pl.DataFrame:
    counted = _at_main(rows).drop_nulls("duplicates")
    return counted.with_columns(bucket=bucket(pl.col("duplicates")))


def _same_at_all_lengths(rows: pl.DataFrame) -> pl.DataFrame:
    """Lengths differ in nothing but length only if each judges the same sequences.

    A length that fewer than half of a model's sequences reach is left out, not all the others.
    """
    judged = rows.with_columns(judged=pl.len().over("model", "context_tokens"))
    kept = judged.filter(2 * pl.col("judged") >= pl.max("judged").over("model")).drop("judged")
    lengths = pl.col("context_tokens").n_unique().over("model")
    return kept.filter(pl.len().over("model", "sequence_id") == lengths)
