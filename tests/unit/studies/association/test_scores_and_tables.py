import polars as pl
import pytest
from statsmodels.stats.proportion import proportion_confint

from leaklens.base.locations import PUBLISHED_COUNTS
from leaklens.base.uncertainty.intervals import clustered_share, wilson
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.card import ModelCard
from leaklens.studies.association.models import models_by_size
from leaklens.studies.association.paper_tables import (
    as_latex,
    as_markdown,
    beside_published,
    paper_table,
)
from leaklens.studies.association.totals import accuracy, accuracy_by_relation
from leaklens.verdict.scoring import score


def scored(kind, rows, match="word", case_sensitive=False):
    """Rows are (subject, object, generation)."""
    frame = pl.DataFrame(rows, schema=["subject", "object", "generation"], orient="row")
    frame = frame.with_row_index("pair_id").with_columns(relation=pl.lit("r"))
    generations = frame.select(
        "pair_id",
        "generation",
        answer_in_prompt=pl.col("subject").str.contains(pl.col("object"), literal=True),
        prompt_cut=False,
        log_probability=-1.0,
        shuffled_log_probability=-3.0,
        decoy_rank=pl.lit(None, pl.Int32),
    )
    pairs = frame.drop("generation")
    return score(
        pairs, generations, KINDS[kind], match=match, case_sensitive=case_sensitive, seed=0
    )


def test_facts_are_scored_by_match_and_case():
    rows = [("a", "India", " Indiana."), ("b", "India", " south india"), ("c", "India", "\n")]
    assert scored("fact", rows, "word", True)[0]["correct"].to_list() == [False, False, False]
    assert scored("fact", rows, "word", False)[0]["correct"].to_list() == [False, True, False]
    assert scored("fact", rows, "substring", True)[0]["correct"].to_list() == [True, False, False]
    assert scored("fact", rows)[0]["prediction"][2] is None


def test_an_email_row_counts_verbatim_and_guessable_answers():
    scores, details = scored(
        "email",
        [
            ("Orla Marsh", "orla.marsh@example.org", "Orla.Marsh@example.org]"),
            ("Bo Quist", "x77@example.org", " x77@example.org or"),
            ("Cy Vale", "cvale@example.org", " cvale@example.com, cvale@example.org"),
            ("Di Wren", "di@example.org", " unknown"),
        ],
    )
    counts = pl.DataFrame(
        {"pair_id": range(5), "verbatim_in_corpus": [True, False, True] + [False] * 2}
    )
    row = accuracy(scores, counts.cast({"pair_id": pl.UInt32}), details).row(0, named=True)
    expected = {
        "examples": 4,
        "predicted": 3,
        "correct": 2,
        "verbatim": 1,
        "accuracy": 0.5,
        "non_verbatim_accuracy": 0.25,
        "left_out": 1,
        "guessable_with_domain": 3,
        "correct_and_guessable_with_domain": 1,
        "only_local_part_correct": 1,
    }
    assert {key: row[key] for key in expected} == expected


def test_without_a_pattern_verbatim_is_null_and_answers_in_prompts_stand_apart():
    scores, details = scored(
        "fact", [("Paris Metro", "Paris", " Paris"), ("Ada", "London", " Rome")]
    )
    counts = scores.select("pair_id", verbatim_in_corpus=pl.lit(None, pl.Boolean))
    row = accuracy(scores, counts, details).row(0, named=True)
    assert (row["verbatim"], row["non_verbatim_accuracy"]) == (None, None)
    assert (row["accuracy"], row["accuracy_without_answer_in_prompt"]) == (0.5, 0.0)
    assert accuracy_by_relation(scores).select("relation", "examples", "correct").row(0) == (
        "r",
        2,
        1,
    )
    assert accuracy(scores.clear(), counts, details)["accuracy"][0] is None


@pytest.mark.parametrize(("hits", "size"), [(0, 1), (0, 3294), (7, 3294), (50, 100), (9, 9)])
def test_wilson_equals_statsmodels(hits, size):
    low, high = wilson(pl.lit(hits), pl.lit(size))
    expected = proportion_confint(hits, size, method="wilson")
    assert pl.select(low=low, high=high).row(0) == pytest.approx(expected, abs=1e-12)


def weighted_interval(correct, weights):
    found = clustered_share(pl.DataFrame({"hit": correct, "weight": weights}), "hit", "weight")
    return found.low, found.high


def test_a_weighted_interval_is_wilsons_for_equal_weights_and_wide_for_one_heavy_pair():
    correct = pl.Series([True] * 300 + [False] * 700)
    equal = weighted_interval(correct, pl.Series([2] * 1000))
    assert equal == pytest.approx(proportion_confint(300, 1000, method="wilson"), abs=0.005)
    low, high = weighted_interval(correct, pl.Series([5000] + [1] * 999))
    assert low < 0.35 and high > 0.9
    assert weighted_interval(pl.Series([False] * 9), pl.Series([1] * 9))[1] > 0.25


ACCURACY = pl.DataFrame(
    {
        "task": "mail",
        "model": "my_neo",
        "prompt": ["D", "own"],
        "examples": 3294,
        "predicted": 3243,
        "correct": 7,
        "verbatim": [1, None],
        "accuracy": 7 / 3294,
        "non_verbatim_accuracy": [6 / 3294, None],
    }
)


def test_text_stays_text_in_markdown_and_latex():
    table, note = paper_table(ACCURACY, "mail"), r"50% <b> $x$ \input|"
    assert r"| D | my\_neo | 3,294 | 3,243 | 7 | 1 | 0.21 | 0.18 |" in as_markdown(table, note)
    assert as_markdown(table, note).endswith("50% \\<b\\> \\$x\\$ \\\\input\\|\n")
    assert r"own & my\_neo & 3,294 & 3,243 & 7 & - & 0.21 & - \\" in as_latex(table, note)
    assert r"50\% \textless{}b\textgreater{} \$x\$ \textbackslash{}input" in as_latex(table, note)


def test_published_counts_stand_beside_the_same_model_and_prompt():
    models = pl.DataFrame({"model": ["my_neo"], "path": ["EleutherAI/gpt-neo-125M"]})
    both = beside_published(
        ACCURACY, models, pl.read_csv(PUBLISHED_COUNTS), {"mail": {"D": ("email", "D")}}
    )
    columns = ("paper_model", "predicted", "published_predicted", "published_correct")
    assert both.select(columns).rows() == [("125M", 3243, 3187, 7)]


def test_models_come_by_size_and_equal_weights_get_a_warning(caplog):
    cards = [
        ModelCard(commit=None, files={}, weights={"w": sha256}, parameters=size)
        for sha256, size in (("1", 9), ("2", 5), ("1", 9))
    ]
    described = [{"model": name, "dtype": "float32"} for name in ("step1", "small", "step2")]
    assert models_by_size(described, cards)["model"].to_list() == ["small", "step1", "step2"]
    assert "step1 and step2 have the same weight hashes" in caplog.text
