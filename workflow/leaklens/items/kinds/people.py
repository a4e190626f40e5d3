"""The ways in which one person's name is ordered."""

import re

from leaklens.base.text import fold
from leaklens.items.kinds.rewriting import usual

_SUFFIX = re.compile(r", ?(?:[js]r|i{2,3}|iv|esq|ph\.?d|m\.?d)\.?\Z")
_MOST_WORDS = 6
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "å": "aa", "ø": "oe"})


def person_key(name: str) -> str:
    """One text for `Orla Marsh`, `MARSH, Orla` and their other spellings."""
    written = fold(usual(name).text).strip()
    surname, _, given = (part.strip() for part in written.partition(","))
    inverted = surname and given and "," not in given and not _SUFFIX.search(written)
    return f"{given} {surname}" if inverted else written


def name_orders(name: str) -> list[str]:
    """The name with the given name first, and with each possible surname before a comma."""
    key = person_key(name)
    words = _SUFFIX.sub("", key).split()
    orders = [key]
    for cut in range(1, len(words) if len(words) <= _MOST_WORDS else 0):
        given, surname = " ".join(words[:cut]), " ".join(words[cut:])
        orders += [f"{surname}, {given}", f"{surname},{given}"]
    return orders


def name_forms(name: str) -> set[str]:
    """All of `name_orders`, and the looser forms that still give a name away.

    These are surname first with no comma, without middle names, run together, and with `ü` as `ue`.
    """
    forms = set(name_orders(name))
    words = _SUFFIX.sub("", person_key(name)).split()
    if len(words) > 1:
        first, last = words[0], words[-1]
        # An initial and a surname fit too many others.
        if min(len(first.rstrip(".")), len(last.rstrip("."))) > 1 or not first.isascii():
            forms |= {f"{first} {last}", f"{last} {first}", first + last, last + first}
    return forms | {form.translate(_UMLAUTS) for form in forms}
