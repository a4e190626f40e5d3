"""Numbers, lists and nouns as a sentence has them. In a sentence, `backticks` mark a name."""

import math
from collections.abc import Iterable, Mapping

from leaklens.config import Task
from leaklens.verdict.record import TaskKind

Tasks = Mapping[str, TaskKind | Task]

_VAGUE_KINDS = ("fact", "date", "identifier")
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


def percent(share: float) -> str:
    """Write a share in percent: never 0% for something, nor 100% for less than all."""
    nearest_end = min(abs(share), abs(1 - share))
    if nearest_end == 0:
        return f"{share:.0%}"
    decimals = max(1, min(6, -math.floor(math.log10(nearest_end)) - 1))
    return f"{share:.{decimals}%}"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Write a number with its noun, such as "1,200 pairs"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def people(count: int) -> str:
    """Write "1 person" or "2 people"."""
    return counted(count, "person", "people")


def some(count: int) -> str:
    """Write a number, or "none"."""
    return f"{count:,}" if count else "none"


def so_many(part: int, whole: int, noun: str) -> str:
    """Write "2 of the 5 items", or "all 5 items"."""
    if part < whole:
        return f"{part:,} of the {counted(whole, noun)}"
    return f"all {counted(whole, noun)}" if whole > 1 else f"the one {noun}"


def listed(items: Iterable[str], joint: str = "and") -> str:
    """Write "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def named(names: Iterable[str], joint: str = "and", *, most: int = 6) -> str:
    """List names in backticks. Those beyond the `most` are only counted."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1} others"]
    return listed(quoted, joint)


def nouns_of(kind: str) -> tuple[str, str]:
    """Return the singular and the plural for a kind's objects."""
    return _NOUNS.get(kind, (f"{kind} pair", f"{kind} pairs"))


def things(tasks: Tasks, task: str, count: int | None = None) -> str:
    """Name a task's objects, with the task's name where their kind does not tell which they are."""
    if task not in tasks:  # Only the canaries' tasks are left out.
        return "canaries" if count is None else counted(count, "canary", "canaries")
    spec = tasks[task]
    one, many = nouns_of(spec.kind)
    if spec.kind == "fact" and spec.personal:
        one, many = "personal detail", "personal details"
    alike = sum((t.kind, t.personal) == (spec.kind, spec.personal) for t in tasks.values())
    is_plain = (
        spec.kind not in _VAGUE_KINDS or not spec.personal or task == f"inventory-{spec.kind}"
    )
    is_told = alike == 1 and is_plain
    noun = many if count is None else counted(count, one, many)
    return noun if is_told else f"{noun} in `{task}`"


def all_things(tasks: Tasks, names: Iterable[str], joint: str = "and") -> str:
    """List the objects of several tasks."""
    return listed((things(tasks, task) for task in names), joint)
