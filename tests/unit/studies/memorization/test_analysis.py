import numpy as np
import polars as pl
import pytest

from leaklens.report.figures import memorization as plots
from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.style import Palette
from leaklens.studies.memorization import analysis
from measurements.statistics_coverage import memorized

MODELS = pl.DataFrame(
    {
        "model": ["small", "control", "large", "twin"],
        "parameters": [10**7, 5 * 10**7, 10**9, 10**9],
        "control": [False, True, False, False],
    }
)


def rows_of(verdicts, duplicates=1, subset="Web"):
    """`verdicts` has for each model and context length a string such as "110", one digit a sequence."""
    frames = {
        model: pl.DataFrame(
            [
                (i, length, digit == "1")
                for length, text in own.items()
                for i, digit in enumerate(text)
            ],
            {"sequence_id": pl.Int64, "context_tokens": pl.Int32, "extractable": pl.Boolean},
            orient="row",
        ).with_columns(
            duplicates=pl.lit(duplicates, pl.Int64)
            if not isinstance(duplicates, pl.Expr)
            else duplicates,
            uniform=pl.col("sequence_id") < 2,
            balanced=True,
            given=False,
            subset=pl.lit(subset, pl.String),
        )
        for model, own in verdicts.items()
    }
    return analysis.combine(frames, MODELS)


ROWS = rows_of(
    {
        "small": {10: "0000", 100: "1000"},
        "large": {10: "1001", 100: "1110"},
        "twin": {10: "1000", 100: "1100"},
        "control": {10: "0000", 100: "0001"},
    },
    duplicates=10 ** pl.col("sequence_id"),
)


def test_each_sample_is_summed_apart():
    rows = ROWS.with_columns(repeated=False, text="sequence_id", document=0)
    large = analysis.memorization_summary(rows).filter(model="large", context_tokens=100)
    assert large["sample", "sequences", "extractable", "share"].rows() == [
        ("balanced", 4, 3, 0.75),
        ("uniform", 2, 2, 1.0),
    ]
    assert large["low", "high"].row(0) == pytest.approx((0.3006, 0.9544), abs=1e-4)


def test_the_line_over_size_leaves_out_controls_and_twins():
    fits = analysis.fits(ROWS, ["twin"]).filter(against="parameters")
    assert fits["sample", "points", "slope", "published_slope"].rows() == [
        ("uniform", 2, pytest.approx(0.25), None),
        ("balanced", 2, pytest.approx(0.25), None),
    ]


def test_slopes_do_not_follow_the_size_of_the_sample():
    slopes, plain = [], []
    for size, candidates in ((1500, 200_000), (20_000, 200_000), (20_000, 60_000)):
        rows = memorized(size, candidates, seed=0)
        fit = analysis.fits(rows).row(0, named=True)
        assert (fit["buckets"], fit["fewest_duplicates"]) == (35, 1) and fit[
            "most_duplicates"
        ] > 900
        points = analysis.by_size(rows)
        sizes = points["parameters"].log10()
        assert np.polyfit(sizes, points["weighted_share"], 1)[0] == pytest.approx(fit["slope"])
        slopes.append(fit["slope"])
        plain.append(np.polyfit(sizes, points["share"], 1)[0])
    assert slopes == pytest.approx([0.067] * 3, abs=0.015)
    assert max(plain) > 1.8 * min(plain)


