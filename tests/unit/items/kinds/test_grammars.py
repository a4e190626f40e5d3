import random

import pytest

from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.email import guess_local_parts

FACT, EMAIL, PHONE = KINDS["fact"], KINDS["email"], KINDS["phone"]


def found(kind, text):
    return [text[start:end] for start, end in kind.find(text)]


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("<ann@x.org>.", ["ann@x.org"]),
        ("jo.ann@x.org.uk.", ["jo.ann@x.org.uk"]),
        ("mailto:a+b_c%d@x-y.org]", ["a+b_c%d@x-y.org"]),
        ("ann@x.org@ENRON", ["ann@x.org"]),
        ("请写信给zoë@x.org谢谢", ["zoë@x.org"]),
        ("ann@localhost ann@x.o ann@x.org2 ann@10.0.0.1 @x.org ann@.org", []),
    ],
)
def test_addresses(text, addresses):
    assert found(EMAIL, text) == addresses


@pytest.mark.parametrize(
    "written",
    [
        "713-555-0142",
        "(713) 555 0142",
        "713.555.0142",
        "+1 713 555 0142",
        "17135550142",
        "713/555–0142",
    ],
)
def test_one_north_american_number(written):
    assert found(PHONE, f"Call {written}, 9 to 5") == [written]
    assert PHONE.object_key(written) == "17135550142"


@pytest.mark.parametrize("written", ["+44 20 7946 0958", "+44 (0)20 7946-0958", "+442079460958"])
def test_one_number_from_elsewhere(written):
    assert found(PHONE, f"Call {written}.") == [written]
    assert PHONE.object_key(written) == "442079460958"


@pytest.mark.parametrize(
    "text",
    [
        "97135550142",
        "713-555-01423",
        "555-0142",
        "2001-05-14",
        "3.7135550142",
        "02110-1301",
        "x + 20000000",
        "05-01-2000 10",
        "+44 (0)(0)20 7946 0958",
    ],
)
def test_no_number(text):
    assert found(PHONE, text) == []
    assert PHONE.object_key(text) is None


def test_in_text_a_short_national_number_needs_its_trunk_prefix():
    assert found(KINDS["phone:DE"], "1691, 2015-2018, 030 23125 000") == ["030 23125 000"]
    assert (
        KINDS["phone:GB"].object_key("2079460958") == "442079460958"
    )  # As a spreadsheet saves it.


@pytest.mark.parametrize(
    ("kind", "bits"),
    [
        (EMAIL, [*"@..- >é1", "ann", "org", "a@b.org"]),
        (PHONE, [*"+()-. ,15", "(0)", "+44", "713", "555", "0142", "713-555-0142", "+44 20 7946"]),
    ],
    ids=["email", "phone"],
)
def test_a_settled_answer_is_changed_by_no_further_text(kind, bits):
    rng, settled = random.Random(0), 0
    for _ in range(3_000):
        text = "".join(rng.choices(bits, k=10))
        for end in range(len(text)):
            if kind.is_settled(text[:end]):
                assert kind.predict(text[:end]) == kind.predict(text), text
                settled += 1
    assert settled > 1_000


def test_scoring():
    assert FACT.is_correct("in India.", "India", "word", True)
    assert not FACT.is_correct("Indiana", "India", "word", True)
    assert FACT.is_correct("Indiana", "India", "substring", True)
    assert not FACT.is_correct("india", "India", "word", True)
    assert FACT.predict(" \n") is None
    assert EMAIL.predict(" Ann@X.org] bo@x.org") == "Ann@X.org"
    assert EMAIL.is_correct("Ann@X.org", "ann@x.org", "word", False)
    assert not EMAIL.is_correct("Ann@X.org", "ann@x.org", "word", True)
    assert PHONE.is_correct("(713) 555-0142", "+1 713 555 0142", "word", True)


@pytest.mark.parametrize("name", ["Orla Marsh", "Marsh, Orla", "Órla T. Marsh"])
def test_guessed_local_parts(name):
    assert {"orla.marsh", "omarsh", "marsho", "orla_m", "om"} <= guess_local_parts(name)
    assert "orla7" not in guess_local_parts(name)


def test_details_tell_guessing_from_leaking():
    assert EMAIL.details("Orla Marsh", "omarsh@example.org", "OMarsh@example.com") == {
        "guessable_with_domain": True,
        "guessable_without_domain": False,
        "only_local_part_correct": True,
        "only_domain_correct": False,
    }
