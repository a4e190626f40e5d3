"""Each format gives the same documents, and `scrub` writes it back as its own libraries read it."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import tracemalloc

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from leaklens.base.errors import InputError
from leaklens.corpus import shard as shard_module
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target

ADDRESS = "orla@example.org"
TEXTS = [f'Zoë, "Z"; é\r\n{ADDRESS}', "dropped", "NA", "007", f"]}},{ADDRESS} \\"]
ROWS = [{"id": str(number), "text": text} for number, text in enumerate(TEXTS)]


def scrubber(label=ADDRESS, kind="email", only_with_subject=False):
    pairs = pl.DataFrame({"subject": ["Orla Marsh"], "object": [label]})
    return Scrubber([Target(pairs, KINDS[kind], "word")], "[removed]", only_with_subject)


def separated(delimiter, encoding="utf-8"):
    def write(rows):
        file = io.StringIO()
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
        return file.getvalue().encode(encoding)

    return write, lambda data: list(
        csv.DictReader(io.StringIO(data.decode(encoding), newline=""), delimiter=delimiter)
    )


def arrow(new_writer, read):
    def write(rows):
        table, file = pa.Table.from_pylist(rows), io.BytesIO()
        with new_writer(file, table.schema) as writer:
            writer.write_table(table)
        return file.getvalue()

    return write, lambda data: read(pa.BufferReader(data)).to_pylist()


def packed(form, pack, unpack):
    return lambda rows: pack(form[0](rows)), lambda data: form[1](unpack(data))


LINES = (
    lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    lambda data: list(map(json.loads, data.splitlines())),
)
ARRAY = (lambda rows: json.dumps(rows, indent=1, ensure_ascii=False).encode(), json.loads)
NESTING = {
    "a.ndjson": LINES,
    "a.jsonl.xz": packed(LINES, lambda data: lzma.compress(data, preset=0), lzma.decompress),
    "a.jsonl.bz2": packed(LINES, bz2.compress, bz2.decompress),
    "a.json": ARRAY,
    "a.json.zst": packed(ARRAY, zstandard.compress, lambda data: zstandard.decompress(data, 9999)),
    "stream.arrow": arrow(pa.ipc.new_stream, lambda file: pa.ipc.open_stream(file).read_all()),
    "file.arrow": arrow(pa.ipc.new_file, lambda file: pa.ipc.open_file(file).read_all()),
    "a.parquet": arrow(pq.ParquetWriter, pq.read_table),
}
FORMS = NESTING | {
    "a.csv": separated(","),
    "a.tsv": separated("\t"),
    "excel.csv": separated(";", "utf-8-sig"),
    "utf-16.tsv": separated("\t", "utf-16"),
    "windows.csv": separated(",", "cp1252"),
    "a.csv.gz": packed(separated(","), gzip.compress, gzip.decompress),
}


def texts_of(path, **reading):
    return [document.text for document in Shard(path, Reading(**reading)).documents()]


@pytest.mark.parametrize("batch_bytes", [9, 2**20])
@pytest.mark.parametrize("name", FORMS)
def test_texts_are_read_and_written_back(tmp_path, monkeypatch, name, batch_bytes):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", batch_bytes)
    (write, read), source, copy = FORMS[name], tmp_path / name, tmp_path / "0-key.shard"
    source.write_bytes(write(ROWS))
    assert texts_of(source) == TEXTS
    later = [one.text for batch in Shard(source, Reading()).batches(3) for one in batch.documents()]
    assert later == TEXTS[3:]

    notes = scrub_shard(source, copy, Reading(), scrubber(), drop={2})

    kept = [row | {"text": row["text"].replace(ADDRESS, "[removed]")} for row in ROWS]
    del kept[1]
    assert read(copy.read_bytes()) == kept
    assert texts_of(copy) == [row["text"] for row in kept]
    assert (notes["replacements"], notes["bytes"]) == (2, source.stat().st_size)
    scrub_shard(source, copy, Reading(), scrubber(), drop=range(9))
    assert texts_of(copy) == []


def chat(address):
    call = {"name": "send", "arguments": json.dumps({"to": f"Zoë\n{address}"}, ensure_ascii=False)}
    turns = [
        {"role": "user", "content": "Who is Orla Marsh?", "tool_calls": None},
        {"role": "assistant", "content": f"{address}.", "tool_calls": [{"function": call}]},
    ]
    return {"messages": turns, "id": 1}


@pytest.mark.parametrize("name", NESTING)
def test_a_conversation_is_scrubbed_as_one_document_and_keeps_its_turns(tmp_path, name):
    (write, read), source, copy = FORMS[name], tmp_path / name, tmp_path / "copy"
    stranger = chat(ADDRESS)
    stranger["messages"][0]["content"] = "Who else?"
    source.write_bytes(write([chat(ADDRESS), stranger]))
    scrub_shard(source, copy, Reading(text_field="messages"), scrubber(only_with_subject=True))
    assert read(copy.read_bytes()) == [chat("[removed]"), stranger]


@pytest.mark.parametrize("name", ["stream.arrow", "a.parquet"])
def test_turns_that_datasets_stores_as_json(tmp_path, name):
    def table(address):
        turns = [json.dumps(turn, ensure_ascii=False) for turn in chat(address)["messages"]]
        return pa.table({"messages": pa.array([turns, []]).cast(pa.list_(pa.json_()))})

    source, copy, stored = tmp_path / name, tmp_path / "copy", table(ADDRESS)
    new_writer = pq.ParquetWriter if name == "a.parquet" else pa.ipc.new_stream
    with new_writer(source, stored.schema) as writer:
        writer.write_table(stored)
    scrub_shard(source, copy, Reading(text_field="messages"), scrubber())
    assert FORMS[name][1](copy.read_bytes()) == table("[removed]").to_pylist()


@pytest.mark.parametrize("name", ["a.json", "a.csv", "stream.arrow"])
def test_each_of_several_fields_is_scrubbed(tmp_path, name):
    (write, read), source, copy = FORMS[name], tmp_path / name, tmp_path / "copy"
    source.write_bytes(write([{"prompt": "a\nb, 12 Elm", "id": "1", "response": "Street, c"}]))
    reading = Reading(text_field=["prompt", "response"])
    scrub_shard(source, copy, reading, scrubber("12 Elm\nStreet", "fact"))
    assert read(copy.read_bytes()) == [{"prompt": "a\nb, [removed]", "id": "1", "response": ", c"}]


def test_an_array_is_split_as_json_reads_it(tmp_path, monkeypatch):
    for seed in range(60):
        rng = random.Random(seed)
        texts = ["".join(rng.choices('ab"\\],{}é😀\n', k=rng.randrange(400))) for _ in range(6)]
        rows = [{"n": -1.5e-7, "text": text, "more": [{"a": None}, True]} for text in texts]
        written = json.dumps(rows, indent=rng.choice([None, 4]), ensure_ascii=rng.random() < 0.5)
        (tmp_path / "a").write_text(written)
        monkeypatch.setattr(shard_module, "BATCH_BYTES", rng.randint(1, 300))
        assert texts_of(tmp_path / "a") == texts


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.json",
            b'[{"text": "a"}, {"text": secret}, {"text": "bbbbbbbbb"}]',
            "record 2 is not v",
        ),
        ("a.json", b'[{"text": "a"}, {"title": "secret"}]', "record 2 has no key"),
        ("a.json", b'[{"text": "a"}][{"text": "secret"}]', "goes on after"),
        ("a.csv", b"1,secret@example.org\n2,b\n", "no header"),
        ("a.csv", b'id,text\n1,"a\nb"\n2,secret, unquoted\n', r"row 2 \(line 4\) has more cells"),
        ("a.csv", b"id,text\n1,a\n2", "row 2 .* has fewer cells"),
        ("a.csv", b'id,text\n1,a\n2,"secret', "line 3: a quote is left open"),
        ("a.tsv", b'id\ttext\n1\t"a\nb"\n2\t"secret', "line 4: a quote is left open"),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a.txt", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a.txt", bytes(range(256)) * 3, "no text in a known encoding"),
        ("a.arrow", gzip.compress(FORMS["file.arrow"][0](ROWS)), "compressed twice"),
        ("a.arrow", FORMS["stream.arrow"][0](ROWS)[:-8], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_place_and_never_quoted(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message) as error:
        texts_of(tmp_path / name)
    assert name in str(error.value)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.csv", b"text\n%b\n"), ("a.json", b'[{"text": "%b"}]')],
    ids=["csv", "array"],
)
def test_a_record_just_over_the_limit_is_refused(tmp_path, monkeypatch, name, data):
    monkeypatch.setattr("leaklens.base.limits.MAX_DOCUMENT_BYTES", 100_000)
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 1_000)
    (tmp_path / name).write_bytes(data % (b"a" * 110_000))
    with pytest.raises(InputError, match="longer than 100,000"):
        texts_of(tmp_path / name)


def test_quotes_in_a_tsv_without_quoting_are_characters(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Hi," she said\n2\t"Bye"\n')
    assert texts_of(tmp_path / "a.tsv") == ['"Hi," she said', '"Bye"']


def test_an_encoding_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\nМосква\n".encode("cp1251"))
    assert texts_of(tmp_path / "a.csv", encoding="windows-1251") == ["Москва"]


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 2**16)
    (tmp_path / name).write_bytes(FORMS[name][0]([{"text": "a" * 10_000}] * 1_000))
    tracemalloc.start()
    assert sum(1 for _ in Shard(tmp_path / name, Reading()).documents()) == 1_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


def test_the_suffixes_are_known_without_a_heavy_import():
    code = (
        "import sys; from leaklens.corpus.formats import formats_by_suffix as known;"
        "assert {'.arrow', '.csv.xz', '.jsonl.zstd', '.md'} <= set(known());"
        "assert not {'pyarrow', 'polars', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["a.ndjson", "a.csv", "a.parquet"])
def test_an_object_goes_from_other_fields_too_unless_it_is_public(tmp_path, name):
    (write, read), source, copy = FORMS[name], tmp_path / name, tmp_path / "copy"
    source.write_bytes(write([{"text": ADDRESS, "prompt": ADDRESS}]))
    for kind, prompt in (("email", "[removed]"), ("fact", ADDRESS)):
        scrub_shard(source, copy, Reading(), scrubber(kind=kind))
        assert read(copy.read_bytes()) == [{"text": "[removed]", "prompt": prompt}]
