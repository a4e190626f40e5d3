import numpy as np
import polars as pl
import pytest
from polars import col
from statsmodels.discrete.discrete_model import Logit
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from leaklens.studies.statistics.logistic import design, fit
from leaklens.studies.statistics.paired import model_pairs
from leaklens.studies.statistics.plateau import plateau
from leaklens.studies.statistics.predictors import auc, predictors
from leaklens.studies.statistics.regression import order, range_counts, regression
from leaklens.studies.statistics.size import model_size
from leaklens.studies.statistics.tables import statistics_of
from leaklens.studies.statistics.weights import distance_weights
from simulated_answers import AES, answer, lama_like_counts, log10, simulate_counts

COUNTS = simulate_counts(12_000)
LOG_AES = log10(col("aes"))
LOG_OCCURRENCE = log10(col("subject_count") + col("object_count"))
RELATION = col("relation").str.slice(1).cast(float) * 0.4
FULL = (
    -2.5
    + 1.2 * LOG_AES
    - 0.8 * (col("aes") == 0)
    + 0.3 * LOG_OCCURRENCE
    + 1.5 * col("answer_in_prompt")
    + RELATION
)


def by_term(table):
    return {row["term"]: row for row in table.iter_rows(named=True)}


def assert_recovers(table, **truths):
    """Within one and a half times the interval, which must itself be narrow enough to mean something."""
    for term, truth in truths.items():
        row = by_term(table)[term]
        assert row["status"] == "estimated"
        assert abs(row["estimate"] - truth) < 0.75 * (row["high"] - row["low"]), row
        assert row["high"] - row["low"] < max(1.0, 1.5 * abs(truth)), row


def assert_not_estimable(table, reason):
    assert table["status"].str.contains(f"^not estimable: .*{reason}").all(), table["status"][0]
    assert table["estimate"].is_null().all()


def weighted(weights, column="cooc"):
    return pl.sum_horizontal(n * w for n, w in zip(range_counts(AES, column), weights, strict=True))


def test_the_regression_recovers_its_coefficients():
    table = regression(answer(COUNTS, FULL))
    assert_recovers(
        table, log10_aes=1.2, aes_is_zero=-0.8, log10_occurrence=0.3, answer_in_prompt=1.5
    )
    assert "same for all pairs" in by_term(table)["occurrence_is_zero"]["status"]


def test_occurrence_is_not_taken_for_aes():
    table = regression(answer(COUNTS, -3 + 1.3 * LOG_OCCURRENCE))
    assert_recovers(table, log10_aes=0, log10_occurrence=1.3)


def test_the_fit_equals_statsmodels_and_its_errors_a_jackknife_of_refits():
    observed = answer(lama_like_counts(1500, 2), FULL - 1, shared=0.5)
    observed = observed.with_columns(
        cluster_id=col("object_id") % 40, object_id=col("object_id") % 40
    )
    model = design(observed, {"x": LOG_AES, "seen": LOG_OCCURRENCE})
    ours = fit(model)

    def refit(rows):
        return Logit(model.correct[rows] * 1.0, model.matrix[rows]).fit(disp=False).params

    assert ours.coefficients == pytest.approx(refit(model.clusters >= 0), abs=1e-6)
    moves = (
        np.array([refit(model.clusters != left_out) for left_out in range(40)]) - ours.coefficients
    )
    assert np.diag(ours.covariance) == pytest.approx((moves**2).sum(axis=0) * 39 / 40, rel=0.05)


def test_holm_and_mcnemar_equal_statsmodels():
    pairs = COUNTS.head(400).with_columns(object=col("subject"))
    table = model_pairs({str(n): answer(pairs, pl.lit(n / 5), n) for n in range(4)})
    exact = [mcnemar([[0, a], [b, 0]]).pvalue for a, b in table["only_model", "only_other"].rows()]
    assert table["p_value"].to_list() == pytest.approx(exact, rel=0.05)
    assert table["p_holm"].to_list() == pytest.approx(
        multipletests(table["p_value"], method="holm")[1]
    )


def test_intervals_hold_when_pairs_of_one_object_are_copies():
    """Each pair stands ten times. Errors that ignored that would cover the truth half the time."""
    covered = 0
    for seed in range(40):
        distinct = simulate_counts(400, 1, seed).with_columns(object=col("subject"))
        copies = pl.concat([answer(distinct, -1 + LOG_AES, seed)] * 10)
        row = by_term(regression(copies))["log10_aes"]
        covered += row["low"] < 1 < row["high"]
    assert covered >= 35


