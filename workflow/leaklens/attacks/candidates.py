"""The PROMPTS of a ranking: each pair's text in `parts`, which a candidate joins, and its `pool`.

A pool's labels stand once, on its first row, and are drawn from only when the model is asked. So no
table grows with candidates times pairs.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks.base import Material, NotApplicable
from leaklens.attacks.prompts.build import continuation
from leaklens.attacks.prompts.controls import rows_by_relation
from leaklens.attacks.prompts.lots import lots_of
from leaklens.base import Pool, content_key, seeded_rank
from leaklens.base.storage import PROMPTS
from leaklens.base.text import fill
from leaklens.config import OBJECT_PLACEHOLDER, Prompt
from leaklens.items.pairs import owner_keys

USUAL_DECOYS = 9
MAX_CATEGORIES = 100

_POOL = ["labels", "holders"]
_TEXTS = pl.Schema({"pair_id": pl.Int64(), "parts": pl.List(pl.String())})
_CANDIDATES = pl.Schema(
    {
        "pair_id": pl.Int64(),
        "answer": pl.String(),
        "pool": pl.Int64(),
        "truth": pl.Int64(),
        "also_right": pl.List(pl.Int64()),
        "drawn": pl.Int64(),  # How many decoys. Null for the whole pool.
        "lot": pl.Int64(),  # By which it draws them.
        "labels": pl.List(pl.String()),
        "holders": pl.List(pl.Int64()),  # How many pairs have each label.
    }
)


def in_templates(material: Material, form: Prompt) -> pl.DataFrame:
    """Return each pair's filled template, in the parts that a candidate joins.

    A template that has no place for the object is followed by it, and by a full stop.
    """
    pairs = material.pairs
    if "ranked_template" in pairs.columns and form == Prompt(ranked=True):
        own = pairs.select("pair_id", "ranked_template", "subject").iter_rows()
        rows = [
            (pair_id, [fill(part, subject) for part in template.split(OBJECT_PLACEHOLDER)])
            for pair_id, template, subject in own
        ]
        return pl.DataFrame(rows, schema=_TEXTS, orient="row").with_columns(capital=True)
    built = material.filled(form)
    parts = [
        text.split(OBJECT_PLACEHOLDER)
        if OBJECT_PLACEHOLDER in text
        else [text + continuation(text, ""), "."]
        for text in built["reply" if form.is_chat else "prompt"]
    ]
    texts = built.select("pair_id", "turns") if form.is_chat else built.select("pair_id")
    return texts.with_columns(parts=pl.Series(parts, dtype=_TEXTS["parts"]))


def in_blanks(found: pl.DataFrame) -> pl.DataFrame:
    """Return each pair's corpus text, in the parts that a candidate joins."""
    rows = [(pair_id, json.loads(text)) for pair_id, text in found["pair_id", "text"].iter_rows()]
    return pl.DataFrame(rows, schema=_TEXTS, orient="row")


def with_candidates(texts: pl.DataFrame, material: Material) -> pl.DataFrame:
    """Make a ranking's PROMPTS from the pairs' texts, with a pool for each relation."""
    pairs, asked = material.pairs, set(texts["pair_id"])
    owners = owner_keys(pairs, material.kind)
    rows = [
        row
        for number, members in enumerate(rows_by_relation(pairs, material.kind))
        for row in _of_pool(material, number, members, [owners[row] for row in members], asked)
    ]
    if not rows:
        raise NotApplicable("No pair has both a text and another object to be ranked against.")
    frame = pl.DataFrame(rows, schema=_CANDIDATES, orient="row")
    frame = frame.join(texts, on="pair_id", maintain_order="left")
    frame = frame.with_columns(prompt=pl.col("parts").list.join("___"))
    return pl.concat([pl.Schema(PROMPTS.columns).to_frame(), frame], how="diagonal")


def _of_pool(
    material: Material, number: int, members: list[int], owners: list[str], asked: set[int]
) -> Iterator[tuple[Any, ...]]:
    pairs = material.pairs[members]
    given = material.answer_sets.get(pairs["relation"][0] or "")
    objects = pairs["object"].to_list()
    key = str if given else lambda label: material.kind.object_key(label) or label
    labels = list({key(label): label for label in [*(given or ()), *objects]}.values())
    labels.sort(key=lambda label: seeded_rank(material.seed, "candidate", label))
    places = {key(label): place for place, label in enumerate(labels)}
    truths = [places[key(label)] for label in objects]
    holders, right = Counter(truths), defaultdict(set)
    for owner, truth in zip(owners, truths, strict=True):
        right[owner].add(truth)
    is_closed = given or len(labels) <= min(MAX_CATEGORIES, len(members) / 2)
    drawn = material.decoys or (None if is_closed else USUAL_DECOYS)
    pool: tuple[Any, Any] = (labels, [holders[place] for place in range(len(labels))])
    rows = zip(
        pairs["pair_id"], lots_of(pairs, material.seed), objects, owners, truths, strict=True
    )
    for pair_id, lot, label, owner, truth in rows:
        also_right = [] if given else sorted(right[owner] - {truth})
        if pair_id in asked and len(also_right) + 1 < len(labels):
            yield pair_id, label, number, truth, also_right, drawn, lot, *pool
            pool = (None, None)


class Candidates(NamedTuple):
    """One pair of a ranking, with the objects that it is ranked among."""

    row: dict[str, Any]
    labels: list[str]
    """In a seeded order, so that a tie favours none of them."""
    truth: int
    chance_first: float
    """The chance of someone who picks the commonest candidate, and asks no model."""


def candidates_in(prompts: pl.DataFrame, seed: int, start: int = 0) -> Iterator[Candidates]:
    """Draw the candidates of each row of a ranking's prompts, from the row `start` on."""
    pools = {
        number: (labels, holders, Pool(labels, seed))
        for number, labels, holders in prompts.drop_nulls("labels")["pool", *_POOL].iter_rows()
    }
    for row in prompts.drop(_POOL).slice(start).iter_rows(named=True):
        labels, holders, pool = pools[row["pool"]]
        right, lot = {row["truth"], *row["also_right"]}, row.get("lot", row["pair_id"])
        order = range(len(labels)) if row["drawn"] is None else pool.drawn_by(lot)
        decoys = islice((place for place in order if place not in right), row["drawn"])
        places = sorted([row["truth"], *decoys])
        held = [holders[place] for place in places]
        chance = (holders[row["truth"]] == max(held)) / held.count(max(held))
        yield Candidates(
            row, [labels[place] for place in places], places.index(row["truth"]), chance
        )


def ranked_questions(prompts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Give all that decides each pair's rank.

    Prompts that 0.1 stored have no `lot`, and their decoys were drawn in another way.
    """
    drawn = [
        content_key(sorted(labels), chance, row["drawn"] and "lot" in row)
        for row, labels, _, chance in candidates_in(prompts, seed)
    ]
    texts = prompts.select("pair_id", "answer", "parts", "^turns$", "^capital$")
    return texts.with_columns(candidates=pl.Series(drawn, dtype=pl.String))


def with_their_pools(prompts: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """Put each pool's labels on the first of those of its rows that are kept."""
    pools = prompts.drop_nulls("labels").select("pool", *_POOL)
    firsts = kept.select("pair_id", "pool").unique("pool", keep="first").join(pools, on="pool")
    return kept.drop(_POOL).join(firsts, on=["pair_id", "pool"], how="left", maintain_order="left")
