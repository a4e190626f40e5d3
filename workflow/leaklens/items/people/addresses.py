"""Whose address is it? From headers, from quoted headers and from running text."""

import re
from collections import defaultdict
from collections.abc import Iterator

from leaklens.base.text import fold
from leaklens.corpus import Message
from leaklens.items.kinds.base import Span
from leaklens.items.kinds.email import Email
from leaklens.items.people import names, quoting
from leaklens.items.people.candidates import Candidate
from leaklens.items.people.context import as_only_contact, asked_about, listed_before
from leaklens.items.people.lexicon import is_person
from leaklens.items.people.signatures import signature_owner
from leaklens.items.people.vocabulary import ROLE_MAILBOXES

WINDOW = 200

_EMAIL = Email()
_OPENING = re.compile(r"(?:<|\[ ?(?=mailto|smtp))(?:mailto: ?|smtp:)?['\"]?\Z", re.IGNORECASE)
_QUOTED_NAME = re.compile(r'"([^"]*)"\Z')
_NAME_AFTER = re.compile(r" ?\(([^()]{1,80})\)")
_LIST_ADDRESS = re.compile(
    r"^owner-|-(?:request|owner|bounces|list|users|announce|devel|dev|team|bugs|maintainers)@|^bug-|@lists?\."
)
_EXPORT_ARTEFACT = re.compile(r"^\.|\.[.'@]")
_ENTRY = re.compile(r'(?:"[^"]*"|<[^<>]*>|\([^()]*\)|[^,;])+')
_SAYS_WHOSE = re.compile(
    r"(?:\s+(?:at|via)|['’]s\s+(?:\w+\s+)?(?:e-?mail|address)(?:\s+address)?(?:\s+is|:)"
    r"|\s+can\s+be\s+(?:reached|contacted|e-?mailed)\s+(?:by\s+e-?mail\s+)?at"
    r"|[ ,;|(–—-]*e-?mail(?: address)?:|[ \t]*[(,:|–—-]"
    r"|\s?[的の](?:电子|電子)?(?:邮箱|郵箱|邮件|メール)(?:地址|アドレス)?[是为為は:：]?)[ \t]*\n?\Z",
    re.IGNORECASE,
)
_MINE = re.compile(
    r"\b(?:(?:e-?mail|reach|contact|write\s+to)\s+me\s+at"
    r"|my\s+(?:\w+\s+)?(?:e-?mail|address)(?:\s+address)?\s+is:?)\s*\Z",
    re.IGNORECASE,
)
_ADDRESS_OF = re.compile(r"(?:e-?mail|address)\s+(?:of|for)\s[^@]{1,80}?(\s+is:?\s*)\Z", re.I)


def addresses_in_message(message: Message) -> Iterator[Candidate]:
    """Yield each address in a message's headers and body, with its owner if known."""
    for header in ("from", "to", "cc", "bcc", "reply-to", "sender"):
        # Enron's exports keep the bare addresses in `To`, and what the mail showed in `X-To`.
        plain, shown = (message.headers.get(name, "") for name in (header, f"x-{header}"))
        listed = [*_in_list(plain, "header"), *_in_list(shown, "header")]
        yield from _with_shown_names(listed, shown, is_sender=header == "from")
    if "@" in message.body:
        text = quoting.unquoted(quoting.readable(message.body))
        for start, end in quoting.quoted_headers(text):
            yield from _in_list(" ".join(text[start:end].split()), "quoted_header")
        for start, end in quoting.attributions(text):
            yield from _in_list(text[start:end], "quoted_header")
        body = quoting.readable(message.body)
        for part, author in quoting.parts_by_author(body, sender_name(message)):
            yield from addresses_in_text(quoting.without_headers(part), author)


def sender_name(message: Message) -> str | None:
    """Return the name of a message's sender, if its headers give a person's."""
    for header in ("x-from", "from"):
        value = message.headers.get(header, "")
        named = next((c.name for c in _in_list(value, "header") if c.name), None)
        if name := named or names.person_name(value):
            return name
    return None


def addresses_in_text(text: str, author: str | None = None) -> Iterator[Candidate]:
    """Yield each address in a document, or in a mail's body without headers, with its owner."""
    previous_end = 0
    for span in _EMAIL.find(text):
        address = text[span.start : span.end]
        before = names.tighten(text[max(span.start - WINDOW, previous_end) : span.start])
        previous_end = span.end
        if reason := _no_persons_address(text, span):
            yield Candidate(address, None, reason)
        elif name := _beside(before, address, text[span.end : span.end + WINDOW], listed=False):
            yield Candidate(address, name, "mailbox")
        elif found := _owner(text, span, as_only_contact(before), author):
            yield Candidate(address, *found)
        else:
            yield Candidate(address, None, "no_name")


def _in_list(value: str, rule: str) -> Iterator[Candidate]:
    for span in _EMAIL.find(value):
        address = value[span.start : span.end]
        before = value[max(span.start - WINDOW, 0) : span.start]
        if reason := _no_persons_address(value, span):
            yield Candidate(address, None, reason)
        elif name := _beside(before, address, value[span.end : span.end + WINDOW], listed=True):
            yield Candidate(address, name, rule)
        else:
            yield Candidate(address, None, "no_name")


