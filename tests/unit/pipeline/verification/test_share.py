"""What `share` takes for a personal label in a file."""

import json

import polars as pl
import pytest

from leaklens.pipeline.verification.share import _found

PEOPLE = pl.DataFrame(
    [
        ("staff", "email", 0, "Zoë Marsh", "zm77@example.org"),
        ("staff", "email", 1, "王芳", "wf@example.org"),
        ("records", "identifier", 2, "Ida Oak", "12345678901234567890123"),
        ("records", "identifier", 3, "Bo", "536396"),
        ("records", "identifier", 4, "Al Fox", "160"),
        ("keys", "identifier", 5, "", "ab" * 20),
    ],
    ["task", "kind", "pair_id", "subject", "object"],
    orient="row",
)


def pairs_in(folder, name, content, allowed=()):
    (folder / name).write_text(content, encoding="utf-8")
    return [int(line.split()[5]) for line in _found([PEOPLE], folder, [name], allowed)]


@pytest.mark.parametrize(
    ("name", "content", "pair"),
    [
        ("a.json", json.dumps({"warnings": ["Zoe_Marsh.txt was not read"]}), 0),
        ("a.html", "<p>zm77&#64;example.org</p>", 0),
        ("a.csv", "note\nzm77 [at] example [dot] org\n", 0),
        ("a.csv", "note\n请问王芳\n", 1),
        ("a.json", json.dumps(["12345678901234567890123"]), 2),
        ("a.csv", "level\n1\n536396\n", 3),
        ("a.csv", f"commit\n{'ab' * 20}\n", 5),
    ],
)
def test_a_label_is_found_in_any_spelling_and_column(tmp_path, name, content, pair):
    assert pairs_in(tmp_path, name, content) == [pair]


def test_counts_short_numbers_and_allowed_words_are_no_labels(tmp_path):
    assert not pairs_in(tmp_path, "a.csv", "characters,pairs,share,by\n536396,160,0.536396,Bo\n")
    assert not pairs_in(tmp_path, "a.csv", "tree\nIda Oak\n", allowed=["ida oak"])
