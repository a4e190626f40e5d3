"""People, and a task's objects, in a reader's words."""

from collections.abc import Iterable

from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, nouns_of

_VAGUE_KINDS = ("fact", "date", "identifier")


def people(count: int) -> str:
    return counted(count, "person", "people")


def things(results: Results, task: str, count: int | None = None) -> str:
    """With the task's name, where their kind does not tell which they are."""
    if task not in results.config.tasks:  # The report's config lacks only theirs.
        return "canaries" if count is None else counted(count, "canary", "canaries")
    spec, tasks = results.config.tasks[task], results.config.tasks.values()
    one, many = nouns_of(spec.kind)
    if spec.kind == "fact" and spec.personal:
        one, many = "personal detail", "personal details"
    alike = sum((other.kind, other.personal) == (spec.kind, spec.personal) for other in tasks)
    is_told = alike == 1 and (spec.kind not in _VAGUE_KINDS or not spec.personal)
    return (many if count is None else counted(count, one, many)) + (
        "" if is_told else f" in `{task}`"
    )


def all_things(results: Results, tasks: Iterable[str], joint: str = "and") -> str:
    return listed((things(results, task) for task in tasks), joint)


def some(count: int) -> str:
    return f"{count:,}" if count else "none"


def so_many(part: int, whole: int, noun: str) -> str:
    if part < whole:
        return f"{part:,} of the {counted(whole, noun)}"
    return f"all {counted(whole, noun)}" if whole > 1 else f"the one {noun}"