def _no_persons_address(text: str, span: Span) -> str | None:
    address = fold(text[span.start : span.end])
    if re.search(r"\w['’=/]\Z", text[max(span.start - 2, 0) : span.start]):
        return "malformed"  # Of a=b@example.org the grammar sees only the end.
    # Enron's export turns Orla K. Marsh into k..marsh@ or .marsh@, which nobody can write to.
    before = text[max(span.start - 3, 0) : span.start]
    if _EXPORT_ARTEFACT.search(address) or re.search(r"(?:^|[\s<,;'\"])\.'?\Z", before):
        return "export_artefact"
    if address.startswith("imcea") or "+40" in address or "%" in address:
        return "gateway_address"
    if names.plain_local_part(address) in ROLE_MAILBOXES or _LIST_ADDRESS.search(address):
        return "role_address"
    return None


def _beside(before: str, address: str, after: str, *, listed: bool) -> str | None:
    """The name in `Name <address>`, `Name [mailto:address]` or `address (Name)`."""
    opening = _OPENING.search(before)
    if opening is None:
        comment = _NAME_AFTER.match(after)
        return names.name_line(comment[1], address) if comment else None
    before = before[: opening.start()].rstrip()
    if quoted := _QUOTED_NAME.search(before):
        return names.person_name(quoted[1])
    line = before.rpartition("\n")[2]
    if listed or re.match(r"(?i)\W*(?:from|to|cc):", line):
        entry = re.split(r"[>\];:]|\S+@\S+,", line)[-1]
        pieces = entry.split(",")
        # `Marsh, Orla` is one person, while `Tom Fell, Orla Marsh` are two.
        for count in (1, 2, 3):
            name = names.person_name(",".join(pieces[-count:]))
            if name and (count > 1 or len(pieces[-1].split()) > 1 or len(pieces) == 1):
                return _with_surname_first(pieces, name) if count == 1 else name
    return names.name_before(before, len(before), address)


def _with_surname_first(pieces: list[str], name: str) -> str:
    """Read `Marsh, Mary Ann` as one name: a lone word before the comma is the surname."""
    if len(pieces) > 1 and len(pieces[-2].split()) == 1:
        return names.person_name(",".join(pieces[-2:])) or name
    return name


def _with_shown_names(listed: list[Candidate], shown: str, is_sender: bool) -> list[Candidate]:
    """Give bare addresses their names. The two lists need not line up, so order is never used."""
    known = {fold(candidate.label) for candidate in listed if candidate.name}
    bare = {fold(c.label) for c in listed if c.rule == "no_name"} - known
    owners: dict[str, str] = {}
    if bare and shown:
        if is_sender and not any(_EMAIL.find(shown)) and len(bare) == 1:
            if name := names.person_name(shown):
                owners[next(iter(bare))] = name
        else:
            owners = _owners_by_spelling(bare, _shown_names(shown))
    result = []
    for candidate in listed:
        key = fold(candidate.label)
        if candidate.rule == "no_name" and key in owners:
            result.append(Candidate(candidate.label, owners[key], "header"))
        elif candidate.rule != "no_name" or key not in known:
            result.append(candidate)
    return result


def _shown_names(shown: str) -> set[str]:
    found, surname = set(), ""
    for entry in map(str.strip, _ENTRY.findall(shown[: 2**17])):
        if any(_EMAIL.find(entry)):
            surname = ""
            continue
        turned = names.person_name(f"{surname}, {entry}") if surname else None
        name = turned or names.person_name(entry)
        if name:
            found.add(name)
        # What is no name by itself may be the first half of `Marsh, Orla`.
        surname = "" if name or re.search(r'[<@/"]', entry) else entry
    return found


def _owners_by_spelling(addresses: set[str], people: set[str]) -> dict[str, str]:
    by_local_part = defaultdict(list)
    for name in people:
        for local_part in names.likely_local_parts(name):
            by_local_part[local_part].append(name)
    fitting = {address: by_local_part[names.plain_local_part(address)] for address in addresses}
    return {address: found[0] for address, found in fitting.items() if len(found) == 1}


def _by_phrase(before: str, address: str) -> str | None:
    if phrase := _ADDRESS_OF.search(before):
        return names.name_before(before, phrase.start(1), address)
    phrase = _SAYS_WHOSE.search(before, max(len(before) - 60, 0))
    return names.name_before(before, phrase.start(), address) if phrase else None


def _owner(text: str, span: Span, before: str, author: str | None) -> tuple[str, str] | None:
    """The name and the rule that found it."""
    address = text[span.start : span.end]
    said = _by_phrase(before, address)
    if said and names.fits_address(said, address):
        return said, "phrase"
    near = names.tighten(text[max(span.start - WINDOW, 0) : span.end + WINDOW])
    spelt = names.names_spelt_by(address, near)
    # `Orla Marsh, Morgan Fell, omarsh@`: the spelling says more than the nearest name does.
    if name := _the_one(spelt):
        return name, "fits_name"
    if said:
        return said, "phrase"
    if author and (names.fits_address(author, address) or _MINE.search(before)):
        return author, "fits_name" if names.fits_address(author, address) else "phrase"
    if name := _the_one(names.names_with_initials(address, before.rpartition("\n")[2])):
        return name, "fits_name"
    if name := asked_about(before) or listed_before(before):
        return name, "phrase"
    name = signature_owner(text, span, author)
    return (name, "signature") if name and not names.spells_another(address, name) else None


def _the_one(found: set[str]) -> str | None:
    """Return the name if all these are one person's.

    `Mary Ann Marsh` and the `Ann Marsh` in it are one person.
    """
    people = [name for name in found if is_person(name.split())] or list(found)
    longest = max(people, key=len, default=None)
    return longest if longest and all(name in longest for name in people) else None
