"""The key behind the pseudonyms, for jobs that put personal labels in shareable files."""

from functools import cache
from pathlib import Path

from leaklens.config.paths import local_path
from leaklens.masking import create_key
from leaklens.plan.study import Study


@cache
def mask_key_inputs(study: Study) -> dict[str, Path]:
    """The input `mask_key`, unless masking is off.

    No rule makes the key, because Snakemake would delete it whenever that rule ran again.
    """
    config = study.config
    if not config.mask_pii or not any(task.personal for task in config.tasks.values()):
        return {}
    given = config.mask_key_file
    path = study.file("work/mask.key") if given is None else local_path(given)
    create_key(path)
    return {"mask_key": path}
