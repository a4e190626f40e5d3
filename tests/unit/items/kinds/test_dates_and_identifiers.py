import random
from datetime import date, timedelta

import pytest
from dateutil import parser

from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import check_labels

DATE, BRITISH = KINDS["date"], KINDS["date:GB"]
FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%B %d %Y"]


def found(kind, text):
    return [text[start:end] for start, end in kind.find(text)]


def test_dates_are_read_as_dateutil_reads_them():
    rng = random.Random(0)
    for _ in range(300):
        day = date(1900, 1, 1) + timedelta(days=rng.randrange(46_000))
        for region, numeric in (("US", "%m/%d/%Y"), ("DE", "%d.%m.%Y")):
            kind = KINDS[f"date:{region}"]
            for written in (day.strftime(form) for form in (numeric, *FORMATS)):
                day_first = region == "DE" and "." in written
                expected = parser.parse(written, dayfirst=day_first).date().isoformat()
                assert kind.object_key(written) == expected
                assert kind.predict(f"born {written}, 9 am") == written
                assert kind.is_correct(written, day.isoformat(), "word", False)


@pytest.mark.parametrize(
    "written", ["1984-05-21 00:00:00", "1984-05-21T08:15Z", "19840521", "21/5/1984"]
)
def test_a_table_may_hold_a_date_in_other_forms(written):
    assert DATE.object_key(written) == "1984-05-21"


@pytest.mark.parametrize(
    ("kind", "label", "message"),
    [
        (DATE, "05/01/2000", "give the task a `region`"),
        (BRITISH, "05/21/2000", "order of the task's `region`, GB"),
        (BRITISH, "05/01/00", "year in full"),
        (DATE, "2001-02-29", "must be one date"),
        (DATE, "30823", "must be one date"),
        (KINDS["phone"], "020 7946 0958", "give the task a `region`"),
        (KINDS["identifier"], "#-1", "at least 3 letters or digits"),
    ],
)
def test_an_unclear_object_is_refused_by_its_line(kind, label, message):
    with pytest.raises(InputError, match=f"people.csv, line 7: .*{message}") as error:
        check_labels(["Orla Marsh"], [label], [7], kind, "people.csv")
    assert label not in str(error.value)


def test_ten_digits_from_elsewhere_are_doubted_without_a_region(caplog):
    check_labels(["Orla Marsh"], ["0199001234"], [7], KINDS["phone:FR"], "people.csv")
    assert not caplog.text
    check_labels(["Orla Marsh"], ["0199001234"], [7], KINDS["phone"], "people.csv")
    assert "line 7: the object begins with 0" in caplog.text


def test_what_is_no_date():
    assert found(DATE, "version 1.2.10, 10.05.01.84, May 1984, 31 June 1984, 21 May 19:30") == []


def test_a_settled_date_is_changed_by_no_further_text():
    rng, settled = random.Random(0), 0
    for _ in range(1_000):
        text = "".join(rng.choices([*"/-. 1x", "5/1/", "19", "84", "May ", "1st", "1984-05-"], k=8))
        for end in range(len(text)):
            if DATE.is_settled(text[:end]):
                assert DATE.predict(text[:end]) == DATE.predict(text), text
                settled += 1
    assert settled > 100


def test_a_pattern_finds_whole_identifiers_in_any_case():
    text = "é\ud83d MRN-536396,\nmrn536397; XMRN-536398 MRN-5363991"
    assert found(KINDS[r"identifier:MRN-?\d{6}"], text) == ["MRN-536396", "mrn536397"]


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert found(KINDS[r"identifier:(a+)+\d"], "a" * 100_000) == []
