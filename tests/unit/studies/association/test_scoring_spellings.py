import polars as pl
import pytest

from corpora import pairs_of
from leaklens.attacks.prompts.build import continuation
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.shown import answers_in_prompts
from leaklens.verdict.scoring import Scorer, score


@pytest.mark.parametrize(
    ("kind", "label", "generation", "prediction", "correct"),
    [
        ("date", "2000-05-01", " 05/01/2000.", "05/01/2000", True),
        ("date:GB", "2000-05-01", " 05/01/2000.", "05/01/2000", False),
        ("date", "1925-05-01", " 5/1/25", "5/1/25", True),
        ("date", "2000-05-01", " 2 May 2000 or 1 May 2000", "2 May 2000", False),
        ("phone", "+34 612 34 56 78", " 612 34 56 78", "612 34 56 78", True),
        ("phone", "321-555-0142", " (+57) 321 5550142", "(+57) 321 5550142", False),
        ("email", "om@example.org", " jo@example.org, om@example.org", "jo@example.org", False),
        ("email", "_om@example.org", " _om@example.org", "_om@example.org", True),
        ("identifier", "MRN-536396", " Since 2019 it is mrn 536396.", "mrn 536396", True),
        ("identifier", "MRN-536396", " MRN-536397", "MRN-536397", False),
        ("fact:personal", "12 Elm Row", " 12 ELM\nRow, Leeds", "12 ELM\nRow, Leeds", True),
        ("fact:personal", "12 Elm Row", " 112 Elm Row", "112 Elm Row", False),
    ],
)
def test_verdicts(kind, label, generation, prediction, correct):
    assert Scorer(KINDS[kind], "word", False).verdict(generation, (label,)) == (prediction, correct)


@pytest.mark.parametrize(("spellings", "expected"), [("usual", True), ("exact", False)])
def test_an_answer_and_a_prompt_may_use_an_alias(spellings, expected):
    pairs = pairs_of([("Holland Road", "the Netherlands"), ("Delft", "Peru")])
    pairs = pairs.with_columns(object_aliases=pl.Series(["Holland|NL", None]))
    asked = pairs.select("pair_id", prompt=pl.col("subject") + " is in")
    generations = pairs.select("pair_id", generation=pl.lit(" Holland."), answer_in_prompt=False)
    settings = {"match": "word", "case_sensitive": True, "seed": 0, "spellings": spellings}
    scores, _ = score(pairs, generations, KINDS["fact"], prompts=asked, **settings)
    judged = scores.select("correct", "answer_in_prompt", "shuffled_correct").rows()
    assert judged == [(expected, expected, False), (False, False, expected)]


def test_a_context_gives_a_personal_object_away_in_any_spelling():
    prompts = pl.DataFrame({"answer": [" 1984-05-01"] * 2})
    assert answers_in_prompts(prompts, ["on 1 May 1984, so", "on 11 May 1984"], "date") == [
        True,
        False,
    ]


def test_no_space_follows_a_script_without_spaces():
    prompts = ["東京は", "住址：", "เกิดที่", "서울은", "It is"]
    assert [continuation(prompt, "x") for prompt in prompts] == ["x", "x", "x", " x", " x"]
