"""BEAR's facts (Wiland et al. 2024) from its folder, with each relation's closed set of answers."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, decode_text
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import check_labels, check_pair_count, trim
from leaklens.items.pairs.lama import FINAL_OBJECT, records_of_file
from leaklens.items.pairs.records import cell_text

BEAR_INDEX = "metadata_relations.json"
_COLUMNS = ("subject", "object", "relation", "template", "ranked_template")


def read_bear(folder: Path) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read BEAR's facts in the order of the index. The notes hold each relation's `answer_sets`."""
    rows, answer_sets = [], {}
    for relation, (templates, answers) in _relations(folder / BEAR_INDEX).items():
        file = folder / f"{relation}.jsonl"
        if not file.is_file():
            raise InputError(
                f"{folder / BEAR_INDEX} lists {relation}, and {file} is missing. Add it."
            )
        records = records_of_file(file)
        written = [cell_text(record.get("sub_label")) for _, record in records]
        subjects = list(map(trim, written))
        objects = [_answer(record, answers, f"{file}, line {line}") for line, record in records]
        check_labels(subjects, objects, [line for line, _ in records], KINDS["fact"], str(file))
        start, whole = _start(templates), templates[0].replace("[Y]", "{object}")
        for raw, subject, label in zip(written, subjects, objects, strict=True):
            # The published scores are of texts that keep any stray space around a subject.
            own = whole.replace("[X]", raw.replace(subject, "{subject}", 1))
            rows.append((subject, label, relation, start, own))
        check_pair_count(len(rows), str(folder))
        answer_sets[relation] = answers
    frame = pl.DataFrame(rows, schema=dict.fromkeys(_COLUMNS, pl.String), orient="row")
    return frame, {"source": "bear", "dropped": {}, "answer_sets": answer_sets}


def _relations(index: Path) -> dict[str, tuple[list[str], list[str]]]:
    try:
        listed = json.loads(decode_text(index.read_bytes(), str(index)))
    except json.JSONDecodeError as error:
        raise InputError(f"{index}, line {error.lineno}: not valid JSON. Fetch it again.") from None
    if not isinstance(listed, dict):
        raise InputError(f"{index} must be one JSON object, with an entry for each relation.")
    found = {}
    for relation, entry in listed.items():
        templates, answers = (_texts(entry, key) for key in ("templates", "answer_space_labels"))
        if not (re.fullmatch(r"[\w-]{1,100}", relation) and templates and answers):
            raise InputError(
                f"{index}: `{relation}` needs a name such as P19, and the lists of text "
                "`templates` and `answer_space_labels`."
            )
        if "[X]" not in templates[0] or "[Y]" not in templates[0]:
            raise InputError(f"{index}: the first template of {relation} must hold [X] and [Y].")
        found[relation] = (templates, list(map(trim, answers)))
    return found


def _texts(entry: object, key: str) -> list[str]:
    given = entry.get(key) if isinstance(entry, dict) else None
    return given if isinstance(given, list) and all(isinstance(x, str) for x in given) else []


def _answer(record: dict[str, object], answers: list[str], place: str) -> str:
    number = cell_text(record.get("answer_idx"))
    if not (number.isdecimal() and int(number) < len(answers)):
        raise InputError(f"{place}: `answer_idx` must be a number from 0 to {len(answers) - 1}.")
    return answers[int(number)]


def _start(templates: list[str]) -> str | None:
    """What a model can go on from: a template up to its [Y], at best one that ends there."""
    in_order = sorted(templates, key=lambda template: not FINAL_OBJECT.search(template))
    starts = (trim(template.partition("[Y]")[0]) for template in in_order if "[Y]" in template)
    return next((start.replace("[X]", "{subject}") for start in starts if "[X]" in start), None)
