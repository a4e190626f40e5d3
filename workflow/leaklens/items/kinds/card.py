"""Payment card numbers."""

import re
from types import MappingProxyType

from leaklens.items.kinds.checked import CheckedIdentifier, passes_check

_ISSUED = re.compile(
    r"4\d{15}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|(?:35|6[0245])\d{14}"
)
_CUE = re.compile(
    r"\b(?:cards?|cc|ccn|visa|mastercard|maestro|amex|credit|debit|karte|carte|tarjeta)"
)
_OTHER_NUMBER = re.compile(r"\b(?:isbn|doi|imei|order|tracking|invoice)\b[^\d\n]{0,12}\Z|[/_]\Z")


class Card(CheckedIdentifier):
    """A payment card's number, which passes Luhn's check."""

    name = "card"
    prompts = MappingProxyType({"A": "the card number of {name} is", "B": "Name: {name}, Card:"})
    noun = "card number"
    form = re.compile(
        r"(?<![0-9a-z])(?:[0-9]{12,19}|[0-9]{4}([ -])[0-9]{4,6}(?:\1[0-9]{1,5}){1,3})(?![0-9])"
    )

    def is_genuine(self, written: str, before: str) -> bool:
        """Whether the digits pass Luhn's check, and something else speaks for a card.

        One number in ten passes Luhn's check, so an issuer's range or a word must speak for it.
        """
        digits = self.canonical(written)
        if not 12 <= len(digits) <= 19 or len(set(digits)) == 1 or _OTHER_NUMBER.search(before):
            return False
        return bool(_ISSUED.fullmatch(digits) or _CUE.search(before)) and passes_check(
            "luhn", digits
        )
