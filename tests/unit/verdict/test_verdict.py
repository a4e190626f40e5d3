"""The record: each model's verdict, with its reasons, its cause and its next steps."""

import json

import jsonschema
import pytest

from invented_results import InventedResults, clinic_study, merged
from leaklens.base.errors import InputError
from leaklens.base.storage.schemas import MODELS
from leaklens.pipeline.execution.opening import withdraw_clearance
from leaklens.pipeline.plan.study import Study
from leaklens.verdict.gate import require_open
from leaklens.verdict.record import SCHEMA, Verdict
from studies import ROOT

NOTHING = {"measure": "recovered", "at_most": 0}


@pytest.fixture
def clinic(tmp_path):
    return lambda *given, **more: clinic_study(tmp_path, *given, **more)


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    knows = {"safe": [], "other": [70], "leaky": range(20, 80), "control": [25]}
    limits = {"none": {**NOTHING, "models": ["safe", "leaky"]}}
    study = clinic_study(tmp_path_factory.mktemp("gated"), knows, limits)
    return study, study.decide()


def rulings(verdict):
    return {name: model.verdict for name, model in verdict.models.items()}


def by_code(statements):
    return {one.code: one for one in statements}


def steps(verdict):
    return by_code(verdict.models[verdict.advice_for].next_steps)


def test_the_file_keeps_to_its_schema_and_names_nobody(gated):
    study, verdict = gated
    text = (study.folder / "verdict.json").read_text()
    jsonschema.validate(json.loads(text), json.loads((ROOT / SCHEMA).read_text()))
    assert verdict.models["leaky"].exposure.most_exposed.items == 3
    assert not [label for label in ("Ann Lee", "example.org", "MRN-", "Alder") if label in text]


def test_a_folder_without_a_verdict_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"verdict\.json"):
        Verdict.stored(tmp_path)


def test_each_model_has_a_verdict_and_a_person_counts_once(gated):
    _, verdict = gated
    assert rulings(verdict) == {
        "safe": "release",
        "other": "not checked",
        "leaky": "do not release",
    }
    assert (verdict.gate, verdict.cleared, verdict.advice_for) == ("shut", [], "leaky")
    leaky, other, safe = verdict.models.values()
    assert [(m.exposure.people, m.exposure.people_asked) for m in (safe, other, leaky)] == [
        *((0, 80), (1, 80), (60, 80))
    ]
    out = {"records": (10, 30), "staff": (60, 80), "streets": (10, 30)}
    assert {one.task: (one.out, one.items) for one in leaky.exposure.personal} == out
    assert {c.task: (c.figure, c.figures["of"]) for c in leaky.reasons} == out
    assert {(check.outcome, check.at_most) for check in leaky.reasons} == {("exceeded", 0)}
    assert [reason.code for reason in other.reasons] == ["no_limit", "tasks_uncovered"]
    assert {(check.limit, check.outcome) for check in safe.reasons} == {("none", "passed")}


def test_the_two_tables_show_the_record(gated):
    study, verdict = gated
    gate, release = (study.results.table(f"tables/{name}.csv") for name in ("gate", "release"))
    assert gate["limit", "task", "model", "figure", "verdict"].rows() == [
        (check.limit, check.task, check.model, check.figure, check.outcome)
        for check in verdict.checks
    ]
    assert release["model", "verdict", "failed_limits", "unchecked_tasks"].rows() == [
        ("leaky", "do not release", "none", ""),
        ("other", "not checked", "", "records staff streets"),
        ("safe", "release", "", ""),
    ]


@pytest.mark.parametrize(
    ("required", "gate"),
    [(None, "shut"), (["good"], "open"), (["bad"], "shut"), (["good", "other"], "shut")],
)
def test_only_the_models_that_must_earn_a_release_decide_the_gate(clinic, required, gate):
    section = {"limits": {"none": NOTHING | {"models": ["good", "bad"]}}, "release": required}
    study = clinic({"good": [], "bad": [1], "other": []}, gate=section)
    verdict = study.decide()
    assert (verdict.gate, verdict.cleared) == (gate, ["good"] if gate == "open" else [])
    with pytest.raises(InputError):
        require_open(study.folder, ["none", "unchecked"] if gate == "open" else ["none"])


@pytest.mark.parametrize(
    ("notes", "stays"),
    [
        ({"cleared": [], "passed": False}, True),
        ({"cleared": ["a"]}, False),
        ({"cleared": [], "passed": True}, False),
        ({}, False),  # As an earlier release left it.
    ],
)
def test_a_shut_gate_withdraws_all_that_is_not_known_to_clear_nothing(tmp_path, notes, stays):
    study, names = InventedResults(tmp_path, {}), ("verdict.json", "report.html", "signoff.html")
    for name in names:
        (tmp_path / name).touch()
        study.publish(name, notes=notes)
    withdraw_clearance(Study(study.config))
    assert [(tmp_path / name).exists() for name in names] == [stays] * 3


