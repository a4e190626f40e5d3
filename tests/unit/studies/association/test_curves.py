import math
from collections import defaultdict

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from leaklens.studies.association.curves import by_bin, by_distance


def rows_of(values, correct):
    schema = {"model": pl.String, "aes": pl.Float64, "correct": pl.Boolean}
    return pl.DataFrame({"model": ["m"] * len(values), "aes": values, "correct": correct}, schema)


@given(st.lists(st.tuples(st.integers(0, 1200), st.booleans()), max_size=60), st.integers(1, 4))
def test_bins_equal_a_plain_count(pairs, min_bin):
    bins = defaultdict(list)
    for value, correct in pairs:
        step = max((i for i in range(9) if 10**i <= value**2), default=-1)
        bins[step].append((value, correct))
    kept = [
        members for step, members in sorted(bins.items()) if step < 0 or len(members) >= min_bin
    ]
    points, left_out = by_bin(
        rows_of(*zip(*pairs, strict=True)) if pairs else rows_of([], []), pl.col("aes"), min_bin
    )
    assert points["pairs"].to_list() == [len(members) for members in kept]
    assert points["correct"].to_list() == [sum(c for _, c in members) for members in kept]
    assert points["x"].to_list() == pytest.approx([sum(v for v, _ in m) / len(m) for m in kept])
    assert left_out == len(pairs) - sum(map(len, kept))


def test_a_sum_of_weights_on_an_edge_falls_in_the_upper_bin():
    just_below = math.nextafter(1.0, 0)
    points, _ = by_bin(rows_of([just_below, 0.1, 1000], [True] * 3), pl.col("aes"), 1)
    assert points["bin_low"].to_list() == pytest.approx([0.1, 1, 1000])


def test_the_trend_is_over_the_bins_above_zero():
    values, shares = [0, 1, 10, 100, 5000], [9, 1, 4, 3, 8]
    rows = rows_of(
        [v for v in values for _ in range(10)], [i < s for s in shares for i in range(10)]
    )
    trend = by_bin(rows, pl.col("aes"), 1).points.select("pearson", "spearman").row(0)
    logs = [math.log10(value) for value in values[1:]]
    assert trend == pytest.approx(
        (stats.pearsonr(logs, shares[1:])[0], stats.spearmanr(logs, shares[1:])[0])
    )
    flat = by_bin(rows.with_columns(correct=False), pl.col("aes"), 1).points
    assert flat["pearson"].null_count() == len(flat)


def test_distance_curves_count_pairs_once_and_by_weight():
    rows = pl.DataFrame(
        {"model": "m", "correct": [True, False, False], "cooc_10": 0, "cooc_20": [3, 1, 0]}
    )
    points = by_distance(rows, [10, 20]).points
    assert points.select("series", "threshold", "pairs", "accuracy").rows() == [
        ("unweighted", 20, 2, 0.5),
        ("weighted", 20, 2, 0.75),
    ]
