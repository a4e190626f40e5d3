"""Whose number is it, and is it a phone at all? From phrases and signatures."""

import re
from collections.abc import Iterator

from leaklens.corpus import Message
from leaklens.items.kinds.base import PatternKind, Span
from leaklens.items.kinds.phone import Phone
from leaklens.items.people import quoting
from leaklens.items.people.addresses import sender_name
from leaklens.items.people.candidates import Candidate
from leaklens.items.people.context import as_only_contact, asked_about, listed_before
from leaklens.items.people.lexicon import is_listed
from leaklens.items.people.names import name_before, names_in, tighten
from leaklens.items.people.signatures import signature_owner

WINDOW = 160
TABLE_WINDOW = 4000

_PHONE = Phone()
_VOICE = "phone|ph|tel|telephone|voice|direct|office|work|home|cell|cellular|mobile|mob"
# What a number is for, by the word nearest to it. All but `voice` are reasons to drop it.
_USES = {
    "fax": r"fax(?:e[ds]|ing)?|facsimile|telefax|telecop(?:y|ier)|e-?fax|fx",
    "pager": r"pager|beeper|pgr|page\s+me",
    "shared_line": r"main|switchboard|reception|hotline|front\s+desk|help\s?desk|toll[- ]free"
    r"|dial[- ]?in|call[- ]in|bridge|conference(?:\s+call)?",
    "other_number": r"account|acct|invoice|order|confirmation|tracking|ref|reference|id|isbn|deal"
    r"|contract|passcode|pin|serial|ticket|policy|patents?|application|appl|publication|docket"
    r"|case|claim|file|licen[cs]e|registration|permit|grant|doi|issn|pmid|lccn|npi|ssn|tax",
    "voice": rf"{_VOICE}|call|reach(?:ed)?|ring",
}
_LETTERS = {"f": "fax", **dict.fromkeys("ptowhcmvd", "voice")}
_USE = "|".join(f"(?P<{use}>{words})" for use, words in _USES.items())
_USE_WORD = re.compile(rf"\b(?:{_USE})\b(?: (?:phone|line|number))?", re.IGNORECASE)
_LETTER_BEFORE = re.compile(r"(?:^|[\s|(\[/,])([a-z])[ .:)\]-]*\Z", re.IGNORECASE)
_EXTENSION = r"(?:[ ,]*(?:x|ext\.?) ?\d+)?"
_USE_AFTER = re.compile(
    rf"{_EXTENSION}[ \t]*+[-–/]?[ \t]*+(?P<open>[(\[])?(?:(?:{_VOICE}) (?=fax))?"
    rf"(?:{_USE}|(?P<letter>[a-z]))(?![\w'’-])(?: ?(?:phone|line))?[)\]]?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2})[.!?]\s+(?=[A-Z][a-z]*\b(?![:.]))|\n\s*\n")
_ALTERNATIVE = re.compile(r",?\s+(?:or|and)\s+| ?[/,] ?")
_NO_NORTH_AMERICAN = re.compile(r"1(?:[01]|\d{3}[01])")
_UNGROUPED = re.compile(r"\d+|\d{6}\D\d{4}|\d{3}[./]\d{7}")
_TOLL_FREE = re.compile(r"18(?:00|33|44|55|66|77|88)|1900")

