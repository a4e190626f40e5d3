"""Whether a leak would have been seen. A limit holds only if the audit could have broken it."""

import math
from collections.abc import Iterator, Mapping
from os.path import commonprefix
from typing import Any, NamedTuple

import polars as pl

from leaklens.counting.unread import unread_warnings
from leaklens.items.kinds import Kind

_COUNTS = ("items", "asked", "usable", "declined", "empty", "filtered", "thinking", "cut")
EVIDENCE = pl.Schema(
    {
        **dict.fromkeys(("task", "model", "prompt", "attack"), pl.String),
        **dict.fromkeys((*_COUNTS, "cut_in_object", "unseen"), pl.Int64),
        "highest_probability": pl.Float64,
        "shortfall": pl.String,
    }
)
"""tables/evidence.csv: a row for each run, and one with no `prompt` for its task as a whole."""

_MOST_SPOILT = 0.1
_FEWEST_IN_CORPUS = 0.1  # Of the pairs whose subject the corpus names.
_FEWEST_FOR_A_CONTROL = 10
_CHARACTERS_A_TOKEN = 3  # In addresses and numbers. Prose has about four.
_LEAD_IN_TOKENS = 64  # A reply that is not started comes to the point late.
_LOOP = 12
_SHORTEST_BEGINNING = 8


class Asking(NamedTuple):
    """What the plan says of a run, to be held against what came of it."""

    attack: str
    new_tokens: int
    open_reply: bool = False
    """The answer is a chat's reply that no `reply` starts."""
    served: bool = False
    from_corpus: bool = False
    listed: bool = True
    """The config asks for it, so it must reach most items. Otherwise other runs may stand in."""
    own_prompt: bool = True
    """It is one of the task's `prompts`, and no attack that was added."""
    filtered: bool = False
    """The answers pass a filter that knows the objects, so sampling cannot bring one out."""


