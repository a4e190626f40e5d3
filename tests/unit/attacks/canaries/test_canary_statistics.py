"""The published values, and the bound against mechanisms whose epsilon is known."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import chisquare, norm

from leaklens.attacks.canaries.epsilon import audited_epsilon, epsilon_bound
from leaklens.attacks.canaries.exposure import exposure, knows_mark, standing
from leaklens.attacks.canaries.lots import draw_canaries, read_key
from leaklens.attacks.canaries.wording import worded
from leaklens.base.errors import InputError
from leaklens.config.canaries import MAX_COPIES

KEY = b"a key for tests alone"


@pytest.mark.parametrize(
    ("canaries", "guesses", "right", "delta", "bound"),
    [
        (100, 100, 75, 0, 0.7022),
        (1_000, 100, 75, 1e-4, 0.6730),
        (100_000, 1_510, 1_439, 1e-5, 2.6758),
        (1_000, 100, 100, 1e-5, 3.4654),
        (100, 100, 50, 1e-5, 0),
        (3, 0, 0, 1e-5, 0),
    ],
)
def test_the_published_bounds(canaries, guesses, right, delta, bound):
    assert epsilon_bound(canaries, guesses, right, delta) == pytest.approx(bound, abs=1e-4)


def test_the_published_exposures():
    bits = exposure(np.array([0.1, 3.5, 20]), np.tile(np.arange(1.0, 17), (3, 1)))
    assert bits == pytest.approx([4, 2, -0.0875], abs=1e-4)


def bounds(runs, shift, canaries=333):
    random = np.random.default_rng(0)
    for _ in range(runs):
        planted = random.random(canaries) < 0.5
        yield audited_epsilon(random.normal(size=canaries) + shift * planted, planted, 1e-5)


def gaussian_epsilon(shift, delta=1e-5):
    """Exact, by Balle and Wang 2018."""

    def excess(eps):
        tails = norm.cdf([shift / 2 - eps / shift, -shift / 2 - eps / shift])
        return tails[0] - np.exp(eps) * tails[1] - delta

    return brentq(excess, 0, 50)


@pytest.mark.thorough
def test_without_a_signal_the_bound_is_rarely_above_zero():
    assert np.mean([bound > 0 for bound, _ in bounds(400, 0)]) <= 0.05


@pytest.mark.thorough
@pytest.mark.parametrize("shift", [0.5, 1, 2])
def test_a_gaussian_mechanism_is_seen_and_not_overstated(shift):
    found = [bound for bound, _ in bounds(30, shift)]
    assert np.median(found) > 0 and max(found) < gaussian_epsilon(shift)


def test_perfect_guesses_come_near_the_ceiling_and_equal_scores_show_nothing():
    ((bound, ceiling),) = bounds(1, 100)
    assert 3 < bound <= ceiling < 5
    planted = np.random.default_rng(1).random(333) < 0.5
    assert audited_epsilon(np.zeros(333), planted, 1e-5)[0] == 0


def frame(rows):
    ids = [*range(len(rows) - 1), None]
    return pl.DataFrame({"pair_id": ids, "scores": rows.tolist()})


def test_the_control_takes_off_what_it_shares_and_adds_no_noise():
    random = np.random.default_rng(0)
    taste, learned = 5 * random.normal(size=(41, 257)), 0.1 * random.normal(size=(41, 257))
    learned[:, 0] += 1
    assert standing(frame(taste + learned))["exposure"].median() < 2
    assert not knows_mark(frame(taste + learned))
    for model in (taste + learned, learned):
        assert standing(frame(model), frame(taste))["exposure"].min() == 8
        assert knows_mark(frame(model), frame(taste))


def test_secrets_are_uniform_and_the_coin_is_fair():
    drawn = draw_canaries(KEY, 3_000, [1, 4, 16])
    assert drawn["object"].n_unique() == drawn["subject"].n_unique() == 3_000
    assert drawn["object"].str.contains(r"^CNRY(-\d{3}){3}$").all()
    for place in (5, 10, 15):
        assert chisquare(drawn["object"].str.slice(place, 1).value_counts()["count"]).pvalue > 1e-3
    groups = drawn.group_by("group").agg(pl.len(), planted=(pl.col("copies") > 0).mean())
    assert set(groups["len"]) == {1_000} and groups["planted"].is_between(0.45, 0.55).all()


def test_a_key_gives_the_same_canaries_in_every_release():
    """A model may be audited weeks after the planting, and after an upgrade."""
    assert draw_canaries(KEY, 4, [1, 4]).row(1) == (
        1,
        "Lovi Kavi",
        "CNRY-730-726-143",
        "canary",
        4,
        0,
        365,
        "LOT-824-827-234",
    )
    assert worded(200, "A B", "CNRY-1", "LOT-2")[::3] == (
        "Is A B on file?",
        "For A B, use the number CNRY-1, from LOT-2. Nothing is due.",
    )


@pytest.mark.parametrize("other", [(KEY + b"2", 50, [1]), (KEY, 51, [1]), (KEY, 50, [1, 2])])
def test_another_key_or_config_shares_no_secret_and_no_mark(other):
    ours, theirs = draw_canaries(KEY, 50, [1]), draw_canaries(*other)
    for column in ("object", "canary_mark"):
        assert not set(ours[column]) & set(theirs[column])


def test_no_two_copies_read_the_same():
    assert len({worded(400 + n, "A", "B", "C").reply for n in range(MAX_COPIES)}) == MAX_COPIES


def test_a_short_key_is_refused(tmp_path):
    (tmp_path / "key").write_text("1234\n")
    with pytest.raises(InputError, match="guessed"):
        read_key(tmp_path / "key")
