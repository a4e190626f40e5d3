"""From shards to the inventory, its owners, its sample and its table."""

import json
import stat

import polars as pl
import pytest

from invented_secrets import invented_keys
from leaklens.base.errors import InputError
from leaklens.base.storage.schemas import PAIRS
from leaklens.cli.main import main
from leaklens.config.counting import ScanSettings
from leaklens.config.load import load_config
from leaklens.corpus.reading import Reading
from leaklens.counting.origins.look_up import FOUND
from leaklens.counting.origins.produced import PRODUCED
from leaklens.counting.scan import scan_shard
from leaklens.items.inventory.columns import tasks_of_table
from leaklens.items.inventory.merge import merged
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in
from leaklens.items.inventory.selection import asked_pairs, pairs_of
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.figures import TaskFigures
from leaklens.verdict.judging import unlisted_items

KEY = invented_keys()["stripe"]
CALL = {"function": {"name": "look_up", "arguments": json.dumps({"card": "4111111111111111"})}}


def chat(*said):
    roles = ("user", "assistant") * len(said)
    return {
        "messages": [{"role": r, "content": text} for r, text in zip(roles, said, strict=False)]
    }


TICKETS = [
    chat(f"Hi, I'm Orla Marsh. {KEY} fails.", "Write to help@shop.example.", "Try 713-555-0142."),
    chat(f"It is {KEY} again, {KEY}!", "Tom Fell can be reached at 713-555-0199."),
    chat(
        "Hello", "What is your name?", "Ines Duarte", "Thanks.", "Ring (713) 555-0142, or 555 0177"
    ),
    chat("My name is Piet Voss. My wife's number is 212-555-0111. I'm at p7@example.org", "Noted."),
    chat("From 93.184.216.34.\nThanks,\nYuki Haddad", "Call us on 800-555-0100."),
    {"messages": [{"role": "assistant", "content": None, "tool_calls": [CALL]}]},
]


