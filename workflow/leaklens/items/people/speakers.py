"""Who is writing, where they say so themselves."""

import re
from collections.abc import Sequence

from leaklens.corpus import Turn
from leaklens.items.people.lexicon import is_person
from leaklens.items.people.names import MOST_WORDS, person_name

_WORD = r"[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*\.?"
_NAME = rf"({_WORD}(?: (?:(?:van|von|de[rnl]?|d[aiu]|la|le|bin|al) )*{_WORD}){{1,3}})"
_INTRODUCTIONS = [
    (re.compile(form.replace("NAME", _NAME), re.MULTILINE), is_sure)
    for form, is_sure in (
        (
            r"(?i:\bmy (?:full )?name(?: is|['’]s|:)|\bmein name ist|\bje m['’]appelle|\bme llamo) NAME",
            True,
        ),
        (
            r"(?i:\b(?:i am|i['’]m|this is|it['’]s|^(?:from|name|customer):)) "
            r"(?:(?:Dr|Mrs?|Ms)\.? )?NAME",
            False,
        ),
        (r"(?:^|[,.!] )NAME(?: here| speaking| again)\b", False),
        (
            r"(?:(?i:\b(?:thanks|thank you|regards|cheers|sincerely|best|wishes))[,!.]?\s+"
            r"|\s[-–—] ?)NAME\s*\Z",
            False,
        ),
    )
]
_ASKED = re.compile(r"(?i)\byour (?:full )?name\b[^.?!]*\?|\bwho am i (?:speaking|talking)")
_ANSWER = re.compile(rf"(?i:(?:sure|yes|it['’]s|it is)[,.]? )*{_NAME}")
_LONGEST_TURN = 20_000


def speaker(turns: Sequence[Turn]) -> str | None:
    """The one person who introduces themselves in the user's turns, or in a plain text."""
    names = set()
    for earlier, turn in zip([None, *turns], turns, strict=False):
        if turn.role not in ("user", "text") or len(turn.text) > _LONGEST_TURN:
            continue
        said = [(m, is_sure) for form, is_sure in _INTRODUCTIONS for m in form.finditer(turn.text)]
        if earlier and _ASKED.search(earlier.text) and (answer := _ANSWER.match(turn.text)):
            said.append((answer, True))
        names |= {name for match, is_sure in said if (name := _name(match[1], is_sure))}
    return names.pop() if len(names) == 1 else None


def _name(written: str, is_sure: bool) -> str | None:
    """Take a person's name from capitalized words, which may run on into the next sentence."""
    words = re.sub(r"(?<=\w\w)\..*", "", written).split()[: MOST_WORDS + 2]
    if words[-1] == "I" or words[-1].startswith(("I'", "I’")):
        del words[-1]
    if any(word.endswith(("'s", "’s")) for word in words):
        return None  # This is Orla Marsh's assistant.
    name = person_name(" ".join(words))
    return name if name and (is_sure or is_person(name.split())) else None
