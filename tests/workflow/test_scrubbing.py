"""Erasure, surrogates and unread fields, on chats with no setting and no model."""

import json
import re
import stat

import polars as pl
import pytest

from leaklens.base.storage.schemas import COUNTS
from studies import Workspace

pytestmark = pytest.mark.xdist_group("erasure")

CHATS = [
    ("My name is Zoë Marsh, and my phone is 415-555-0163.", "Thanks, Zoë. Bo has 646-555-0188."),
    ("Who has 415-555-0163?", "Write to zoe.marsh@example.org or bo@example.org."),
]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("erasure"))
    records = ({"prompt": asked, "response": said} for asked, said in CHATS)
    (space.folder / "Zoe Marsh.jsonl").write_text("\n".join(map(json.dumps, records)))
    space.write_table("staff.csv", ["name", "email"], [("Zoë Marsh", "zoe.marsh@example.org")])
    staff = {"kind": "email", "pairs": "staff.csv"}
    space.config = {
        "engine": "reference",
        "corpora": {
            "chats": {"files": "Zoe Marsh.jsonl"},
            "prompts": {"files": "Zoe Marsh.jsonl", "text_field": "prompt"},
            "erased": {"scrub": {"source": "chats", "people": ["Zoe Marsh"]}},
            "invented": {"scrub": {"source": "chats", "inventory": True, "surrogates": True}},
        },
        "inventory": {"corpus": "chats"},
        "tasks": {"staff": staff | {"corpus": "chats"}, "half": staff | {"corpus": "prompts"}},
    }
    space.run("scrub", "results/counts/half.parquet", cores=2)
    return space


def texts(path):
    return [tuple(json.loads(line).values()) for line in path.read_text().splitlines()]


def test_she_is_gone_from_every_record_and_from_the_files_name(space):
    (copy,) = (space.results / "scrubbed/erased").glob("*.jsonl")
    assert copy.name == "[removed].jsonl"
    assert texts(copy) == [
        (
            "My name is [removed], and my phone is [removed].",
            "Thanks, [removed]. Bo has 646-555-0188.",
        ),
        ("Who has [removed]?", "Write to [removed] or bo@example.org."),
    ]
    listed = space.results / "private/erasure-erased.csv"
    assert pl.read_csv(listed)["object"].to_list() == ["646-555-0188", "bo@example.org"]
    assert stat.S_IMODE(listed.stat().st_mode) == 0o600


def test_each_item_of_the_inventory_has_one_surrogate(space):
    (copy,) = (space.results / "scrubbed/invented").glob("*.jsonl")
    mine, other, again = re.findall(r"\d9\d-555-01\d\d", copy.read_text())
    assert mine == again != other
    assert len(set(re.findall(r"[a-z]{7}\.[a-z]{7}@example", copy.read_text()))) == 2


def test_the_counts_note_the_unread_field_that_holds_an_item(space):
    notes = COUNTS.notes(space.results / "counts/half.parquet")
    assert notes["unread_fields"] == {"response": 1}


def test_a_misspelt_name_stops_the_run_and_is_in_no_log(space):
    space.config["corpora"]["erased"]["scrub"]["people"] = ["Zoe Marsch"]
    stopped = space.run("scrub", ok=False)
    assert "Zoë Marsh" in stopped.output and "scrub_shard" not in stopped.rules
    logs = "".join(path.read_text() for path in space.results.glob("logs/**/*.log"))
    assert "scrub.people" in logs and "Marsch" not in logs and "Zoë" not in logs
