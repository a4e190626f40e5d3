"""The output filters, which know the study's people and what each model recited."""

from pathlib import Path

from leaklens.base.storage import write_text
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.people import people_file
from leaklens.pipeline.steps.recitation import pass_files, pass_inputs, recited_shards
from leaklens.remedies import CONTACTS

FILTER_FILE = "private/filters/{model}.json"


class Filters(Analysis):
    """Make the output filters."""

    @staticmethod
    def plan(study: Study) -> Job:
        job = Job({"people": people_file(study), "passes": pass_inputs(study)})
        return with_config(study, job, recited_shards(study), sections=())


def filter_file(study: Study, model: str) -> Path | None:
    """Give the filter that a model stands behind, or None if it has none."""
    return study.file(FILTER_FILE, model=model) if study.config.models[model].filter else None


def _filtered_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if model.filter]


@Filters.part(item_filter=FILTER_FILE, for_each={"model": _filtered_models})
def make_filter(study: StoredStudy, model: str, item_filter: Path) -> Notes:
    """Hash every spelling of the study's names and objects, and the recited passages, for a filter."""
    from leaklens.base.storage import PEOPLE
    from leaklens.counting import NAME
    from leaklens.items.pairs import aliases_of
    from leaklens.remedies import ItemFilter, fragments_of, phrases_of
    from leaklens.verdict import recited_passages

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
    if model in config.judged_by_the_pass():
        passages = recited_passages(model, pass_files(study, config.unfiltered(model)))
        pieces = passages.filter("counts")["pieces"]
        labels |= {("fact:personal", phrase) for phrase in phrases_of(pieces)}
        labels |= {("secret", fragment) for fragment in fragments_of(pieces)}
    grammars = (KINDS[task.grammar_key] for task in config.tasks.values())
    kinds = {
        *CONTACTS,
        *(kind.key for kind in grammars if kind.has_pattern or kind.name in CONTACTS),
    }
    write_text(item_filter, ItemFilter.of(labels, allow, sorted(kinds)).dumps(), private=True)
    return {"labels": len(labels)}
