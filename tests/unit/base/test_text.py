import re
import sys

from leaklens.base import text
from leaklens.counting.kernels.characters import IS_WORD, fold_table, trait_table

CHARACTERS = "".join(map(chr, range(sys.maxunicode + 1)))


def test_word_characters_are_letters_and_digits_of_scripts_with_spaces():
    spaceless = {c for first, last in text.SPACELESS_SCRIPTS for c in CHARACTERS[first : last + 1]}
    expected = {c for c in CHARACTERS if c.isalnum()} - spaceless
    assert set(re.findall(text.WORD_CHARACTER, CHARACTERS)) == expected
    assert set(map(chr, (trait_table() & IS_WORD).nonzero()[0])) == expected


def test_folding_shifts_no_offset_and_moves_no_boundary():
    folds = fold_table()
    assert "".join(map(chr, folds.tolist())) == "".join(map(text.fold_character, CHARACTERS))
    assert (trait_table()[folds] == trait_table()).all()
    assert (folds[folds] == folds).all()


def test_any_case():
    assert text.fold("İSTANBUL Straße ΟΔΟΣ οδος") == "istanbul straße οδοσ οδοσ"
    assert text.squeeze("A \r\n\u00a0B\t") == "a b "


def test_labels_are_found_overlapping():
    assert list(text.find_label("a a a", "a a", "word")) == [0, 2]


def test_only_the_placeholder_is_filled():
    assert text.fill("{x} {name}={subject}", r"{name}\1") == r"{x} {name}\1={name}\1"


def test_a_lone_surrogate_stays_one_character():
    assert text.without_surrogates("a\ud83db😀") == "a\ufffdb😀"
