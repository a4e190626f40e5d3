"""Phone numbers whose country is not known, and which are thus found by their own digits alone."""

import re
from collections.abc import Iterable

from leaklens.items.kinds.phone import Phone
from leaklens.items.kinds.rewriting import plain

_NUMBER = re.compile(r"\(?\+?(?:[ ()./-]{0,3}[0-9]){6,15}")


class LocalPhone(Phone):
    """A phone number without a known country."""

    name = "local_phone"
    noun = "phone number"
    object_rule = "6 to 15 digits"

    def canonical(self, written: str) -> str:
        return re.sub("[^0-9+]", "", plain(written))

    def object_key(self, label: str) -> str | None:
        return self.canonical(label) if _NUMBER.fullmatch(plain(label)) else None

    def object_doubt(self, label: str) -> str | None:
        return None

    def forms(self, key: str) -> Iterable[str]:
        return [key]

    def is_settled(self, generation: str) -> bool:
        return False
