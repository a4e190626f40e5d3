"""The kinds of item that an inventory can list."""

from typing import Literal, get_args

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
DETECTED_KINDS: tuple[ItemKind, ...] = ("name", "address", "fact")
"""No rule finds these."""


def kind_key(kind: str, region: str | None) -> str:
    """The entry of `KINDS` for an item's kind."""
    if kind == "fact":
        return "fact:personal"
    is_regional = kind == "date" or (kind == "phone" and region != "US")
    return f"{kind}:{region}" if region and is_regional else kind
