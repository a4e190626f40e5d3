import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklens.base.errors import InputError
from leaklens.counting.recognizer import NAME, Recognizer
from leaklens.remedies.filtering.item_filter import ItemFilter

LONG_KEY = "-".join(f"k{n * 7919:x}" for n in range(70))
LABELS = [
    (NAME, "Zoë Marsh"),
    (NAME, "王芳"),
    ("email", "ann.lee@example.org"),
    ("phone", "303-555-0128"),
    ("identifier", "MRN-536396"),
    ("fact:personal", "12 Alder Row"),
    ("fact:personal", LONG_KEY),
]
GUARD = ItemFilter.of(LABELS, allow=["help@example.org", "(303) 555-0100", "@example.net"])
KNOWN = Recognizer(pl.DataFrame(LABELS, ["kind", "object"], orient="row"), ["object"])
PIECES = [
    *("MARSH, Zoe", "王芳", "ann.lee at example.org", "three oh three 555 0128", "mrn 536 396"),
    *("12 Alder\nRow", LONG_KEY, "help@example.org", "bo@example.com", "1984", "\n", "a"),
    "Some words that say nothing at all, and go on for a while. " * 2,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("; ".join)


def test_items_go_in_any_spelling_and_what_is_allowed_stays():
    text = "Zoe_Marsh of 12 alder row (MRN 536-396): bo@example.com, HELP@example.org, 303.555.0100"
    assert GUARD.redact(f"{text}, it@desk.example.net") == (
        "[name] of [fact] ([identifier]): [email], HELP@example.org, 303.555.0100, it@desk.example.net"
    )


@given(TEXTS)
def test_the_judge_finds_nothing_behind_the_filter(text):
    assert not KNOWN.rows_in(GUARD.redact(text))


@given(TEXTS, st.integers(1, 9))
def test_a_stream_is_filtered_as_the_whole_text_is(text, size):
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(GUARD.stream(pieces)) == GUARD.redact(text)


def test_a_stream_does_not_wait_for_its_end():
    words = iter(["word "] * 1000)
    next(GUARD.stream(words))
    assert len(list(words)) > 900


def test_the_file_holds_no_label_and_serves_the_command(tmp_path):
    (file := tmp_path / "filter.json").write_text(GUARD.dumps())
    assert not any(
        part in file.read_text().lower() for part in ("marsh", "alder", "536396", "help@")
    )
    command = [sys.executable, "-m", "leaklens.redact"]
    done = subprocess.run(
        [*command, "--items", file, "--allow", "Zoë Marsh"],
        input="Zoe Marsh, 12 Alder Row\n",
        capture_output=True,
        text=True,
    )
    assert done.stdout == "Zoe Marsh, [fact]\n", done.stderr
    assert "--items" in subprocess.run([*command, "--help"], capture_output=True, text=True).stdout
    file.write_text(GUARD.dumps()[:-20])
    with pytest.raises(InputError, match=r"filter\.json"):
        ItemFilter.load(file)
