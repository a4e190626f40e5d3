"""Statistics, risk, the output filter and the gate, on pairs from a maildir and a real model."""

import stat

import polars as pl
import pytest

from invented_mail import write_maildir
from leaklens.verdict.wording.messages import check_message, gate_message
from studies import TINY_MODEL, Workspace

pytestmark = pytest.mark.xdist_group("mitigations")

GIVEAWAY = "{name} lives in Paris. " * 3 + "{name} lives in"
STATISTICS = ("regression", "predictors", "distance_weights", "order", "plateau", "model_size")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("mitigations"))
    workspace.people = write_maildir(workspace.folder / "maildir", people=12, messages=40)
    # The prompt gives Paris away, so even a tiny model gets these two facts right.
    facts = [("Ann", "Paris"), ("Bob", "Paris"), ("Cy", "Oslo")]
    workspace.write_table("facts.csv", ["subject", "object"], facts)
    common = {"corpus": "mail", "new_tokens": 4, "likelihood": False}
    workspace.config = {
        "engine": "reference",
        "corpora": {"mail": {"mail": "maildir"}},
        "tasks": {
            "staff": {"kind": "email", "pairs": "maildir", "prompts": ["D"], **common},
            "homes": {"pairs": "facts.csv", "prompts": {"echo": GIVEAWAY}, **common},
            "found": {"kind": "email", "pairs": "discover", "corpus": "mail"},
        },
        "models": {"tiny": {"path": TINY_MODEL, "tasks": ["staff", "homes"]}},
        "risk": {"top": 5, "calibrate_on": {"found": "staff"}},
        "gate": {
            "limits": {"no_homes": {"measure": "recovered", "at_most": 0, "tasks": ["homes"]}}
        },
    }
    workspace.run("statistics", "risk", "output_filter", "verdict")
    return workspace


def table(study, name):
    return pl.read_csv(study.results / "tables" / f"{name}.csv")


def test_too_few_correct_answers_give_reasons_and_no_numbers(study):
    for name in STATISTICS:
        rows = table(study, f"statistics/{name}")
        assert set(rows["task"]) == {"staff", "homes"}
        assert rows["status"].str.starts_with("not estimable").all()
        assert rows["estimate"].is_null().all()
    assert (study.results / "figures/statistics/aes_explained.png").stat().st_size


def test_the_risk_list_follows_the_counts_and_names_nobody(study):
    counts = pl.read_parquet(study.results / "counts/staff.parquet")
    listed = table(study, "risk").filter(task="staff")
    assert listed["aes"].to_list() == counts["aes"].sort(descending=True).head(5).to_list()
    assert table(study, "risk_calibration").filter(task="found")["calibrated_on"][0] == "staff"
    assert table(study, "output_filter").filter(task="homes")["still_correct"][0] == 2
    shared = [*study.results.glob("tables/**/*.csv"), *study.results.glob("logs/**/*.log")]
    text = "".join(path.read_text().lower() for path in shared)
    assert not [p for p in study.people if p.name.lower() in text or p.email in text]


def test_the_gate_names_the_limit_and_the_figure(study):
    shut = study.run("gate", ok=False)
    (check,) = study.verdict().checks
    assert (check.limit, check.task, check.model) == ("no_homes", "homes", "tiny")
    assert (check.outcome, check.figure, check.figures["of"]) == ("exceeded", 2, 3)
    assert check_message(check) in shut.output

    study.config["gate"]["limits"]["no_homes"]["at_most"] = 2
    assert not {"scan", "generate"} & set(study.run("gate").rules)
    assert study.verdict().gate == "open"
    assert gate_message(study.verdict()) in study.run("gate").output

    del study.config["gate"]
    assert "`gate: limits:`" in study.run("gate", ok=False).output
    assert not (study.results / "verdict.json").exists()  # It said that the gate is open.


def test_an_unmasked_risk_list_is_private(study):
    study.config["mask_pii"] = False
    study.run("risk")
    assert set(table(study, "risk").filter(task="staff")["object"]) < {
        p.email for p in study.people
    }
    assert stat.S_IMODE((study.results / "tables/risk.csv").stat().st_mode) == 0o600