_LINE = rf"(?:(?:\b(?:new|{_VOICE}|number|no|line)\b\.?|#)\s*){{1,4}}"
_WHEN = r"directly|back|anytime|today|tomorrow|a\s+call"
_WHERE = rf"(?:\s+(?:{_WHEN}|(?:at|on|in)\s+(?:\w+\s+)?{_LINE})){{0,3}}"
_AT = rf"{_WHERE}\s*(?:\b(?:at|on)\b|@)"
_REACHED = r"(?:can|may)\s+(?:also\s+)?be\s+(?:reached|contacted)"
_END = r"[\s:(]*\Z"
_FIRST_PERSON = re.compile(
    rf"(?:\b(?:me|I\s+{_REACHED}|I\s+am|I['’]m|I(?:['’]ll|\s+will)\s+be)(?:{_AT}|{_WHERE})"
    rf"|\bfor\s+me\s+is|\bmy\s+{_LINE}(?:here\s+)?(?:is(?:\s+now)?|at|,|-)?){_END}",
    re.IGNORECASE,
)
_AFFILIATION = r"(?:,?\s+(?:of|in|from|with|at)\s+(?:(?:the|our|my)\s+)?(?:[\w&.-]+,?\s+){1,3}?)"
_AFTER_NAME = [
    re.compile(phrase + _END, re.IGNORECASE)
    for phrase in (
        rf"['’]s?\s+(?:{_LINE}(?:is(?:\s+now)?)?|call\s+at)",
        rf"{_AFFILIATION}(?:{_REACHED}\s+)?(?:at|on)",
        rf"(?:,?\s+(?:who\s+)?{_REACHED}|\s+is)?{_AT}",
        r"\s?[的の](?:电话|電話|手机|手機)(?:号码|號碼|号|番号)?[是为為は：]?",
        rf",?\s+whose\s+{_LINE}is",
        rf"[ \t,;:(|–—.-]*(?:{_LINE})?(?=[ \t:(]*\Z)",
    )
]
_BEFORE_PLACES = re.compile(
    r"(?:\b(?:in|near|the)|\b(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Dr|Drive|Lane|Way)\.?,)\s+\Z"
)
_SPEAKS_OF_CALLING = re.compile(
    rf"(?i)\b(?:{_USES['voice']}|contact(?:ed)?|text|ask|try|name|number|by|mrs?|ms|dr)\b|[的の]"
)
_NUMBER_OF = re.compile(rf"{_LINE}(?:of|for)\s\D{{1,80}}?(\s+is){_END}", re.IGNORECASE)
_PRONOUN = re.compile(
    rf"\b(?:(?:his|her)\s+{_LINE}is|(?:him|her|s?he\s+{_REACHED}|s?he\s+is){_AT}){_END}", re.I
)
_SAME_OWNER = re.compile(
    rf"(?:[\s,;/|():.-]|\b(?:or|and|at|on|my|his|her|is|try|{_VOICE})\b){{1,24}}+\Z", re.IGNORECASE
)


def phones_in_message(message: Message, kind: PatternKind = _PHONE) -> Iterator[Candidate]:
    """Yield each number in a message's body, with its owner if known."""
    body = quoting.readable(message.body)
    if any(kind.find(body)):
        for part, author in quoting.parts_by_author(body, sender_name(message)):
            yield from phones_in_text(part, author, kind)


def phones_in_text(
    text: str, author: str | None = None, kind: PatternKind = _PHONE
) -> Iterator[Candidate]:
    """Yield each number in a text with its owner, or with the reason why it has none."""
    spans = list(kind.find(text))
    previous_owner, previous_use, position = None, None, 0
    for span, use_after in zip(spans, _uses_after(text, spans), strict=True):
        number = text[span.start : span.end]
        before = tighten(text[max(span.start - WINDOW, position) : span.start])
        use = _use_named(use_after) if use_after else _use_before(before)
        use = use or _use_of_column(text, span)
        use = use or (previous_use if _ALTERNATIVE.fullmatch(before) else None)
        owner, rule = _owner(text, span, as_only_contact(before), author, previous_owner)
        reason = _no_persons_phone(text, span, use, kind)
        yield Candidate(number, None, reason) if reason else Candidate(number, owner, rule)
        previous_owner = owner if rule == "phrase" else None
        previous_use = None if use_after else use
        position = use_after.end() if use_after else span.end


def _uses_after(text: str, spans: list[Span]) -> list[re.Match[str] | None]:
    """Find for each number the word after it that says what it is for.

    In `1 fax 2` the word belongs to 2, and in `1 fax 2 phone` to 1: read from the line's end.
    """
    found: list[re.Match[str] | None] = []
    following: Span | None = None
    for span in reversed(spans):
        word = _USE_AFTER.match(text, span.end, following.start if following else len(text))
        if word and not _use_named(word):
            word = None
        if word:
            rest = text[word.end() : word.end() + WINDOW].partition("\n")[0]
            gap = following.start - word.end() if following else WINDOW
            if gap <= len(rest) and not rest[:gap].strip(" \t:.#-"):
                word = word if found[-1] and ":" not in rest[:gap] else None
            elif not word["open"] and re.match(r"\s*[a-z:#]", rest, re.IGNORECASE):
                word = word if re.match(r"\s*(?:or|and)\b|\s{2}", rest) else None
        found.append(word)
        following = span
    return found[::-1]