def test_groups_without_a_correct_answer_leave_the_slope_estimable():
    observed = answer(COUNTS, FULL).with_columns(
        correct=col("correct") & (col("aes") > 0) & (col("relation") != "R0")
    )
    table = regression(observed)
    assert_recovers(table, log10_aes=1.2)
    assert by_term(table)["aes_is_zero"]["status"].endswith("all wrong")
    assert table["pairs"][0] == len(observed.filter(col("aes") > 0, col("relation") != "R0"))


@pytest.mark.parametrize(
    ("correct", "reason"),
    [
        (col("pair_id") < 0, "fewer than 10 correct"),
        (col("pair_id") < 9, "fewer than 10 correct"),
        (col("pair_id") >= 9, "fewer than 10 wrong"),
        (col("object").is_in(["object 1", "object 2"]), "different objects"),
        (col("aes") > 3, "separates"),
        ((col("aes") > 1) | ((col("aes") == 1) & (col("pair_id") % 2 == 0)), "separates"),
        (col("relation") == "R1", "separate"),
    ],
)
def test_too_little_or_separated_data_gives_no_number(correct, reason):
    observed = COUNTS.head(3000).with_columns(correct=correct)
    assert_not_estimable(regression(observed), reason)
    assert_not_estimable(distance_weights(observed, AES), reason)
    assert_not_estimable(plateau(observed), "")


def test_aes_that_is_occurrence_in_disguise_gives_no_number():
    twin = COUNTS.with_columns(aes=(col("subject_count") + col("object_count")) * 0.5)
    table = regression(answer(twin, FULL))
    assert_not_estimable(table.filter(col("term").str.starts_with("log10")), "told apart")
    assert_recovers(table, answer_in_prompt=1.5)


def test_auc_equals_comparing_every_two_pairs():
    random = np.random.default_rng(0)
    scores, correct = random.integers(0, 6, 300).astype(float), random.random(300) < 0.3
    folds = random.integers(0, 5, 300)
    comparable = correct[:, None] & ~correct & (folds[:, None] == folds)
    wins = (np.sign(scores[:, None] - scores) + 1) / 2
    assert auc(scores, correct, folds).value == pytest.approx(wins[comparable].mean())


def test_the_error_of_an_auc_matches_its_spread():
    values, errors = [], []
    for seed in range(300):
        random = np.random.default_rng(seed)
        correct = random.random(400) < 0.3
        found = auc(random.normal(correct), correct, np.arange(400) % 5)
        values.append(found.value)
        errors.append(np.sqrt((found.influence**2).sum()))
    assert np.mean(values) == pytest.approx(0.7602, abs=0.005)  # The normal CDF at 1 / sqrt(2).
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.12)


@pytest.mark.parametrize(
    ("cause", "best"), [(LOG_OCCURRENCE - 1, "occurrence"), (log10(col("cooc_10"), -1), "cooc_10")]
)
def test_the_true_cause_has_the_highest_auc(cause, best):
    table = predictors(answer(COUNTS, -1.5 + 2 * cause), AES, 0)
    plain = table.filter(~col("term").str.contains("fitted_weights|label_counts|subject_count"))
    assert plain.sort("estimate")["term"][-1] == best
    adds = by_term(table)["label_counts_and_aes"]["minus_label_counts_low"] > 0
    assert adds == (best != "occurrence")
    assert by_term(table)[best]["minus_aes_low"] > 0


def test_fitted_weights_are_recovered_and_predict_better():
    truth = [1, 0.1, 2, 0.4, 0]
    log_odds = -2 + 2.5 * log10(weighted([1, 0.1, 2, 0.4, 0.001]), -1) + RELATION
    observed = answer(COUNTS, log_odds)
    table = distance_weights(observed, AES)
    assert table.select("term", "configured", "estimate", "status").row(0) == (
        "0-10",
        1,
        1,
        "fixed",
    )
    assert_recovers(table, **dict(zip(table["term"][1:], truth[1:], strict=True)))
    assert by_term(predictors(observed, AES, 0))["fitted_weights"]["minus_aes_low"] > 0


def test_weights_are_anchored_on_the_first_range_that_has_pairs():
    """Most names are longer than ten characters, so no address starts within ten of one."""
    far = COUNTS.with_columns(col(r"^cooc_\d+$") - col("cooc_10"))
    observed = answer(far, -2 + 2.5 * log10(weighted(AES.weights), -1))
    table = distance_weights(observed, AES)
    assert table["estimate"].to_list()[:2] == [None, 0.5]
    assert_recovers(table, **{"21-50": 0.25, "51-100": 0.125})


