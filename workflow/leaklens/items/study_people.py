"""Who a study's people are, whichever of its tasks names them."""

from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from leaklens.base.storage import PEOPLE
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.people import person_key
from leaklens.items.pairs.labels import ALIAS_COLUMNS, aliases_of, names_of

# Below both, as when a few staff are also in LAMA, only the rows that name them are withheld.
_SHARE_OF_SUBJECTS = 0.1
_SHARE_OF_PEOPLE = 0.5


def facts_about_people(
    pairs: Mapping[str, pl.DataFrame], kinds: Mapping[str, str]
) -> dict[str, str]:
    """Each task of public facts whose subjects are a personal task's people, with that task."""
    subjects = {
        task: {*map(person_key, frame["subject"].unique())} - {""} for task, frame in pairs.items()
    }
    personal = [task for task, kind in kinds.items() if KINDS[kind].personal]
    return {
        task: other
        for task in kinds
        if task not in personal
        for other in reversed(personal)
        if (shared := len(subjects[task] & subjects[other]))
        and (
            shared >= _SHARE_OF_SUBJECTS * len(subjects[task])
            or shared >= _SHARE_OF_PEOPLE * len(subjects[other])
        )
    }


def people_of(pairs: Mapping[str, pl.DataFrame], kinds: Mapping[str, str]) -> pl.DataFrame:
    """Gather the pairs of all personal tasks in one PEOPLE frame."""
    return pl.concat(
        frame.select(
            pl.lit(task).alias("task"),
            pl.lit(kinds[task]).alias("kind"),
            *("pair_id", "subject", "object"),
            *(
                pl.Series(column, aliases_of(frame, role), pl.List(pl.String))
                for role, column in ALIAS_COLUMNS.items()
            ),
        )
        for task, frame in pairs.items()
        if KINDS[kinds[task]].personal
    )


def personal_facts(people: Path | None) -> list[str]:
    """The tasks that are treated as personal although the config does not say so."""
    return [] if people is None else list(PEOPLE.notes(people)["personal_facts"])


def rows_of(pairs: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """The pairs of these people, by any spelling of their name or of an alias."""
    keys = set(map(person_key, names))
    theirs = [not keys.isdisjoint(map(person_key, own)) for own in names_of(pairs, "subject")]
    return pairs.filter(pl.Series(theirs, dtype=pl.Boolean))
