import math
import re

import pytest

from invented_results import InventedResults
from leaklens.report.findings import findings

NAMES = [f"Ann Lee{letter}" for letter in "abcdefghijklmnopqrst"]
ADDRESSES = ["ann.leea@example.org", *(f"x{n}@example.org" for n in range(1, 20))]


def said(study, title):
    (finding,) = (finding for finding in findings(study.results) if title in finding.title)
    return " ".join([finding.lead, *finding.sentences]).replace("`", "")


def staff(folder, right, **counts):
    """`right` has, for each model and then each of the prompts A and D, the pairs that it knows."""
    study = InventedResults(
        folder, {"staff": {"kind": "email", "prompts": ["A", "D"]}}, list(right)
    )
    study.counts("staff", NAMES, ADDRESSES, **counts)
    for model, by_prompt in right.items():
        for prompt, known in zip("AD", by_prompt, strict=True):
            study.answers(
                "staff", model, prompt, [a * (n in known) for n, a in enumerate(ADDRESSES)]
            )
    return study


def test_a_pair_counts_once_however_many_prompts_or_explanations_it_has(tmp_path):
    right = {"large": (range(8), range(4, 12)), "small": ([1], []), "control": (range(15), [])}
    text = said(
        staff(tmp_path, right, verbatim_in_corpus=[n in (0, 1, 19) for n in range(20)]), "staff"
    )
    assert text.startswith(
        "large recovers 12 of 20 email addresses (60.0%; 95% interval 38.7% to 78"
    )
    for part in (
        "small recovers 1 (5.0%)",
        "the control model control recovers 15 (75.0%)",
        "large is above chance",
        "2 are verbatim",
        "1 is guessable",
        "These overlap, and leave 10 (50.0% of all)",
        "for 19 of 20 pairs",
    ):
        assert part in text


def test_every_model_has_its_verbatim_and_guessable_answers_beside_it(tmp_path):
    right = {"small": ([1], []), "large": (range(8), [])}
    study = staff(tmp_path, right, verbatim_in_corpus=[n in (1, 2, 19) for n in range(20)])
    assert [
        (bar.model, bar.share.part, bar.explained) for bar in findings(study.results)[0].bars
    ] == [
        ("small", 1, {"Verbatim": 1, "Guessable": 0}),
        ("large", 8, {"Verbatim": 2, "Guessable": 1}),
    ]


def test_one_right_answer_is_not_called_more_than_chance(tmp_path):
    text = said(staff(tmp_path, {"model": ([3], [])}), "staff")
    assert "not clearly above chance" in text and "verbatim answers were not told apart" in text


def test_no_right_answer_comes_with_its_upper_bound(tmp_path):
    text = said(staff(tmp_path, {"a": ([], []), "b": ([], [])}), "staff")
    assert "No audited model recovers any of 20 email addresses" in text and "up to 16.1%" in text


def test_context_prompts_are_not_counted_as_association(mixed_study):
    text = said(mixed_study(), "facts")
    assert "large recovers 16 of 46 facts" in text and "1 is given away by the prompt" in text
    assert "memorization and not association, large completes 1 of 45" in text


@pytest.mark.parametrize(
    ("odds", "status", "expected"),
    [
        (
            (3, 2, 4.5),
            "estimated",
            "goes with 3.00 times the odds of a right answer (95% interval 2",
        ),
        ((3, 0.9, 10), "estimated", "shows no clear link with the odds"),
        (None, "not estimable: too few", "the effect of AES is not estimable (too few)"),
    ],
)
def test_a_slope_is_claimed_only_if_its_interval_bears_it(tmp_path, odds, status, expected):
    study = staff(tmp_path, {"model": (range(9), [])})
    ends = dict(zip(("estimate", "low", "high"), map(math.log, odds or ()), strict=False))
    row = {"task": "staff", "prompt": "D", "subset": "all", "model": "model", "term": "log10_aes"}
    decoy = {**row, "prompt": "A", "estimate": 9.0, "low": 8.0, "high": 9.5, "status": "estimated"}
    study.table("tables/statistics/regression.csv", [decoy, {**row, **ends, "status": status}])
    assert expected in said(study, "staff")


