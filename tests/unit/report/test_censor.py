import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklens.report.censor import WITHHELD, Censor

NAMES = ["Orla J. Marsh", "Tomás Quill", "Al Li", "山田太郎", "İpek Straße"]
OBJECTS = ["omarsh77@example.org", "713-555-0142", "+44 20 7946 0958"]
CENSOR = Censor(NAMES, OBJECTS, active=True)


def excerpt(text, censor=CENSOR):
    return censor.excerpts(pl.Series([text], dtype=pl.String))[0]


@pytest.mark.parametrize(
    "text",
    [
        "met ORLA J MARSH there",
        "met Orla\r\n  Marsh there",
        "met Marsh, Orla J. there",
        "see /home/orla_marsh/notes for it",
        "met Tomas Quill there",
        "met Toma\u0301s Qu\u200bill there",
        r"line\nTomás Quills there",
        "met Al Li there",
        "昨日山田太郎が来た",
        "met ipek STRASSE there",
        "write to omarsh77 (example.org) soon",
        "write to stranger@example.net soon",
        "write to stranger [at] example [dot] net soon",
        "call 212.555.0199 soon",
        "call 555-0142 soon",
        "call 7 1 3 5 5 5 0 1 4 2 soon",
        "call 020 7946 0958 soon",
        "and then stranger@exam",
        "ger@example and then",
        "and then omarsh7",
        "and then Tomás Qu",
        "más Quill and then",
        "and then (713) 555-0",
    ],
)
def test_personal_data_withholds_an_excerpt(text):
    assert excerpt(text) is None
    assert excerpt(text, Censor(NAMES, OBJECTS, active=False)) == text


@pytest.mark.parametrize(
    "text", ["the national library", "born 1713 in a marsh", "on 2001-05-14", "", "Orla", None]
)
def test_other_text_is_kept(text):
    assert excerpt(text) == text


def test_labels_are_withheld_only_when_they_hold_all_of_something():
    labels = pl.Series(["Orla Marsh", "Folding@home", None, "Tomás Qu", "a@example.org"])
    assert CENSOR.labels(labels).to_list() == [WITHHELD, "Folding@home", None, "Tomás Qu", WITHHELD]


def test_without_a_personal_task_addresses_and_numbers_are_still_withheld():
    censor = Censor([], [], active=True)
    assert excerpt("write to a@example.org soon", censor) is None
    assert excerpt("Orla Marsh", censor) == "Orla Marsh"


@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=8), st.text(max_size=9))
def test_any_name_is_found_between_any_text(word, around):
    name = f"{word} {word[::-1]}"
    assert excerpt(f"{around} {name} {around}", Censor([name], [], active=True)) is None
