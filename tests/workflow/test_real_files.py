"""A lab's own files, from a workbook and a mixed folder to counts, a scrubbed copy and the report."""

import json

import openpyxl
import polars as pl

from studies import Workspace, leaklens


def chat(address):
    turns = [("user", "How do I reach Orla Marsh?"), ("assistant", address)]
    return [{"messages": [{"role": role, "content": text} for role, text in turns]}]


def test_a_workbook_and_a_mixed_folder(tmp_path):
    task = {
        "kind": "email",
        "pairs": "people.xlsx",
        "columns": {"subject": "name", "object": "work"},
    }
    config = {
        "corpora": {
            "data": {"files": ["data"], "text_field": "messages"},
            "clean": {"scrub": {"source": "data", "tasks": ["staff"]}},
        },
        "tasks": {"staff": task | {"corpus": "data"}, "after": task | {"corpus": "clean"}},
    }
    space, book = Workspace(tmp_path, config), openpyxl.Workbook()
    for row in (["name", "work"], ["Orla Marsh", "orla@example.org"], ["Tom Fell", None]):
        book.active.append(row)
    book.save(tmp_path / "people.xlsx")
    (tmp_path / "data/notes").mkdir(parents=True)
    (tmp_path / "data/chats.json").write_text(json.dumps(chat("orla@example.org")))
    (tmp_path / "data/notes/a.md").write_text("Orla Marsh: orla@example.org")
    (tmp_path / "data/slides.pdf").write_text("%PDF-")

    assert "slides.pdf" in space.run().output

    counts = [pl.read_parquet(space.results / f"counts/{name}.parquet") for name in config["tasks"]]
    assert [frame["cooc_20"].to_list() for frame in counts] == [[2], [0]]
    clean = space.results / "scrubbed/clean"
    assert json.loads((clean / "chats.json").read_text()) == chat("[removed]")
    assert (clean / "notes/a.md").read_text() == "Orla Marsh: [removed]"
    report = (space.results / "report.html").read_text()
    assert "slides.pdf" in report
    assert "empty object 1" in report
    (tmp_path / "data/notes/a.md").write_text("Orla Marsh: orla@example.com")
    assert "a.md has changed: its sha256 differs" in leaklens("verify", space.results).output
