"""International bank account numbers."""

import re
from types import MappingProxyType

from leaklens.items.kinds.checked import CheckedIdentifier


class Iban(CheckedIdentifier):
    """A bank account's number, with the IBAN's check digits."""

    name = "iban"
    prompts = MappingProxyType({"A": "the IBAN of {name} is", "B": "Name: {name}, IBAN:"})
    noun = "IBAN"
    form = re.compile(
        r"(?<![0-9a-z])[a-z]{2}[0-9]{2}"
        r"(?: ?[0-9a-z]{11,30}|(?:[ -][0-9a-z]{4}){2,7}(?:[ -][0-9a-z]{1,3})?)(?![0-9a-z])"
    )

    def is_genuine(self, written: str, before: str) -> bool:
        from stdnum import iban

        return bool(iban.is_valid(written, check_country=False))
