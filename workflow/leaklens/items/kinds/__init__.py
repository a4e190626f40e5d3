"""All that differs between kinds of task: facts, addresses, numbers, dates and the rest."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.kinds import date, email, identifier, phone
    from leaklens.items.kinds.base import Kind, PatternKind, SpeltKind
    from leaklens.items.kinds.card import Card
    from leaklens.items.kinds.catalogue import KINDS
    from leaklens.items.kinds.checked import CheckedIdentifier
    from leaklens.items.kinds.date import Date
    from leaklens.items.kinds.disguises import (
        ENCODED,
        Rendering,
        any_mentions,
        keys_of,
        known_mentions,
        readings,
        views,
    )
    from leaklens.items.kinds.email import Email
    from leaklens.items.kinds.iban import Iban
    from leaklens.items.kinds.identifier import MAX_PATTERN_CHARACTERS, Identifier, compiled_pattern
    from leaklens.items.kinds.local_phone import LocalPhone
    from leaklens.items.kinds.matching import Matching
    from leaklens.items.kinds.national_id import NationalId
    from leaklens.items.kinds.people import name_forms, person_key
    from leaklens.items.kinds.phone import Phone
    from leaklens.items.kinds.rewriting import (
        APOSTROPHES,
        LINE_BREAKS,
        PLAIN_FORMS,
        Span,
        compositions,
        plain,
        usual,
        with_replacements,
        without_overlaps,
    )
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "APOSTROPHES", "ENCODED", "KINDS", "LINE_BREAKS", "MAX_PATTERN_CHARACTERS", "PLAIN_FORMS",
    "Card", "CheckedIdentifier", "Date", "Email", "Iban", "Identifier", "Kind", "LocalPhone",
    "Matching", "NationalId", "PatternKind", "Phone", "Rendering", "Span", "SpeltKind",
    "any_mentions", "compiled_pattern", "compositions", "date", "email", "identifier", "keys_of",
    "known_mentions", "name_forms", "person_key", "phone", "plain", "readings", "usual", "views",
    "with_replacements", "without_overlaps",
]  # fmt: skip
