import numpy as np
import polars as pl
import pytest

from leaklens.studies.controlled.effects import effects_by, odds_by, planted_recovery
from leaklens.studies.controlled.mitigations import leakage
from leaklens.studies.controlled.outcomes import SERIES, accuracy_by


def answers(pairs, log_odds, model="m"):
    random = np.random.default_rng(0)
    frequency, distance, duplicates = (random.choice([1, 2, 4, 8], pairs) for _ in range(3))
    chance = 1 / (1 + np.exp(-log_odds(np.log2(frequency), np.log2(distance))))
    together = np.arange(pairs) % 10 > 0
    return pl.DataFrame(
        {
            "pair_id": range(pairs),
            "correct": (random.random(pairs) < chance) & together,
            "planted_frequency": frequency,
            "planted_distance": distance,
            "planted_duplicates": duplicates,
            "planted_together": together,
        }
    ).with_columns(
        task=pl.lit("t"),
        kind=pl.lit("fact"),
        model=pl.lit(model),
        prompt=pl.lit("A"),
        log_probability=-1.0,
    )


def test_known_odds_are_found():
    rows = answers(4000, lambda frequency, distance: -1 + frequency - 0.5 * distance)
    found = odds_by(rows, ["model"]).rows_by_key("factor", named=True, unique=True)
    for factor, slope in {"frequency": 1, "distance": -0.5, "duplicates": 0}.items():
        assert found[factor]["low"] < np.exp(slope) < found[factor]["high"]
        assert found[factor]["high"] / found[factor]["low"] < 1.25


@pytest.mark.parametrize("log_odds", [lambda f, d: -30 + 0 * f, lambda f, d: 60 * (f - 1.5)])
def test_no_answers_or_separated_ones_give_no_number(log_odds):
    found = odds_by(answers(400, log_odds), ["model"])
    assert found["odds_ratio"].null_count() == len(found) == 3
    assert found["status"].str.starts_with("not estimable").all()


def test_pairs_that_never_meet_are_kept_out_of_every_level():
    found = effects_by(answers(400, lambda f, d: 30 + 0 * f), ["model"])
    assert found.filter(factor="never together").select("examples", "correct").row(0) == (40, 0)
    levels = found.drop_nulls("level")
    assert set(levels["accuracy"]) == {1}
    assert levels["examples"].sum() == 3 * 360


def test_asking_the_same_pairs_again_does_not_narrow_the_interval():
    once, again = (answers(100, lambda f, d: 0 * f, f"a-seed{seed}") for seed in (1, 20))
    pooled = accuracy_by(pl.concat([once, again]).with_columns(SERIES), "series")
    assert pooled.select("series", "examples").rows() == [("a", 200)]
    assert pooled["accuracy_low"][0] == pytest.approx(accuracy_by(once, "model")["accuracy_low"][0])


def test_a_miscount_is_noticed():
    planted = pl.DataFrame(
        {
            "pair_id": [0, 1, 2],
            "subject": "Bako Lenu",
            "planted_frequency": 2,
            "planted_distance": [18, 40, None],
            "planted_duplicates": 3,
        }
    )
    counts = pl.DataFrame(
        {"pair_id": [0, 1, 2], "subject_count": 6, "cooc_10": [6, 0, 0], "cooc_50": [6, 6, 0]}
    )
    assert planted_recovery(counts, planted, [10, 50], "gap").row(0) == (3, 3, 12, 12)
    assert planted_recovery(counts, planted, [10, 50], "start")["recovered"][0] == 2


def test_scrubbed_pairs_are_totalled_for_the_model_that_never_saw_them():
    rows = pl.concat(answers(20, lambda f, d: 30 + 0 * f, model) for model in ("plain", "clean"))
    trained = pl.DataFrame({"model": ["plain", "clean"], "mitigation": ["none", "scrubbed"]})
    trained = trained.with_columns(
        parameters=1, epsilon=None, held_out_loss=1.0, held_out_bits_per_byte=1.0
    )
    scrubbed = pl.DataFrame({"task": "t", "model": "clean", "pair_id": [0, 1, 2]})
    found = leakage(rows, trained, scrubbed)
    assert found.select("model", "correct", "scrubbed_examples", "scrubbed_correct").rows() == [
        ("clean", 18, 3, 2),
        ("plain", 18, None, None),
    ]
