"""A file that every cheap job depends on, and whose name changes when they must all run again.

Snakemake does not see a change in an imported module. And without its own records in .snakemake, it
does not see a changed setting either. So the name stands for the library's code, for those records,
and for the mask key.
"""

import hashlib
import secrets
from functools import cache
from pathlib import Path

from leaklens.locations import PACKAGE
from leaklens.plan.masking import mask_key_inputs
from leaklens.plan.study import Study
from leaklens.settings import content_key
from leaklens.storage.files import create_once

STAMP = "work/stamps/{key}"
_RECORDS_TOKEN = Path(".snakemake/metadata/.leaklens")
_CODE_SUFFIXES = {".py", ".css", ".html", ".j2", ".js"}


@cache
def stamp_file(study: Study) -> Path:
    create_once(_RECORDS_TOKEN, secrets.token_hex(8))
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*")):
        if path.suffix in _CODE_SUFFIXES:
            digest.update(path.read_bytes())
    for key_file in mask_key_inputs(study).values():
        digest.update(key_file.read_bytes())
    return study.file(STAMP, key=content_key(digest.hexdigest(), _RECORDS_TOKEN.read_text()))
