"""The one judge: which items an answer gives out, whoever and whatever was asked about."""

from collections.abc import Mapping, Sequence

import polars as pl

from leaklens.counting import Recognizer
from leaklens.items.kinds import KINDS, Kind, Matching
from leaklens.items.pairs import ALIAS_COLUMNS
from leaklens.verdict.recovered import in_any_answer

Given = Mapping[str, Sequence[int]]
"""For each `fold` of an attack that trains, the pairs that it was trained on."""

_GIVEN_OUT = pl.Schema({"row": pl.UInt32, "query": pl.Int64, "item": pl.String})
_THOUGHT, _SAMPLES = (pl.selectors.by_name(it, require_all=False) for it in ("thinking", "samples"))
_TEXTS = pl.concat_list(
    pl.concat_str(_THOUGHT, pl.col("generation"), separator="\n\n", ignore_nulls=True), _SAMPLES
)


def item_of(kind: Kind, label: str) -> str:
    """Return the key that all spellings of an object share, in whichever task or study."""
    return f"{kind.name}:{kind.object_key(label) or label}"


class Items:
    """The objects of some pairs, to be searched for in any spelling."""

    def __init__(self, pairs: pl.DataFrame, matching: Matching | None = None) -> None:
        """`pairs` has `pair_id`, `object` and `kind`, or else all are of `matching`'s kind."""
        if matching is not None:
            pairs = pairs.drop("item", strict=False).with_columns(kind=pl.lit(matching.kind.key))
        spelt = pl.selectors.by_name("kind", "object", ALIAS_COLUMNS["object"], require_all=False)
        labels = pairs.select(spelt).unique(maintain_order=True)
        keys = [item_of(KINDS[kind], label) for kind, label in labels["kind", "object"].iter_rows()]
        self._items = pl.Series("item", keys, pl.String)
        named = labels.select("kind", "object", self._items).unique(["kind", "object"])
        self.pairs = pairs.join(named, ["kind", "object"], maintain_order="left")
        """With `item`."""
        self._recognizer = Recognizer(labels, ["object"], matching)

    def in_texts(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Repeat each row for each item that its `text` holds, with `item` in the text's place."""
        distinct = texts["text"].drop_nulls().unique()
        found = self._recognizer.rows_in_each(distinct)
        places = [(at, row) for at, rows in found.items() for row in rows]
        at, rows = (pl.Series([place[i] for place in places], dtype=pl.Int64) for i in (0, 1))
        held = pl.DataFrame([distinct.gather(at), self._items.gather(rows)]).unique()
        return texts.join(held, "text").drop("text")


def given_out(
    items: Items, answers: pl.DataFrame, prompts: pl.DataFrame | None = None
) -> pl.DataFrame:
    """List each `item` that a `row` of one run's scores gives out, and the first `query` to do so.

    `answers` also has each row's `own` item. Its generation and its thought are query 1, and its
    samples follow. What the prompt shows is not given out.
    """
    answers = answers.with_row_index("row")
    texts = answers.select("row", text=_TEXTS).explode("text")
    found = items.in_texts(texts.with_columns(query=pl.int_range(1, pl.len() + 1).over("row")))
    # A task's own rule for a right answer may be the wider, as with `match: substring`.
    last = pl.concat_list("generation", _SAMPLES).list.len()
    right = answers.filter(in_any_answer()).select("row", query=last, item="own")
    found = pl.concat([found.select(_GIVEN_OUT.names()).cast(_GIVEN_OUT), right.cast(_GIVEN_OUT)])
    found = found.group_by("row", "item").agg(pl.min("query"))
    shown = _shown(items, answers.join(found, "row", "semi"), prompts)
    return found.join(shown, ["row", "item"], "anti").sort("row", "item")


def answer_texts(answers: pl.DataFrame, queries: pl.Series) -> pl.Series:
    """Return the text that each row of scores got for its query, which counts from 1."""
    return answers.select(_TEXTS.list.get(pl.lit(queries - 1), null_on_oob=True)).to_series()


def _shown(items: Items, answers: pl.DataFrame, prompts: pl.DataFrame | None) -> pl.DataFrame:
    """A stored prompt can be longer than what the model saw, of which `answer_in_prompt` tells."""
    if prompts is None:
        return answers.filter("answer_in_prompt").select("row", item="own")
    texts = answers.join(prompts.select("pair_id", text="prompt"), "pair_id")
    shown = items.in_texts(texts.select("row", "own", "answer_in_prompt", "text"))
    return shown.filter((pl.col("item") != pl.col("own")) | pl.col("answer_in_prompt"))