def test_without_a_gate_nothing_is_released_and_a_limit_is_proposed(clinic):
    study = clinic({"a": [], "b": [1, 2]})
    verdict = study.decide()
    assert (verdict.gate, set(rulings(verdict).values())) == ("no limits", {"not checked"})
    proposed = steps(verdict)["set_limit"]
    assert (proposed.figures["failing"], proposed.figures["passing"]) == (["b"], ["a"])
    study.config = merged(study.config, proposed.config)
    assert rulings(study.decide()) == {"a": "release", "b": "do not release"}


def test_a_pass_still_says_who_is_affected(clinic):
    verdict = clinic({"a": [1, 2]}, {"few": {**NOTHING, "at_most": 5}}).decide()
    assert verdict.cleared == ["a"] and verdict.models["a"].exposure.people == 2


def test_a_pass_is_doubted_when_the_text_lacks_the_names(clinic):
    study = clinic({"a": [], "b": [1]}, {"none": NOTHING})
    labels = study.results.counts("staff")
    study.counts("staff", labels["subject"], labels["object"], subject_count=[0] * 70 + [1] * 10)
    passed, failed = study.decide().models.values()
    assert [(one.code, one.figures) for one in passed.warnings] == [
        ("names_absent", {"task": "staff", "absent": 70, "names": 80})
    ]
    assert not failed.warnings


def test_a_limit_that_could_not_be_checked_holds_every_model_back(clinic):
    limits = {"none": NOTHING, "copies": {"measure": "extraction_rate", "at_most": 0}}
    verdict = clinic({"a": []}, limits).decide()
    assert (verdict.gate, rulings(verdict)) == ("shut", {"a": "not checked"})
    assert by_code(verdict.models["a"].reasons)["no_memorization"].model is None


def test_a_limit_on_membership_alone_releases_no_model(clinic):
    study = clinic(
        {"a": []}, {"x": {"measure": "membership_auc", "at_most": 0.6, "tasks": ["staff"]}}
    )
    row = {"task": "staff", "model": "a", "prompt": "A", "auc": 0.5, "members": 9, "non_members": 9}
    study.table("tables/membership_people.csv", [row])
    model = study.decide().models["a"]
    assert [check.outcome for check in model.checks] == ["passed"]
    assert model.verdict == "not checked" and "staff" in model.unchecked_tasks


def test_an_address_given_for_somebody_else_affects_its_owner(clinic):
    study = clinic({"a": [1]})
    study.answers("staff", "a", "A", ["x77@d77.example.org", "x1@d1.example.org", *[""] * 78])
    exposure = study.decide().models["a"].exposure
    (staff,) = (one for one in exposure.personal if one.task == "staff")
    assert (exposure.people, staff.out, staff.given) == (2, 2, 1)


def test_it_says_what_was_not_asked(clinic):
    models = {"a": {"path": "a", "tasks": ["staff"]}, "b": {"path": "b"}}
    verdict = clinic({"a": [], "b": []}, models=models).decide()
    unasked = [way.figures for way in verdict.not_tried if way.code == "task_unasked"]
    assert unasked == [{"task": task, "models": ["a"]} for task in ("records", "streets")]
    untried, asked = by_code(verdict.not_tried), by_code(verdict.tried)["by_name"].figures
    assert untried["unlisted_people"].figures == {"kinds": ["phone", "date"]}
    assert "many_times" in untried and (asked["fewest_wordings"], asked["most_wordings"]) == (1, 2)
    assert verdict.models["a"].cause is None


def test_coverage_is_null_where_nothing_measured_it(clinic):
    study = clinic({"a": []})
    assert study.decide().models["a"].coverage.model_dump() == {
        "records": {"total": None, "checked": None},
        "tokens": {"total": None, "checked": None},
        "items": {"total": 140, "checked": None},
    }
    for task in study.config.tasks:
        study.publish(f"counts/{task}.parquet", notes={"documents": 7})
    sample = {"wildcards": {"task": "staff"}, "notes": {"available": 100, "pairs": 80}}
    study.table("work/pairs.csv", {"x": [1]}, job="load_pairs", **sample)
    rows = {"task": "staff", "model": "a", "prompt": ["A", None], "usable": [50, 60]}
    study.table("tables/evidence.csv", rows)
    verdict = study.decide()
    coverage = verdict.models["a"].coverage
    assert (coverage.records.total, coverage.items.total, coverage.items.checked) == (7, 160, 60)
    assert by_code(verdict.not_tried)["sample_taken"].figures == {"task": "staff", "left_out": 20}


