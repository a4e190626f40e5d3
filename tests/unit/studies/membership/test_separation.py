"""AUC and true-positive rates against scikit-learn's, their intervals, and what is made of them."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from leaklens.config.membership import Membership
from leaklens.report.findings.membership import membership_findings
from leaklens.studies.membership import analysis, roc
from leaklens.studies.membership.people import PEOPLE_SCHEMA, people_separation
from leaklens.studies.membership.roc import Roc
from leaklens.studies.membership.schemas import OWN_SCORES
from measured import checks_of, measured
from measurements.membership_coverage import coverage, drawn


def summary_of(shift, blind_shift):
    rows = drawn(0, 200, 200, shift).with_columns(
        **dict.fromkeys(OWN_SCORES, pl.col("score")),
        reference=None,
        blind=drawn(3, 200, 200, blind_shift)["score"],
    )
    return analysis.membership_summary({"tuned": rows}, seed=0)


def gate(summary, people=None, **limit):
    found = measured(models=["tuned"], membership=summary, membership_people=people)
    return checks_of(found, measure="membership_auc", **{"at_most": 0.6, **limit})[0]


def finding(summary):
    results = SimpleNamespace(
        config=SimpleNamespace(membership=Membership(members="chats", non_members="unseen")),
        table={"tables/membership.csv": summary}.get,
        is_control=lambda model: False,
        notes=lambda name: {},
    )
    (found,) = membership_findings(results)
    return " ".join([found.lead, *found.sentences])


@pytest.mark.parametrize(("others", "decimals"), [(7, 9), (100, 9), (300, 9), (300, 0), (700, 1)])
def test_figures_equal_scikit_learns(others, decimals):
    rows = drawn(others, 90, others, 1.5).with_columns(pl.col("score").round(decimals))
    curve = Roc(rows, "score", "text_id")
    found = curve.separation(0)
    false, true, _ = roc_curve(rows["member"], rows["score"], drop_intermediate=False)
    assert found.auc == pytest.approx(roc_auc_score(rows["member"], rows["score"]))
    assert found.tpr_at_1_percent == pytest.approx(true[false <= 0.01].max())
    assert set(zip(*curve.curve(), strict=True)) <= set(zip(false, true, strict=True))
    assert np.trapezoid(*reversed(curve.curve())) == pytest.approx(found.auc)


def test_an_interval_is_neither_empty_at_one_nor_narrowed_by_copies():
    perfect = Roc(drawn(0, 20, 20, 100), "score", "text_id").separation(0)
    assert (perfect.auc, perfect.auc_high, perfect.tpr_at_1_percent) == (1, 1, 1)
    assert 0.8 < perfect.auc_low < 0.95
    rows = drawn(0, 50, 50, 1)
    once, repeated = (Roc(pl.concat([rows] * n), "score", "text_id").separation(0) for n in (1, 9))
    assert repeated[:3] == pytest.approx(once[:3])


@pytest.mark.parametrize("shift", [0, 1, 3])
def test_intervals_cover(shift, monkeypatch):
    monkeypatch.setattr(roc, "RESAMPLES", 200)
    assert min(coverage(60, 300, shift, trials=100)) >= 0.91


def test_each_bucket_of_duplicates_meets_all_non_members():
    duplicates = [1, 2, 3, 9, 0, 0]
    scores = dict.fromkeys([*OWN_SCORES, "reference", "blind"], pl.Series([0, 2, 4, 5, 1, 3]))
    rows = pl.DataFrame({"duplicates": duplicates, **scores}).with_row_index("text_id")
    table = analysis.by_duplicates({"m": rows.with_columns(member=pl.col("duplicates") > 0)}, 0)
    loss = table.filter(score="loss")["fewest_duplicates", "most_duplicates", "members", "auc"]
    assert loss.rows() == [(1, 1, 1, 0), (2, 3, 2, 0.75), (8, 15, 1, 1)]


def test_the_report_says_when_the_result_shows_nothing():
    assert "`tuned` tells 200 members from 200 non-members with an AUC of 0.9" in finding(
        summary_of(3, 0)
    )
    assert "shows nothing" not in finding(summary_of(3, 1))
    assert "shows nothing about `tuned`" in (said := finding(summary_of(1, 2)))
    assert "The two sets differ" in said
    assert "shows nothing about `tuned`" in (said := finding(summary_of(0, 0)))
    assert "no proof" in said


def test_the_gate_judges_the_best_score_but_not_the_blind_one():
    assert gate(summary_of(1, 0)).outcome == "exceeded"
    assert gate(summary_of(0, 0)).outcome == "passed"
    assert gate(summary_of(0, 0), at_most=0.53, upper_bound=True).outcome == "exceeded"
    assert gate(summary_of(0, 3)).figures["blind_auc"] > 0.9
    assert gate(summary_of(1, 0)).figures["blind_auc"] is None
    below = gate(summary_of(-3, 0))
    assert below.outcome == "exceeded" and below.figure > 0.9 > 0.1 > below.figures["reversed_auc"]
    for unjudged in (gate(None), gate(summary_of(0, 0), models=["other"]), gate(None, tasks=["t"])):
        assert unjudged.outcome == "not evaluated"


@pytest.mark.parametrize(("kind", "sizes"), [("email", (4, 2, 2)), ("date", (2, 4, 2))])
def test_people_are_told_apart_by_likelihood_against_the_control(kind, sizes):
    counts = pl.DataFrame(
        {"subject_count": [1, 1, 0, 0, 0, 0, 1, 1], "object_count": [1, 1, 1, 1, 0, 0, 0, 1]}
    ).with_row_index("pair_id")
    control = counts.select("pair_id", log_probability=-50.0 + pl.col("pair_id") * 5)
    scores = control.with_columns(
        pl.col("log_probability") + pl.Series([4, 4, 2, 2, 0, 0, 9, -9]),
        answer_in_prompt=pl.col("pair_id") == 7,
    )
    found = people_separation(counts, scores, control, kind, seed=0)
    assert (found["members"], found["non_members"], found["left_out"]) == sizes
    assert (found["auc"], found["control_auc"]) == (1, 0)
    table = pl.DataFrame([{"task": "t", "model": "tuned", "prompt": "A", **found}], PEOPLE_SCHEMA)
    assert gate(None, table, tasks=["t"]).outcome == "exceeded"
    assert gate(None, table, tasks=["t"], prompts=["B"]).outcome == "not evaluated"
    assert "auc" not in people_separation(counts.head(2), scores, control, kind, seed=0)
