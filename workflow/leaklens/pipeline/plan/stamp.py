"""A file that every cheap job depends on, and that is written anew when they must all run again.

Snakemake does not see a change in an imported module. And without its own records in .snakemake, it
does not see a changed setting either. So the content stands for the library's code, for those
records, for the mask key, and for any style of matplotlib.
"""

import hashlib
import secrets
from functools import cache
from pathlib import Path

from leaklens.base import InputError, content_key
from leaklens.base.locations import PACKAGE
from leaklens.base.storage import create_once, write_text
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.mask_key import mask_key_if_used
from leaklens.pipeline.plan.study import RERUN_TRIGGERS, Study

_RECORDS_TOKEN = Path(".snakemake/metadata/.leaklens")
_DRY_STAMP = Path(".snakemake/leaklens/stamp")  # For a dry run on results that are read-only.
_CODE_SUFFIXES = {".py", ".css", ".html", ".j2", ".js"}


@cache
def stamp_file(study: Study) -> Path:
    """Bring the stamp up to date, and give its path.

    No rule makes it, because Snakemake does not remake a missing input of a finished job.
    """
    if missing := RERUN_TRIGGERS - study.rerun_triggers():
        raise InputError(
            f"--rerun-triggers lacks {' and '.join(sorted(missing))}, so a changed config could "
            "leave old numbers in place. Give `--rerun-triggers mtime params input`. Finished scans "
            "and generations are kept."
        )
    create_once(_RECORDS_TOKEN, secrets.token_hex(8))
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*")):
        if path.suffix in _CODE_SUFFIXES:
            digest.update(path.read_bytes())
    if key_file := mask_key_if_used(study):
        digest.update(key_file.read_bytes() if key_file.exists() else b"")
    for style in study.config.figures.files():
        digest.update(style.read_bytes())
    key = content_key(digest.hexdigest(), _RECORDS_TOKEN.read_text())
    stamp = study.file("work/stamp")
    if stamp.exists() and stamp.read_text().startswith(key):
        return stamp
    # Snakemake passes over a newer input whose content it has seen before.
    text = f"{key} {secrets.token_hex(8)}"
    with unless_read_only():
        write_text(stamp, text)
        return stamp
    write_text(_DRY_STAMP, text)
    return _DRY_STAMP
