"""`leaklens share`: the files that may leave the lab, searched once more before they do."""

import base64
import gzip
import html
import json
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from leaklens.base import InputError, require_extra
from leaklens.base.storage import PEOPLE, sha256_of
from leaklens.counting import Recognizer
from leaklens.pipeline.verification.check import SHARED_NOTE, Evidence, is_shareable
from leaklens.pipeline.verification.hashes import altered_outputs
from leaklens.pipeline.verification.manifest import read_manifest, results_folder
from leaklens.remedies import written_forms

SHORTEST_SEARCHED = 5
"""A shorter number, such as the record number 160, would be found in any table."""

_SHORTEST_WORD = 3  # In ASCII. Most Chinese names have two or three characters.
_COUNTED = "^(?:characters|bytes|parameters|documents|pair_id|queries|.*_count|cooc_.*)$"
"""Columns of large numbers that we work out, which would be taken for record numbers."""
_HASH = re.compile(r"(?=[0-9]*[a-f])[0-9a-f]{20,}")
_SHOW_EXAMPLES = ("report.html", "tables/output_filter_forms.csv")
"""The output filter's invented examples are the same in every study."""
_MOST_NAMED = 10
_PACKED = re.compile(r'data-block="([^"]*)">([^<]*)<')
_NO_TEXT = re.compile(r"data:image/[^\"]*|<(script|style)\b.*?</\1>", re.S)
_NOTE = """\
These are the shareable files of a leaklens study. Start with report.html; signoff.html is the
record for signing.
To check them, get the hash of manifest.json from whoever kept it, and run:
  leaklens verify THIS_FOLDER --expect SHA256
"""


def share(results: Path, out: Path, allowed: Collection[str] = ()) -> str:
    """Copy a study's shareable files to `out`, and give what to tell the user.

    `allowed` are labels that are also ordinary words.
    """
    require_extra("share")
    evidence = Evidence(results_folder(results), read_manifest(results))
    results, manifest = evidence.results, evidence.manifest
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is already there. Choose a new folder.")
    if not manifest.config["mask_pii"]:
        raise InputError("The study has `mask_pii: false`. Remove that, and run it again first.")
    names, people = list(filter(is_shareable, manifest.outputs)), _people(evidence)
    if problems := altered_outputs(results, manifest.outputs, [*names, *people]):
        raise InputError(_listed("The study is not as its manifest says. Run it again.", problems))
    labels = [PEOPLE.read(results / name) for name in people]
    if found := [*_found(labels, results, [*names, "manifest.json"], allowed)]:
        advice = (
            "Nothing was written, because personal labels stand in files to be shared. Rename the "
            "file, model or prompt that holds one. If a label is an ordinary word, give --allow LABEL."
        )
        raise InputError(_listed(advice, found))
    partial = out.with_name(f".{out.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    for name in (*names, "manifest.json"):
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(results / name, partial / name)
    (partial / SHARED_NOTE).write_text(_NOTE, encoding="utf-8")
    partial.replace(out)
    return (
        f"Wrote {len(names) + 1:,} files to {out}. None holds a label of the study's "
        f"{sum(map(len, labels)):,} personal pairs.\nGive the auditor the manifest's sha256 by another "
        f"way: {sha256_of(out / 'manifest.json')}"
    )


def texts_in(path: Path) -> Iterator[str]:
    """Yield all the text that a reader could get out of a shared file. A PNG shows what its PDF does."""
    if path.suffix == ".pdf":
        from pypdf import PdfReader

        reader = PdfReader(path)
        yield from (page.extract_text() for page in reader.pages)
        yield from map(str, (reader.metadata or {}).values())
    elif path.suffix == ".csv":
        yield from _cells(path.read_bytes())
    elif path.suffix == ".json":
        yield from _strings(json.loads(path.read_bytes()))
    elif path.suffix == ".html":
        page = path.read_text(encoding="utf-8")
        for name, packed in _PACKED.findall(page):
            data = gzip.decompress(base64.b64decode(packed))
            yield from (_cells(data) if name.endswith(".csv") else _strings(json.loads(data)))
        yield from map(html.unescape, re.split("(<[^>]*>)", _NO_TEXT.sub(" ", page)))
    elif path.suffix != ".png":
        yield path.read_text(encoding="utf-8", errors="replace")


def _people(evidence: Evidence) -> list[str]:
    names = [name for name, _ in evidence.made_by("find_people")]
    tasks = evidence.manifest.config["tasks"].values()
    if not names and any(task.get("personal", task["kind"] != "fact") for task in tasks):
        raise InputError(
            "An earlier leaklens made this study. Run it again first; no scan repeats."
        )
    return names


def _found(
    labels: list[pl.DataFrame], results: Path, names: list[str], allowed: Collection[str]
) -> Iterator[str]:
    harmless = {label.casefold() for label in allowed}
    examples = {cell for row in written_forms().iter_rows() for cell in row}
    for people in labels:
        recognizer = Recognizer(people)
        for name in names:
            own = {name, *texts_in(results / name)} - (
                examples if name in _SHOW_EXAMPLES else set()
            )
            texts = pl.Series(list(own), dtype=pl.String)
            rows = {
                found.row
                for text in texts.gather(list(recognizer.rows_in_each(texts)))
                for found in recognizer.find(text)
                if _is_telling(text, *found.span)
                and text[slice(*found.span)].casefold() not in harmless
            }
            pairs = people[sorted(rows)].unique("task", keep="first", maintain_order=True)
            for task, pair_id in pairs["task", "pair_id"].iter_rows():
                yield f"{name}: a label of pair {pair_id} of `{task}`"


def _is_telling(text: str, start: int, end: int) -> bool:
    """Whether a find is more than a piece of a hash, or a number or word that any table could hold."""
    written = text[start:end]
    shortest = _SHORTEST_WORD if any(map(str.isalpha, written)) else SHORTEST_SEARCHED
    if written.isascii() and len(written) < shortest:
        return False
    around = _HASH.finditer(text, max(start - 64, 0), end + 64)
    return not any(
        run.start() <= start and end <= run.end() and run[0] != written for run in around
    )


def _cells(table: bytes) -> Iterator[str]:
    cells = pl.read_csv(table, infer_schema=False)
    yield from cells.columns
    for column in cells.select(pl.exclude(_COUNTED)).get_columns():
        yield from column.drop_nulls().unique(maintain_order=True)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(inner)


def _listed(heading: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_NAMED:,} more"] if lines[_MOST_NAMED:] else []
    return "\n  ".join([heading, *lines[:_MOST_NAMED], *more])