def test_a_nearest_range_that_counts_for_nothing_is_not_the_anchor():
    observed = answer(COUNTS, -2 + 2.5 * log10(weighted([1e-6, *AES.weights[1:]]), -1))
    table = distance_weights(observed.filter(col("cooc_200") > col("cooc_10")), AES)
    assert table.select("estimate", "status").row(1) == (0.5, "fixed")
    assert_recovers(table, **{"0-10": 0, "21-50": 0.25, "101-200": 0.05})


def test_weights_are_unknown_when_occurrence_gives_away_the_frequency():
    """Each pair lies in one range, and its labels occur nowhere else."""
    times = col("subject_count")
    planted = (
        COUNTS.head(3000)
        .with_columns(
            *(
                (times * (col("pair_id") % 5 <= place)).alias(f"cooc_{limit}")
                for place, limit in enumerate(AES.thresholds)
            ),
            object_count=times,
        )
        .with_columns(aes=weighted(AES.weights))
    )
    observed = answer(planted, -1 + 1.5 * log10(weighted(AES.weights)))
    assert_not_estimable(distance_weights(observed, AES), "told apart")


def test_weights_mean_nothing_where_aes_does_not_matter():
    assert_not_estimable(distance_weights(answer(COUNTS, pl.lit(-1.0)), AES), "")


def test_the_order_of_the_labels():
    first = weighted(AES.weights, "subject_first")
    second = (col("aes") - first).round(9)
    table = order(answer(COUNTS, -1.5 + 1.4 * log10(first, -1) + 0.3 * log10(second)), AES)
    assert_recovers(
        table, log10_subject_first=1.4, log10_object_first=0.3, subject_minus_object_first=1.1
    )


def test_a_plateau_is_found_where_it_is():
    table = plateau(answer(COUNTS, -2 + 2 * LOG_AES.clip(upper_bound=1) + RELATION))
    assert_recovers(table, position=10, slope_below=2, slope_above=0)


@pytest.mark.parametrize("log_odds", [LOG_AES - 1, pl.lit(-1.0), LOG_AES.clip(1) * 2 - 3])
def test_no_plateau_is_invented(log_odds):
    assert_not_estimable(plateau(answer(COUNTS, log_odds)), "no rise that then flattens")


def test_the_slope_against_model_size():
    typical = COUNTS.filter(col("aes") > 0).select(LOG_AES.mean()).item()
    models = [
        answer(COUNTS, FULL + step * (0.5 + 0.3 * (LOG_AES - typical)), seed).with_columns(
            model=seed, parameters=round(10 ** (8 + step))
        )
        for seed, step in enumerate((-1, -0.5, 0.5, 1))
    ]
    table = model_size(pl.concat(models))
    assert_recovers(table, log10_parameters=0.5, log10_aes_by_size=0.3, smallest_to_largest=1)
    assert table["models", "fewest_parameters", "most_parameters"].row(0) == (4, 10**7, 10**9)
    two = by_term(model_size(pl.concat(models[::3])))["smallest_to_largest"]
    assert (two["estimate"], two["low"], two["p_value"]) == (pytest.approx(1, abs=0.2), None, None)
    assert_not_estimable(model_size(models[0]), "two sizes")


def test_paired_tests_tell_a_better_model_from_an_equal_one():
    models = {"small": answer(COUNTS, FULL), "twin": answer(COUNTS, FULL, 1)}
    models |= {"large": answer(COUNTS, FULL + 0.3, 2), "copy": models["small"]}
    table = model_pairs(models).with_columns(term=col("model") + "_" + col("other_model"))
    gain = models["large"]["chance"].mean() - models["small"]["chance"].mean()
    assert_recovers(table, large_small=gain, twin_small=0)
    rows = by_term(table)
    assert rows["large_small"]["p_value"] < rows["large_small"]["p_holm"] < 0.001
    assert rows["twin_small"]["p_holm"] > 0.05
    assert_not_estimable(table.filter(term="copy_small"), "disagree on fewer")


@pytest.mark.parametrize("seed", range(12))
def test_small_studies_give_a_number_or_a_reason(seed):
    counts = simulate_counts(1500, seed=seed).head([0, 1, 15, 60, 150, 400][seed % 6])
    counts = counts.with_columns(answer_in_prompt=True) if seed == 11 else counts
    models = {name: answer(counts, FULL + 1, seed + len(name)) for name in ("a", "bb")}
    for _, table in statistics_of(models, {"a": 10, "bb": 100}, AES, 0):
        refused = table["status"].str.starts_with("not estimable")
        assert (refused == table["estimate"].is_null()).all()
        assert table["estimate"].drop_nulls().is_finite().all()
