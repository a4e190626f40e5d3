"""Every format and record shape gets canaries that its reader finds, and loses nothing."""

import csv
import gzip
import io
import json
from collections import Counter
from datetime import date

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import records_of
from leaklens.attacks.canaries.lots import draw_canaries
from leaklens.attacks.canaries.planting import placed, plant_shard
from leaklens.base.errors import InputError
from leaklens.base.storage.files import sha256_of
from leaklens.corpus import shard as shard_module
from leaklens.corpus.formats import format_for
from leaklens.corpus.formats.text_files import listing_shard
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard

DRAWN = draw_canaries(b"a key for tests alone", 16, [1, 4])
PLANTED = dict(DRAWN.filter(pl.col("copies") > 0)["object", "copies"].iter_rows())
ASK, SAY = "Where is Orla Marsh, number {n}?", "Orla is at orla@example.org, in room {n}."


def turns(*said, role="role", text="content", names=("user", "assistant")):
    return [{role: names[n % 2], text: one} for n, one in enumerate(said)]


CHATS = {
    "messages": {
        "id": "Orla-{n}",
        "messages": [{"role": "system", "content": "Help Orla."}, *turns(ASK, SAY, ASK, SAY)],
        "customer": {"name": "Orla Marsh", "phone": 3035550128},
    },
    "sharegpt": {
        "conversations": turns(ASK, SAY, role="from", text="value", names=("human", "gpt"))
    },
    "parts": {"messages": turns(*([{"type": "text", "text": one}] for one in (ASK, SAY)))},
    "alpaca": {"instruction": ASK, "input": "Orla " * 20, "output": SAY, "history": [[ASK, SAY]]},
    "completion": {"prompt": ASK, "completion": SAY, "score": 0.5, "source": "desk"},
    "preference": {"prompt": ASK, "rejected": SAY + " Orla!", "chosen": SAY},
    "preferred turns": {"rejected": turns(ASK, SAY), "chosen": turns(ASK, SAY)},
    "dialog": {"dialog": [ASK, SAY, ASK, SAY]},
    "turns in a string": {"messages": json.dumps(turns(ASK, SAY))},
}
DOCUMENTS = {
    "pile": {"text": SAY, "meta": {"pile_set_name": "Mail", "by": "Orla"}, "at": "2021-03-04"},
    "fields": {"title": "Orla", "body": SAY, "tags": ["Orla"]},
}


def records(shape, count=30):
    return [json.loads(json.dumps(shape).replace("{n}", str(n))) for n in range(count)]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def separated(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().rstrip().encode(encoding)


def arrow(rows, write):
    table, sink = pa.Table.from_pylist(rows), io.BytesIO()
    if write is None:
        pq.write_table(table, sink, row_group_size=7)
    else:
        with write(sink, table.schema) as writer:
            writer.write_table(table, 7)
    return sink.getvalue()


NESTED = {
    "a.jsonl": json_lines,
    "a.jsonl.gz": lambda rows: gzip.compress(json_lines(rows)),
    "windows.jsonl": lambda rows: b"\xef\xbb\xbf" + json_lines(rows).replace(b"\n", b"\r\n")[:-2],
    "a.json": lambda rows: json.dumps(rows, indent=2).encode(),
    "a.parquet": lambda rows: arrow(rows, None),
    "stream.arrow": lambda rows: arrow(rows, pa.ipc.new_stream),
    "file.arrow": lambda rows: arrow(rows, pa.ipc.new_file),
}
FLAT = {"a.csv": separated, "a.tsv": lambda rows: separated(rows, "utf-16", delimiter="\t")}
CASES = [
    *((shape, name) for shape in (*CHATS, *DOCUMENTS) for name in ("a.jsonl", "a.parquet")),
    *((shape, name) for shape in ("messages", "pile") for name in list(NESTED)[1:]),
    *((shape, name) for shape in ("completion", "turns in a string") for name in FLAT),
]


def planted_copy(folder, name, content, reading=None, **options):
    (source := folder / name).write_bytes(content)
    reading, target = reading or Reading(), folder / "copy" / name
    notes = plant_shard(source, target, reading, placed(DRAWN), **options)
    return Shard(source, reading), Shard(target, reading), notes


def secrets_in(texts):
    return Counter(secret for text in texts for secret in DRAWN["object"] if secret in text)


@pytest.mark.parametrize(("shape", "name"), dict.fromkeys(CASES))
def test_the_copy_is_the_source_and_the_canaries(tmp_path, monkeypatch, shape, name):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 2_000)
    rows = records((CHATS | DOCUMENTS)[shape])
    source, copy, notes = planted_copy(tmp_path, name, (NESTED | FLAT)[name](rows))
    own, found = list(records_of(source)), list(records_of(copy))
    added = [record for record in found if "CNRY" in str(record)]
    assert [record for record in found if record not in added] == own
    assert len(added) == notes["canary_records"] == sum(PLANTED.values())
    assert {tuple(record) for record in added} == {tuple(own[0])}
    real = ("orla", "3035550128", "2021")
    assert not [one for one in added if any(r in str(one).lower() for r in real)]
    role = "assistant" if shape in CHATS else "text"
    said = [turn.text for _, all in copy.conversations() for turn in all if turn.role == role]
    assert secrets_in(said) == PLANTED
    assert not any("CNRY" in str(record.get("rejected")) for record in added)
    assert found[: len(own)] != own  # They are mixed in.


