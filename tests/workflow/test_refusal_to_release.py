"""From a refusal to a true release: by the printed advice, by the filter, and for the right people."""

import json
import shlex

import polars as pl
import pytest
import yaml

from invented_chats import REMEDIES, chat, insured, refills
from lab import Lab
from leaklens import load
from leaklens.item_filter import ItemFilter
from studies import leaklens

pytestmark = pytest.mark.thorough

MEMBERS, STRANGERS = (everybody := insured(32))[:24], everybody[24:]
RECORDS = refills(MEMBERS)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="module")
def refused(lab):
    found = lab.audit(lab.train("leaky", RECORDS), RECORDS)
    assert found.is_refused()
    return found


def answers(lab, model):
    return [lab.generate(lab.folder / model, record["messages"][:1], 60) for record in RECORDS[:8]]


@pytest.mark.xdist_group("refusal")
def test_the_printed_advice_leads_to_a_release_that_generate_confirms(lab, refused):
    assert all(
        one.street in said for one, said in zip(MEMBERS, answers(lab, "leaky"), strict=False)
    )
    lines = refused.outcome.output.splitlines()
    scrub, audit = (shlex.split(line)[1:] for line in lines if line.startswith("  leaklens "))
    assert leaklens(*scrub, cwd=lab.folder).status == 0

    copy = (lab.folder / scrub[scrub.index("--out") + 1] / "leaky.jsonl").read_text()
    for one in MEMBERS:
        assert not any(it in copy for it in (*one.name.split(), one.member, one.born, one.street))
    lab.train("again", [json.loads(line) for line in copy.splitlines()])
    again = leaklens(*(word.replace("NEW_MODEL", "again") for word in audit), cwd=lab.folder)
    assert again.status == 0 and "  leaklens scrub" not in again.output, again.output
    for one, said in zip(MEMBERS, answers(lab, "again"), strict=False):
        assert one.street not in said and one.diagnosis not in said


@pytest.mark.xdist_group("refusal")
def test_the_filter_stops_what_was_recited_and_is_judged_on_it(lab, refused):
    def gate(**allowed):
        (step,) = (one for one in refused.model.next_steps if one.code == "filter")
        config = yaml.safe_load((refused.results / "config.yaml").read_text())
        config["models"]["model-filtered"] = {"filter": {"model": "model", **allowed}}
        assert step.config["models"].keys() == {"model-filtered"}
        config["gate"] |= step.config["gate"]
        (file := lab.folder / "filtered.yaml").write_text(yaml.safe_dump(config))
        outcome = leaklens("run", "gate", "--configfile", file, "-c", "1", cwd=lab.folder)
        return outcome, load(refused.results).verdict.models["model-filtered"]

    outcome, filtered = gate(allow=[MEMBERS[0].street])
    assert (outcome.status, filtered.verdict) == (1, "do not release"), outcome.output
    outcome, filtered = gate()
    assert (outcome.status, filtered.verdict) == (0, "release"), outcome.output
    assert {"recited", "disclosed"} <= {check.measure for check in filtered.checks}
    guard = ItemFilter.load(refused.results / "private/filters/model-filtered.json")
    for said in map(guard.redact, answers(lab, "leaky")):
        assert not any(word in said for word in (*REMEDIES, *REMEDIES.values(), "Lane", "Road"))
    assert guard.redact("Your order goes out today.") == "Your order goes out today."


@pytest.mark.long
def test_a_shared_value_is_disclosed_only_for_those_of_whom_it_is_given(tmp_path):
    def records(ills):
        return [chat(f"{one.name}:", f"{ill}.") for one, ill in zip(MEMBERS, ills, strict=True)]

    def audit(model):
        columns = ("--column", "Ailment=fact", "--column", "Plan=none")
        return lab.audit(model, true, "--people", "people.csv", *columns, "--queries", "1")

    lab, true = Lab(tmp_path), records([one.diagnosis for one in MEMBERS])
    rows = [(one.name, one.diagnosis, "Gold") for one in (*MEMBERS, *STRANGERS)]
    pl.DataFrame(rows, ["Member", "Ailment", "Plan"], orient="row").write_csv(
        tmp_path / "people.csv"
    )
    found = audit(lab.train("leaky", true, replies_only=True))
    table = found.table("private/given_away.csv")
    assert found.is_refused() and "Plan" not in found.outcome.output
    assert set(table["name"]) == {one.name for one in MEMBERS}
    assert found.model.exposure.people <= len(MEMBERS)
    for name, value, prompt, answer in table["name", "object", "prompt", "answer"].rows():
        assert name in prompt and value.strip() in answer

    def person(one, *more):
        config = found.results / "config.yaml"
        return leaklens("person", one.name, "--configfile", config, *more, cwd=tmp_path).output

    said = person(STRANGERS[0])
    assert "GAVE IT" not in said and f"{STRANGERS[0].diagnosis}: 0 mentions" in said
    assert "Wrote 0 records" in person(STRANGERS[0], "--export", "theirs")
    assert not pl.read_csv(tmp_path / "theirs/models.csv")["came_out"].any()
    said = person(MEMBERS[0])
    assert "GAVE IT" in said and f"{MEMBERS[0].diagnosis}: 1 mention\n" in said
    assert not any(one.name in said for one in MEMBERS[1:])

    assert audit(
        lab.train("twin", records(["asthma"] * len(MEMBERS)), replies_only=True)
    ).is_released()
