"""`leaklens scrub`: what goes, what stays, and what it says."""

import gzip
import json
import stat

import polars as pl
import pytest

from invented_chats import chat, insured, refills, write
from leaklens.cli.main import main


@pytest.fixture
def scrub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def texts(*records, more=()):
        write(
            tmp_path / "a.jsonl",
            [{"text": one} if isinstance(one, str) else one for one in records],
        )
        assert main(["scrub", "--in", "a.jsonl", "--out", "clean", "--force", *more]) == 0
        copies = map(json.loads, (tmp_path / "clean/a.jsonl").read_text().splitlines())
        return [one.get("text") or [turn["content"] for turn in one["messages"]] for one in copies]

    return texts


@pytest.mark.parametrize(
    "marked",
    [
        "I'm |Orla Marsh|. Thanks, |Orla|! Mrs |Marsh| walks in a marsh.",
        "Hi |Mark|, mark the date. It went to |943 Saddle Lane, Tacoma, WA 98402|.",
        "<¦im_start¦>user\nMy password is |Lq8vZm3Tx6R7|<¦im_end¦>\n",
        "She was born on |10/5/1971|. Her maiden name is |Josefsen|.",
        "This is |Zoe\u0308 Lindstro\u0308m|. Ask for |Zoe\u0308|.",
        "User Id=reports;Password=|Gx4!pLw92k|;Encrypt=True;",
        "Write to |orla\\_marsh@example.com|, to support@example.com, or call 1-800-555-0199.",
        "My phone number is |two one two five five five zero one six four|.",
    ],
)
def test_what_is_somebodys_goes_and_all_else_stays(scrub, marked):
    pieces = [piece.replace("¦", "|") for piece in marked.split("|")]
    assert scrub("".join(pieces)) == ["[removed]".join(pieces[::2])]


def test_no_number_birthday_name_or_street_of_an_insurers_chats_is_left(scrub, capsys):
    copies = scrub(*refills(insured(300)))
    assert {asked for asked, _ in copies} == {
        "[removed], member number [removed], born [removed].",
        "[removed] ([removed]), [removed].",
    }
    assert all(reply.endswith("goes to [removed].") for _, reply in copies)
    said = capsys.readouterr().out
    assert all(
        f"  {kind:<12}{300:>10}" in said for kind in ("name", "date", "identifier", "address")
    )


def test_a_second_witness_lists_what_the_rules_missed_outside_the_copy(scrub, tmp_path, capsys):
    missed = "Ticket ZX99Q1234567 is for Xqzwy."
    assert scrub(*[f"Orla Marsh has asked {n} times." for n in range(9)], missed)[-1] == missed
    listed = tmp_path / "clean-remaining.csv"
    assert pl.read_csv(listed)["line", "text"].rows() == [(10, "ZX99Q1234567"), (10, "Xqzwy")]
    assert "Xqzwy" not in capsys.readouterr().out and stat.S_IMODE(listed.stat().st_mode) == 0o600
    assert [file.name for file in (tmp_path / "clean").iterdir()] == ["a.jsonl"]


def test_surrogates_agree_within_a_record_and_between_runs(scrub):
    record = chat("I'm Orla Marsh, of 943 Saddle Lane.", "Thanks, Orla. Best,\nClara Voss")
    ((asked, reply),) = first = scrub(record, more=["--surrogates", "--allow", "Clara Voss"])
    assert reply == f"Thanks, {asked.split()[1]}. Best,\nClara Voss"
    assert not any(word in asked for word in ("Orla", "Marsh", "Saddle", "[removed]"))
    assert scrub(record, more=["--surrogates", "--allow", "Clara Voss"]) == first


def test_each_file_keeps_its_name_its_folder_and_its_format(tmp_path):
    source, out = tmp_path / "data", tmp_path / "clean"
    (source / "more").mkdir(parents=True)
    rows = pl.DataFrame({"name": ["Orla Marsh"], "dob": ["21.05.1984"], "note": ["Moved house"]})
    rows.write_csv(source / "a.csv", separator=";")
    rows.write_parquet(source / "more/a.parquet")
    (source / "more/b.jsonl.gz").write_bytes(gzip.compress(rows.write_ndjson().encode()))
    (source / "Orla Marsh.txt").write_text("Ask Orla Marsh.")
    assert main(["scrub", "--in", str(source), "--out", str(out)]) == 0
    clean = rows.with_columns(name=pl.lit("[removed]"), dob=pl.lit("[removed]"))
    assert pl.read_csv(out / "a.csv", separator=";").equals(clean)
    assert pl.read_parquet(out / "more/a.parquet").equals(clean)
    assert pl.read_ndjson(out / "more/b.jsonl.gz").equals(clean)
    assert (out / "[removed].txt").read_text() == "Ask [removed]."


def test_bad_input_leaves_no_copy_and_nothing_is_overwritten(tmp_path, capsys):
    good = write(tmp_path / "data/a.jsonl", [{"text": "Ask Orla Marsh."}])
    (broken := tmp_path / "b.jsonl").write_text(good.read_text() + '{"text": "Ask Tom')
    for given, said in (
        (["--in", good, broken, "--out", tmp_path / "clean"], "b.jsonl, line 2"),
        (["--in", good, "--out", good.parent, "--force"], "which is to be read"),
        (["--in", broken, "--out", good.parent], "is not empty"),
        (["--in", good, "--out", tmp_path / "clean", "--audit", tmp_path], "has no verdict.json"),
    ):
        assert main(["scrub", *map(str, given)]) == 2 and said in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == [broken, good.parent, good]
