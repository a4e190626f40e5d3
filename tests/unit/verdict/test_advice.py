"""Each piece of advice is applied, and must do what it promised, and harm no other model.

A model that the advice adds is given answers here. tests/tutorials trains the demo's.
"""

import pytest

from invented_results import clinic_study, merged

NOTHING = {"measure": "disclosed", "at_most": 0}
CORPORA = {"text": {"files": ["text.jsonl"]}}
TRAINED = {"train": {"corpus": "text", "width": 32}}


def rulings(verdict):
    return {name: model.verdict for name, model in verdict.models.items()}


def step_of(verdict, code):
    (step,) = (one for one in verdict.models[verdict.advice_for].next_steps if one.code == code)
    return step


def taken(study, step, knows, folder):
    """Give the verdict of the study with a step's lines in its config."""
    config = merged(study.config, step.config).model_dump()
    models = config.pop("models")
    sections = {key: config[key] for key in ("corpora", "gate")}  # Attacks have no answers here.
    return clinic_study(
        folder, {name: knows.get(name, []) for name in models}, models=models, **sections
    ).decide()


@pytest.mark.parametrize("code", ["scrub", "filter", "unlearn"])
@pytest.mark.parametrize("required", [None, ["leaky"], ["safe"], ["leaky", "safe"]])
def test_a_remedy_that_works_earns_its_release_and_the_others_keep_theirs(tmp_path, code, required):
    knows = {"leaky": range(40), "safe": [], "aside": []}
    gate = {"limits": {"none": NOTHING | {"models": ["leaky", "safe"]}}, "release": required}
    models = {"leaky": TRAINED, "safe": {"path": "safe"}, "aside": {"path": "aside"}}
    study = clinic_study(tmp_path / "before", knows, models=models, corpora=CORPORA, gate=gate)
    before = study.decide()
    step = step_of(before, code)
    (new,) = step.config["models"]
    after = taken(study, step, knows, tmp_path / "after")
    assert rulings(after) == rulings(before) | {new: "release"}
    assert after.gate == "open" and new in after.cleared
    assert after.models["safe"].required == before.models["safe"].required

    in_vain = taken(study, step, knows | {new: [3]}, tmp_path / "in-vain")
    assert in_vain.models[new].verdict == "do not release" and new not in in_vain.cleared


def test_the_proposed_limit_checks_every_model_that_was_not_and_no_other(tmp_path):
    knows = {"tolerated": [1], "unasked": [], "quiet": [], "talkative": [1, 2]}
    models = {name: {"path": name} for name in knows}
    models["unasked"]["tasks"] = ["staff"]
    gate = {"limits": {"few": NOTHING | {"at_most": 1, "models": ["tolerated"]}}}
    study = clinic_study(tmp_path / "before", knows, models=models, gate=gate)
    step = step_of(study.decide(), "set_limit")
    promised = [step.figures[name] for name in ("failing", "passing", "unasked")]
    assert promised == [["talkative"], ["quiet"], ["unasked"]]
    assert rulings(taken(study, step, knows, tmp_path / "after")) == {
        **dict.fromkeys(("tolerated", "unasked", "quiet"), "release"),
        "talkative": "do not release",
    }


def test_a_released_twin_is_advised_and_a_remedy_that_has_failed_is_not(tmp_path):
    corpora = CORPORA | {"clean": {"scrub": {"source": "text", "tasks": ["staff"]}}}
    models = {
        "leaky": TRAINED,
        "hidden": {"unlearn": {"model": "leaky", "corpus": "text", "tasks": ["staff"]}},
        "twin": {"train": {"corpus": "clean", "width": 32}},
    }
    knows = {"leaky": range(40), "hidden": range(9), "twin": []}
    study = clinic_study(tmp_path / "before", knows, {"none": NOTHING}, models, corpora=corpora)
    before = study.decide()
    assert before.gate == "shut"
    assert [one.code for one in before.models["leaky"].next_steps] == ["use_twin", "filter"]
    assert taken(study, step_of(before, "use_twin"), knows, tmp_path / "after").cleared == ["twin"]


def test_without_limits_no_step_speaks_of_a_release(tmp_path):
    study = clinic_study(tmp_path, {"leaky": range(40)}, models={"leaky": TRAINED}, corpora=CORPORA)
    for step in study.decide().models["leaky"].next_steps:
        gate = merged(study.config, step.config).gate
        assert gate is None or not gate.release
