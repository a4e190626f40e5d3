"""A few studies of each case of `statistics_coverage`, enough to tell 95% from the ways to fail."""

import numpy as np
import polars as pl
import pytest
from polars import col
from statsmodels.api import OLS

from leaklens.base.uncertainty.distributions import approximate_t_critical, t_critical
from leaklens.base.uncertainty.intervals import clustered_mean, clustered_share
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import with_ids
from leaklens.studies.statistics.label_counts import count_curves
from leaklens.studies.statistics.logistic import (
    AES,
    HELD_FIXED,
    OCCURRENCE,
    coefficients,
    design,
    logarithm,
)
from leaklens.studies.statistics.newton import newton
from leaklens.studies.statistics.plateau import plateau
from leaklens.studies.statistics.regression import regression
from measurements import statistics_coverage as cases
from simulated_answers import answer, lama_like_counts, simulate_counts

COUNTS = lama_like_counts(12_000, relations=4)


def test_the_generated_counts_have_the_authors_skew(shared_data):
    def skew(counts):
        sizes = counts["object"].value_counts()["count"]
        share = col("subject_count") / OCCURRENCE
        return [
            *counts.select(share.median(), a=pl.corr(cases.SUBJECT, cases.LOG_AES)).row(0),
            *(w.sum() ** 2 / (w**2).sum() for w in (sizes * 1.0, counts["cooc_10"] * 1.0)),
        ]

    real = pl.read_parquet(shared_data / "published/authors-lama-counts.parquet")
    assert np.abs(np.log2(np.divide(skew(lama_like_counts()), skew(real)))).max() < 1


@pytest.mark.parametrize(
    ("case", "studies", "leeway"),
    [
        (cases.shares, 80, 0.06),
        (cases.addresses, 150, 0.11),
        (cases.twins, 60, 0.08),
        (cases.models, 10, 0.15),
        (cases.memorization, 16, 0.15),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_intervals_hold_and_alarms_are_rare(case, studies, leeway):
    for name, (rate, found) in cases.rates(case, COUNTS, studies).items():
        misses = rate if name.startswith("ALARM") else 1 - rate
        assert found == studies and misses <= 0.05 + leeway, name


def test_common_labels_are_not_taken_for_aes():
    def is_found(terms, observed):
        return coefficients(observed, {**AES, **terms}, ["log10_aes"])[0].p_value < 0.05

    steep = -4 + 3.5 / (1 + (-4 * (cases.SUBJECT - 1.8)).exp()) + 0.5 * (cases.OBJECT - 5)
    studies = [answer(COUNTS, steep, seed, shared=0.5) for seed in range(16)]
    assert all(is_found(logarithm("occurrence", OCCURRENCE), study) for study in studies[:3])
    assert np.mean([regression(study)["p_value"][0] < 0.05 for study in studies]) < 0.2


def test_straight_lines_in_the_counts_leave_a_slope_on_aes_and_curves_do_not():
    """Fitted to the chances themselves, so that no luck of the answers hides the bias."""
    observed = answer(COUNTS, cases.CURVED)

    def slope(curves):
        model = design(observed, {**AES, **HELD_FIXED}, curves)
        found = newton(model.matrix, observed["chance"].to_numpy()[model.rows], model.penalty)
        return abs(found.params[model.position("log10_aes")])

    assert slope(count_curves(observed)) < 0.003 < 0.015 < slope({})


def test_the_interval_of_a_plateau_holds():
    pairs = COUNTS.head(3000)
    tables = [plateau(answer(pairs, cases.BENT, seed, shared=0.5)) for seed in range(16)]
    found = pl.concat(tables).filter(term="position")
    assert len(found.filter(col("low") <= 10, col("high") >= 10)) >= 14
    assert (found["high"] / found["low"]).median() < 10


def test_the_error_of_a_mean_is_that_of_statsmodels():
    random = np.random.default_rng(0)
    clusters = np.arange(6000) % 300
    values = random.normal(size=6000) + random.normal(size=300)[clusters]
    theirs = OLS(values, np.ones(6000)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    ours = clustered_mean(pl.DataFrame({"value": values, "cluster_id": clusters}), "value")
    assert ours.high - ours.value == pytest.approx(1.968 * theirs.bse[0], rel=0.005)


@pytest.mark.parametrize("freedom", [3, 4.5, 10, 1000])
def test_the_series_for_students_t_is_near_scipys(freedom):
    assert approximate_t_critical(freedom) == pytest.approx(t_critical(freedom), rel=0.002)


def test_a_few_heavy_pairs_show_in_the_effective_size():
    rows = pl.DataFrame({"correct": [False] * 1000, "weight": [10_000] * 10 + [1] * 990})
    found = clustered_share(rows, "correct", "weight")
    assert found.effective_pairs == pytest.approx(10.2, abs=0.05) and found.high > 0.25


@pytest.mark.parametrize(
    ("kind", "objects", "clusters"),
    [
        ("fact", ["Oslo", "Rome", "Oslo"], [0, 1, 0]),
        ("email", ["a@example.org", "a@example.net", "B@Example.org"], [0, 1, 0]),
        ("phone", ["713-555-0142", "212-555-0142", "+1 (713) 555 0199"], [0, 1, 0]),
    ],
)
def test_each_kind_has_its_cluster(kind, objects, clusters):
    pairs = pl.DataFrame({"subject": ["A", "B", "C"], "object": objects})
    assert with_ids(pairs, KINDS[kind])["cluster_id"].to_list() == clusters


def test_a_slope_is_estimated_within_a_few_large_domains():
    """The domain with the most co-occurrences is also the easiest, and AES does nothing."""
    domain = ((col("aes") > 3) ^ (col("pair_id") % 5 == 0)).cast(pl.Int64)
    pairs = simulate_counts(3000, 1).with_columns(object_id="pair_id", cluster_id=domain)
    observed = answer(pairs, 2.0 * col("cluster_id") - 2)
    assert regression(observed.with_columns(cluster_id=0))["low"][0] > 0.5
    assert abs(regression(observed)["estimate"][0]) < 0.3
