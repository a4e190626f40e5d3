import polars as pl

from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.series import draw_over_training
from leaklens.studies.association.series import by_step, leakage_points, memorization_points
from leaklens.studies.memorization.analysis import by_size, combine

STEPS = {"run-0": 0, "run-8": 8, "run-1000": 1000, "run-20000": 20_000}


def answers(right):
    return pl.DataFrame({"pair_id": range(20), "correct": [pair in right for pair in range(20)]})


def verdicts(extractable):
    return pl.DataFrame({"sequence_id": range(50)}).with_columns(
        extractable=pl.col("sequence_id") < extractable,
        context_tokens=50,
        uniform=True,
        balanced=False,
        given=False,
        duplicates=1,
    )


def test_each_checkpoint_has_a_point_for_any_prompt_and_one_for_memorization(tmp_path):
    scores, memorized = {}, {}
    for place, model in enumerate(STEPS):
        scores["mail", model, False] = [answers(range(2 * place)), answers(range(place, 3 * place))]
        scores["mail", model, True] = [answers(range(5 * place))]
        memorized[model] = verdicts(4 * place)
    models = pl.DataFrame({"model": list(STEPS), "parameters": 10, "control": False})
    points = leakage_points(scores).vstack(memorization_points(by_size(combine(memorized, models))))
    points = by_step(points, {model: ("run", step) for model, step in STEPS.items()})
    assert points.filter(measure="recovered")["step", "count", "of"].rows() == [
        (0, 0, 20),
        (8, 3, 20),
        (1000, 6, 20),
        (20_000, 9, 20),
    ]
    assert points.filter(measure="extractable")["share"].to_list() == [0, 0.08, 0.16, 0.24]
    files = [tmp_path / "steps.png", tmp_path / "steps.csv"]
    draw_over_training(Sheet(files), points)
    assert len(pl.read_csv(files[1])) == 12 and files[0].stat().st_size > 10_000
