import polars as pl
import pytest

from corpora import pairs_of
from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import aliases_of, check_aliases

PAIRS = pairs_of([("Orla Marsh", "om@example.org"), ("Ilse Torp", "it@example.org")])


def test_short_aliases_are_dropped_and_counted():
    pairs = PAIRS.with_columns(subject_aliases=pl.Series(["OM| Orla ||O. Marsh", '["x|y']))
    assert aliases_of(pairs, "subject") == [["Orla", "O. Marsh"], ['["x']]
    assert check_aliases(pairs, KINDS["email"], "people.csv") == {"short_aliases": 2}


def test_an_alias_that_is_no_object_is_refused():
    pairs = PAIRS.with_columns(object_aliases=pl.Series([["orla@example.org"], ["unknown"]]))
    with pytest.raises(InputError, match="pair 4: an entry of `object_aliases` must be one email"):
        check_aliases(pairs, KINDS["email"], "people.csv")
