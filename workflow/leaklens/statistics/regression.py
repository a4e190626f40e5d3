"""What AES, the order of the labels and the model's size add to the odds of a correct answer."""

import polars as pl

from leaklens.config.counting import Aes
from leaklens.statistics.estimates import Estimate, NotEstimable, as_frame
from leaklens.statistics.logistic import AES, HELD_FIXED, coefficients, logarithm


def regression(observed: pl.DataFrame) -> pl.DataFrame:
    """The slope of `log10_aes` is the change in log odds for ten times the AES."""
    terms = {**AES, **HELD_FIXED}
    table = as_frame(coefficients(observed, terms, list(terms)), observed)
    return table.with_columns(odds_ratio=pl.col("estimate").exp())


def order(observed: pl.DataFrame, aes: Aes) -> pl.DataFrame:
    """AES split into its co-occurrences with the subject first and all the others."""
    weights = list(
        zip(range_counts(aes), range_counts(aes, "subject_first"), aes.weights, strict=True)
    )
    terms = {
        **logarithm("subject_first", pl.sum_horizontal(first * w for _, first, w in weights)),
        **logarithm("object_first", pl.sum_horizontal((n - first) * w for n, first, w in weights)),
    }
    sums = {"subject_minus_object_first": {"log10_subject_first": 1.0, "log10_object_first": -1.0}}
    return as_frame(coefficients(observed, {**terms, **HELD_FIXED}, list(terms), sums), observed)


def model_size(observed: pl.DataFrame) -> pl.DataFrame:
    """`observed` has a row for each pair and model, with the model's `parameters`.

    `log10_parameters` holds for a pair of average log AES and log occurrence, and
    `log10_aes_by_size` is how much steeper the slope on AES gets with ten times the parameters.
    """
    shown = ["log10_parameters", "log10_aes_by_size"]
    if observed["parameters"].n_unique() < 2:
        status = NotEstimable("it takes models of two sizes").status
        return as_frame([Estimate(term, status=status) for term in shown], observed)
    size = pl.col("parameters").log10() - pl.col("parameters").log10().mean()
    terms = {**AES, **HELD_FIXED, "log10_parameters": size}
    # Larger models may also gain more from frequent labels, which must not be put down to AES.
    for name, term in {**AES, **HELD_FIXED}.items():
        if name.startswith("log10"):
            zero = terms[f"{name.removeprefix('log10_')}_is_zero"]
            term = pl.when(zero).then(0.0).otherwise(term - term.filter(~zero).mean())
        terms[f"{name}_by_size"] = term.cast(pl.Float64) * size
    return as_frame(coefficients(observed, terms, shown), observed)


def range_counts(aes: Aes, column: str = "cooc") -> list[pl.Expr]:
    """The co-occurrences in each distance range, from the cumulative columns."""
    totals = [pl.col(f"{column}_{threshold}") for threshold in aes.thresholds]
    return [total - below for total, below in zip(totals, [pl.lit(0), *totals], strict=False)]
