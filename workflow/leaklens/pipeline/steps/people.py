"""The study's people: the list that keeps them out of shareable files."""

import logging
from pathlib import Path

from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.pairs import pairs_file

log = logging.getLogger(__name__)

PEOPLE_FILE = "work/people.parquet"


class People(Analysis):
    """List the study's people."""

    @staticmethod
    def plan(study: Study) -> Job:
        inputs = {
            "pairs": [pairs_file(study, task) for task in study.config.tasks],
            "inventory": [inventory_file(study)] if study.config.inventory else [],
        }
        return with_config(study, Job(inputs), sections=())


def people_file(study: Study) -> Path | None:
    """Give the table of the study's people, or None if it has none."""
    return study.file(PEOPLE_FILE) if study.has_people else None


def people_to_censor(study: Study) -> Path | None:
    """Give the table of the study's people, unless masking is off."""
    return people_file(study) if study.config.mask_pii else None


@People.part(people=PEOPLE_FILE, when=lambda study: study.has_people)
def find_people(study: StoredStudy, people: Path) -> Notes:
    """List the labels of all personal tasks, and of the facts that are about the same people."""
    from leaklens.base.storage import PAIRS, PEOPLE
    from leaklens.items import facts_about_people, people_of
    from leaklens.items.inventory import INVENTORY, kind_key, pairs_of

    kinds = {name: task.grammar_key for name, task in study.config.tasks.items()}
    tables = {task: PAIRS.read(pairs_file(study, task)) for task in kinds}
    if (
        section := study.config.inventory
    ):  # All of it, and not only the sample that a task asks for.
        inventory = INVENTORY.read(inventory_file(study))
        for kind, task in study.config.inventory_names().items():
            tables[task] = pairs_of(inventory, kind)
            kinds.setdefault(task, kind_key(kind, section.region))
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
