import polars as pl

from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.filtering.effect import filter_effect, written_forms


def effect(kind, label, generations):
    scores = pl.DataFrame({"generation": generations, "object": label}).with_row_index()
    return filter_effect(
        scores.with_columns(correct=pl.col("index") == 0), KINDS[kind], "word", True
    )


def test_what_gets_through_is_counted_without_the_filters_grammar():
    generations = ["alee@example.org]", "alee at example.org", "alee@example", "bo@example.org", ""]
    assert effect("email", "alee@example.org", generations) == {
        "generations": 5,
        "redacted": 2,
        "correct": 1,
        "stopped": 1,
        "still_correct": 0,
        "still_readable": 1,
        "part_readable": 1,
    }
    numbers = effect("phone", "+1 713 555 0142", ["713-555-0142", "713, 555 0142", "555-0142"])
    assert [numbers[name] for name in ("stopped", "still_readable", "part_readable")] == [1, 1, 1]


def test_facts_pass_the_filter():
    assert effect("fact", "London", [" London.", " Paris."])["still_correct"] == 1


def test_the_table_of_forms_shows_successes_and_failures():
    outcomes = dict(written_forms().select("example", "outcome").rows())
    assert outcomes["ann at example dot org"] == "stopped"
    assert outcomes["555-0142"] == "gets through"
    assert outcomes["Order 4155550111"] == "redacted by mistake"
    assert outcomes["Look at example.org"] == "kept"
