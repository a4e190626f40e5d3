import polars as pl
import pytest
from polars import col

from leaklens.studies.risk import calibrate, rank_pairs, recovered_pairs
from simulated_answers import answer, log10, simulate_counts

LOG_ODDS = -2 + 2 * log10(col("aes"), -1) - 0.5 * log10(col("subject_count"))


def audit(pairs, log_odds=LOG_ODDS, seed=0):
    return answer(simulate_counts(pairs, seed=seed), log_odds, seed).rename(
        {"correct": "recovered"}
    )


def test_probabilities_hold_for_another_corpus():
    calibration = calibrate(audit(8000), seed=0)
    quality = calibration.quality.row(0, named=True)
    assert quality["brier"] < 0.9 * quality["brier_of_base_rate"]
    assert quality["calibration_error"] < 0.02
    assert not calibration.tells_nothing
    assert calibrate(audit(300, pl.lit(-1.0)), seed=0).tells_nothing
    assert calibration.reliability["pairs"].sum() == 8000

    ranked = rank_pairs(audit(3000, seed=1), calibration)
    assert (ranked["probability"] - ranked["chance"]).abs().mean() < 0.01
    assert ranked["probability"].is_sorted(descending=True)
    assert ranked["rank"].to_list() == list(range(1, 3001))


def test_held_out_figures_give_noise_no_credit():
    qualities = pl.concat(
        calibrate(audit(300, pl.lit(-1.0), seed), 0).quality for seed in range(20)
    )
    assert qualities["auc"].mean() == pytest.approx(0.5, abs=0.04)
    assert qualities["brier"].mean() > qualities["brier_of_base_rate"].mean()


def test_separated_answers_make_no_pair_certain():
    audited = audit(500).with_columns(recovered=col("aes") > 3)
    probabilities = rank_pairs(audited, calibrate(audited, 0))["probability"]
    assert probabilities.min() > 0
    assert probabilities.is_between(0.05, 0.95).any()


def test_too_few_leaks_give_a_ranking_by_aes_and_no_probability():
    audited = audit(500).with_columns(recovered=col("pair_id") < 7)
    calibration = calibrate(audited, 0)
    assert calibration.quality.select("recovered", "auc").row(0) == (7, None)
    assert calibration.quality["status"][0].startswith("not estimable")
    ranked = rank_pairs(audited, calibration)
    assert ranked["probability"].is_null().all()
    assert ranked["aes"].is_sorted(descending=True)


def test_a_pair_is_recovered_by_any_prompt_that_does_not_hold_its_answer():
    def scores(*correct):
        in_prompt = [False, False, True]
        return pl.DataFrame(
            {"pair_id": [0, 1, 2], "correct": correct, "answer_in_prompt": in_prompt}
        )

    found = recovered_pairs([scores(True, False, True), scores(False, False, True)])
    assert found["recovered"].to_list() == [True, False, False]
