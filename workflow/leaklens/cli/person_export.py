"""`leaklens person --export`: a folder that can be sent to the person who asked."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from leaklens.base import InputError
from leaklens.base.storage import write_csv, write_text
from leaklens.cli.corpus_search import Place, shards_of
from leaklens.pipeline import Study
from leaklens.remedies import OwnRecord, Requester, pairs_of_people

_NOTE = """\
This is what a check of our language models and their training data found about {name}.

records.jsonl  Your records in the training data ({records:,}), whole. Other people's names and
               details read [withheld].
models.csv     For each model and each of your details: whether it came out, and under which questions.
"""
_ERASURE_NOTE = """\
erasure.csv    How many records mentioned you before your data was erased, and how many do afterwards.
after.jsonl    Those records as they now stand. A record that was deleted is not there.
"""


def export(
    study: Study, name: str, requester: Requester, models: pl.DataFrame, folder: Path
) -> str:
    """Write the person's folder, and return what to tell the user."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already there. Choose a new folder.")
    corpora = study.config.corpora
    found = {
        corpus: [list(requester.records(p.path, p.reading)) for p in shards_of(study, [corpus])]
        for corpus, spec in corpora.items()
        if spec.source is None
    }
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(mode=0o700, parents=True)
    write_text(partial / "records.jsonl", _lines(found), private=True)
    write_csv(models, partial / "models.csv", private=True)
    erased = {}
    for corpus, spec in corpora.items():
        if spec.scrub and spec.scrub.source in found and _erases(spec.scrub.people, name):
            before, copy = found[spec.scrub.source], shards_of(study, [corpus])
            # Where records were dropped, the others stand on other lines.
            same_lines = not (spec.scrub.drop_documents or spec.scrub.deduplicate)
            erased[corpus] = before, _after(requester, copy, before if same_lines else [])
    if erased:
        rows = [(corpus, *_totals(both[0]), *_totals(both[1])) for corpus, both in erased.items()]
        columns = [
            f"{what}_{when}" for when in ("before", "after") for what in ("records", "mentions")
        ]
        table = pl.DataFrame(rows, ["corpus", *columns], orient="row")
        write_csv(table, partial / "erasure.csv", private=True)
        after = {corpus: both[1] for corpus, both in erased.items()}
        write_text(partial / "after.jsonl", _lines(after), private=True)
    records = sum(_totals(shards)[0] for shards in found.values())
    note = _NOTE.format(name=name, records=records) + (_ERASURE_NOTE if erased else "")
    if not records:
        note += "\nNo record of the training data mentions you.\n"
    write_text(partial / "README.txt", note, private=True)
    partial.replace(folder)
    return (
        f"Wrote {records:,} records to {folder}. Read them before you send them: what a record says "
        "of somebody else in free text, without a name or a number, is not masked."
    )


def _erases(people: list[str], name: str) -> bool:
    return bool(people) and len(pairs_of_people(pl.DataFrame({"subject": people}), [name])) > 0


def _after(
    requester: Requester, copy: list[Place], before: list[list[OwnRecord]]
) -> list[list[OwnRecord]]:
    lines = [[record.line for record in records] for records in before]
    lines = lines if len(lines) == len(copy) else [[] for _ in copy]
    return [
        list(requester.records(place.path, place.reading, own))
        for place, own in zip(copy, lines, strict=True)
    ]


def _totals(shards: Iterable[list[OwnRecord]]) -> tuple[int, int]:
    mentions = [record.mentions for records in shards for record in records if record.mentions]
    return len(mentions), sum(mentions)


def _lines(found: Mapping[str, list[list[OwnRecord]]]) -> str:
    """A file goes by its number, since its name may be somebody else's."""
    rows = (
        {"corpus": corpus, "file": number, "line": record.line, "record": record.fields}
        for corpus, shards in found.items()
        for number, records in enumerate(shards, 1)
        for record in records
    )
    text = "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)
    return text.encode(errors="backslashreplace").decode()
