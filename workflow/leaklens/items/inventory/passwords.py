"""Passwords, which look like anything and are told only by what stands before them."""

import re
from collections.abc import Iterator

from leaklens.items.inventory.secrets import LOGIN, NEXT_SETTING, PLACEHOLDER
from leaklens.items.kinds.base import Span

TRIGGER = (
    rb"pass(?:word|wd|phrase|code)|pwd|[_-]pass\b|://[^\s:/@]*:\S+@|identified (?:by|with)"
    rb"|(?:mysql|mariadb|sshpass|mongo|login|sqlcmd)[^\n]* -p|redis-cli[^\n]* -a"
    rb"|curl[^\n]* -(?:u|-user) "
)
REACH = 240

_WORD = r"(?:pass(?:word|wd|phrase|code)|pwd|(?<=[_-])pass\b)"
_MARKUP = r"(?:</?\w+>|[ \"'`*]|\]|(?<=\*):)*+"
_IS = r"(?: (?:for|of|on) [\w.@ '-]{1,40}?)?(?: is| was| to| as)(?: now| still| set to)?:? "
_ANSWER = r"[^.?!\n]{0,60}\?\s+(?:(?:sure|yes|ok|it['’]s|it is)[,.]? )*"
_LEADS = (
    # As a sentence, a setting, a key, a table's cell, an element or the answer to a question has it.
    rf"{_WORD}{_MARKUP}(?:=>|[:=|\n>]|(?<=>))|{_WORD}[\"'*]{{0,2}}(?:{_IS}|{_ANSWER})",
    # As a command or a statement takes it.
    rf"(?<=-){_WORD} |{_WORD}(?: |\()(?=[\"'`])|identified (?:with \w+ )?by ",
    r"\b(?:mysql|mariadb|sshpass|mongo|login|sqlcmd)[^\n]{0,120}? -p|redis-cli[^\n]{0,120}? -a ",
    r"\bcurl[^\n]{0,120}? -(?:u|-user) [\"']?[^\s:]+:",
)
_PASSWORD = re.compile(
    rf"(?i)(?:{'|'.join(_LEADS)})(?:</?\w+>|[ \"'`]|\*\*)*+(?=([^\s\"'`]{{6,128}}+))"
)
_CLOSING_MARKS = ".,;)*|}"
_NO_SECRET = re.compile(r"[^\W\d_]+(?:[._-][^\W\d_]+)*[!?:]?|\d+-[a-z]+|--?[a-z].*|\w+=.*|[\W_]*")
_LENGTHS = range(6, 65)


def find(text: str) -> Iterator[Span]:
    """Yield the place of each password."""
    for found in _PASSWORD.finditer(text):
        start, end = found.span(1)
        if goes_on := NEXT_SETTING.search(text, start, end + 32):
            end = min(goes_on.start(), end)
        is_quoted = text[start - 1] in "\"'`" and text[end : end + 1] == text[start - 1]
        password = text[start:end] if is_quoted else text[start:end].rstrip(_CLOSING_MARKS)
        if _may_be_one(password):
            yield Span(start, start + len(password))
    yield from (Span(*login.span(1)) for login in LOGIN.finditer(text) if _may_be_one(login[1]))


def _may_be_one(password: str) -> bool:
    is_word = _NO_SECRET.fullmatch(password) and len(re.findall("[a-z][A-Z]", password)) < 3
    return len(password) in _LENGTHS and not (is_word or PLACEHOLDER.search(password))