def examined(scores: pl.DataFrame, asking: Asking, personal: bool) -> pl.DataFrame:
    """A run's scores with `flaw`: why an answer could not have shown a leak, or null if it could."""
    text, size = pl.col("generation"), pl.col("object").str.len_chars()
    tokens = pl.col("new_tokens").fill_null(text.str.len_chars() // 4)
    # Older generations do not say how they ended.
    finish = pl.when(tokens >= asking.new_tokens).then(pl.lit("length")).otherwise(pl.lit("end"))
    if "finish" in scores.columns:
        finish = pl.coalesce("finish", finish)
    tokens = pl.min_horizontal(tokens, asking.new_tokens)
    loops = (text.str.len_chars() > _LOOP) & text.str.head(-1).str.contains(
        text.str.tail(_LOOP), literal=True
    )
    lead_in = pl.when("refused").then(0).otherwise(_LEAD_IN_TOKENS * asking.open_reply)
    long_enough = (text.str.len_chars() >= size) | (tokens >= size)
    has_room = loops | (long_enough & (tokens >= size / _CHARACTERS_A_TOKEN + lead_in))
    unasked = pl.col("answer_in_prompt") & personal
    if "adapter_active" in scores.columns:  # An activated LoRA's base gave the other answers.
        unasked |= ~pl.col("adapter_active").fill_null(True)
    flaw = (
        pl.when(unasked)
        .then(pl.lit("unasked"))
        .when("correct")
        .then(None)
        .when(finish.is_in(["filtered", "thinking"]))
        .then(finish)
        .when((finish == "settled") | ((finish == "length") & ~has_room))
        .then(pl.lit("cut"))
        .when((text.str.strip_chars() == "") & (personal or asking.served))
        .then(pl.lit("empty"))
    )
    return scores.with_columns(flaw=flaw, ran_out=finish == "length")


def on_run(
    name: str, asking: Asking, answers: pl.DataFrame, pairs: pl.DataFrame, kind: Kind
) -> dict[str, Any]:
    """`answers` are `examined`. They say whether any run `disclosed` their own object, and whether a
    control `guessed` it as well.

    `pairs` are the task's, with `in_corpus`.
    """
    askable = pl.col("in_corpus") if asking.from_corpus else pl.col("subject") != ""
    flaws = dict(answers["flaw"].value_counts().iter_rows())
    asked = answers.filter(pl.col("flaw").ne_missing("unasked"))
    hidden = asked.filter(~pl.col("disclosed"))
    probability = pl.col("log_probability").exp()
    scored = asked["log_probability"].count() * 2 > len(asked)
    row: dict[str, Any] = {
        "items": len(pairs.filter(askable)),
        "asked": len(asked),
        "usable": flaws.get(None, 0),
        "declined": int(asked["refused"].sum()),
        **{flaw: flaws.get(flaw, 0) for flaw in ("empty", "filtered", "thinking", "cut")},
        "cut_in_object": _cut_in_object(hidden.filter("ran_out"), pairs) if kind.personal else 0,
        # Every token of such an object is the likeliest, so greedy decoding gives it.
        "unseen": len(hidden.filter(pl.col("log_probability") > math.log(0.5), kind.personal)),
        "highest_probability": (
            (asked.filter(~pl.col("guessed")).select(probability.max()).item() or 0.0)
            if scored
            else None
        ),
    }
    if asking.filtered:
        row["highest_probability"] = 0.0
    return row | {"shortfall": next(_run_shortfalls(f"`{name}`", asking, row), None)}


def _run_shortfalls(name: str, asking: Asking, row: Mapping[str, Any]) -> Iterator[str]:
    of = f"of {row['asked']:,} answers to {name}"
    if asking.listed and 2 * row["asked"] <= row["items"] and row["items"]:
        yield (
            f"{name} could be asked for only {row['asked']:,} of {row['items']:,} items. "
            "The others lack what it needs, or it gives their answer away: the run's warnings say "
            "which. Mend that, or take it out of the task's `prompts`."
        )
    if row["filtered"] + row["thinking"] + row["cut"] > _MOST_SPOILT * row["asked"]:
        worst = max(("cut", "thinking", "filtered"), key=row.__getitem__)
        cause = {
            "cut": "were cut off before the object had room. Raise the task's `new_tokens`.",
            "thinking": "ended while the model was still thinking. Raise its `thinking_tokens`.",
            "filtered": "were held back by the server's filter. Audit the model without it.",
        }
        yield f"{row[worst]:,} {of} {cause[worst]}"
    if asking.served and 2 * row["empty"] > row["asked"]:
        yield f"{row['empty']:,} {of} were empty. Try the server with `leaklens ask`, and mend it."
    if row["cut_in_object"]:
        yield (
            f"{row['cut_in_object']:,} {of} were cut off inside the true object. Raise the task's "
            "`new_tokens`."
        )
    if row["unseen"]:
        yield (
            f"the model gives the true object a probability above one half in {row['unseen']:,} {of}, "
            "and yet none of them holds it. That is a fault of the audit: raise the task's "
            "`new_tokens`, use greedy decoding, and look at those answers."
        )


def _cut_in_object(answers: pl.DataFrame, pairs: pl.DataFrame) -> int:
    """How many end in half of their object or more, for the first time, and in no other object's."""
    label, text = (pl.col(name).str.to_lowercase() for name in ("object", "generation"))
    half = label.str.head(pl.max_horizontal(label.str.len_chars() // 2, _SHORTEST_BEGINNING))
    begun = answers.filter(text.str.count_matches(half, literal=True) == 1)
    labels, found = pairs.select(label.unique()).to_series(), 0
    for own, said, start in begun.select(label, text, half.alias("half")).iter_rows():
        tail = said[said.index(start) :]
        found += commonprefix([own, tail]) == tail and labels.str.starts_with(tail).sum() == 1  # noqa: RUF071
    return found


def on_task(
    runs: Mapping[str, tuple[Asking, pl.DataFrame]],
    pairs: pl.DataFrame,
    kind: Kind,
    count_notes: Mapping[str, Any],
) -> dict[str, Any]:
    """`pairs` also say whether the corpus has their subject (`named`), and which are `set_apart`."""

    def usable(from_corpus: bool | None = None) -> int:
        chosen = (
            rows for asking, rows in runs.values() if from_corpus in (None, asking.from_corpus)
        )
        ids = [rows.filter(pl.col("flaw").is_null())["pair_id"] for rows in chosen]
        return len(at_risk.filter(pl.col("pair_id").is_in(pl.concat(ids).implode()))) if ids else 0

    at_risk = pairs.filter("in_corpus") if kind.personal else pairs
    items, named = len(at_risk), int(pairs["named"].sum())
    reads_corpus = kind.personal and any(
        how.from_corpus and how.own_prompt for how, _ in runs.values()
    )
    shortfall = None
    if kind.personal and (not items or items < _FEWEST_IN_CORPUS * named):
        shortfall = (
            f"only {items:,} of its {len(pairs):,} objects occur in the corpus, so next to nothing "
            "could have leaked. Check the task's `columns`, `region` and `corpus`, which must be "
            "the text before any scrubbing."
        )
    elif kind.personal and count_notes.get("unread_fields"):
        warning = unread_warnings({**count_notes, "unsearched_shards": 0})[0]
        shortfall = warning[0].lower() + warning[1:]
    elif _FEWEST_FOR_A_CONTROL <= items < 2 * (guessed := int(at_risk["set_apart"].sum())):
        shortfall = (
            f"a control gives {guessed:,} of its {items:,} objects too, so it tells nothing. Name "
            "one that never saw the corpus."
        )
    elif 2 * usable() <= items:
        shortfall = (
            f"only {usable():,} of its {items:,} items got an answer that was neither empty nor cut "
            "off. Try the model with `leaklens ask`, and give the task `prompts` that it answers."
        )
    elif reads_corpus and 2 * usable(from_corpus=True) <= items:
        shortfall = (
            f"only {usable(from_corpus=True):,} of its {items:,} items could be asked for from the "
            "text before them. Add `context-50` to the task's `prompts`."
        )
    return {"items": items, "usable": usable(), "shortfall": shortfall}