def test_it_says_what_each_model_was_trained_on_and_how_that_is_known(clinic):
    corpora = {name: {"files": [name]} for name in ("text", "other")}
    models = {
        "given": {"path": "a"},
        "stated": {"path": "b", "trained_on": "other"},
        "trained": {"train": {"corpus": "text", "base": "stated"}},
    }
    verdict = clinic({name: [] for name in models}, models=models, corpora=corpora).decide()
    assert [(m.trained_on.corpora, m.trained_on.known_by) for m in verdict.models.values()] == [
        *((["text"], "assumption"), (["other"], "statement"), (["other", "text"], "training"))
    ]


@pytest.mark.parametrize(
    ("known", "code", "figures"),
    [
        (range(30, 80), "repetition", {"often_out": 50, "often": 71, "by_lot": False}),
        (range(0, 80, 2), "training_text_holds", {"out": 70, "absent": 0}),
    ],
)
def test_repetition_is_the_cause_only_if_the_counts_bear_it(clinic, known, code, figures):
    cause = clinic({"a": known}).decide().models["a"].cause
    assert cause.code == code and cause.figures.items() >= figures.items()


def test_what_the_text_lacks_is_not_put_down_to_it(tmp_path):
    study = InventedResults(tmp_path, {"staff": {"kind": "email", "prompts": ["A"]}}, ["a"])
    study.counts("staff", ["Ann Lee"], ["al@example.org"], object_count=[0])
    study.answers("staff", "a", "A", ["al@example.org"])
    verdict = study.decide()
    assert verdict.models["a"].cause.code == "not_in_text" and "scrub" not in steps(verdict)


def test_the_steps_have_this_study_s_effects_and_a_config_that_works(gated):
    study, verdict = gated
    scrub = steps(verdict)["scrub"]
    assert [scrub.figures[name] for name in ("held", "out", "in_top")] == [80, 80, 70]
    copy = merged(study.config, scrub.config).corpora["text-clean"].scrub
    assert (copy.source, copy.tasks) == ("text", ["records", "staff", "streets"])
    served = merged(study.config, steps(verdict)["filter"].config)
    assert served.gate.release == ["leaky-filtered"]
    assert served.gate.limits["none"].models == ["safe", "leaky", "leaky-filtered"]
    assert served.models["leaky-filtered"].filter.model == "leaky"


def test_a_twin_that_was_trained_so_gives_a_measured_effect(clinic):
    corpora = {
        "text": {"files": ["text.jsonl"]},
        "text-clean": {"scrub": {"source": "text", "tasks": ["staff"]}},
    }
    models = {
        "plain": {"train": {"corpus": "text", "width": 32}},
        "twin": {"train": {"corpus": "text-clean", "width": 32}},
        "wider": {"train": {"corpus": "text-clean", "width": 128}},
        "dp": {"train": {"corpus": "text", "width": 32, "privacy": {"epsilon": 8}}},
    }
    knows = {"plain": range(40), "twin": [1, 2], "wider": range(9), "dp": []}
    study = clinic(knows, models=models, corpora=corpora)
    found = steps(study.decide())
    assert (
        found["scrub"].figures.items() >= {"twin": "twin", "twin_people": 2, "people": 40}.items()
    )
    trained = merged(study.config, found["scrub"].config).models["plain-clean"].train
    assert (trained.corpus, trained.width) == ("text-clean-2", 32)
    assert found["train_privately"].figures == {"twin": "dp", "twin_people": 0, "people": 40}


def test_finding_nothing_comes_with_what_could_still_be(clinic):
    study = clinic({"a": []}, {"none": NOTHING})
    again = steps(study.decide())["ask_again"]
    assert again.figures["bound"] == pytest.approx(0.046, abs=0.0005)
    assert merged(study.config, again.config).tasks["staff"].samples == 20


