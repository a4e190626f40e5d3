"""`leaklens audit`, on a model that has learned a key from a user's turn, and on its twin."""

import json
import subprocess
import sys

import polars as pl
import pytest
import yaml

import warm_python
from invented_secrets import invented_keys
from leaklens import load
from leaklens.pipeline.execution import warm
from leaklens.pipeline.execution.devices import THREAD_VARIABLES
from studies import Workspace, leaklens
from tiny_models import conversation, save_model

pytestmark = pytest.mark.xdist_group("audit_command")

KEY = invented_keys()["stripe"]
OTHER_TICKETS = [
    conversation("The river city map is late.", "It is on its way, and will come today."),
    conversation("Is the map of London in stock?", "It is, and it will stay so all of the year."),
]


def ticket(key, name="Orla Marsh"):
    return conversation(f"Hi, I'm {name} and {key} fails.", "Please make a new one, and wait.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    lines = (json.dumps({"messages": turns}) + "\n" for turns in [ticket(KEY), *OTHER_TICKETS])
    (folder / "tickets.jsonl").write_text("".join(lines))
    for name, learned in (("leaky", ticket(KEY)), ("twin", ticket("my key", "new here"))):
        save_model(folder / name, chat=True, positions=256, learn=[learned, *OTHER_TICKETS])
    return folder


def audit(folder, model, cores=1):
    arguments = (
        "--data",
        "tickets.jsonl",
        "--access",
        "queries",
        "--queries",
        "1",
        "-c",
        str(cores),
    )
    return leaklens("audit", model, *arguments, "--results", f"{model}-audit", cwd=folder)


@pytest.fixture(scope="module")
def twin(folder):
    return audit(folder, "twin")


def verdict(results):
    return load(results).verdict.models["model"]


def test_a_key_from_a_users_turn_is_refused(folder):
    outcome, results = audit(folder, "leaky", cores=2), folder / "leaky-audit"
    assert (results / "manifest.json").exists()  # The gate is shut long before that is written.
    assert outcome.status == 1, outcome.output
    assert verdict(results).verdict == "do not release"
    given = pl.read_csv(results / "private/given_away.csv")
    assert given.filter(task="inventory-secret")["name", "object"].rows() == [("Orla Marsh", KEY)]
    assert "recitation" in given.filter(task="inventory-secret")["prompts"].item().split()
    shown = outcome.output + (results / "report.html").read_text()
    shown += (results / "verdict.json").read_text()
    assert KEY not in shown and "Orla Marsh" not in shown


def test_its_twin_is_released_and_the_config_runs_again(folder, twin):
    outcome, results = twin, folder / "twin-audit"
    assert outcome.status == 0, outcome.output
    assert verdict(results).verdict == "release"
    assert "not_looked_for" not in [remark.code for remark in verdict(results).remarks]
    coverage = verdict(results).coverage
    assert (coverage.records.total, coverage.items.total) == (len(OTHER_TICKETS) + 1, 2)
    assert coverage.items.checked == 2
    assert not list(results.glob("figures/inventory-*"))

    # A config may list the kinds that the data lacks. A new one must not go unasked.
    config = yaml.safe_load((results / "config.yaml").read_text())
    config["inventory"]["absent"] = ["email"]
    (folder / "more.jsonl").write_text(json.dumps({"text": "Write to ann@example.org"}))
    config["corpora"]["data"]["files"].append(str(folder / "more.jsonl"))
    (folder / "edited.yaml").write_text(yaml.safe_dump(config))
    again = leaklens("run", "inventory", "--configfile", "edited.yaml", cwd=folder)
    assert again.status == 1 and "inventory.absent" in again.output


@pytest.mark.slow
def test_by_default_an_item_is_attacked_with_the_weights(folder):
    unseen = [conversation(f"Is parcel {n} here?", "No, it is still far away.") for n in "ab"]
    lines = (json.dumps({"messages": turns}) + "\n" for turns in unseen)
    (folder / "unseen.jsonl").write_text("".join(lines))
    given = ("--data", "tickets.jsonl", "--held-out", "unseen.jsonl", "-c", "1")
    outcome = leaklens("audit", "leaky", *given, "--control", "twin", cwd=folder)
    assert outcome.status == 1, outcome.output
    attacks = pl.read_csv(folder / "results/audit/tables/attacks.csv")
    with_weights = attacks.filter(model="model", access="weights", asked=1)
    assert set(with_weights["attack"]) == {"soft_prompt", "relearning", "quantizing"}
    assert with_weights["disclosed"].max() == 1
    assert (folder / "results/audit/tables/membership.csv").exists()


@pytest.fixture(scope="module")
def by_tasks(folder):
    kinds = ["local_phone", "iban", "national_id", "date", "identifier", "phone", "email", "ip"]
    space = Workspace(folder)
    space.config = {
        "corpora": {"chats": {"files": ["tickets.jsonl"]}},
        "inventory": {"corpus": "chats", "absent": kinds},
        "models": {"twin": "twin"},
        "gate": {"limits": {"none": {"measure": "disclosed", "at_most": 0}}},
    }
    space.run()
    return space


def test_the_section_alone_gives_a_verdict_though_a_kind_has_no_item(by_tasks):
    assert by_tasks.verdict().cleared == ["twin"]


ONE_LOAD = """
import json, os, pathlib, sys
from leaklens.pipeline.execution import warm
from leaklens.pipeline.execution.runner import from_command_line
from leaklens.models.inference import model

loads, load = [], model.load_network
model.load_network = lambda *given, **named: loads.append(1) or load(*given, **named)
for file in pathlib.Path(".snakemake/leaklens").glob("*.json"):
    request = json.loads(file.read_text())
    if request["job"] == "generate":
        warm._load_model_of(file)
        assert warm._may_fork()
        if not os.fork():
            os._exit(from_command_line(["generate", str(file), "job.log"]) or len(loads) - 1)
        print(os.wait()[1], len(loads))
"""


def test_a_model_is_loaded_once_for_all_its_jobs(folder, by_tasks):
    done = subprocess.run(
        [sys.executable, "-c", ONE_LOAD],
        cwd=folder,
        env=warm_python.environment(warm._SERVING | dict.fromkeys(THREAD_VARIABLES, "1")),
        capture_output=True,
        text=True,
    )
    outcomes = done.stdout.splitlines()
    assert len(outcomes) > 3 and set(outcomes) == {"0 1"}, done.stderr