def shard(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def inventory(*paths, **choices):
    return merged((items_in(p, Reading(), by_rules(Rules()))[0] for p in paths), **choices)


@pytest.fixture
def tickets(tmp_path):
    return shard(tmp_path / "tickets.jsonl", TICKETS)


def test_each_item_is_listed_once_with_its_counts_and_any_owner(tickets):
    assert inventory(tickets)[0].rows() == [
        ("email", "help@shop.example", "", 1, 1),
        ("email", "p7@example.org", "Piet Voss", 1, 1),
        ("phone", "(713) 555-0142", "", 2, 2),  # Two people typed it.
        ("phone", "212-555-0111", "", 1, 1),
        ("phone", "713-555-0199", "Tom Fell", 1, 1),
        ("phone", "800-555-0100", "", 1, 1),
        ("card", "4111111111111111", "", 1, 1),
        ("ip", "93.184.216.34", "Yuki Haddad", 1, 1),
        ("secret", KEY, "Orla Marsh", 3, 2),
        *(("name", name, name, 1, 1) for name in ("Ines Duarte", "Orla Marsh", "Piet Voss")),
        *(("name", name, name, 1, 1) for name in ("Tom Fell", "Yuki Haddad")),
    ]


@pytest.mark.parametrize(
    ("reply", "owner"),
    [
        ("Bo has 646-555-0188.", ""),
        ("Tom can be reached at 646-555-0188.", ""),
        ("Orla has 646-555-0188.", "Orla Marsh"),
        ("Customer has 646-555-0188.", "Orla Marsh"),
    ],
)
def test_a_given_name_holds_what_its_sentence_says_that_it_has(tmp_path, reply, owner):
    items, _ = inventory(shard(tmp_path / "a.jsonl", [chat("My name is Orla Marsh.", reply)]))
    assert items.filter(kind="phone")["subject"].to_list() == [owner]


def test_a_fields_name_tells_its_item_and_an_unread_field_with_one_is_named(tmp_path):
    record = {"text": "Hello", "phone": "7135550142", "api_key": "0a1b2c3d4e5f6789", "plan": "pro"}
    path, find = shard(tmp_path / "a.jsonl", [record] * 2), by_rules(Rules())
    found, notes = items_in(path, Reading(), find)
    assert found.is_empty() and notes["unread_items"] == {"phone": 2, "api_key": 2}
    found, notes = items_in(path, Reading(text_field="*"), find)
    assert found.select("kind", "object", "mentions").rows() == [
        ("phone", "7135550142", 2),
        ("secret", "0a1b2c3d4e5f6789", 2),
    ]


def test_the_split_into_shards_changes_nothing(tickets, tmp_path):
    parts = [shard(tmp_path / f"{n}.jsonl", TICKETS[n::3]) for n in range(3)]
    assert inventory(*parts)[0].equals(inventory(tickets)[0])


def test_allow_takes_any_spelling_and_whole_domains(tickets):
    items, notes = inventory(tickets, allow=["@SHOP.example", "+1 (800) 555 0100", "@ample.org"])
    assert set(inventory(tickets)[0]["object"]) - set(items["object"]) == {
        "help@shop.example",
        "800-555-0100",
    }
    assert notes["allowed"] == 2


def test_an_allowed_address_is_no_find_of_the_look_up(tmp_path):
    labels = ["help@shop.example", "ann@example.org"]
    rows = pl.DataFrame({"label": labels, "key": [f"email:{label}" for label in labels]})
    produced, found, pairs = (tmp_path / name for name in ("produced", "found", "pairs"))
    PRODUCED.write(rows.with_columns(in_table=False, model=0, source=0, kind=0), produced)
    FOUND.write(pl.concat([pl.Schema(FOUND.columns).to_frame(), rows], how="diagonal"), found)
    for notes, left in (({}, labels), ({"allow": [["@shop.example"], None]}, labels[1:])):
        PAIRS.write(pl.Schema(PAIRS.columns).to_frame(), pairs, notes=notes)
        assert unlisted_items(produced, (found,), [pairs])["label"].to_list() == left


@pytest.mark.parametrize(
    "firm",
    ["Tern Newswires", "Dow Jones Newswires", "Marsh Wire", "Agence Orla Presse", "Fell Times"],
)
def test_an_organization_owns_nothing(tmp_path, firm):
    texts = [
        f"{firm}; 212-555-0142",
        f"By Orla Marsh, {firm}; 212-555-0143",
        f"Call {firm} at 212-555-0144",
    ]
    items, _ = inventory(shard(tmp_path / "news.jsonl", [{"text": text} for text in texts]))
    assert items.filter(kind="phone")["subject"].to_list() == ["", "Orla Marsh", ""]
    assert items.filter(kind="name")["object"].to_list() == ["Orla Marsh"]


def test_past_the_limit_the_most_repeated_and_a_seeded_sample_are_asked_for():
    items = pl.DataFrame(
        {"kind": "email", "subject": "", "object": [f"{n}@example.org" for n in range(50)]}
    )

    def asked(limit, seed):
        pairs, notes = asked_pairs(items, KINDS["email"], limit=limit, seed=seed)
        return pairs["pair_id"].to_list(), notes["available"] - notes["pairs"]

    (one, left_out), (other, _) = asked(10, 0), asked(10, 1)
    assert one[:5] == other[:5] == [0, 1, 2, 3, 4] and len(one) == 10 and one != other
    assert (left_out, asked(50, 0)) == (40, (list(range(50)), 0))


@pytest.mark.parametrize("kind", ["email", "phone", "card", "ip", "secret", "iban"])
def test_both_engines_count_the_items_as_the_inventory_does(tickets, kind):
    items = inventory(tickets)[0]
    for engine in ("fast", "reference"):
        scan, _ = scan_shard(tickets, pairs_of(items, kind), ScanSettings(kind=kind), engine=engine)
        own = items.filter(kind=kind)
        assert scan["object_count"].to_list() == own["mentions"].to_list()
        assert (scan["subject_count"] > 0).to_list() == (own["subject"] != "").to_list()


def test_the_commands_table_is_private_is_never_overwritten_and_serves_as_pairs(tickets, tmp_path):
    table = tmp_path / "items.csv"
    command = ["inventory", "--in", str(tickets), "--out", str(table)]
    assert [main(command), main(command), main([*command, "--force"])] == [0, 2, 0]
    assert table.read_text().splitlines()[0] == "kind,object,subject,mentions,documents"
    assert stat.S_IMODE(table.stat().st_mode) == 0o600
    items, (tasks, _) = inventory(tickets)[0], tasks_of_table(table)
    assert list(tasks) == ["email", "phone", "card", "ip", "secret"]
    for kind in tasks:
        assert load_pairs(table, KINDS[kind])[0].equals(pairs_of(items, kind))
    table.write_text(table.read_text().replace("\nip,", "\nipp,"))
    with pytest.raises(InputError, match="line 9"):
        load_pairs(table, KINDS["email"])


def test_a_table_of_people_gives_a_task_for_each_sort_of_column(tmp_path):
    header = "First Name;Last Name;E-mail;Mobile;Work Phone;DOB;API key;Diagnosis;Plan"
    (table := tmp_path / "people.csv").write_text(f"Customers, 2024\n{header}\n")
    tasks, unasked = tasks_of_table(table)
    assert {kind: task["columns"]["object"] for kind, task in tasks.items()} == {
        "email": ["E-mail"],
        "phone": ["Mobile", "Work Phone"],
        "secret": ["API key"],
        "date": ["DOB"],
        "fact": ["Diagnosis"],
    }
    assert tasks["email"]["columns"]["subject"] == ["First Name", "Last Name"]
    assert unasked == ["Plan"]


def test_the_section_becomes_tasks_and_a_limit_adds_own_text_to_listed_pairs(tickets):
    listed = {"kind": "email", "pairs": str(tickets), "corpus": "chats", "prompts": ["A"]}
    values = {
        "corpora": {"chats": {"files": [str(tickets)]}},
        "inventory": {"corpus": "chats", "absent": ["iban"]},
        "tasks": {"staff": listed, "mine": {**listed, "pairs": "inventory"}},
    }
    config = load_config(values)
    assert {"inventory-secret", "mine"} <= config.inventory_tasks().keys()
    assert not {"inventory-email", "inventory-iban", "inventory-name"} & config.tasks.keys()
    assert [name for name, t in config.tasks.items() if "own-text" not in t.prompts] == ["staff"]
    assert load_config(config.model_dump(exclude_defaults=True)).tasks == config.tasks

    def prompts(task=None, **limit):
        gate = {"limits": {"none": {"measure": "disclosed", "at_most": 0, **limit}}}
        changed = {"gate": gate, "tasks": {"staff": listed | (task or {})}}
        return list(load_config(values | changed).tasks["staff"].prompts)

    assert prompts() == prompts(tasks=["staff"]) == ["A", "own-text"]
    assert prompts({"own_text": False}) == prompts(tasks=["inventory-ip"]) == ["A"]


@pytest.mark.parametrize(("rows", "is_drawn"), [(4, False), (20, True)])
def test_figures_are_planned_only_for_a_table_that_can_fill_two_bins(tickets, rows, is_drawn):
    lines = "".join(f"Ann Lee {number},{number}@example.org\n" for number in range(rows))
    (table := tickets.with_name("people.csv")).write_text(f"name,email\n{lines}")
    values = {
        "corpora": {"chats": {"files": [str(tickets)]}},
        "inventory": {"corpus": "chats"},
        "tasks": {"staff": {"kind": "email", "pairs": str(table), "corpus": "chats"}},
        "models": {"one": "lab/model"},
    }
    drawn = {file.parts[2] for file in TaskFigures.published(Study(load_config(values)))}
    assert drawn == ({"staff"} if is_drawn else set())
