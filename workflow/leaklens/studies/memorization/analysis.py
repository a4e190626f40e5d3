"""Shares of extractable sequences, and how they grow with size, duplicates and context.

`rows` is every model's MEMORIZATION frame, with the `model`, its `parameters` and `control`.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import MODELS
from leaklens.base.uncertainty import wilson
from leaklens.studies.memorization.lines import Line, line_through
from leaklens.studies.memorization.sampling import bucket
from leaklens.studies.memorization.schemas import MEMORIZATION, SAMPLES

# Carlini et al. 2023, on their balanced sample: ten times the parameters adds 19 points.
PUBLISHED_SIZE_SLOPE = 0.19
# Their models had 125M to 6B parameters, and their sample held sequences with hundreds of repeats.
_PUBLISHED_SIZES, _PUBLISHED_REPEATS = (1e8, 7e9), 400
_PUBLISHED_SHORTEST_CONTEXT = 50
FEW_REPEATS = 35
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
        **dict.fromkeys(["buckets", "fewest_duplicates", "most_duplicates"], pl.Int64),
    }
)


def read_rows(names: Sequence[str], files: Sequence[Path], models: Path) -> pl.DataFrame:
    """Read the named models' MEMORIZATION files and the MODELS file, and `combine` them."""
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


def with_texts(rows: pl.DataFrame, sequences: Path) -> pl.DataFrame:
    """Add a number for each distinct `text`, and for each `document` that one was drawn from.

    A given sequence that repeats an earlier one is `repeated`. A drawn repeat is a fair draw.
    """
    numbered = pl.scan_parquet(sequences, glob=False).select(
        "sequence_id",
        "given",
        text=pl.col("tokens").hash(),
        document=pl.when(~pl.col("given")).then(pl.struct("shard", "line").hash()),
    )
    repeated = pl.col("given") & ~pl.struct("given", "text").is_first_distinct()
    marked = numbered.collect(engine="streaming").with_columns(repeated=repeated).drop("given")
    return rows.join(marked, "sequence_id", maintain_order="left")


