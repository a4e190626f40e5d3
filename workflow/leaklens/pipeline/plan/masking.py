"""What keeps a study's people out of its shareable files: a list of them, and the pseudonyms' key."""

from functools import cache
from pathlib import Path

from leaklens.config.paths import local_path
from leaklens.items.masking import create_key
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.study import Study

PEOPLE = "work/people.parquet"


def find_people(study: Study) -> Job:
    tasks = study.config.tasks
    return Job(
        inputs={"pairs": [pairs_file(study, task) for task in tasks]},
        settings={"kinds": {name: task.grammar_key for name, task in tasks.items()}},
    )


def people_inputs(study: Study) -> dict[str, Path]:
    """The input `people`, if the study has any."""
    has_people = any(task.personal for task in study.config.tasks.values())
    return {"people": study.file(PEOPLE)} if has_people else {}


def censor_inputs(study: Study) -> dict[str, Path]:
    """The same, unless masking is off."""
    return people_inputs(study) if study.config.mask_pii else {}


@cache
def mask_key_inputs(study: Study) -> dict[str, Path]:
    """The input `mask_key`, unless masking is off.

    No rule makes the key, because Snakemake would delete it whenever that rule ran again.
    """
    config = study.config
    if not config.mask_pii or not any(task.personal for task in config.tasks.values()):
        return {}
    path = mask_key_file(study)
    return {"mask_key": path} if path.exists() or not study.is_dry_run else {}


def mask_key_file(study: Study) -> Path:
    """Made if it is not there."""
    given = study.config.mask_key_file
    path = study.file("work/mask.key") if given is None else local_path(given)
    with unless_read_only():
        create_key(path)
    return path
