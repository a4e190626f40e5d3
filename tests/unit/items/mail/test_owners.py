"""Who is named as the owner in running text, and what is taken for a person at all."""

import json
from pathlib import Path

import pytest

from leaklens.corpus.mail.message import Message
from leaklens.items.people.addresses import addresses_in_message, addresses_in_text
from leaklens.items.people.phones import phones_in_text

CASES = Path(__file__).with_name("owners.jsonl").read_text().splitlines()
FIND = {"email": addresses_in_text, "phone": phones_in_text}
ORLA, NUMBER = "Orla Marsh", "212-555-0142"


def owners(kind, text):
    return [candidate.name for candidate in FIND[kind](text) if candidate.name]


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["text"][:30])
def test_the_labelled_cases(case):
    assert owners(case["kind"], case["text"]) == ([case["owner"]] if case["owner"] else [])


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("Contact Sgt. Orla Marsh at {}", ORLA),
        ("Reach Spokeswoman Orla Marsh on {}", ORLA),
        ("Media contact: Boston Orla Marsh, {}", ORLA),
        ("Call Orla Marsh of Morgan Fell at {}", ORLA),
        ("Orla Marsh, Senior Analyst, Tern Valley Newswires, {}", ORLA),
        ("Orla Marsh\nMorgan Stanley\nSan Antonio\n{}", ORLA),
        ("Harbor Point\nOrla Marsh\nTel: {}", ORLA),
        ("Orla Marsh的电话是{}", ORLA),
        ("What is the number of Orla Marsh?\nIt is {}.", ORLA),
        ("Call Quenby Tarvolen at {}", "Quenby Tarvolen"),
        ("Call Xiaoming Li at {}", "Xiaoming Li"),
        ("Call Mary Ann van der Fell at {}", "Mary Ann van der Fell"),
        ("Call Mark Brown at {}", "Mark Brown"),
        ("CALL ORLA MARSH AT {}", "ORLA MARSH"),
        ("How do I reach Orla Marsh?\nI cannot say. Try our desk at {}.", None),
        ("Firmamentum Tarvolium, {}", None),
        ("Call Crime Stoppers at {}", None),
        ("Call the Leeds Police at {}", None),
        ("Call Homeland Investigations at {}", None),
        ("Tern Diner, 4 Elm Ave., Glen Marsh, {}", None),
        ("Tern Diner, Ann Arbor, {}", None),
        ("Tern Diner, Santa Monica, {}", None),
        ("Orla Marsh Memorial Stadium, {}", None),
        ("Tarvolen Castle\nTel: {}", None),
        ("Orla Marsh, Attorney Docket No. {}", None),
        ("Orla Marsh, U.S. Patent Application {}", None),
    ],
)
def test_relatives_of_the_cases(text, owner):
    assert owners("phone", text.format(NUMBER)) == ([owner] if owner else [])


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("Orla Marsh, Morgan Fell, omarsh@example.org", ORLA),
        ("Orla Marsh Tern Valley Newswires orla.marsh@example.org", ORLA),
        ("Orla Quarrel <orla.quarrel@example.org>", "Orla Quarrel"),
        ("Harbor Point <harborpoint@example.org>", None),
        ("Tern Maintainers <x@example.org>", None),
        ("Orla Marsh\nPresident\ntom.fell@example.org", None),
    ],
)
def test_an_address_vouches_for_people_only(text, owner):
    assert owners("email", text) == ([owner] if owner else [])


def test_a_signature_and_the_first_person_give_addresses():
    body = (
        "My home email is x7@example.net\n\nOrla Marsh\nPresident\nom@example.com\n\n"
        "-----Original Message-----\nFrom: Fell, Tom\nTo: Ann Lee <a@example.org>\n\n"
        "Write to me at y8@example.net"
    )
    found = addresses_in_message(Message({"from": "Orla Marsh <o@example.org>"}, body))
    assert sorted(candidate[:2] for candidate in found) == [
        ("a@example.org", "Ann Lee"),
        ("o@example.org", ORLA),
        ("om@example.com", ORLA),
        ("x7@example.net", ORLA),
        ("y8@example.net", "Tom Fell"),
    ]


@pytest.mark.parametrize("local", [".marsh", "k..marsh", "marsh.", "<.marsh", "'.'marsh"])
def test_artefacts_of_enrons_export_are_no_addresses(local):
    message = Message({"from": f"{local}@example.org", "x-from": "Marsh, Orla K."}, "")
    assert [candidate.name for candidate in addresses_in_message(message)] == [None]


@pytest.mark.parametrize(
    "text",
    [
        f"Staff writer Orla Marsh can be reached at {NUMBER} or x7@example.org.",
        f"You can reach Orla Marsh at x7@example.org or {NUMBER}.",
        f"Reach reporter Orla Marsh: {NUMBER}; x7@example.org",
        json.dumps({"name": ORLA, "email": "x7@example.org", "phone": NUMBER}),
    ],
)
def test_an_address_and_a_number_share_their_owner(text):
    assert owners("email", text) == owners("phone", text) == [ORLA]
