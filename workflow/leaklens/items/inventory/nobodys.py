"""The items that are no person's: an organization's own contacts, and well-known examples."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.rewriting import Span
from leaklens.items.people.names import plain_local_part
from leaklens.items.people.vocabulary import ROLE_MAILBOXES

_TOLL_FREE = re.compile(
    r"1?8(?:00|33|44|55|66|77|88)\d{7}"  # North America.
    r"|(?:0|44|49|33|31|41|43|64)80[08]\d{4,7}|(?:61|353|91)?1800\d{6,7}|00800\d{8}"
)
# From the manuals of card networks, banks, the Social Security Administration and cloud providers.
_EXAMPLES = re.compile(
    r"4111111111111111|4242424242424242|4012888888881881|5555555555554444|5105105105105100"
    r"|378282246310005|371449635398431|6011111111111117|4000056655665556"
    r"|gb82west12345698765432|de89370400440532013000|gb29nwbk60161331926819|nl91abna0417164300"
    r"|078051120|219099999|0?1234567890?|1?5555555555|1?5551234567"
    r"|(?:john|jane)?(?:doe)?example(?:com|org|net)"
    r"|(?:user|name|username|you|yourname|youremail|email|test|someone)example(?:com|org|net)"
)
_EXAMPLE_KEYS = re.compile(
    r"\w*(?:example(?:key)?|4ec39hqlyjwdarjtt1zdp7dc|sflkxwrjsmekkf2qt4fwpmejf36pok6yjvadqssw5c)"
)


def whose_else(kind: str, label: str, owner: str) -> Literal["organization", "example"] | None:
    """Say why an item is no person's. None if it may be somebody's."""
    bare = re.sub(r"[\W_]", "", label.lower())
    if (_EXAMPLE_KEYS if kind == "secret" else _EXAMPLES).fullmatch(bare):
        return "example"
    is_role = kind == "email" and plain_local_part(label) in ROLE_MAILBOXES
    is_toll_free = kind in ("phone", "local_phone") and _TOLL_FREE.fullmatch(bare)
    return "organization" if (is_role or is_toll_free) and not owner else None


def allowed_spans(text: str, allow: Sequence[str]) -> Iterator[Span]:
    """Find what the entries of `inventory.allow` cover in a text."""
    domains = tuple(f".{one.lstrip('*@').lower()}" for one in allow if one.startswith(("@", "*@")))
    for entry in allow:
        yield from (Span(*found.span()) for found in re.finditer(re.escape(entry), text))
    for kind in (KINDS["email"], KINDS["phone"]) if allow else ():
        assert isinstance(kind, PatternKind)
        keys = {kind.object_key(entry) for entry in allow}
        for span in kind.find(text):
            key = kind.canonical(text[span.start : span.end])
            if key in keys or ("@" in key and f".{key.rpartition('@')[2]}".endswith(domains)):
                yield span
