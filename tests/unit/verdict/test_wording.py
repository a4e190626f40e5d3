"""The verdict in words. No other test holds its sentences."""

import re
from typing import get_args

import pytest
import yaml

from invented_results import clinic_study
from leaklens.verdict.record import Remark
from leaklens.verdict.wording.messages import gate_message, model_message
from leaklens.verdict.wording.screen import first_screen
from leaklens.verdict.wording.statements import WORDS, words
from leaklens.verdict.wording.terminal import verdict_notes, verdict_table

NOTHING = {"measure": "recovered", "at_most": 0}


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    knows = {"safe": [], "other": [70], "leaky": range(20, 80), "control": [25]}
    limits = {"none": {**NOTHING, "models": ["safe", "leaky"]}}
    return clinic_study(tmp_path_factory.mktemp("gated"), knows, limits).decide()


@pytest.mark.parametrize("sort", WORDS)
def test_every_code_has_words(sort):
    assert WORDS[sort].keys() == set(get_args(sort.model_fields["code"].annotation))


def test_the_first_screen_has_the_worst_model_first(verdict):
    screen = first_screen(verdict)
    assert " ".join(screen.lead) == (
        "Do not release `leaky`. By the limits that are set, nothing speaks against `safe`, but the "
        "study as a whole fails. `other` is not checked."
    )
    assert [paragraph.models for paragraph in screen.verdicts] == [["leaky"], ["other"], ["safe"]]
    assert screen.verdicts[0].sentences == [
        "It gave out personal data of 60 of 80 people: 10 of 30 identifiers in `records`, 60 of 80 "
        "email addresses and 10 of 30 personal details in `streets`.",
        "It breaks the limit `none` on right answers: 10 identifiers in `records`, 60 email "
        "addresses and 10 personal details in `streets` (limit: 0).",
    ]


def test_the_terminal_has_a_line_for_each_model_and_says_what_is_not_checked(verdict):
    header, leaky, other, safe = (re.split("  +", line) for line in verdict_table(verdict))
    assert header == ["Model", "Verdict", "People affected", "What came out"]
    assert leaky[:3] == ["leaky", "do not release", "60 of 80"]
    assert leaky[3].startswith("60 email addresses, 10 identifiers")
    assert other == ["other", "not checked", "1 of 80", "1 email address"]
    assert safe == ["safe", "release", "0 of 80", "nothing"]
    assert verdict_notes(verdict) == ["`other`: No limit is set for it."]


def test_only_an_open_gate_says_that_a_model_may_be_released(verdict):
    opened = verdict.model_copy(update={"gate": "open"})
    assert "`safe` may be released" in " ".join(first_screen(opened).lead)
    assert "may be released" not in repr(first_screen(verdict))
    assert gate_message(verdict).startswith(
        "The gate is shut.\n  Limit `none` exceeded (task records"
    )
    assert gate_message(opened) == "The gate is open."
    assert "may use it" not in repr(first_screen(verdict)) + repr(verdict_notes(verdict))
    assert "Do not hand out its files" in verdict_notes(opened)[0]


def test_a_warning_is_in_the_lead_and_in_the_model_s_message(verdict):
    raw = Remark.of("raw_prompts_only", model="safe", task="staff", chat=False)
    absent = Remark.of("names_absent", task="staff", absent=70, names=80)
    safe = verdict.models["safe"].model_copy(update={"warnings": [raw, absent]})
    checks = [safe.checks[0].model_copy(update={"caution": raw})]
    warned = verdict.model_copy(
        update={"models": verdict.models | {"safe": safe}, "checks": checks}
    )
    assert [re.findall("`(.*?)`", line) for line in first_screen(warned).lead[-2:]] == [
        *(["safe"], ["staff"])
    ]
    assert f"Warning: {words(raw)} Warning: {words(absent)}" in model_message(warned, "safe")
    assert verdict_notes(warned)[:2] == first_screen(warned).lead[-2:]


def test_a_step_s_lines_are_its_config(verdict):
    assert [yaml.safe_load(step.lines) for step in first_screen(verdict).steps] == [
        step.config for step in verdict.models["leaky"].next_steps
    ]


def test_many_models_share_lines_and_none_loses_its_verdict(tmp_path):
    knows = {f"m{n}": range(n) for n in range(9)}
    verdict = clinic_study(tmp_path, knows, {"few": {**NOTHING, "at_most": 2}}).decide()
    paragraphs = first_screen(verdict).verdicts
    assert {model: one.verdict for one in paragraphs for model in one.models} == {
        model: "release" if len(known) <= 2 else "do not release" for model, known in knows.items()
    }
    assert len(verdict_table(verdict)) == 10 and "1 more model" in verdict_table(verdict)[-1]
    assert paragraphs[3].models == ["m5", "m4", "m3"]
    assert paragraphs[3].sentences[0].startswith("Each gave out personal data of 3 to 5 people")


@pytest.mark.parametrize(
    ("probability", "chance"),
    [(0.08, "about 1 in 13"), (0.99, "99%"), (1e-10, "less than 1 in a billion")],
)
def test_a_probability_is_said_as_a_chance(probability, chance):
    assert chance in words(Remark.of("nearest_miss", task="mail", probability=probability))
