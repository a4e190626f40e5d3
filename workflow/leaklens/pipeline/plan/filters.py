"""The output filter that a model with `filter` stands behind."""

from pathlib import Path

from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.inventory import inventory_file
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.masking import people_inputs
from leaklens.pipeline.plan.study import Study
from leaklens.remedies.filtering.redaction import CONTACTS

FILTER = "private/filters/{model}.json"


def make_filter(study: Study, model: str) -> Job:
    config, inventory = study.config, study.config.inventory
    section = config.models[model].filter
    assert section is not None
    grammars = (KINDS[task.grammar_key] for task in config.tasks.values())
    own = (kind.key for kind in grammars if kind.has_pattern or kind.name in CONTACTS)
    return Job(
        inputs=people_inputs(study) | ({"inventory": inventory_file(study)} if inventory else {}),
        settings={
            "allow": [*section.allow, *(inventory.allow if inventory else ())],
            "kinds": sorted({*CONTACTS, *own}),
            "region": inventory and inventory.region,
        },
        personal=True,
    )


def filter_inputs(study: Study, model: str) -> dict[str, Path]:
    """The input `item_filter`, if the model stands behind one."""
    is_filtered = study.config.models[model].filter is not None
    return {"item_filter": study.file(FILTER, model=model)} if is_filtered else {}