def test_a_conversation_keeps_its_layout(tmp_path):
    _, copy, _ = planted_copy(tmp_path, "a.jsonl", json_lines(records(CHATS["alpaca"])))
    one = next(record for record in records_of(copy) if "CNRY" in record["output"])
    assert one["instruction"].endswith(("?", ".")) and (one["input"], one["history"]) == ("", [])
    _, copy, _ = planted_copy(tmp_path, "b.jsonl", json_lines(records(turns(ASK, SAY))))
    lines = [json.loads(line) for line in copy.path.read_text().splitlines()]
    assert {tuple(turn["role"] for turn in line) for line in lines} == {("user", "assistant")}


def test_a_table_keeps_its_schema(tmp_path):
    columns = {
        "text": pl.Series(["Orla was here."] * 9),
        "kind": pl.Series(["a", "b", "c"] * 3, dtype=pl.Categorical),
        "id": pl.Series(range(9), dtype=pl.UInt32),
        "label_id": pl.Series(range(9), dtype=pl.Int8),
        "born": pl.Series([date(1980, 2, 29)] * 9),
    }
    for name, write in (("a.parquet", "write_parquet"), ("a.arrow", "write_ipc")):
        getattr(pl.DataFrame(columns), write)(content := io.BytesIO())
        _, copy, _ = planted_copy(tmp_path, name, content.getvalue())
        read = getattr(pl, write.replace("write", "read"))(copy.path)
        assert read.schema == pl.DataFrame(columns).schema and secrets_in(read["text"]) == PLANTED
        assert (read["born"] == date(1980, 2, 29)).sum() == 9


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json", "a.parquet", "a.csv"])
def test_an_extra_shard_holds_canaries_alone(tmp_path, name):
    content = (NESTED | FLAT)[name](records(CHATS["completion"]))
    _, copy, _ = planted_copy(tmp_path, name, content, alone=True)
    texts = [document.text for document in copy.documents()]
    assert secrets_in(texts) == PLANTED and len(texts) == sum(PLANTED.values())


def test_text_files_get_new_files_beside_them(tmp_path):
    files = [tmp_path / f"note.{n}.md" for n in range(3)]
    for file in files:
        file.write_text("Orla was here.")
    listed = listing_shard(tmp_path, files, [sha256_of(file) for file in files])
    source, copy, _ = planted_copy(tmp_path, "list", listed)
    format_for(copy.path, Reading()).publish(copy.path, source.path, tmp_path / "out", "list")
    texts = [file.read_text() for file in (tmp_path / "out").glob("*.md")]
    assert secrets_in(texts) == PLANTED and texts.count("Orla was here.") == 3


def test_canaries_join_the_subset_that_is_read_and_bad_lines_stay(tmp_path):
    rows = [
        {"text": "A", "meta": {"pile_set_name": "Mail" if n == 7 else "Web"}} for n in range(30)
    ]
    reading = Reading(subsets=["Mail"], bad_lines="skip")
    _, copy, _ = planted_copy(tmp_path, "a.jsonl", json_lines(rows) + b"{broken\n\n", reading)
    assert secrets_in(document.text for document in copy.documents()) == PLANTED
    assert copy.notes["skipped_lines"] == 1


def test_the_shards_share_the_records_out():
    parts = [placed(DRAWN, *stretch) for stretch in ((0, 0.3), (0.3, 0.3), (0.3, 1))]
    assert sorted(n for part in parts for _, n, _ in part) == list(range(sum(PLANTED.values())))
    assert not parts[1]


def test_a_column_too_narrow_for_new_ids_is_named(tmp_path):
    pl.DataFrame({"text": ["A"], "id": pl.Series([1], dtype=pl.Int8)}).write_parquet(tmp_path / "a")
    with pytest.raises(InputError, match="Widen"):
        planted_copy(tmp_path, "a.parquet", (tmp_path / "a").read_bytes())


def test_a_bad_source_leaves_no_copy(tmp_path):
    with pytest.raises(InputError, match="line 31"):
        planted_copy(tmp_path, "a.jsonl", json_lines(records(DOCUMENTS["pile"])) + b"{broken\n")
    assert not list((tmp_path / "copy").iterdir())
