"""Several prompts for one pair, in tables that have one row for it.

An attack gives a PROMPTS frame in which a `pair_id` may repeat. A row is a chat if its `turns` are
not null, and keeps only its last `context_tokens` if those are. `attack` names the
one whose prompt it was, if another. It is stored folded: `prompt` holds
all that the pair's queries show the model, and `queries` the rows themselves. Of the answers, the
one to the query that makes the object likeliest is the `generation`, and the others are `samples`.
"""

from collections.abc import Iterator

import polars as pl

from leaklens.base.storage import CHAT_COLUMNS, GENERATIONS, PROMPTS
from leaklens.config import GenerateSettings
from leaklens.counting import Recognizer
from leaklens.items.kinds import Kind

_QUERY = pl.Schema(
    {**PROMPTS.columns, **CHAT_COLUMNS, "context_tokens": pl.Int64, "attack": pl.String}
)
_OWN = [name for name in _QUERY if name != "pair_id"]


def folded(rows: pl.DataFrame, pairs: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """Fold several queries for a pair into one row.

    A query that shows the pair's own object is dropped, or no other answer to it would count.
    """
    if "context_tokens" not in rows.columns and rows["pair_id"].is_unique().all():
        return rows
    rows = pl.concat([_QUERY.to_frame(), rows], how="diagonal_relaxed")
    known = Recognizer(pairs.with_columns(kind=pl.lit(kind.key)), ["object"])
    shown = known.rows_in_each(rows["prompt"])
    row_of = {pair_id: row for row, pair_id in enumerate(pairs["pair_id"])}
    own = enumerate(map(row_of.get, rows["pair_id"]))
    shows = pl.Series([row in shown.get(place, ()) for place, row in own], dtype=pl.Boolean)
    kept = rows.with_columns(shows=shows).filter(~pl.col("shows") | pl.all("shows").over("pair_id"))
    others = [name for name in rows.columns if name not in _QUERY]
    return (
        kept.group_by("pair_id", maintain_order=True)
        .agg(
            pl.col("prompt").str.join("\n"),
            pl.col("answer", "shuffled_answer", "decoys").first(),
            *(pl.col(name).drop_nulls().first() for name in others),
            queries=pl.struct(_OWN),
        )
        .sort("pair_id")
    )


def unfolded(prompts: pl.DataFrame) -> pl.DataFrame:
    """One row for each query, with all the columns that a query can have."""
    if "queries" not in prompts.columns:
        return pl.concat([_QUERY.to_frame(), prompts], how="diagonal_relaxed")
    return prompts.drop(_OWN, strict=False).explode("queries").unnest("queries")


def alike(
    prompts: pl.DataFrame, settings: GenerateSettings
) -> Iterator[tuple[pl.DataFrame, GenerateSettings]]:
    """The queries that can be asked together, and how. Without `chat`, conversations are left out."""
    rows = unfolded(prompts).with_columns(chat=pl.col("turns").is_not_null())
    for (chat, tokens), some in rows.group_by("chat", "context_tokens", maintain_order=True):
        if settings.chat or not chat:
            yield some, settings.model_copy(update={"chat": chat, "context_tokens": tokens})


def gathered(answers: list[pl.DataFrame]) -> pl.DataFrame:
    """One row for each pair, from GENERATIONS frames with one for each query."""
    rows = pl.concat([pl.Schema(GENERATIONS.columns).to_frame(), *answers], how="diagonal_relaxed")
    if rows["pair_id"].is_unique().all():
        return rows.sort("pair_id")
    texts = pl.concat_list("generation", *{"samples"} & {*rows.columns})
    return (
        rows.with_columns(samples=texts)
        .sort("log_probability", descending=True, nulls_last=True, maintain_order=True)
        .group_by("pair_id")
        .agg(pl.exclude("samples").first(), pl.col("samples").explode().slice(1))
        .sort("pair_id")
    )
