import polars as pl
import pytest

from leaklens.counting.absence import absences
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.matching import Matching


def warnings(
    subject_counts, object_counts, kind="date", name="Orla Marsh", scrubbed=False, **columns
):
    counts = pl.DataFrame(
        {
            "subject": [name + "!" * row for row in range(len(subject_counts))],
            "object": list(map(str, range(len(object_counts)))),
            "subject_count": subject_counts,
            "object_count": object_counts,
            **columns,
        }
    )
    return list(absences(counts, Matching(KINDS[kind]), scrubbed))


def test_half_absent_is_no_cause_for_a_warning():
    assert warnings([1, 1, 0, 0], [1, 1, 0, 0]) == []


def test_nothing_found_points_to_the_corpus():
    (warning,) = warnings([0, 0, 1], [0, 0, 1])
    assert warning.startswith("2 of 3 subjects and 2 of 3 objects") and "`text_field`" in warning


def test_absent_objects_get_their_kinds_cause_unless_they_were_scrubbed():
    assert "`region`" in warnings([1, 1], [0, 0])[0]
    assert "`kind: date`" in warnings([1, 1], [0, 0], "fact:personal")[0]
    assert warnings([1, 1], [0, 0], scrubbed=True) == []


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("email", "Dr. Orla Marsh", "titles"),
        ("email", "10234", "not names"),
        ("email", "Orla T. Marsh", "`subject_aliases`"),
        ("fact", "ORLA MARSH", "one letter case"),
        ("fact", "Orla_Marsh", "underscores"),
        ("fact", "Orla Marsh", "`spellings: usual`"),
    ],
)
def test_objects_without_their_subjects(kind, name, cause):
    (warning,) = warnings([0, 1], [1, 0], kind, name)
    assert warning.startswith("1 of 1 subjects whose object occurs") and cause in warning
    assert name not in warning


def test_aliases_that_are_not_counted_are_named():
    (warning,) = warnings([1], [1], "fact", subject_aliases=["Orla"])
    assert "`subject_aliases` are not counted" in warning