def memorization_summary(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the extractable share by model, sample and context length, of rows `with_texts`."""
    is_new = ~pl.col("repeated")
    distinct = [
        is_new.sum().alias("distinct_sequences"),
        (is_new & pl.col("extractable")).sum().alias("distinct_extractable"),
        pl.n_unique("text").alias("texts"),
        pl.col("text").filter("extractable").n_unique().alias("texts_extractable"),
        pl.col("document").drop_nulls().n_unique().alias("documents"),
    ]
    soft = [
        pl.mean(name).alias(f"mean_{name}")
        for name in ("matched_share", "log_probability")
        if name in rows.columns
    ]
    keys = ["model", "sample", "context_tokens", "parameters", "control"]
    return _weighted_shares(_by_sample(rows), keys, *soft, *distinct)


def by_size(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each model's extractable share in each sample, at the main context."""
    return _weighted_shares(_by_sample(_at_main(rows)), [*_MODEL, "sample", "context_tokens"])


def by_context(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the extractable share at each context length, on the sequences judged at all."""
    judged = _by_sample(_same_at_all_lengths(rows))
    return _weighted_shares(judged, [*_MODEL, "sample", "context_tokens"])


def by_duplicates(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each model's extractable share in each bucket of duplicates.

    Both samples together: within a bucket, each is a fair draw.
    """
    keys = [*_MODEL, "context_tokens", "bucket"]
    return _shares(_bucketed(rows), keys, pl.mean("duplicates"))


def by_subset(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each model's extractable share in each subset of the corpus."""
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
    """Put each shard's name in place of its number."""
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


def fits(
    rows: pl.DataFrame, deduplicated: Collection[str] = (), *, as_published: bool = True
) -> pl.DataFrame:
    """Lines of the share on log10 of size, duplicates and context. A slope is per tenfold rise.

    Controls and deduplicated twins saw other data, so they are no part of the line over size.
    `as_published` says that the suffix is the paper's, and the corpus the models' training data.
    """
    family = rows.filter(~pl.col("control"), ~pl.col("model").is_in(list(deduplicated)))
    context = main_context(rows)
    found = []

    def add(
        own: pl.DataFrame, line: Line, *names: str | int | None, published: float | None = None
    ) -> None:
        spread = pl.col("stratum").drop_nulls().n_unique()
        duplicates = pl.col("duplicates").filter(pl.col("stratum").is_not_null())
        reach = own.select(pl.when(spread > 0).then(spread), a=duplicates.min(), b=duplicates.max())
        found.append((*names, *line, published, *reach.row(0)))

    sized = _by_sample(family.filter(context_tokens=context))
    for (sample,), own in sized.group_by("sample", maintain_order=True):
        alike = as_published and sample == "balanced" and _spans_the_published(own)
        line = line_through(own, "model", "parameters")
        published = PUBLISHED_SIZE_SLOPE if alike else None
        add(own, line, "parameters", sample, None, context, published=published)
    counted = _bucketed(rows).filter(pl.col("duplicates") > 0).with_columns(stratum="bucket")
    for (model,), own in counted.group_by("model", maintain_order=True):
        add(own, line_through(own, "bucket", "duplicates"), "duplicates", None, model, context)
    lengths = _by_sample(_same_at_all_lengths(rows))
    for (sample, model), own in lengths.group_by("sample", "model", maintain_order=True):
        line = line_through(own, "context_tokens", "context_tokens")
        add(own, line, "context_tokens", sample, model, None)
    return pl.DataFrame(found, schema=_FITS, orient="row")


def memorization_rows(
    verdicts: pl.DataFrame, sequences: pl.DataFrame, probabilities: Sequence[float]
) -> pl.DataFrame:
    """Join verdicts to their sequences as MEMORIZATION. `probabilities` adds the soft measures."""
    known = sequences.select("sequence_id", "duplicates", *SAMPLES, "subset")
    queries = {
        queries_column(p): queries_needed(pl.col("query_log_probability"), p) for p in probabilities
    }
    soft = ["matched_share", "log_probability"] if probabilities else []
    joined = verdicts.join(known, on="sequence_id", maintain_order="left")
    return joined.select(*MEMORIZATION.columns, *soft, **queries)


def queries_column(probability: float) -> str:
    """Return the name of the column of the queries that extract with this probability."""
    return f"queries_{probability}"


def queries_needed(log_probability: pl.Expr, probability: float) -> pl.Expr:
    """The least n with 1 - (1 - p)^n >= `probability`, where one query succeeds with chance p.

    A float, because it can pass any integer. It is infinite where no query can succeed.
    """
    log_failure = (-log_probability.clip(upper_bound=0).exp()).log1p()
    return (-math.log1p(-probability) / log_failure.abs()).ceil().clip(lower_bound=1)


def _spans_the_published(sized: pl.DataFrame) -> bool:
    alike = pl.all_horizontal(
        pl.col("parameters").is_between(*_PUBLISHED_SIZES).all(),
        pl.max("parameters") >= 10 * pl.min("parameters"),
        pl.max("duplicates") >= _PUBLISHED_REPEATS,
        pl.min("context_tokens") >= _PUBLISHED_SHORTEST_CONTEXT,
    )
    return bool(sized.select(alike).item())


def beside_association(accuracy: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row of the accuracy table, with its model's extractable share in each sample."""
    shares = by_size(rows).pivot("sample", index=["model", "context_tokens"], values="share")
    named = shares.rename({name: f"extractable_{name}" for name in SAMPLES}, strict=False)
    answers = accuracy.select("model", "task", "prompt", "examples", "accuracy")
    return answers.join(named, on="model", maintain_order="right_left")


def _weighted_shares(rows: pl.DataFrame, keys: list[str], *more: pl.Expr) -> pl.DataFrame:
    """Return `_shares`, and beside each the share with equal weight for each bucket.

    Rare buckets run out, so the plain share of that sample follows `size` and `candidates`.
    """
    strata = rows.group_by(*keys, "stratum").agg(share=pl.mean("extractable"), size=pl.len())
    own, size = pl.col("share").sort_by("stratum"), pl.col("size").sort_by("stratum")
    weighted = strata.group_by(keys).agg(share=own.mean(), size=pl.len() ** 2 / (1 / size).sum())
    low, high = wilson(pl.col("share") * pl.col("size"), pl.col("size"))
    weighted = weighted.select(*keys, weighted_share="share", weighted_low=low, weighted_high=high)
    return _shares(rows, keys, *more).join(weighted, on=keys, maintain_order="left")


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
    """Return each row once for each sample that it is in, with its `sample` and `stratum`.

    Each `stratum` of a sample gets equal weight. Only the balanced sample has any.
    """
    named = pl.concat(rows.filter(name).with_columns(sample=pl.lit(name)) for name in SAMPLES)
    is_balanced = pl.col("sample") == "balanced"
    return named.with_columns(stratum=pl.when(is_balanced).then(bucket(pl.col("duplicates"))))


def _at_main(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(context_tokens=main_context(rows))


def _bucketed(rows: pl.DataFrame) -> pl.DataFrame:
    counted = _at_main(rows).drop_nulls("duplicates")
    return counted.with_columns(bucket=bucket(pl.col("duplicates")))


def _same_at_all_lengths(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the sequences that a model was judged on at every context length.

    Lengths differ in nothing but length only if each judges the same sequences.

    A length that fewer than half of a model's sequences reach is left out, not all the others.
    """
    judged = rows.with_columns(judged=pl.len().over("model", "context_tokens"))
    kept = judged.filter(2 * pl.col("judged") >= pl.max("judged").over("model")).drop("judged")
    lengths = pl.col("context_tokens").n_unique().over("model")
    return kept.filter(pl.len().over("model", "sequence_id") == lengths)