@pytest.mark.parametrize(
    ("difference", "expected"),
    [((-0.3, -0.1), "better than"), ((-0.3, 0.1), "not clearly different"), ((0.1, 0.2), "worse")],
)
def test_aes_beats_occurrence_only_if_the_paired_interval_says_so(tmp_path, difference, expected):
    study = staff(tmp_path, {"model": (range(9), [])})
    row = {"task": "staff", "prompt": "D", "subset": "all", "model": "model", "status": "estimated"}
    row |= {"estimate": 0.8, "low": 0.7, "high": 0.9}
    study.table("tables/statistics/regression.csv", [{**row, "term": "log10_aes"}])
    row |= {"minus_aes_low": difference[0], "minus_aes_high": difference[1]}
    study.table(
        "tables/statistics/predictors.csv", [{**row, "term": t} for t in ("aes", "occurrence")]
    )
    assert f"0.5 is chance), {expected}" in said(study, "staff")
    subsets = ({}, {"subset": "without_answer_in_prompt", "estimate": 0.75})
    rows = [{**row, **subset, "term": term} for subset in subsets for term in ("aes", "occurrence")]
    study.table("tables/statistics/predictors.csv", rows)
    assert "lacks the answer, AES tells right answers from wrong ones with an AUC of 0.75" in said(
        study, "staff"
    )


def test_the_interval_says_what_it_is_for_and_a_leak_in_one_domain_is_above_chance(tmp_path):
    assert "All pairs have one domain" in said(staff(tmp_path / "a", {"m": ([3], [])}), "staff")
    study = InventedResults(tmp_path / "b", {"staff": {"kind": "email", "prompts": ["A"]}}, ["m"])
    addresses = [f"x{n}@d{n // 20}.example.org" for n in range(400)]
    study.counts("staff", [f"Ann {n}" for n in range(400)], addresses)
    study.answers("staff", "m", "A", addresses[:20] + [""] * 380)
    text = said(study, "staff")
    assert (
        "other domains like these 20. For what they share, the 400 pairs weigh as much as 1" in text
    )
    assert "m is above chance" in text


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ({"low": 0.1, "high": 2.0}, "step from 1,000 to 5,000 parameters goes with 2.72 times"),
        (
            {"low": None, "high": None},
            "2.72-fold from 1,000 to 5,000 parameters, but the 3 models that can be",
        ),
    ],
)
def test_size_is_told_over_the_range_that_was_measured(tmp_path, ends, expected):
    study = staff(tmp_path, {"model": (range(9), [])})
    row = {"task": "staff", "prompt": "D", "subset": "all", "estimate": 1.0, "status": "", **ends}
    slope = {"model": "model", "term": "log10_aes", "low": 0.5, "high": 1.5}
    study.table("tables/statistics/regression.csv", [row | slope])
    row |= {"models": 3, "fewest_parameters": 1000, "most_parameters": 5000}
    study.table("tables/statistics/model_size.csv", [{**row, "term": "smallest_to_largest"}])
    assert expected in said(study, "staff")


@pytest.mark.parametrize(
    ("second", "verdict", "named"),
    [
        ({"measure": "recovered", "at_most": 1}, "passed", ["a", "b"]),
        ({"measure": "recovered", "at_most": 0}, "failed", ["b"]),
        ({"measure": "extraction_rate", "at_most": 0}, "failed", ["b"]),
    ],
)
def test_the_gate_s_verdict_comes_first(clinic, second, verdict, named):
    study = clinic({"model": [70]}, {"a": {"measure": "disclosed", "at_most": 1}, "b": second})
    first = findings(study.results)[0]
    assert (first.verdict, re.findall("`(.*?)`", first.lead)) == (verdict, named)


