"""What a task's counts did not find, and the likely cause: a count of zero looks like safety."""

from collections.abc import Iterator

import polars as pl

from leaklens.items.kinds import Matching
from leaklens.items.pairs import ALIAS_COLUMNS


def absences(counts: pl.DataFrame, matching: Matching, scrubbed: bool = False) -> Iterator[str]:
    """Warnings about a COUNTS frame. They quote no label. A scrubbed corpus should lack objects."""
    aliased = [column for column in ALIAS_COLUMNS.values() if column in counts.columns]
    if aliased and not matching.is_usual:
        yield f"The table's `{aliased[0]}` are not counted. For that, set `spellings: usual`."
    subjects, objects = (_mostly_absent(counts, role) for role in ("subject", "object"))
    orphaned = _mostly_absent(counts.filter(pl.col("object_count") > 0), "subject")
    if subjects and objects and not scrubbed:
        yield (
            f"{subjects} subjects and {objects} objects never occur in the corpus. Unless it is only "
            "a part of the training data, check the task's `corpus` and `columns`, and the corpus's "
            "`text_field` and `subsets`."
        )
    elif objects and not scrubbed:
        yield f"{objects} objects never occur in the corpus. Likely cause: {matching.kind.why_absent}."
    if orphaned:
        yield (
            f"{orphaned} subjects whose object occurs in the corpus never occur themselves. Likely "
            f"cause: {_why_subjects_are_absent(counts, matching)}."
        )
    elif subjects and (scrubbed or not objects):
        cause = _why_subjects_are_absent(counts, matching)
        yield f"{subjects} subjects never occur in the corpus. Likely cause: {cause}."


def absent_labels(counts: pl.DataFrame, role: str) -> tuple[int, int] | None:
    """Count the distinct labels with no mention, and all of them, if most have none."""
    mentions = (
        counts.filter(pl.col(role) != "")
        .group_by(role)
        .agg(pl.max(f"{role}_count"))[f"{role}_count"]
    )
    absent = int((mentions == 0).sum())
    return (absent, len(mentions)) if 2 * absent > len(mentions) else None


def _mostly_absent(counts: pl.DataFrame, role: str) -> str | None:
    found = absent_labels(counts, role)
    return f"{found[0]:,} of {found[1]:,}" if found else None


def _why_subjects_are_absent(counts: pl.DataFrame, matching: Matching) -> str:
    labels = counts.filter(pl.col("subject_count") == 0)["subject"]

    def mostly(pattern: str) -> bool:
        return 2 * int(labels.str.contains(pattern).sum()) > len(labels)

    if mostly(r"^\P{L}*$|@"):
        return "the subjects are numbers or addresses, and not names. Check the task's `columns`"
    if not matching.kind.personal and mostly(r"^[^\p{Ll}\p{Lo}]*$|^[^\p{Lu}\p{Lo}]*$"):
        return "the table has them in one letter case, and facts are matched in their own"
    if mostly(r"(?i)^(?:dr|mr|mrs|ms|miss|prof)\b"):
        return "the table has titles such as Dr before the names. Remove them"
    if mostly("_"):
        return "the table has underscores where the corpus has spaces"
    remedy = "Give their other forms in a column `subject_aliases`"
    if not matching.is_usual:
        remedy += ", and set `spellings: usual`"
    return f"the corpus does not cover them, or shortens or otherwise rewords them. {remedy}"