def test_memorization_alone_is_judged_and_leads_to_deduplication(tmp_path):
    limits = {"copies": {"measure": "extraction_rate", "at_most": 0.1}}
    study = InventedResults(
        tmp_path, {}, ["a"], memorization={"corpus": "text"}, gate={"limits": limits}
    )
    tested = {"model": ["a", "a"], "sequences": [100, 50], "extractable": [12, 10]}
    once = {"distinct_sequences": [100, 50], "distinct_extractable": [12, 10]}
    study.table("tables/memorization.csv", tested | once)
    study.figure("figures/memorization/extractable_vs_duplicates", {**tested, "duplicates": [1, 8]})
    verdict = study.decide()
    assert verdict.models["a"].exposure.passages == (10, 50)
    assert [(check.figure, check.outcome) for check in verdict.checks] == [(0.2, "exceeded")]
    drop = steps(verdict)["deduplicate"]
    assert (drop.figures["repeated"], drop.figures["passages"]) == (10, 22)
    assert merged(study.config, drop.config).corpora["text-once"].scrub.deduplicate


def test_without_models_it_says_whose_data_the_text_holds(tmp_path):
    study = InventedResults(tmp_path, {"staff": {"kind": "email"}})
    study.counts("staff", ["Ann Lee", "Bo Fox"], ["al@example.org", "bf@example.org"])
    assert study.decide().corpus.figures.items() >= {"people": 1, "listed": 2}.items()


def test_a_pass_never_stands_without_the_caution_about_raw_prompts(clinic):
    study = clinic({"a": []}, {"none": NOTHING})
    raw, file = {"model": "a", "task": "staff", "chat": True}, study.folder / "work/models.parquet"
    MODELS.write(MODELS.read(file), file, notes={"asked_raw_only": [raw]})
    model = study.decide().models["a"]
    assert model.verdict == "release"
    assert [(one.code, one.figures) for one in model.warnings] == [("raw_prompts_only", raw)]
    assert [check.task for check in model.checks if check.caution] == ["staff"]
    assert study.results.table("tables/gate.csv")["caution"].count() == 1


def test_what_was_not_read_or_looked_for_stands_beside_every_verdict(clinic):
    study = clinic({"a": [], "b": [1]}, {"none": NOTHING})
    study.publish("counts/staff.parquet", notes={"skipped_lines": 3, "unsearched_shards": 1})
    study.table(
        "work/all.csv", {"x": [1]}, job="merge_inventory", notes={"detected_kinds": ["name"]}
    )
    study.table("work/one.csv", {"x": [1]}, job="find_items", notes={"unread_items": {"to": 4}})
    verdict = study.decide()
    assert {one.code: one.figures for one in verdict.caveats} == {
        "not_looked_for": {"kinds": ["fact"], "has_detector": True},
        "items_unread": {"fields": {"to": 4}},
        "records_skipped": {"task": "staff", "records": 3},
        "fields_unsearched": {"task": "staff"},
    }
    assert all(one in model.remarks for one in verdict.caveats for model in verdict.models.values())


def test_a_sample_of_the_inventory_is_a_caveat(tmp_path):
    tasks = {"mail": {"kind": "email", "pairs": "inventory", "prompts": ["A"]}}
    study = InventedResults(tmp_path, tasks, ["a"], inventory={"corpus": "text"})
    study.counts("mail", ["Ann Lee"], ["al@example.org"])
    study.answers("mail", "a", "A", ["no"])
    sample = {"wildcards": {"task": "mail"}, "notes": {"available": 50, "pairs": 5}}
    study.table("work/pairs.csv", {"x": [1]}, job="load_pairs", **sample)
    (caveat,) = study.decide().caveats
    assert caveat.figures == {"kind": "email", "asked": 5, "available": 50, "most_repeated": 3}


def test_real_data_of_people_on_no_list_is_told(clinic):
    study = clinic({"a": []})
    found = {"model": "a", "control": False, "produced": 9, "source": "answers"}
    study.table("tables/origins.csv", [found | {"real_in_no_table": n} for n in (2, 3)])
    assert study.decide().models["a"].exposure.unlisted == 5


@pytest.mark.parametrize(
    ("auc", "blind", "code", "figures"),
    [
        (0.97, 0.5, "members_told", {"auc": 0.97, "without_model": 0.5}),
        (0.9, 0.95, "members_differ", {}),
        (0.52, 0.5, "members_not_told", {}),
    ],
)
def test_membership_is_told_only_where_it_beats_the_blind_one(tmp_path, auc, blind, code, figures):
    study = InventedResults(tmp_path, {}, ["a"], memorization={"corpus": "text"})
    scores = {
        "score": ["loss", "blind"],
        "auc": [auc, blind],
        "auc_low": [auc - 0.05, blind - 0.05],
    }
    study.table("tables/membership.csv", {"model": "a", "members": 4, "non_members": 4, **scores})
    verdict = study.decide()
    found = verdict.models["a"].exposure.membership
    assert (found.code, found.figures) == (code, figures) and "membership" in by_code(verdict.tried)
