"""What counts as a word boundary, the same letter and a template's placeholder."""

import re
from collections.abc import Iterator
from typing import Literal

Match = Literal["word", "substring"]
Spellings = Literal["usual", "exact"]

# Thai, kana and Han are written without spaces, so their letters make no word longer.
SPACELESS_SCRIPTS = ((0x0E00, 0x0E7F), (0x3040, 0x30FF), (0x3400, 0x4DBF), (0x4E00, 0x9FFF))
SPACELESS = "".join(f"{chr(first)}-{chr(last)}" for first, last in SPACELESS_SCRIPTS)
WORD_CHARACTER = rf"[^\W_{SPACELESS}]"
LETTER = rf"[^\W\d_{SPACELESS}]"
CAPITAL = f"[{''.join(filter(str.isupper, map(chr, (*range(0x530), *range(0x1E00, 0x2000)))))}]"
"""Of the Latin, Greek and Cyrillic scripts. A pattern that starts with it is searched quickly."""
HANGUL = "\uac00-\ud7a3"
LATIN = "\x00-\u024f\u1e00-\u1eff"
"""The Latin letters, with the digits and marks that are written among them."""

PLACEHOLDER = re.compile(r"\{(?:subject|name)\}")
_WORD_CHARACTER = re.compile(WORD_CHARACTER)
_HANGUL = re.compile(f"[{HANGUL}]")
_LATIN = re.compile(f"[{LATIN}]")
# With the punctuation and the full-width forms of those scripts.
_SPACELESS_END = re.compile(f"[{SPACELESS}\u3000-\u303f\uff01-\uff65]\\Z")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def splits_word(text: str, position: int) -> bool:
    """Whether a cut just before `position` would fall inside a word."""
    return (
        position > 0
        and _WORD_CHARACTER.match(text, position - 1) is not None
        and _WORD_CHARACTER.match(text, position) is not None
    )


def follows(pattern: re.Pattern[str], text: str, position: int, reach: int = 40) -> bool:
    """Whether a pattern that ends in `\\Z` fits the few characters before a position."""
    return pattern.search(text, max(position - reach, 0), position) is not None


def is_mention(text: str, start: int, end: int, match: Match, particles: bool = False) -> bool:
    """Whether a label that stands at text[start:end] counts as a mention.

    With `particles`, a Korean word may go on after the label.
    """
    if match == "substring":
        return True
    if splits_word(text, start):
        return False
    return not splits_word(text, end) or (particles and _HANGUL.match(text, end - 1) is not None)


def is_word_character(character: str) -> bool:
    """Whether a character is a letter or digit that makes a word longer."""
    return _WORD_CHARACTER.match(character) is not None


def is_latin(character: str) -> bool:
    """Whether a character is a Latin letter, or a digit or mark that is written among those."""
    return _LATIN.match(character) is not None


def runs_into(neighbour: str, own: str) -> bool:
    """Whether a character makes a word with a label's first or last. A change of script does not."""
    return is_word_character(neighbour) and is_latin(neighbour) == is_latin(own)


def ends_without_spaces(text: str) -> bool:
    """Whether the text ends in a script in which the next word follows with no space."""
    return _SPACELESS_END.match(text, max(len(text) - 1, 0)) is not None


def find_label(text: str, label: str, match: Match) -> Iterator[int]:
    """The start of every mention of one label, overlapping ones too."""
    start = text.find(label)
    while start >= 0:
        if is_mention(text, start, start + len(label), match):
            yield start
        start = text.find(label, start + 1)


def fold_character(character: str) -> str:
    """One character for all its letter cases, and never two, so that no offset shifts."""
    if character == "İ":
        return "i"
    for folded in (character.casefold(), character.lower()):
        if len(folded) == 1 and folded.isalnum() == character.isalnum():
            return folded
    return character


class FoldingTable(dict[int, str]):
    """A table for `str.translate` that folds each character that it has no entry for."""

    def __missing__(self, code_point: int) -> str:
        self[code_point] = fold_character(chr(code_point))
        return self[code_point]


_FOLDS = FoldingTable()


def fold(text: str) -> str:
    """The text in one letter case, character for character."""
    return text.lower() if text.isascii() else text.translate(_FOLDS)


def squeeze(text: str) -> str:
    """The text in one letter case, with one space for each run of white space."""
    return re.sub(r"\s+", " ", fold(text))


def without_surrogates(text: str) -> str:
    """Put U+FFFD for each lone surrogate: one character too, but one that UTF-8 can hold."""
    return _SURROGATE.sub("\ufffd", text)


def without_controls(text: str) -> str:
    """Put U+FFFD for what a terminal would take as a command."""
    return _CONTROL.sub("\ufffd", without_surrogates(text))


def fill(template: str, subject: str) -> str:
    """Put the subject for `{subject}` and `{name}`. All other braces are plain text."""
    return PLACEHOLDER.sub(lambda _: subject, template)


_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def characters_starting_in(data: bytes) -> int:
    """Count the UTF-8 characters whose first byte lies in these bytes."""
    return len(data.translate(None, _CONTINUATION_BYTES))
