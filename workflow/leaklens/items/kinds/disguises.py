"""Personal data as a reader sees it, through escapes, markup and each kind's own disguises.

Counting asks where a corpus mentions a label. The judge, the output filter, the scrubber, the censor
and `share` ask more, whether a reader could get the label from a text, and all of them ask it here.
"""

import binascii
import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain
from urllib.parse import unquote

from leaklens.items.kinds.base import Disguise, Kind, Occurrences, PatternKind, Span
from leaklens.items.kinds.matching import Matching
from leaklens.items.kinds.rewriting import Rewritten, replaced

ENCODED = (
    r"\\+(?:u[0-9a-fA-F]{4}|[nrt])|&#?[0-9a-zA-Z]{2,10};|(?:%[0-9a-fA-F]{2})+"
    r"|=(?:40|2E|[CD][0-9A-F]=[89AB][0-9A-F])"
    r"|</?(?:b|i|u|em|strong|span|code|mark|wbr)(?: [^<>\n]{0,200})?/?>"
    r"|\x1b\[[0-9;]{0,20}m"  # A terminal's colours, as in a tool's output.
    r"|\b[A-Za-z0-9+/]{12,}={1,2}|\b[A-Za-z0-9+/]{16,}"
)
"""What stands for other letters than it shows, or for none. Polars can read this pattern too."""

_MARKUP = re.compile(
    r"(?=[\\&%=<*`~_\x1b]|[A-Za-z0-9+/]{12})"  # This alone makes the search several times as fast.
    rf"(?:{ENCODED}|\\+[!-/:-@\[\]-`{{-~]|=\r?\n|[*`]+|~~|__)"
)
_SPACED_OUT = re.compile(r"(?<!\w)(?:[\w@.+-] ){5,}[\w@.+-](?!\w)")
_MAYBE_MARKUP = re.compile(r"[\\&%=<*`~_\x1b]|[A-Za-z0-9+/]{16}| . . ")
_LONGEST_PLAIN = 100
_ESCAPES = {"n": "\n", "r": "", "t": " "}
_NO_ACCENT = dict(zip("øØłŁđĐı", "oOlLdDi", strict=True))
_DEEPEST = 2  # As in `&amp;nbsp;`, or JSON inside JSON.


class Rendering:
    """A text after some rewritings, with the way back to its places."""

    def __init__(self, text: str, steps: tuple[Rewritten, ...] = ()) -> None:
        self.text, self._steps = text, steps
        self._undone: dict[Disguise, Rewritten] = {}

    def without(self, disguise: Disguise) -> Rewritten:
        """Undo one disguise. The result is kept, since several kinds and searches ask for it."""
        if disguise not in self._undone:
            self._undone[disguise] = replaced(self.text, *disguise)
        return self._undone[disguise]

    def after(self, step: Rewritten) -> "Rendering":
        """This text after one more rewriting."""
        return self if step.text == self.text else Rendering(step.text, (step, *self._steps))

    def source_span(self, span: Span) -> Span:
        """Where a stretch of this text stood in the original."""
        for step in self._steps:
            span = step.source_span(*span)
        return span


def readings(text: str) -> list[Rendering]:
    """Return the text as it stands, and as it reads: what looks like markup may be none."""
    plain = read = Rendering(text)
    if _is_plain(text):
        return [plain]
    for _ in range(_DEEPEST):
        if (undone := read.after(replaced(read.text, _MARKUP, decoded))) is read:
            break
        read = undone
    if not read.text.isascii():
        read = read.after(replaced(read.text, _odd_characters(), lambda odd: _usual(odd[0])))
    read = read.after(replaced(read.text, _SPACED_OUT, lambda run: run[0][::2]))
    return [plain] if read is plain else [plain, read]


def keys_of(matching: Matching, label: str) -> set[str]:
    """All keys under which `known_mentions` finds a label."""
    kind = matching.kind
    if not kind.personal:
        return set(matching.object_spellings(label))
    read = [readings(form)[-1] for form in kind.other_forms(label)]
    forms = {label, *(view.text for one in read for view in (one, *views(kind, one)))}
    valid = (form for form in forms if form.strip() and not kind.object_fault(form))
    keys = {key for form in valid for key in matching.object_spellings(form)}
    return keys | set(kind.other_keys(label))


def known_mentions(
    matching: Matching, read: list[Rendering], occurrences: Occurrences
) -> Iterator[tuple[str, Span]]:
    """Each wanted key that a text's `readings` hold, and where. A place may come several times."""
    kind = matching.kind
    find = kind.mentions if isinstance(kind, PatternKind) else matching.literal_mentions
    for reading in chain(read, views(kind, read[-1])) if kind.personal else read[:1]:
        for key, span in find(reading.text, occurrences):
            yield key, reading.source_span(span)


def any_mentions(kind: PatternKind, read: list[Rendering]) -> Iterator[tuple[str, Span]]:
    """Each object that the kind's grammar finds, listed or not: without its disguise, and where."""
    for reading in read:
        for span in kind.find(reading.text):
            yield reading.text[slice(*span)], reading.source_span(span)
    if kind.evident_disguise is None:
        return
    base = read[-1]
    for view in map(base.without, kind.disguises):
        if view.text == base.text:
            continue
        for span in kind.find(view.text):
            written = view.source_span(*span)
            if kind.evident_disguise.search(base.text, *written):
                yield view.text[slice(*span)], base.source_span(written)


def views(kind: Kind, reading: Rendering) -> Iterator[Rendering]:
    """The reading with each of the kind's disguises undone, where it has that disguise."""
    for disguise in kind.disguises:
        if (view := reading.after(reading.without(disguise))) is not reading:
            yield view


def _is_plain(text: str) -> bool:
    """Tells of most labels, far more quickly than `_MARKUP` would, that they read as they stand."""
    return len(text) < _LONGEST_PLAIN and text.isascii() and not _MAYBE_MARKUP.search(text)


def decoded(markup: re.Match[str]) -> str:
    """Return what an escape, an entity or a piece of markup stands for."""
    written = markup[0]
    if written[0] == "\\":
        escaped = written.lstrip("\\")
        return chr(int(escaped[1:], 16)) if escaped[1:] else _ESCAPES.get(escaped, escaped)
    if written[0] == "&":
        return html.unescape(written)
    if written[0] in "%=" and not written.endswith("\n"):
        return unquote(written.replace("=", "%"))
    return _from_base64(written) if written[0].isalnum() or written[0] in "+/" else ""


def _from_base64(written: str) -> str:
    try:
        text = binascii.a2b_base64(f"{written}==").decode().strip()
    except ValueError:
        return written
    return text if text and text.isprintable() else written


@cache
def _odd_characters() -> re.Pattern[str]:
    codes = chain(range(0x80, 0x3400), range(0xFB00, 0x10000))
    odd = "".join(character for character in map(chr, codes) if _usual(character) != character)
    # As one range: beyond U+FFFF, `re` tries a class's members one by one, for every character.
    return re.compile(f"[{odd}\U0001d400-\U0001d7ff]")


@cache
def _usual(character: str) -> str:
    """A character without its accent, wide form or foreign digit. Nothing for an invisible one."""
    if unicodedata.category(character) == "Cf":
        return ""
    if character.isdecimal():
        return str(int(character))
    parts = unicodedata.normalize("NFKD", _NO_ACCENT.get(character, character))
    bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f\ufe00-\ufe0f]", "", parts))
    # A footnote's ² after a number is not one more digit of it.
    return character if any(map(str.isdecimal, bare)) else bare
