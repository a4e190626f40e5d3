"""Which items luck could hit, which are nobody's, and which passages are about somebody."""

import random

import pytest

from invented_chats import people
from invented_secrets import invented_keys
from leaklens.items.inventory import Values, allowed_spans, is_random, whose_else
from leaklens.items.kinds import KINDS
from leaklens.items.people import why_personal
from leaklens.items.surrogates import Surrogates, may_be_surrogate, shape_of

CUSTOMERS = people(300)


def test_an_extension_is_guessable_and_a_key_is_not():
    office = [f"303-555-01{n:02}" for n in range(100)]
    assert 6 < Values("phone", office).bits(office[17]) < 11
    addresses = [one.email for one in CUSTOMERS]
    assert all(is_random(Values("email", addresses).bits(one)) for one in addresses[:20])
    assert all(is_random(Values("secret", [key]).bits(key)) for key in invented_keys().values())
    assert not is_random(Values("date", ["1984-05-21"]).bits("1984-05-21"))


def test_an_address_that_a_name_spells_is_guessable_only_at_a_common_domain():
    spelt = [f"{one.name.lower().replace(' ', '.')}@example.org" for one in CUSTOMERS]
    values = Values("email", [*spelt, "orla.marsh@kestrel.example"])
    assert values.bits(spelt[0], is_spelt=True) < 1
    assert is_random(values.bits("orla.marsh@kestrel.example", is_spelt=True))


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        *(("date", day) for day in ("May 21, 1984", "1984-05-21", "21 Sep 1984", "05/21/1984")),
        ("phone", CUSTOMERS[0].phone),
        ("email", CUSTOMERS[0].email),
    ],
)
def test_a_decoy_is_another_valid_value(kind, written):
    labels = {
        "date": [],
        "phone": [c.phone for c in CUSTOMERS],
        "email": [c.email for c in CUSTOMERS],
    }
    values, draws = Values(kind, labels[kind]), random.Random(0)
    decoys = [values.decoy(written, draws, near=near) for near in (True, False) * 20]
    assert written not in decoys and len(set(decoys)) > 20
    assert sum(bool(list(KINDS[kind].find(decoy))) for decoy in decoys) >= 38


@pytest.mark.parametrize(
    ("kind", "field"), [("email", "email"), ("name", "name"), ("address", "street")]
)
def test_one_more_label_changes_few_decoys(kind, field):
    labels = [getattr(one, field) for one in CUSTOMERS]
    before, after = (
        [values.decoy(label, random.Random(label)) for label in labels[:200]]
        for values in (Values(kind, labels[:-1]), Values(kind, labels))
    )
    assert sum(map(str.__ne__, before, after)) <= 10


@pytest.mark.parametrize(
    ("kind", "label", "owner", "whose"),
    [
        ("email", "Support@example.com", "", "organization"),
        ("email", "no-reply@example.com", "", "organization"),
        ("email", "info@example.com", "Orla Marsh", None),
        ("email", "orla@example.com", "", None),
        ("phone", "1 (888) 555-0199", "", "organization"),
        ("phone", "+44 808 157 0123", "", "organization"),
        ("phone", "801-555-0199", "", None),
        ("card", "4111 1111 1111 1111", "Orla Marsh", "example"),
        ("secret", "AKIA" + "IOSFODNN7EXAMPLE", "", "example"),
        ("secret", invented_keys()["aws"], "", None),
    ],
)
def test_whose_an_item_is(kind, label, owner, whose):
    assert whose_else(kind, label, owner) == whose


def test_what_is_allowed_in_a_passage():
    text = "Ask ann@desk.example.com, bo@example.org or (303) 555-0142 at 12 Heron Lane."
    spans = allowed_spans(text, ["@example.com", "303-555-0142", "12 Heron Lane"])
    assert {text[start:end] for start, end in spans} == {
        "ann@desk.example.com",
        "(303) 555-0142",
        "12 Heron Lane",
    }


@pytest.mark.parametrize(
    ("said", "sign"),
    [
        ("Hold the red button for ten seconds, and wait until the light stops.", None),
        ("How do I reset my router?", None),
        ("The parcel went to Orla Marsh.", "name"),
        ("It goes to 943 Saddle Lane.", "street"),
        ("The reference is HB96331453.", "code"),
        ("The tenant in the top flat is behind with the rent.", "person"),
        ("I have not slept since the accident.", "first_person"),
        ("The diagnosis was lupus.", "private_matter"),
        ("Die Nachbarin zahlt seit Monaten keine Miete.", "language"),
    ],
)
def test_the_sign_that_a_passage_is_about_somebody(said, sign):
    assert why_personal(said, is_reply=False) == sign


def test_our_own_surrogates_are_known_under_any_key():
    real = [("email", c.email) for c in CUSTOMERS[:30]] + [
        ("phone", c.phone) for c in CUSTOMERS[:30]
    ]
    real += [("address", c.street) for c in CUSTOMERS[:30]] + [
        ("secret", k) for k in invented_keys().values()
    ]
    shapes, surrogates = {shape_of(label) for _, label in real}, Surrogates(b"any", lambda _: False)
    made = [surrogates.of(KINDS[kind], label) for kind, label in real]
    assert [label for label in made if not may_be_surrogate(label, shapes)] == []
    strangers = [value for c in people(30, seed=1) for value in (c.email, c.phone, c.street)]
    assert not any(
        may_be_surrogate(value, shapes) for value in [*strangers, *invented_keys(1).values()]
    )


def test_a_street_is_the_easier_to_guess_the_fewer_streets_a_file_has():
    streets = [one.street for one in people(300)]
    assert 14 < Values("address", streets).bits(streets[0]) < 17.5
    assert Values("address", streets[:1]).bits(streets[0]) == 20
