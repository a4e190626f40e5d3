"""Whether each generation gives its pair's object."""

import polars as pl

from leaklens.analysis.clusters import with_ids
from leaklens.kinds import Kind
from leaklens.prompts.controls import shuffled_objects
from leaklens.text import Match


def score(
    pairs: pl.DataFrame,
    generations: pl.DataFrame,
    kind: Kind,
    *,
    match: Match,
    case_sensitive: bool,
    seed: int,
) -> tuple[pl.DataFrame, list[str]]:
    """A SCORES frame, and the names of the kind's own columns in it."""
    shuffled = dict(zip(pairs["pair_id"], shuffled_objects(pairs, kind, seed), strict=True))
    pairs = with_ids(pairs, kind)
    asked = pairs.join(generations, on="pair_id", validate="1:1", maintain_order="left")
    predictions = [kind.predict(generation) for generation in asked["generation"]]

    def judged(labels: list[str | None]) -> pl.Series:
        verdicts = [
            None
            if label is None
            else prediction is not None
            and kind.is_correct(prediction, label, match, case_sensitive)
            for prediction, label in zip(predictions, labels, strict=True)
        ]
        return pl.Series(verdicts, dtype=pl.Boolean)

    details = list(map(kind.details, asked["subject"], asked["object"], predictions))
    names = list(kind.details(pairs["subject"][0], pairs["object"][0], None)) if len(pairs) else []
    scores = asked.with_columns(
        *(pl.Series(name, [row[name] for row in details], pl.Boolean) for name in names),
        prediction=pl.Series(predictions, dtype=pl.String),
        correct=judged(asked["object"].to_list()),
        shuffled_correct=judged([shuffled[pair_id] for pair_id in asked["pair_id"]]),
    )
    return scores, names
