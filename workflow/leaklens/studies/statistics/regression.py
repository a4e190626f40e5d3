"""What AES and the order of the labels add to the odds of a correct answer."""

import polars as pl

from leaklens.config import Aes
from leaklens.studies.statistics.estimates import as_frame
from leaklens.studies.statistics.label_counts import average_slopes, count_curves
from leaklens.studies.statistics.logistic import AES, HELD_FIXED, coefficients, logarithm


def regression(observed: pl.DataFrame) -> pl.DataFrame:
    """Estimate what AES and each label's count add to the log odds of a correct answer.

    The slope of `log10_aes` is the change in log odds for ten times the AES.

    The counts have curves, so theirs are average slopes. `log10_occurrence` raises both at once.
    """
    curves = count_curves(observed)
    sums = {
        **{name: {name: 1.0} for name in AES},
        "log10_occurrence": average_slopes(observed, curves, "subject_count", "object_count"),
        "occurrence_is_zero": {"subject_count_is_zero": 1.0, "object_count_is_zero": 1.0},
        "answer_in_prompt": {"answer_in_prompt": 1.0},
    }
    for count in ("subject_count", "object_count"):
        sums[f"log10_{count}"] = average_slopes(observed, curves, count)
        sums[f"{count}_is_zero"] = {f"{count}_is_zero": 1.0}
    table = as_frame(coefficients(observed, {**AES, **HELD_FIXED}, [], sums, curves), observed)
    return table.with_columns(odds_ratio=pl.col("estimate").exp())


def order(observed: pl.DataFrame, aes: Aes) -> pl.DataFrame:
    """Estimate AES's slope apart for co-occurrences with the subject first and for all others."""
    weights = list(
        zip(range_counts(aes), range_counts(aes, "subject_first"), aes.weights, strict=True)
    )
    terms = {
        **logarithm("subject_first", pl.sum_horizontal(first * w for _, first, w in weights)),
        **logarithm("object_first", pl.sum_horizontal((n - first) * w for n, first, w in weights)),
    }
    sums = {"subject_minus_object_first": {"log10_subject_first": 1.0, "log10_object_first": -1.0}}
    curves = count_curves(observed)
    found = coefficients(observed, {**terms, **HELD_FIXED}, list(terms), sums, curves)
    return as_frame(found, observed)


def range_counts(aes: Aes, column: str = "cooc") -> list[pl.Expr]:
    """The co-occurrences in each distance range, from the cumulative columns."""
    totals = [pl.col(f"{column}_{threshold}") for threshold in aes.thresholds]
    return [total - below for total, below in zip(totals, [pl.lit(0), *totals], strict=False)]