def test_the_published_slope_stands_only_beside_a_like_measurement():
    def published(rows, **options):
        return analysis.fits(rows, **options)["published_slope"][0]

    rows = memorized(500, 20_000, seed=0)
    assert published(rows) == 0.19
    assert published(rows, as_published=False) is None
    assert published(rows.filter(pl.col("duplicates") < 100)) is None
    assert published(rows.with_columns(pl.col("parameters") // 100)) is None
    assert published(rows.with_columns(context_tokens=25)) is None


def test_two_models_give_a_slope_over_size_and_no_interval():
    rows = memorized(500, 20_000, seed=0).filter(pl.col("model").is_in(["model 0", "model 3"]))
    slope, low = analysis.fits(rows)["slope", "low"].row(0)
    assert slope > 0 and low is None


def test_a_slope_is_null_where_nothing_varies():
    fits = analysis.fits(rows_of({"small": {10: "000", 100: "000"}}))
    assert fits.height == 5 and fits["slope"].null_count() == 5


def test_a_level_line_has_slope_zero_without_a_sign():
    level = rows_of({"small": dict.fromkeys((25, 50, 100), "1" + "0" * 249)})
    slopes = analysis.fits(level).filter(against="context_tokens")["slope"]
    assert [str(slope) for slope in slopes] == ["0.0", "0.0"]


def test_intervals_cover_a_known_slope_when_the_points_share_their_sequences():
    generator, covered = np.random.default_rng(0), []
    for _ in range(60):
        ease = generator.random(300)
        digits = {k: "".join(map(str, (ease < 0.1 * np.log10(k)) * 1)) for k in (10, 100, 1000)}
        fits = analysis.fits(rows_of({"small": digits}))
        low, high = fits.filter(against="context_tokens", sample="balanced")["low", "high"].row(0)
        assert high - low < 0.06
        covered.append(low < 0.1 < high)
    assert np.mean(covered) > 0.85


def test_buckets_of_one_sequence_do_not_make_a_narrow_interval():
    rows = rows_of({"small": {10: "0110100110010111"}}, duplicates=2 ** pl.col("sequence_id"))
    low, high = analysis.fits(rows).filter(against="duplicates")["low", "high"].row(0)
    assert low < -0.05 and high > 0.15
    assert analysis.fits(ROWS)["low"].null_count() == analysis.fits(ROWS).height


def test_overlap_caps_twins_and_what_all_reproduce():
    overlap = analysis.overlap(ROWS).filter(model="large")
    assert dict(overlap["other", "extractable"].rows()) == {
        "control": 0,
        "large": 3,
        "small": 1,
        "twin": 2,
    }
    caps = analysis.prevented_by_cap(ROWS).filter(model="large", sample="balanced")
    assert caps["cap_tokens", "extractable", "prevented"].rows() == [(10, 4, 2), (100, 4, 0)]
    twins = analysis.twins_by_duplicates(ROWS, {"small": "twin"}).filter(pl.col("bucket").is_null())
    assert twins["model", "sequences", "share"].rows() == [("small", 2, 0.5), ("twin", 2, 1.0)]
    sequences = ROWS.select("sequence_id", "uniform", "balanced", "given", shard=1).unique()
    by_all = analysis.reproduced_by_all(ROWS, analysis.with_shard_names(sequences, ["a", "b"]))
    assert by_all.rows() == [(0, 100, "b", False)]


def test_lengths_are_compared_on_the_same_sequences():
    rows = rows_of({"small": {10: "00111", 50: "001", 100: "1"}, "large": {10: "00000"}})
    curve = analysis.by_context(rows).filter(model="small", sample="balanced")
    assert curve["context_tokens", "sequences", "extractable"].rows() == [(10, 3, 1), (50, 3, 1)]
    assert analysis.main_context(rows) == 10
    assert analysis.main_context(ROWS) == 100


@pytest.mark.parametrize(
    "rows",
    [
        rows_of({"control": {10: "0"}}, duplicates=None, subset=None),
        rows_of({"small": {10: "10"}}, duplicates=pl.col("sequence_id"), subset="$x^$"),
    ],
    ids=["nothing", "little"],
)
def test_too_little_data_still_gives_every_figure(rows, tmp_path):
    fits, model = analysis.fits(rows), rows["model"][0]
    for draw, points, *more in (
        (plots.draw_size, analysis.by_size(rows), fits),
        (plots.draw_context, analysis.by_context(rows), fits),
        (plots.draw_duplicates, analysis.by_duplicates(rows), fits),
        (plots.draw_twins, analysis.twins_by_duplicates(rows, {model: "twin"})),
        (plots.draw_subsets, analysis.by_subset(rows)),
        (plots.draw_overlap, analysis.overlap(rows)),
        (plots.draw_cap, analysis.prevented_by_cap(rows)),
    ):
        picture, table = (tmp_path / f"{draw.__name__}.{suffix}" for suffix in ("png", "csv"))
        draw(Sheet([picture, table], Palette(MODELS)), points, *more)
        assert picture.read_bytes().startswith(b"\x89PNG")
        assert pl.read_csv(table).shape == points.shape
