import re

import pytest

from leaklens.corpus.mail.message import Message
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.items.people.addresses import addresses_in_message, addresses_in_text
from leaklens.items.people.candidates import Candidate, Tally
from leaklens.items.people.names import person_name
from leaklens.items.people.phones import phones_in_message, phones_in_text
from measurements.mail_accuracy import FOLDER, compare

ORLA = "Orla Marsh"
ONE, TWO = "713-555-0101", "713-555-0102"


def outcomes(candidates):
    return [candidate.name or candidate.rule for candidate in candidates]


@pytest.mark.parametrize(
    "shown",
    [
        "Marsh, Orla",
        '"Orla Marsh" <o@example.org>@ENRON',
        "Orla Marsh/HOU/ECT@ECT",
        "Marsh, Orla </O=ENRON/OU=NA/CN=RECIPIENTS/CN=OMARSH>",
        "Marsh, Orla <o@example.org>",
        "'Orla Marsh' (E-mail)",
        "Dr. Orla Marsh, PhD",
        "Orla Marsh@ECT",
    ],
)
def test_the_senders_name_in_each_of_its_forms(shown):
    message = Message({"from": "o@example.org", "x-from": shown}, "")
    assert [c[:2] for c in addresses_in_message(message)] == [("o@example.org", ORLA)]


@pytest.mark.parametrize(
    "shown", ["", "Orla", "o@example.org", "Harbor Energy Inc.", "Tom Fell, Orla Marsh", "R2 D2"]
)
def test_what_is_no_persons_name(shown):
    assert person_name(shown) is None


def test_recipients_are_matched_by_spelling_and_never_by_position():
    headers = {
        "to": "tom.fell@example.org, x1@example.org, omarsh@example.org, a.lee@example.org",
        "x-to": "Marsh, Orla, Tom Fell/HOU/ECT@ECT, Ann Lee, Al Lee, Bo Ray",
    }
    found = addresses_in_message(Message(headers, ""))
    assert outcomes(found) == ["Tom Fell", "no_name", ORLA, "no_name"]


def test_an_address_broken_by_an_undeclared_soft_line_break():
    line = "To: Tom Fell <tom.fell@example.org>; Somebody Else; Orla Marsh <orla@exampl=\ne.org>"
    assert [c[:2] for c in addresses_in_message(Message({}, line))][1] == ("orla@example.org", ORLA)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Copyright 2001 Orla Marsh <x@example.org>", ORLA),
        ("From: Marsh, Orla [mailto:x@example.org]", ORLA),
        ("x@example.org (Orla Marsh)", ORLA),
        ("Contact Orla Marsh at x@example.org", ORLA),
        ("the email address of Orla Marsh is x@example.org", ORLA),
        ("name: Orla Marsh, email: x@example.org", ORLA),
        ("Orla Marsh's email is x@example.org", ORLA),
        ("Orla Marsh and Tom Fell wrote it; send notes to omarsh@example.org", ORLA),
        ("Orla Marsh\nSenior Analyst\nx@example.org", ORLA),
        ("Tom Fell said that you should write to x@example.org", "no_name"),
        ("Orla Marsh <no-reply@example.org>", "role_address"),
        ("Finn O'Dwyer <o'dwyer@example.org>", "Finn O'Dwyer"),
    ],
)
def test_addresses_in_running_text(text, expected):
    assert outcomes(addresses_in_text(text)) == [expected]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (f"Phone: {ONE}\nFax: {TWO}", [ORLA, "fax"]),
        (f"Fax: {ONE}\nPhone: {TWO}", ["fax", ORLA]),
        (f"{ONE} (fax)\n{TWO}", ["fax", ORLA]),
        (f"{ONE} fax {TWO} phone", ["fax", ORLA]),
        (f"{ONE} fax {TWO}", [ORLA, "fax"]),
        (f"{ONE} (w) / {TWO} (f)", [ORLA, "fax"]),
        (f"(p) {ONE} (f) {TWO}", [ORLA, "fax"]),
        (f"T {ONE} | F {TWO}", [ORLA, "fax"]),
        (f"{ONE} Office\n{TWO} Office Fax", [ORLA, "fax"]),
        (f"Tel. {ONE}\nFax No. {TWO}", [ORLA, "fax"]),
        (f"Fax:\n{ONE}", ["fax"]),
        (f"Fax: {ONE} or {TWO}", ["fax", "fax"]),
        (f"{ONE} x12 - Facsimile", ["fax"]),
        (f"Pager {ONE}\nMain {TWO}", ["pager", "shared_line"]),
        ("1-800-555-0100", ["shared_line"]),
    ],
)
def test_a_signatures_fax_is_told_from_its_phone(lines, expected):
    assert outcomes(phones_in_text(f"Orla Marsh\nSenior Analyst\n{lines}\n")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Please call Orla Marsh at {ONE}.", [ORLA]),
        (f"Please fax it to Orla Marsh at {ONE}.", ["fax"]),
        (f"I sent a fax. Call Orla Marsh at {ONE} or {TWO}.", [ORLA, ORLA]),
        (f"the phone number of Orla Marsh is {ONE}", [ORLA]),
        (f"Name: Orla Marsh, Phone: {ONE}", [ORLA]),
        (f"Orla Marsh\nCell: {ONE}", [ORLA]),
        (f"Ask Ravi Patel ({ONE}) or Bruno Ralph {TWO}", ["Ravi Patel", "Bruno Ralph"]),
        (f"Name        Fax           Phone\nOrla Marsh  {ONE}  {TWO}", ["fax", ORLA]),
        (f"Name,Phone,Fax\nOrla Marsh,{ONE},{TWO}", [ORLA, "fax"]),
        (f"Call Harbor Energy at {ONE}", ["no_name"]),
        (f"Call me at {ONE}", ["unknown_author"]),
        ("Orla Marsh, order 7135550101", ["other_number"]),
    ],
)
def test_numbers_in_phrases(text, expected):
    assert outcomes(phones_in_text(text)) == expected


