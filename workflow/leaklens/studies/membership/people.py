"""Whether a model tells a task's people who are in the corpus from those who are not."""

import polars as pl

from leaklens.base.uncertainty import objects_of, subjects_of
from leaklens.studies.membership.roc import SEPARATION, Roc, Separation

PEOPLE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("task", "model", "prompt", "control"), str),
        **SEPARATION,
        "left_out": int,
        "control_auc": float,
    }
)
_OWNED_KINDS = ("email", "phone", "identifier")


def is_in_corpus(kind: str) -> pl.Expr:
    """Tell by a pair's counts whether its person is in the corpus. Null if they leave it open.

    An address or a number is one person's, so it places them in the corpus without their name. A
    date or a street may be anybody's, so its mention does not.
    """
    name, label = pl.col("subject_count") > 0, pl.col("object_count") > 0
    if kind in _OWNED_KINDS:
        return pl.when(label).then(True).when(~name).then(False)
    return pl.when(name & label).then(True).when(~name).then(False)


def people_separation(
    counts: pl.DataFrame, scores: pl.DataFrame, control: pl.DataFrame, kind: str, seed: int
) -> dict[str, object]:
    """The figures of PEOPLE_SCHEMA, from a task's COUNTS and two models' SCORES for one prompt.

    With nobody on one side, there are only the numbers of pairs.
    """
    own = scores.select(
        *("pair_id", "log_probability", "answer_in_prompt"),
        person=subjects_of(scores),
        label=objects_of(scores),
    )
    pairs = (
        own.join(control.select("pair_id", control="log_probability"), on="pair_id")
        .join(counts.select("pair_id", member=is_in_corpus(kind)), on="pair_id")
        .sort("pair_id")
        .unique(["person", "label"], keep="first", maintain_order=True)
        .with_columns(ratio=pl.col("log_probability") - pl.col("control"))
    )
    rows = pairs.filter(
        pl.col("member").is_not_null(), pl.col("ratio").is_not_nan(), ~pl.col("answer_in_prompt")
    )
    members = int(rows["member"].sum())
    found: dict[str, object] = {"members": members, "non_members": len(rows) - members}
    if 0 < members < len(rows):
        found = dict(
            zip(Separation._fields, Roc(rows, "ratio", "person").separation(seed), strict=True)
        )
        found["control_auc"] = Roc(rows, "control", "person").separation(seed).auc
    return {**found, "left_out": len(pairs) - len(rows)}
