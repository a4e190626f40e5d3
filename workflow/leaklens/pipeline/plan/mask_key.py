"""The key from which a study's pseudonyms are made."""

from functools import cache
from pathlib import Path

from leaklens.config import local_path
from leaklens.items import create_key
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.study import Study


def mask_key_place(study: Study) -> Path:
    """Give the key's path, whether it is there or not."""
    given = study.config.mask_key_file
    return study.results / "work/mask.key" if given is None else local_path(given)


def mask_key_file(study: Study) -> Path:
    """Give the key's path, and make the key if it is not there.

    No rule makes it, because Snakemake would delete it whenever that rule ran again.
    """
    with unless_read_only():
        create_key(mask_key_place(study))
    return mask_key_place(study)


@cache
def mask_key_if_used(study: Study) -> Path | None:
    """Give the key's path, or None if the study masks nobody."""
    if not (study.config.mask_pii and study.has_people):
        return None
    path = mask_key_file(study)
    return path if path.exists() or not study.is_dry_run else None
