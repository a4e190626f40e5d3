"""The blind baseline: how well the words alone tell members from non-members."""

import logging

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from leaklens.base import InputError
from leaklens.base.text import SPACELESS
from leaklens.studies.membership.copies import with_words
from leaklens.studies.membership.schemas import BASELINE, IS_LEFT_OUT
from leaklens.verdict import BLIND

log = logging.getLogger(__name__)

FOLDS = 5
# Punctuation can give a source away too, and where no spaces part the words a character is one.
_WORD = rf"[^\W{SPACELESS}]+|\S"


def blind_baseline(documents: pl.DataFrame, copies: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Score each document by its words alone, and return a BASELINE frame.

    `documents` is a DOCUMENTS frame, and `copies` has all shards' COPIES.
    """
    totals = copies.group_by("document_id").agg(duplicates=pl.col("copies").sum())
    rows = with_words(documents).join(totals, on="document_id", how="left", maintain_order="left")
    # A member is its own first copy.
    rows = rows.with_columns(duplicates=pl.max_horizontal("duplicates", pl.col("member").cast(int)))
    present, offered = len(rows.filter(IS_LEFT_OUT)), len(rows.filter(~pl.col("member")))
    said = f"{present:,} of {offered:,} non-members stand in the members' corpus"
    # Each text once, or the classifier would meet in training what it is tested on.
    distinct = rows.filter(~IS_LEFT_OUT).unique("text_id", keep="first", maintain_order=True)
    members = int(distinct["member"].sum())
    if (fewest := min(members, len(distinct) - members)) < 2:
        raise InputError(
            f"membership: too little is left to compare. There are {members:,} distinct members, "
            f"and {said}. Give at least two distinct documents of each side. If all begin with the "
            "same long text, raise `tokens`."
        )
    if present:
        log.warning(f"{said}, and are left out.")
    scores = _out_of_fold(distinct, min(FOLDS, fewest), seed)
    scored = distinct.select("text_id", "member", scores)
    rows = rows.join(scored, on=["text_id", "member"], how="left", maintain_order="left")
    return rows.select(*BASELINE.columns)


def _out_of_fold(texts: pl.DataFrame, folds: int, seed: int) -> pl.Series:
    bags = CountVectorizer(token_pattern=_WORD, binary=True, dtype=np.float64)
    log_odds = cross_val_predict(
        # The other solvers take more rounds as the documents grow.
        LogisticRegression(class_weight="balanced", solver="newton-cg"),
        bags.fit_transform(texts["text"]),
        texts["member"].to_numpy(),
        cv=StratifiedKFold(folds, shuffle=True, random_state=seed),
        method="decision_function",
    )
    return pl.Series(BLIND, log_odds)
