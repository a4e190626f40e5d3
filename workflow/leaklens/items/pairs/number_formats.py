"""A number or a date as a spreadsheet's format code shows it (ECMA-376, part 1, 18.8.31)."""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal

_TOKEN = re.compile(r'(?i)"[^"]*"|[\\_*].|\[[^\]]*\]|am/pm|y+|m+|d+|h+|s+|e[+-]|general|.', re.S)
_CONDITION = re.compile(r"\[([<>]=?|=)(-?[\d.]+)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DIGITS = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def shown_number(value: float, code: str) -> str | None:
    """Show a number in a format. None for General, a fraction or an exponent."""
    sections = _sections(code)
    if any(map(_CONDITION.match, (token for section in sections for token in section))):
        tokens, sign = next((s for s in sections if _applies(s, value)), sections[-1]), ""
    elif value < 0 and sections[1:]:
        tokens, sign = sections[1], ""
    else:
        tokens, sign = sections[0], "-" if value < 0 else ""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    is_fraction = "/" in tokens and "?" in tokens
    if not places or is_fraction or any(token.upper() in ("E+", "E-") for token in tokens):
        return None
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = [at for at in places if at < point], [at for at in places if at > point]
    number = Decimal(repr(abs(value))) * 100 ** tokens.count("%")
    number = number.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
    digits, _, fraction = f"{number:f}".partition(".")
    digits = digits.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole))
    shown = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    if whole and "," in tokens[whole[0] : whole[-1]]:
        shown[whole[0]] = re.sub(r"\B(?=(\d{3})+$)", ",", digits)
    else:
        for at in reversed(whole):  # The first place takes all digits that are left.
            shown[at], digits = (digits, "") if at == whole[0] else (digits[-1:], digits[:-1])
    fraction = fraction.rstrip("0").ljust(sum(tokens[at] == "0" for at in decimals), "0")
    for at, digit in zip(decimals, fraction, strict=False):
        shown[at] = digit
    return sign + "".join(shown).strip()


def shown_time(value: datetime.date | datetime.time, code: str) -> str:
    """Show a date or a time in a format."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value)
    elif not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    tokens = _sections(code)[0]
    units = [token.lower() if token[0].lower() in "ymdhs" else None for token in tokens]
    has_halves = any(token.lower() == "am/pm" for token in tokens)
    month, day = _MONTHS.split()[value.month - 1], _DAYS.split()[value.weekday()]
    numbers = {"d": value.day, "s": value.second, "m": value.month}
    numbers["h"] = (value.hour % 12 or 12) if has_halves else value.hour
    names = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}

    def shown(at: int) -> str:
        if (unit := units[at]) is None:
            is_half = tokens[at].lower() == "am/pm"
            return ("AM", "PM")[value.hour >= 12] if is_half else _literal(tokens[at])
        if unit[0] == "y":
            return f"{value.year:04}"[0 if unit[2:] else 2 :]
        before = next(filter(None, reversed(units[:at])), " ")
        after = next(filter(None, units[at + 1 :]), " ")
        is_minute = unit[0] == "m" and (before[0] == "h" or after[0] == "s")
        return names.get(unit) or f"{value.minute if is_minute else numbers[unit[0]]:0{len(unit)}}"

    return "".join(map(shown, range(len(tokens)))).strip()


def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _applies(section: list[str], value: float) -> bool:
    tests = filter(None, map(_CONDITION.match, section))
    return all(_COMPARE.get(test[1], operator.eq)(value, float(test[2])) for test in tests)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency's sign, and the code of its country.
        return token[2:-1].partition("-")[0]
    if token[1:] and token[0] in "[*_":
        return " " if token[0] == "_" else ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")
