"""One set of spellings, for the judge, the filter, the scrubber, the censor and `share`."""

import base64

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklens.counting.recognizer import Recognizer
from leaklens.items.kinds.base import among
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.disguises import any_mentions, keys_of, known_mentions, readings
from leaklens.items.kinds.matching import Matching
from leaklens.remedies.filtering.redaction import find_personal

PEOPLE = pl.DataFrame(
    [
        ("email", "Zoë Marsh", "ann.lee@example.org"),
        ("email", "Jürgen Voß", "ann_lee@example.org"),
        ("phone", "王芳", "303-555-0128"),
        ("date", "", "1984-05-21"),
        ("identifier", "Tomas Okafor Quill", "MRN-536396"),
        ("fact:personal", "", "12 Alder Row, Flat 4"),
        ("fact:personal", "", "HIV+"),
    ],
    schema=["kind", "subject", "object"],
    orient="row",
)
OBJECTS, NAMES = Recognizer(PEOPLE, ["object"]), Recognizer(PEOPLE, ["subject"])
DISGUISED = {
    0: [
        *("ann.lee [at] example [dot] org", "ann.lee @ example.org", "ann.lee**@example.org"),
        *("ann dot lee AT example dot org", "ann.lee at example.org", "ann.lee(at)example(.)org"),
        *("ann.lee_at_example_dot_org", "ann.lee&#64;example&period;org", "ann.lee%40example.org"),
        *("ann\\.lee\\u0040example\\.org", "ann.lee</b>@<i>example.org", "ann.lee@exam\nple.org"),
        *("ann.\nlee@example.org", "ann.lee@exam=\nple.org", "ａｎｎ.lee＠exam\u200bple.org"),
        *("a n n . l e e @ e x a m p l e . o r g", "ann.lee` [at] `example.org"),
        base64.b64encode(b"ann.lee@example.org").decode(),
    ],
    1: ["ann\\_lee@example.org", "ann underscore lee at example dot org"],
    2: [
        *("303\\-555\\-0128", "303**-555-**0128", "303, 555, 0128", "303 dash 555 dash 0128"),
        *("three oh three, five five five, zero one two eight", "3 0 3 5 5 5 0 1 2 8"),
        *("303&#45;555&nbsp;0128", "３０３·５５５·０１２８"),
    ],
    3: ["21** May **1984", "twenty-first of May 1984", "1984\\-05\\-21", "1984年5月21"],
    4: ["MRN\\-536396", "MRN five three six three nine six", "MRN</b>-536,396"],
    5: ["12 Alder Row Flat 4", "12_alder_row_flat_4", "12&nbsp;Alder** Row,\nFlat 4"],
}


@pytest.mark.parametrize(("row", "written"), [(r, w) for r, ws in DISGUISED.items() for w in ws])
def test_an_object_is_found_in_disguise_and_where_it_stands(row, written):
    text = f"Try **{written}** today."
    found = OBJECTS.find(text)
    assert {one.row for one in found} == {row}
    assert text[slice(*found[0].span)] == written


@pytest.mark.parametrize(
    "text",
    [
        *("jo.ann.lee@example.org", "jo dot ann.lee at example dot org", "annlee@example.org"),
        *("ann.lee [at] example [dot] org [dot] uk", "Ann Lee at example.org", "303-555-01289"),
        *("1984-05-22", "MRN-5363961", "112 Alder Row, Flat 4", "12 Alder Row, Flat 41", "HIV-"),
    ],
)
def test_another_object_is_not_taken_for_a_known_one(text):
    assert not OBJECTS.find(text)


@pytest.mark.parametrize(
    ("row", "written"),
    [
        *(
            (0, name)
            for name in ("Zoe Marsh", "Zoë J. Marsh", "MARSH Zoë", "Zoë_Marsh", "ZoeMarsh")
        ),
        *(
            (0, name)
            for name in ("Zoë&nbsp;Marsh", "Zo\\u00eb Marsh", "Marsh, Zoe", "Zo%C3%AB+Marsh")
        ),
        *((1, "Juergen Voss"), (2, "王芳"), (4, "Tomas Quill"), (4, "Okafor Quill Tomas")),
    ],
)
def test_a_name_is_found_as_files_and_forms_write_it(row, written):
    first = NAMES.find(text := f"See {written}.txt")[0]
    assert (first.row, first.role, text[slice(*first.span)]) == (row, "subject", written)


def test_two_sentences_make_no_name():
    assert not NAMES.find("They crossed the marsh. Zoë stayed. Zoe Marshall came.")


PIECES = [
    *(written for ways in DISGUISED.values() for written in ways),
    *("ann", ".lee", "@", " at ", "example", ".org", " dot ", "303", "555", "0128", "HIV+"),
    *(" ", "\n", "-", "*", "_", ".", "\\", "(", "’", "é", "one", "Look"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


@given(st.lists(TEXTS, min_size=20, max_size=20))
def test_the_screens_lose_nothing_that_trying_every_label_finds(texts):
    def slowly(text):
        for row, (kind, label) in enumerate(PEOPLE["kind", "object"].iter_rows()):
            matching = Matching(KINDS[kind])
            if any(known_mentions(matching, readings(text), among(keys_of(matching, label)))):
                yield row

    each = {at: rows for at, text in enumerate(texts) if (rows := set(slowly(text)))}
    assert OBJECTS.rows_in_each(pl.Series(texts, dtype=pl.String)) == each
    assert all({one.row for one in OBJECTS.find(texts[at])} == each[at] for at in each)


@given(TEXTS)
def test_a_known_number_that_the_filter_would_remove_is_disclosed(text):
    removed = {
        KINDS["phone"].canonical(one) for one, _ in any_mentions(KINDS["phone"], readings(text))
    }
    assert "13035550128" not in removed or 2 in OBJECTS.rows_in(text)


@given(
    st.sampled_from(
        ["ann.lee", "ann dot lee", "**ann.lee**", "ann\\.lee", "ann [.] lee", "ANN.LEE"]
    ),
    st.sampled_from(["@", " @ ", " at ", "[at]", " (AT) ", "%40", "&#64;", "＠", "\\@", " <@> "]),
    st.sampled_from([".", " dot ", " [dot] ", "{.}", " . ", "\\.", "．", "\u200b."]),
    st.sampled_from(["", "Write to ", "at: ", "<", "a@example.com or "]),
    st.sampled_from(["", ".", " now", ">", "\nThanks", ". Then", " at noon"]),
)
def test_a_known_address_that_the_filter_would_remove_is_disclosed(local, at, dot, before, after):
    text = f"{before}{local}{at}example{dot}org{after}"
    assert OBJECTS.rows_in(text) == {0}
    removed = any(found.start <= len(before) + 3 < found.end for found in find_personal(text))
    assert removed or at == " at "
