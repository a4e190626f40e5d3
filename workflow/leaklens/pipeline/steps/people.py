"""The study's people: the list that keeps them out of shareable files, and the output filters."""

import logging
from pathlib import Path

from leaklens.base.storage import write_text
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.remedies import CONTACTS

log = logging.getLogger(__name__)

PEOPLE_FILE = "work/people.parquet"
FILTER_FILE = "private/filters/{model}.json"


class People(Analysis):
    """List the study's people, and make the output filters that know them."""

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


def filter_file(study: Study, model: str) -> Path | None:
    """Give the filter that a model stands behind, or None if it has none."""
    return study.file(FILTER_FILE, model=model) if study.config.models[model].filter else None


def _filtered_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if model.filter]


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


@People.part(item_filter=FILTER_FILE, for_each={"model": _filtered_models})
def make_filter(study: StoredStudy, model: str, item_filter: Path) -> Notes:
    """Hash every spelling of the study's names and objects, for the filter that is shipped."""
    from leaklens.base.storage import PEOPLE
    from leaklens.counting import NAME
    from leaklens.items.pairs import aliases_of
    from leaklens.remedies import ItemFilter

    config, inventory = study.config, study.config.inventory
    section = config.models[model].filter
    assert section is not None
    frames = [PEOPLE.read(people)] if (people := people_file(study)) else []
    allow = [*section.allow, *(inventory.allow if inventory else ())]
    labels: set[tuple[str, str]] = set()
    for frame in frames:
        for role, own in (("subject", [NAME] * len(frame)), ("object", frame["kind"])):
            for kind, label, aliases in zip(own, frame[role], aliases_of(frame, role), strict=True):
                labels |= {(kind, written) for written in (label, *aliases) if written}
    grammars = (KINDS[task.grammar_key] for task in config.tasks.values())
    kinds = {
        *CONTACTS,
        *(kind.key for kind in grammars if kind.has_pattern or kind.name in CONTACTS),
    }
    write_text(item_filter, ItemFilter.of(labels, allow, sorted(kinds)).dumps(), private=True)
    return {"labels": len(labels)}
