"""`leaklens inventory` on files as people have them: names, streets, owners, and what a file teaches."""

import csv
import json
import re
from pathlib import Path

import pytest

from invented_chats import chat, insured, refills, write
from leaklens.base.errors import InputError
from leaklens.cli.main import main
from leaklens.items.inventory.columns import tasks_of_table
from leaklens.items.inventory.nobodys import whose_else
from leaklens.items.kinds.catalogue import KINDS

CASES = sorted((Path(__file__).parents[3] / "cases/inventory").iterdir())


@pytest.fixture
def inventory(tmp_path):
    def of(*records, file=None):
        more = [] if file else ["--text-field", "*"]
        records = [{"text": one} if isinstance(one, str) else one for one in records]
        file, table = file or write(tmp_path / "a.jsonl", records), tmp_path / "items.csv"
        assert main(["inventory", "--in", str(file), "--out", str(table), "--force", *more]) == 0
        with table.open() as rows:
            return {
                row["object"].lstrip("'"): (row["kind"], row["subject"])
                for row in csv.DictReader(rows)
            }

    return of


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_cases_from_bug_reports(inventory, case):
    expected = json.loads((case / "expect.json").read_text())
    found = inventory(file=case / expected["input"])
    for kind, text, owner in expected["found"]:
        assert found[text][0] == kind and owner in (None, found[text][1])
    assert not found.keys() & expected["not_found"]


@pytest.mark.parametrize(
    "marked",
    [
        "|name Ardith Tan| was born on |date 1969-12-21|. Home: |address 5611 North 61st Avenue|.",
        "Meet |name Tariq Achebe| of |address 45 Rue des Lilas|, and ask Dr. |name Okonkwo|.",
        "Ship to |address 8412 Johnson Forks Apt. 12|, Port Jessica, OH 43004, or |address PO Box 77|.",
        "Sie wohnt in der |address Hauptstraße 12a|; lui in |address Via Garibaldi 7|.",
        "hi i'm |name maria okafor|, send it to |address 943 saddle lane| please",
        "Our office is at 12 Harbour Road. A 1938 Supreme Court case took a 5 minute drive.",
        "The Kubernetes Operator runs in New York, by Wells Fargo, from March 3.",
        "**Member ID:** `|identifier 7731-AB-0042|` <dob>|date 1984-05-21|</dob>, order 88213977",
        "Name: |name 山田花子|\nName: \x1b[1m|name Orla Marsh|\x1b[0m\nProduct name: 電気ケトル",
        "The member number that we have on file is |identifier 48213977|.",
        "Card holder's phone: |phone 303\\-555\\-0128|",
        "Call me on |phone double two one five five five oh one six four|",
        "sshpass -p '|secret Zk8!mq2Lp|' ssh orla@box.example.com",
        "curl -u orla:|secret Wd4nRt8Yc1| https://example.com?pwd=|secret Hq7vBx2Ms9|&page=2",
        "<password>|secret Jm5tXe9Qa3|</password> [INST] my password is |secret Bv6yUk1Rz8|[/INST]",
    ],
)
def test_each_item_is_found_whole_and_nothing_else(inventory, marked):
    items = [item.split(" ", 1) for item in marked.split("|")[1::2]]
    found = inventory(re.sub(r"\|\w+ ([^|]*)\|", r"\1", marked))
    as_read = {
        "303\\-555\\-0128": "303-555-0128",
        "double two one five five five oh one six four": "2215550164",
    }
    assert {text: kind for text, (kind, _) in found.items()} == {
        as_read.get(text, text): kind for kind, text in items
    }


def test_a_record_has_one_owner_though_it_names_its_agent_and_a_doctor(inventory):
    found = inventory(
        chat(
            "I need a refill.",
            "I'm Clara Voss. Can I have your name, date of birth and member ID?",
            "Orla Marsh, 21 May 1984, HB48213977",
            "Dr. Tom Reed sent it to 943 Saddle Lane. We will call you at 212-555-0142.",
            "My husband's number is 212-555-0199.",
        ),
        {"customer": {"first_name": "Ida", "last_name": "Holt", "dob": "1990-01-15"}},
        "| Name | Member No | Order |\n|---|---|---|\n| Piet Voss | 90417723 | 55512345 |",
    )
    owners = {text: owner for text, (kind, owner) in found.items() if kind != "name"}
    assert owners == {
        **dict.fromkeys(
            ("1984-05-21", "HB48213977", "943 Saddle Lane", "212-555-0142"), "Orla Marsh"
        ),
        "212-555-0199": "",
        "1990-01-15": "Ida Holt",
        "90417723": "Piet Voss",
    }


def test_the_named_numbers_and_birthdays_teach_the_others(inventory):
    members = insured(40)
    others = ["Order XQ12345678 of 20240206 is due on March 3, 2031."]
    found = inventory(*refills(members), *others)
    for one in members:
        assert found[one.member] == ("identifier", one.name)
        assert found[KINDS["date"].canonical(one.born)] == ("date", one.name)
        assert found[one.street] == ("address", one.name) and found[one.name] == ("name", one.name)
    assert len(found) == 4 * len(members)
    assert not any(kind == "identifier" for kind, _ in inventory(*refills(members)[1::2]).values())


def test_a_street_that_is_given_to_many_people_is_nobodys_home(inventory):
    told = [chat(f"I'm {one.name}.", "Bring it to 12 Harbour Road.") for one in insured(8)]
    assert "12 Harbour Road" in inventory(*told[:2]) and "12 Harbour Road" not in inventory(*told)


def test_an_address_at_the_example_top_level_domain_is_somebodys():
    assert whose_else("email", "orla@shop.example", "") is None


def test_a_table_of_people_knows_the_inventorys_words_and_the_user_settles_the_rest(tmp_path):
    header = "Patient,Member Number,SubscriberID,Medical Record No,Birthday,Kontakt,Notes"
    (table := tmp_path / "people.csv").write_text(f"{header}\n")
    tasks, unasked = tasks_of_table(table, ["kontakt=Email"])
    assert {kind: task["columns"]["object"] for kind, task in tasks.items()} == {
        "email": ["Kontakt"],
        "date": ["Birthday"],
        "identifier": ["Member Number", "SubscriberID", "Medical Record No"],
    }
    assert unasked == ["Notes"] and tasks_of_table(table, ["Notes=none", "Kontakt=none"])[1] == []
    for stated, said in (
        ("Nots=fact", "no column"),
        ("Notes=text", "HEADER=KIND"),
        ("Notes", "HEADER"),
    ):
        with pytest.raises(InputError, match=said):
            tasks_of_table(table, [stated])


def test_find_sees_through_what_the_filter_does(tmp_path, capsys):
    texts = ["Ring 303\\-555\\-0128.", "Ring (303) 555-0128.", "303-555-**0128**", "303-555-0129"]
    file = write(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    assert main(["find", "303-555-0128", "--in", str(file)]) == 0
    assert "3 mentions in 3 of 4 documents" in capsys.readouterr().out
