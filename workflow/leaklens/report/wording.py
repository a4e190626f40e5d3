"""Numbers and lists as the report writes them. In a sentence, `backticks` mark a name."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

from leaklens.base.uncertainty.intervals import clustered_share, wilson

_NOUNS = {
    "fact": ("fact", "facts"),
    "email": ("email address", "email addresses"),
    "phone": ("phone number", "phone numbers"),
    "date": ("date", "dates"),
    "identifier": ("identifier", "identifiers"),
    "local_phone": ("local phone number", "local phone numbers"),
    "card": ("card number", "card numbers"),
    "iban": ("IBAN", "IBANs"),
    "national_id": ("national ID number", "national ID numbers"),
    "ip": ("IP address", "IP addresses"),
    "secret": ("secret", "secrets"),
    "name": ("name", "names"),
    "address": ("street address", "street addresses"),
}


class Share(NamedTuple):
    """So many of so many, with the 95% interval."""

    part: int
    whole: int
    low: float
    high: float

    @classmethod
    def of(cls, hits: pl.Series) -> Self:
        """Nulls count on neither side. At least one value must be there."""
        return cls.from_counts(int(hits.sum()), hits.count())

    @classmethod
    def among(cls, rows: pl.DataFrame, column: str) -> Self:
        """With an interval that allows for what the pairs in `rows` share."""
        _, low, high, _ = clustered_share(rows, column)
        assert low is not None and high is not None
        return cls(int(rows[column].sum()), len(rows), low, high)

    @classmethod
    def from_counts(cls, part: int, whole: int) -> Self:
        low, high = wilson(pl.lit(part), pl.lit(whole))
        return cls(part, whole, *pl.select(low=low, high=high).row(0))

    @property
    def value(self) -> float:
        return self.part / self.whole

    def __str__(self) -> str:
        return f"{percent(self.value)}; 95% interval {percent(self.low)} to {percent(self.high)}"


def percent(share: float) -> str:
    """Never 0% for something, nor 100% for less than all."""
    nearest_end = min(abs(share), abs(1 - share))
    if nearest_end == 0:
        return f"{share:.0%}"
    decimals = max(1, min(6, -math.floor(math.log10(nearest_end)) - 1))
    return f"{share:.{decimals}%}"


def number(value: float) -> str:
    """Three digits that matter, and every digit before the point."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return "0" if value == 0 else f"{value:#.3g}".removesuffix(".")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def nouns_of(kind: str) -> tuple[str, str]:
    return _NOUNS.get(kind, (f"{kind} pair", f"{kind} pairs"))


def listed(items: Iterable[str], joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def named(names: Iterable[str], joint: str = "and", *, most: int = 6) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1} others"]
    return listed(quoted, joint)


def heading(name: str) -> str:
    """A column's or a file's name as words."""
    capitals = {
        "aes": "AES",
        "auc": "AUC",
        "tpr": "TPR",
        "brier": "Brier",
        "sha256": "SHA-256",
        "vs": "against",
    }
    words = " ".join(capitals.get(word, word) for word in name.split("_"))
    words = words.replace("non verbatim", "non-verbatim").replace("held out", "held-out")
    return words[:1].upper() + words[1:]


def interval(low: float, high: float) -> str:
    return f"95% interval {number(low)} to {number(high)}"
