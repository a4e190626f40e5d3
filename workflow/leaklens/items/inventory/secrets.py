"""Keys, tokens and private keys.

Kingfisher's rules know the providers' formats. Its `Scanner` reads bytes and nothing else: the
library's validation, which would try a key at its provider, is never called.
"""

import re
from collections.abc import Iterator
from functools import cache
from math import ceil

import kingfisher_sdk as kingfisher

from leaklens.items.kinds.base import Span
from leaklens.items.kinds.literal import LONGEST_SECRET

TRIGGER = (
    rb"[0-9a-z_+/-]{12,}\d[0-9a-z_+/=-]*|\d[0-9a-z_+/-]{12,}=*|[a-z]{6}\d[0-9a-z_+/-]{6,}"
    rb"|[0-9a-z_+/-]{4}\d[0-9a-z_+/-]{8,}|[0-9a-z_-]{24,}"
    rb"|(?:key|token|secret)(?:[^0-9a-z]{0,3}(?: is| was|[:=|\n])|>)"
)
REACH = 160

# The scanner's rules are written for code, where no sentence's mark follows a key.
_WITHOUT_MARKS = bytes.maketrans(b",?!)]}>*", b" " * 8)
_FULL_STOP = re.compile(rb"\.(?![\w+/-])")
_TOKEN = re.compile(
    r"(?:(?<![\w+/\\-])|(?<=\\[nrt]))[A-Za-z0-9][A-Za-z0-9_+/-]{15,}+(?:\.[\w-]{16,}+)*+={0,2}",
    re.ASCII,
)
_CALLED_A_KEY = re.compile(
    r"(?i)(?:key|token|secret|credentials?|bearer|authorization|auth)s?(?![a-z])[^\n]{0,40}\s{0,3}\Z"
)
_PUBLIC = re.compile(
    r"(?i)(?:public|primary|foreign|cache|idempotency|partition)[ _-]?key|ssh-(?:rsa|ed25519)"
    r"|commit|checksum|sha-?(?:1|256|512)|md5|fingerprint|base64,"
)
_PREFIXED = re.compile(r"[A-Za-z][a-z0-9]{1,11}(?:[_-][a-z0-9]{1,8}){0,2}[_-]([A-Za-z0-9_-]{20,})")
# The ids of a chat's calls, messages and files have that form too.
_PLAIN_ID = re.compile(r"(?:call|toolu|msg|chatcmpl|req|resp|run|thread|asst|file|step|evt|pk)[_-]")
_AWS_KEY_ID = re.compile(r"A[KS]IA[A-Z0-9]{16}")
# Here the words or the prefix leave no doubt, so the text need not look random.
_NAMED = re.compile(
    r"(?i)(?:key|token|secret)[\"'*]{0,2}(?:(?: is| was):? | ?[:=|\n>])[ \"'`*]{0,5}"
    r"((?=[\w-]*[0-9])(?=[\w-]*[a-z])[\w-]{12,}+)(?![@/(]|\.\w)"
    r"|(?<![\w/-])([sr]k[_-](?=[\w-]*[0-9])[\w-]{16,}+)",
    re.ASCII,
)
PLACEHOLDER = re.compile(r"(?i)your|example|xxxx|\*\*\*|redacted|placeholder|^[$<{\[%]|[(\[]|://")
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")
LOGIN = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
_AFTER_USER = re.compile(r"(?:(?<=-u )|(?<=--user ))[^\s:]+:(\S+)")
NEXT_SETTING = re.compile(r"[;&,][A-Za-z][\w ]{0,30}=|<[|/]|<\w+/?>|\[/?INST\]")
"""Where a secret ends though no space follows: at another setting, a tag or a chat's marker."""
_KEY_LINE = re.compile(r"(?:(?<=\s)|(?<=\\[nr]))[A-Za-z0-9+/]{16,}+=*")
_SHORTEST = 8


def by_scanner(text: str) -> Iterator[Span]:
    """Yield the secrets that have a provider's format. A private key gives each of its lines."""
    seen = text.encode("ascii", "replace").translate(_WITHOUT_MARKS)  # A byte for each character.
    for finding in _scanner().scan(_FULL_STOP.sub(b" ", seen)):
        if not finding.visible:
            continue
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        if login := LOGIN.search(text, start, end) or _AFTER_USER.match(text, start, end):
            start, end = login.span(1)
        elif goes_on := NEXT_SETTING.search(text, start, end):
            end = goes_on.start()
        lines = [Span(start, end)]
        if "-----" in finding.secret or "\n" in finding.secret:
            lines = [Span(*m.span()) for m in _KEY_LINE.finditer(text, start, end)]
        yield from (piece for line in lines for piece in _pieces(line))


def in_prose(text: str) -> Iterator[Span]:
    """What no provider's rule knows: random text that is called a key, or has a prefix like one."""
    for token in _TOKEN.finditer(text):
        before = text[max(token.start() - 60, 0) : token.start()]
        if _AWS_KEY_ID.fullmatch(token[0]) or _is_key(token[0], before):
            yield from _pieces(Span(*token.span()))
    for match in _NAMED.finditer(text):
        start, end = match.span(1 if match[1] else 2)
        is_public = _PUBLIC.search(text, max(start - 30, 0), start)
        if end - start <= LONGEST_SECRET and not (is_public or PLACEHOLDER.search(text[start:end])):
            yield Span(start, end)


def _is_key(token: str, before: str) -> bool:
    if PLACEHOLDER.search(token) or _PUBLIC.search(before) or not _is_random(token):
        return False
    in_link = re.search(r"(?://|www\.)\S*\Z", before)
    if _CALLED_A_KEY.search(before[-12:] if in_link else before):
        return not _PLAIN_ID.match(token)
    prefixed = None if in_link or _PLAIN_ID.match(token) else _PREFIXED.fullmatch(token)
    return (
        prefixed is not None
        and _is_random(prefixed[1])
        and len(max(token.split("-"), key=len)) > 15
    )


def _is_random(token: str) -> bool:
    """Whether a token looks drawn by lot.

    Names in code and paths are made of words, and switch between sorts of character seldom.
    """
    sorts = re.findall(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+", token)
    in_words = sum(len(word) for word in _WORDS.findall(token) if re.search("(?i)[aeiou]", word))
    is_one_case = token.lower() == token or token.upper() == token
    mixes = len(re.findall(r"[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z]", token))
    if is_one_case:
        return mixes >= 3 and len(set(token)) >= 8
    return mixes >= 3 and (in_words < 0.75 * len(token) or len(sorts) > len(token) / 3)


def _pieces(span: Span) -> Iterator[Span]:
    length = span.end - span.start
    size = ceil(length / max(ceil(length / LONGEST_SECRET), 1))
    if length >= _SHORTEST:
        yield from (Span(at, min(at + size, span.end)) for at in range(span.start, span.end, size))


@cache
def _scanner() -> kingfisher.Scanner:
    return kingfisher.Scanner(base64=False)
