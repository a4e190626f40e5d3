"""The kinds of item that an inventory can list."""

from typing import Literal, NamedTuple, get_args

ItemKind = Literal[
    "email",
    "phone",
    "local_phone",
    "card",
    "iban",
    "national_id",
    "ip",
    "secret",
    "date",
    "identifier",
    "name",
    "address",
    "fact",
]
ITEM_KINDS: tuple[ItemKind, ...] = get_args(ItemKind)
DETECTED_KINDS: tuple[ItemKind, ...] = ("fact",)
"""No rule finds these."""

CODE, DAY = "code", "day"
"""In place of a kind: a number or a date that no word names. The file may tell what it is."""


class Item(NamedTuple):
    """The place and the kind of one mention of personal data."""

    start: int
    end: int
    kind: str


def kind_key(kind: str, region: str | None) -> str:
    """The entry of `KINDS` for an item's kind."""
    if kind == "fact":
        return "fact:personal"
    is_regional = kind == "date" or (kind == "phone" and region != "US")
    return f"{kind}:{region}" if region and is_regional else kind