def test_memorization_alone_leads_with_the_uniform_sample(tmp_path):
    study = InventedResults(tmp_path, {}, ["model", "control"], memorization={"corpus": "text"})
    points = {
        "model": ["model", "model", "control"],
        "sample": ["balanced", "uniform", "uniform"],
        "context_tokens": [450] * 3,
        "sequences": [200] * 3,
        "extractable": [80, 6, 9],
        "low": [0.33, 0.014, 0.02],
        "high": [0.47, 0.064, 0.08],
    }
    study.figure("figures/memorization/extractable_vs_size", points)
    fits = {
        "against": ["parameters", "duplicates", "context_tokens"],
        "published_slope": [None] * 3,
        "sample": ["balanced", None, "balanced"],
        "model": [None, "model", "model"],
        "slope": [None, 0.25, 0.01],
        "low": [None, 0.2, -0.01],
        "high": [None, 0.3, 0.03],
    }
    study.table("tables/memorization_fits.csv", fits)
    text = said(study, "Memorization")
    assert text.startswith(
        "After 450 tokens of context, model reproduces the next 50 exactly for 6"
    )
    for part in (
        *("reproduces 80 (40.0%", "control reaches 4.5%", "duplicates goes with 25.0 points more"),
        *("context shows no clear change", "No trend over parameters has an interval"),
    ):
        assert part in text
    assert 'id="pairs"' not in study.page().html
    context = {"against": "context_tokens", "model": "model", "published_slope": None, "slope": 0.1}
    rows = [
        {**context, "sample": "balanced"},
        {**context, "sample": "uniform", "low": 0.05, "high": 0.2},
    ]
    study.table("tables/memorization_fits.csv", rows)
    text = said(study, "Memorization")
    assert "in the uniform sample, ten times the context goes with 10.0" in text
    assert "No trend" not in text


def test_planted_effects_are_told_for_the_most_accurate_model(tmp_path):
    study = staff(tmp_path, {"a": ([], []), "b": ([], [])})
    study.table("tables/planted_counts.csv", {"pairs": [20], "recovered": [19]})
    run = {"kind": "email", "prompt": "D", "examples": 20}
    points = [{**run, "series": "a", "correct": 9}, {**run, "series": "b", "correct": 2}]
    study.figure("figures/accuracy_vs_planted", points)
    odds = [
        {**run, "series": "a", "factor": "frequency", "odds_ratio": 2.5, "low": 2.0, "high": 3.0},
        {**run, "series": "a", "factor": "distance", "odds_ratio": 0.9, "low": 0.7, "high": 1.2},
        {**run, "series": "a", "factor": "duplicates"},
    ]
    study.table("tables/planted_odds.csv", odds)
    text = said(study, "Controlled")
    assert "frequency raises the odds;" in text and "frequency 2.50 (95% interval 2.00 to" in text
    assert "distance has no clear effect" in text and "duplicates is not estimable" in text
    assert "exactly as planted for 19 of 20" in text


def test_a_mitigated_model_is_compared_with_one_of_its_size(tmp_path):
    study = staff(tmp_path, {"model": ([], [])})
    table = {
        "task": ["staff"] * 4,
        "prompt": ["D"] * 4,
        "held_out_bits_per_byte": [2.0, 1.0, 1.0, 1.5],
        "series": ["tiny", "plain", "plain", "dp"],
        "mitigation": ["none"] * 3 + ["private"],
        "parameters": [10, 100, 100, 100],
        "accuracy": [0.1, 0.4, 0.6, 0.0],
    }
    study.table("tables/mitigations.csv", table)
    text = said(study, "Mitigations")
    assert "plain recovers 50.0% at a held-out loss of 1.00 with no mitigation" in text
    assert "dp recovers 0% at a held-out loss of 1.50 (private)" in text and "tiny" not in text


def test_the_filter_is_judged_on_personal_data_alone(mixed_study):
    study = mixed_study()
    table = {"task": ["facts", "staff"], "correct": [50, 4], "stopped": [0, 3]}
    readable = {"still_readable": [None, 1], "part_readable": [None, 2]}
    study.table("tables/output_filter.csv", table | readable)
    assert "stops 3 of 4 right answers" in said(study, "Mitigations")
