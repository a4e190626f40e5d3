import logging
from pathlib import Path
from typing import Any

from leaklens.base.storage.schemas import PAIRS, PEOPLE
from leaklens.items.study_people import facts_about_people, people_of

log = logging.getLogger(__name__)


def run(pairs: list[Path], kinds: dict[str, str], people: Path) -> dict[str, Any]:
    tables = {task: PAIRS.read(path) for task, path in zip(kinds, pairs, strict=True)}
    about_people = facts_about_people(tables, kinds)
    for task, other in about_people.items():
        log.warning(
            f"The subjects of `{task}` are the people of `{other}`, so it is masked and gated as "
            "personal data. Say so with `personal: true`."
        )
    notes = {"personal_facts": list(about_people)}
    kinds |= dict.fromkeys(about_people, "fact:personal")
    PEOPLE.write(people_of(tables, kinds), people, private=True, notes=notes)
    return notes
