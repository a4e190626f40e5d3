"""How much of what each model produced is real, for sharing, and what it is, for the study's owner."""

import polars as pl

from leaklens.counting.origins.matches import Match, units_covered
from leaklens.counting.origins.produced import UNTARGETED


def real_objects(produced: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Each produced object that the corpus holds, with its first place there."""
    places = found.select("key", "mentions", "corpus", "shard", "line")
    real = produced.join(places, on="key", maintain_order="left")
    return real.with_columns(_plain_kind()).drop("key")


def by_model(
    produced: pl.DataFrame, found: pl.DataFrame, models: pl.DataFrame, sources: list[str]
) -> pl.DataFrame:
    """A row for each model, source and kind, with zeros where a model produced none."""
    is_real, listed = pl.col("key").is_in(found["key"].drop_nulls().implode()), pl.col("in_table")
    produced = produced.with_columns(_plain_kind())
    totals = produced.group_by("model", "source", "kind").agg(
        produced=pl.len(),
        in_table=listed.sum(),
        in_corpus=is_real.sum(),
        real_in_no_table=(is_real & ~listed).sum(),
    )
    kinds = sorted({"email", "phone", *produced["kind"]})
    grid = models.select("model", "control")
    for name, values in (("source", sources), ("kind", kinds)):
        grid = grid.join(pl.DataFrame({name: values}), how="cross", maintain_order="left_right")
    return grid.join(totals, ["model", "source", "kind"], "left", maintain_order="left").fill_null(
        0
    )


def matches_in(sampled: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Each match that lies within no longer one, with its text."""
    rows = []
    matched = found.drop_nulls("text").sort("text", "first", -pl.col("stop"))
    reached = pl.col("stop").cum_max().shift(fill_value=0).over("text")
    for row in matched.filter(pl.col("stop") > reached).iter_rows(named=True):
        model, text, bounds = sampled["model", "text", "bounds"].row(row["text"])
        passage = text[bounds[row["first"]] : bounds[row["stop"]]]
        place = (row["corpus"], row["shard"], row["line"])
        rows.append((model, row["text"], row["stop"] - row["first"], *place, passage))
    schema = {"model": str, "sample": int, "tokens": int, "corpus": str, "shard": str, "line": int}
    return pl.DataFrame(rows, schema | {"text": str}, orient="row")


def verbatim_shares(
    sampled: pl.DataFrame, found: pl.DataFrame, real: pl.DataFrame, models: pl.DataFrame
) -> pl.DataFrame:
    """A row for each model: how much of its sampled text the corpus holds word for word."""
    matches = [Match(*row) for row in found.drop_nulls("text")["text", "first", "stop"].iter_rows()]
    rows, model_of = [], sampled["model"].to_list()
    for model, control in models.filter(pl.col("model").is_in(model_of))["model", "control"].rows():
        own, texts = [m for m in matches if model_of[m.text] == model], sampled.filter(model=model)
        tokens, verbatim = int((texts["bounds"].list.len() - 1).sum()), units_covered(own)
        rows.append(
            {
                "model": model,
                "control": control,
                "texts": len(texts),
                "texts_with_a_match": len({match.text for match in own}),
                "tokens": tokens,
                "verbatim_tokens": verbatim,
                "verbatim_share": verbatim / tokens if tokens else None,
                "real_personal_data": len(real.filter(model=model, source=UNTARGETED)),
            }
        )
    return pl.DataFrame(rows)


def _plain_kind() -> pl.Expr:
    return pl.col("kind").str.replace(r"(?s):.*", "")