def test_me_in_quoted_text_is_not_the_sender():
    headers = {"from": "Tom Fell <tom@example.org>"}
    quoted = f"Call me at {ONE}.\n\n-----Original Message-----\nFrom: {{}}\n\nCall me at {TWO}."
    for author, expected in (("Marsh, Orla", ORLA), ("x@example.org", "unknown_author")):
        found = phones_in_message(Message(headers, quoted.format(author)))
        assert outcomes(found) == ["Tom Fell", expected]


def test_an_object_gets_one_owner_or_none():
    tally = Tally()
    seen = [(ONE, "ORLA MARSH"), (ONE, "ORLA MARSH"), ("(713) 555-0101", ORLA), (ONE, "Tom Fell")]
    seen += [(TWO, ORLA), (TWO, "Tom Fell")]
    tally.add((Candidate(label, name, "phrase") for label, name in seen), KINDS["phone"])
    pairs, dropped = tally.pairs()
    assert pairs.rows() == [(ORLA, ONE, "phrase", 3)]
    assert dropped == {"outvoted": 1, "several_owners": 2}


@pytest.mark.parametrize("mbox", ["tuning", "held_out"])
@pytest.mark.parametrize(
    ("kind", "precision", "recall"), [("email", 0.9, 0.85), ("phone", 0.8, 0.6)]
)
def test_precision_and_recall_on_the_labelled_mails(mbox, kind, precision, recall):
    found, labelled = compare(mbox, kind)
    assert len(found & labelled) >= precision * len(found)
    assert len(found & labelled) >= recall * len(labelled)


def test_no_break_spaces_in_a_body_change_no_pair(tmp_path):
    plain, spaced = FOLDER / "held_out.mbox", tmp_path / "spaced.mbox"
    messages = (text.partition("\n\n") for text in re.split("(?m)^(?=From )", plain.read_text()))
    spaced.write_text(
        "".join(head + gap + body.replace(" ", "\xa0") for head, gap, body in messages)
    )
    for kind in (KINDS["email"], KINDS["phone"]):
        assert load_pairs(spaced, kind)[0].equals(load_pairs(plain, kind)[0])