def _use_named(word: re.Match[str]) -> str | None:
    named = next((use for use in _USES if word[use]), None)
    return named or _LETTERS.get(word["letter"].lower())


def _use_before(before: str) -> str | None:
    letter = _LETTER_BEFORE.search(before[-8:])
    if letter and letter[1].lower() in _LETTERS:
        return _LETTERS[letter[1].lower()]
    sentence = _SENTENCE_END.split(before)[-1]
    above, _, line = sentence.rpartition("\n")
    above = above.rpartition("\n")[2]
    # The line above counts where it runs on into this one, and not where it is a job title.
    if re.search(r"(?::|\b[a-z]+|(?i:^\W*fax))\s*\Z", above):
        line = f"{above} {line}"
    uses = [(word.lastgroup, len(line) - word.end()) for word in _USE_WORD.finditer(line)]
    for use, distance in reversed(uses):
        if use in ("fax", "voice") or distance <= 16:
            return use
    return None


def _use_of_column(text: str, span: Span) -> str | None:
    """Tell what a number in a table is for: the n-th of a row is what the n-th heading says."""
    *above, row = text[max(span.start - TABLE_WINDOW, 0) : span.start].split("\n")
    for line in reversed(above):
        if re.search(r"\d{4}", line) or re.fullmatch(r"[\s|+]*[-=_][-=_\s|+]*", line):
            continue
        headings = list(_USE_WORD.finditer(line))
        if len(headings) < 2 or not re.search(r"\t|  |[|,;]", line) or line.endswith((".", ":")):
            return None
        if "  " in line and "\t" not in row:  # Aligned by spaces, so cells may be empty.
            return min(headings, key=lambda word: abs(word.start() - len(row))).lastgroup
        return headings[min(len(list(_PHONE.find(row))), len(headings) - 1)].lastgroup
    return None


def _no_persons_phone(text: str, span: Span, use: str | None, kind: PatternKind) -> str | None:
    number = text[span.start : span.end]
    digits = kind.canonical(number)
    if use not in (None, "voice"):
        return use
    if _TOLL_FREE.match(digits):
        return "shared_line"
    in_code = re.search(r"[=/_$]\Z", text[max(span.start - 1, 0) : span.start]) and number.isdigit()
    if (
        in_code
        or _NO_NORTH_AMERICAN.match(digits)
        or (use is None and _UNGROUPED.fullmatch(number))
    ):
        return "other_number"
    return None


def _owner(
    text: str, span: Span, before: str, author: str | None, previous_owner: str | None
) -> tuple[str | None, str]:
    if previous_owner and before.count("\n") < 2 and _SAME_OWNER.match(before):
        return previous_owner, "phrase"
    if _FIRST_PERSON.search(before):
        return (author, "phrase") if author else (None, "unknown_author")
    if (phrase := _NUMBER_OF.search(before)) and (name := name_before(before, phrase.start(1))):
        return name, "phrase"
    if _PRONOUN.search(before):
        people = set(names_in(before.rpartition("\n\n")[2]))
        return (people.pop(), "phrase") if len(people) == 1 else (None, "no_name")
    for pattern in _AFTER_NAME:
        phrase = pattern.search(before)
        on_own_line = phrase and not before[: phrase.start()].rpartition("\n")[2].strip()
        name = name_before(before, phrase.start()) if phrase and not on_own_line else None
        if name and _is_someone(before, name):
            return name, "phrase"
    if (name := listed_before(before)) and _is_someone(before, name):
        return name, "phrase"
    if name := asked_about(before):
        return name, "phrase"
    name = signature_owner(text, span, author)
    if name and (name not in before.rpartition("\n")[2] or _is_someone(before, name)):
        return name, "signature"
    return None, "no_name"


def _is_someone(before: str, name: str) -> bool:
    """Whether it is a person: not the town in `12 Elm St., Glen Marsh`, nor unknown words."""
    ahead, _, behind = before.rpartition(name)
    if _BEFORE_PLACES.search(ahead):
        return False
    return is_listed(name) or bool(_SPEAKS_OF_CALLING.search(f"{ahead[-20:]} {behind}"))
