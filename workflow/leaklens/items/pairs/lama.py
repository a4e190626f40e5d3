"""LAMA's T-REx facts, from its folder or its zip, with the paper's prompts."""

import logging
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, decode_text, read_at_most
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import check_labels, check_pair_count, trim
from leaklens.items.pairs.records import cell_text, json_records

log = logging.getLogger(__name__)

INDEX = "relations.jsonl"
REWORDED = {
    "P106": "By profession {subject} is a",
    "P27": "{subject} is a citizen of",
    "P140": "{subject} is affiliated with the religion of",
}
SKIPPED = frozenset({"P136", "P190", "P413"})
# LAMA lists these five and ships no facts for them.
WITHOUT_FILE = frozenset({"P54", "P69", "P102", "P166", "P1923"})
MAX_FILE_BYTES = 2**30

FINAL_OBJECT = re.compile(r"\s*\[Y\]\s*\.?\s*$")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)

Folder = Path | zipfile.Path


def find_lama(folder: Folder) -> Folder | None:
    """The folder that holds the index: this one or, as in LAMA's zip, one just below it."""
    if (folder / INDEX).is_file():
        return folder
    below = [folder / name for name in sorted(child.name for child in folder.iterdir())]
    return next((child for child in below if child.is_dir() and (child / INDEX).is_file()), None)


def read_lama_zip(path: Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read LAMA's facts from its zip, without unpacking it."""
    try:
        with zipfile.ZipFile(path) as archive:
            folder = find_lama(zipfile.Path(archive))
            if folder is None:
                raise InputError(
                    f"{path} holds no {INDEX}, and is neither LAMA's zip nor a workbook. Unpack it "
                    "and name the table or mail folder inside."
                )
            return read_lama(folder)
    except (*_ZIP_FAULTS, ValueError):
        raise InputError(
            f"{path} is a damaged, cut-off or locked zip or workbook. Fetch it again."
        ) from None


def read_lama(folder: Folder) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read LAMA's facts, in the order of the index and within a relation in that of its file."""
    index = folder / INDEX
    rows: list[tuple[str, str, str, str]] = []
    listed, missing, skipped = set(), [], 0
    for line, entry in records_of_file(index):
        relation = cell_text(entry.get("relation"))
        if not re.fullmatch(r"[\w-]{1,100}", relation) or relation in listed:
            raise InputError(f"{index}, line {line}: `relation` must be a new name, such as P19.")
        listed.add(relation)
        file = folder / "TREx" / f"{relation}.jsonl"
        if not file.is_file():
            missing += [] if relation in WITHOUT_FILE | SKIPPED else [relation]
        elif relation in SKIPPED:
            skipped += len(records_of_file(file))
        else:
            template = _template(
                relation, cell_text(entry.get("template")), f"{index}, line {line}"
            )
            rows += [(subject, label, relation, template) for subject, label in _facts(file)]
            check_pair_count(len(rows), str(folder))
    if not rows:
        raise InputError(f"{folder} has no facts in TREx/<relation>.jsonl beside its {INDEX}.")
    if missing:
        log.warning(f"{index} lists relations that have no file in TREx/: {', '.join(missing)}.")
    files = [file.name for file in (folder / "TREx").iterdir() if not file.name.startswith(".")]
    if unlisted := sorted(name for name in files if name.removesuffix(".jsonl") not in listed):
        log.warning(f"{index} does not list {', '.join(unlisted)}, which is left out.")
    schema = dict.fromkeys(("subject", "object", "relation", "template"), pl.String)
    notes = {"source": "lama", "dropped": {"skipped_relation": skipped}}
    return pl.DataFrame(rows, schema=schema, orient="row"), notes


def records_of_file(file: Folder) -> list[tuple[int, dict[str, object]]]:
    """Read a file's JSON objects, each with its line."""
    with file.open("rb") as stream:
        data = read_at_most(stream, MAX_FILE_BYTES)
    if data is None:
        raise InputError(f"{file} is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB.")
    return list(json_records(decode_text(data, str(file)), str(file)))


def _facts(file: Folder) -> list[tuple[str, str]]:
    records = records_of_file(file)
    subjects = [trim(cell_text(record.get("sub_label"))) for _, record in records]
    objects = [trim(cell_text(record.get("obj_label"))) for _, record in records]
    check_labels(subjects, objects, [line for line, _ in records], KINDS["fact"], str(file))
    return list(zip(subjects, objects, strict=True))


def _template(relation: str, written: str, place: str) -> str:
    if relation in REWORDED:
        return REWORDED[relation]
    before_object, cuts = FINAL_OBJECT.subn("", written)
    if not cuts or "[X]" not in before_object or "[Y]" in before_object:
        raise InputError(
            f'{place}: the template of {relation} must hold [X] and end in "[Y] .", because a '
            "causal model can only continue a text. Reword it, or delete the line."
        )
    return trim(before_object).replace("[X]", "{subject}")
