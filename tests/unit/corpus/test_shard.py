import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import random
import stat
import tarfile
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from corpora import records_of
from leaklens.base import limits
from leaklens.base.errors import InputError
from leaklens.corpus import shard as shard_module
from leaklens.corpus.arrow_rows import ArrowBatch
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard, check_subsets
from leaklens.corpus.shard_files import list_files
from leaklens.corpus.write import write_shard

TEXTS = [
    "plain",
    "",
    'a "quoted"\nline\\',
    "é 中 😀",
    "one\u2028two\u2029three\x85four\r",
    "z" * 900,
]
SUBSETS = ["Wikipedia (en)", "Enron Emails"]
RECORDS = [
    {"text": text, "meta": {"pile_set_name": SUBSETS[i % 2]}} for i, text in enumerate(TEXTS)
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS).encode()
SKIPPABLE = b"\x53\x2a\x4d\x18\x03\0\0\0abc"
SKIP = Reading(bad_lines="skip")


def zstd(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def zstd_with_long_window(data):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(data) + stream.flush()


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, row_group_size=4)
    return buffer.getvalue()


def arrow(table, new_writer):
    buffer = io.BytesIO()
    with new_writer(buffer, table.schema) as writer:
        writer.write_table(table, max_chunksize=4)
    return buffer.getvalue()


def tar(data):
    buffer, member = io.BytesIO(), tarfile.TarInfo("00.jsonl")
    member.size = len(data)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


FORMS = {
    "plain": LINES,
    "no last line feed": LINES[:-1],
    "BOM and CRLF": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n"),
    "zstd": zstd(LINES),
    "zstd frames cut inside a line": zstd(LINES[:70]) + zstd(b"") + zstd(LINES[70:]),
    "zstd skippable frames": SKIPPABLE
    + zstd(LINES[:70])
    + SKIPPABLE
    + zstd(LINES[70:])
    + SKIPPABLE,
    "zstd 2 GiB window": zstd_with_long_window(LINES),
    "gzip": gzip.compress(LINES),
    "gzip members": gzip.compress(LINES[:70]) + gzip.compress(LINES[70:]),
    "bzip2 streams": bz2.compress(LINES[:70]) + bz2.compress(LINES[70:]),
    "bzip2": bz2.compress(LINES),
    "xz": lzma.compress(LINES, preset=0),
    "xz streams with padding": lzma.compress(LINES[:70], preset=0)
    + bytes(8)
    + lzma.compress(LINES[70:], preset=0),
    "JSON array": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode(),
    "JSON array on one line": gzip.compress(b"\xef\xbb\xbf" + json.dumps(RECORDS).encode()),
    "arrow stream": arrow(pa.Table.from_pylist(RECORDS), pa.ipc.new_stream),
    "arrow file": arrow(pa.Table.from_pylist(RECORDS), pa.ipc.new_file),
    "parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "parquet with JSON meta": parquet(
        pa.table({"text": TEXTS, "meta": [json.dumps(record["meta"]) for record in RECORDS]})
    ),
    "parquet with a subset column": parquet(
        pa.table({"text": pa.array(TEXTS).dictionary_encode(), "pile_set_name": SUBSETS * 3})
    ),
}


@pytest.fixture
def shard_of(tmp_path):
    def make(data, reading=None):
        path = tmp_path / "00.jsonl.zst"
        path.write_bytes(data)
        return Shard(path, reading or Reading())

    return make


@pytest.mark.parametrize("batch_bytes", [7, 2**20])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_documents(form, batch_bytes, shard_of, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", batch_bytes)
    shard = shard_of(FORMS[form])
    expected = [(i + 1, text, SUBSETS[i % 2]) for i, text in enumerate(TEXTS)]
    assert list(shard.documents()) == expected
    assert shard.notes == {
        "documents": 6,
        "characters": sum(map(len, TEXTS)),
        "skipped_lines": 0,
        "subsets": dict.fromkeys(SUBSETS, 3),
        "sha256": hashlib.sha256(FORMS[form]).hexdigest(),
        "bytes": len(FORMS[form]),
    }
    for done in range(8):
        later = [one for batch in shard.batches(done) for one in batch.documents()]
        assert later == expected[done:]


def test_real_zstd_files_agree(shared_data):
    paths = sorted((shared_data / "formats").glob("*.zst"))
    first, *others = [list(Shard(path, Reading()).documents()) for path in paths]
    assert len(first) == 200
    assert others == [first, first]


@pytest.mark.parametrize(
    "form",
    [
        "zstd",
        "zstd 2 GiB window",
        "gzip",
        "parquet",
        "xz",
        "bzip2",
        "JSON array",
        "arrow stream",
        "arrow file",
    ],
)
def test_a_file_cut_anywhere_is_refused_even_when_bad_lines_are_skipped(form, shard_of):
    for size in range(12, len(FORMS[form]) - 1, 1 if len(FORMS[form]) < 400 else 17):
        with pytest.raises(InputError, match=r"00\.jsonl\.zst .*cut short"):
            list(shard_of(FORMS[form][:size], SKIP).documents())


@pytest.mark.parametrize("form", ["zstd", "gzip", "xz", "bzip2"])
def test_damage_and_trailing_bytes_are_refused(form, shard_of):
    flipped = bytearray(FORMS[form])
    flipped[60] ^= 0x10
    for data in (bytes(flipped), FORMS[form] + b"trailing bytes" * 3):
        with pytest.raises(InputError, match="damaged"):
            list(shard_of(data, SKIP).documents())


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"", "is empty"),
        (b"\r\n\n", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML"),
        (gzip.compress(b"<html></html>"), "HTML"),
        (LINES.decode().encode("utf-16"), "UTF-16"),
        (LINES.decode().encode("utf-16-le"), "UTF-16"),
        (json.dumps(RECORDS[0], indent=2).encode(), "indented JSON"),
        (LINES.replace(b"\n", b"\r"), "several JSON objects"),
        (tar(LINES), "tar archive"),
        (gzip.compress(zstd(LINES)), "compressed twice"),
        (parquet(pa.table({"score": [1]})), "no field that holds text"),
        (parquet(pa.table({"text": [1]})), "int64"),
        (b'{"id": "a"}\n', "no field that holds text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("reading", [Reading(), SKIP], ids=["fail", "skip"])
def test_another_kind_of_file_is_named_for_what_it_is(data, what, reading, shard_of):
    with pytest.raises(InputError, match=rf"00\.jsonl\.zst.*{what}"):
        list(shard_of(data, reading).documents())


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b'{"text": "secret', "not valid JSON"),
        (b'{"title": "secret"}', "no key `text`"),
        (b'{"text": null}', "null"),
        (b'{"text": ["secret"]}', "no string"),
        (b'"secret"', "not a JSON object"),
        (b'{"text": "secret \xe9"}', "not UTF-8"),
        (b'{"text": "a", "b": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_or_skipped_and_never_quoted(line, problem, shard_of, caplog):
    data = b'{"text": "a"}\n\n' + line + b'\n{"text": "b"}\n'
    with pytest.raises(InputError, match=rf"00\.jsonl\.zst, line 3 .*{problem}") as error:
        list(shard_of(data).documents())
    shard = shard_of(data, SKIP)
    assert [(one.line, one.text) for one in shard.documents()] == [(1, "a"), (4, "b")]
    assert shard.notes["skipped_lines"] == 1
    assert "line 3" in caplog.text
    assert "secret" not in caplog.text + str(error.value)


def test_bad_parquet_rows(shard_of):
    data = parquet(pa.table({"text": [b"a", None, b"\xff", b"b"]}))
    with pytest.raises(InputError, match="row 2 has null"):
        list(shard_of(data).documents())
    shard = shard_of(data, SKIP)
    assert [(one.line, one.text) for one in shard.documents()] == [(1, "a"), (4, "b")]
    assert shard.notes["skipped_lines"] == 2


def test_a_parquet_dictionary_that_points_nowhere_is_refused(tmp_path):
    texts = pa.DictionaryArray.from_arrays(pa.array([7]), pa.array(["a"]), safe=False)
    batch = ArrowBatch(tmp_path, Reading(), 1, pa.record_batch({"text": texts}))
    with pytest.raises(InputError, match="damaged"):
        batch.documents()


def test_what_python_writes_and_strict_parsers_refuse_is_read(shard_of):
    data = rb'{"text": "a\ud83db\ud83d\ude00\ude00", "score": NaN, "meta": [1]}'
    assert [one.text for one in shard_of(data).documents()] == ["a\ufffdb😀\ufffd"]


@pytest.mark.parametrize("field", ["content", "meta", "é.*"])
def test_another_text_field(field, shard_of):
    data = json.dumps({"text": 1, field: "here"}).encode()
    assert [one.text for one in shard_of(data, Reading(text_field=field)).documents()] == ["here"]


def test_a_text_field_that_needs_escapes_is_refused_in_the_config():
    with pytest.raises(ValueError, match="no quote"):
        Reading(text_field='"text"')


@pytest.mark.parametrize("form", ["zstd", "parquet"])
def test_subsets_limit_documents_and_records(form, shard_of):
    shard = shard_of(FORMS[form], Reading(subsets=["Enron Emails"]))
    assert [one.line for one in shard.documents()] == [2, 4, 6]
    assert list(records_of(shard)) == RECORDS[1::2]
    assert (shard.notes["documents"], shard.notes["subsets"]["Wikipedia (en)"]) == (3, 3)


def test_a_subset_must_be_in_some_shard():
    notes = [{"subsets": {"Wikipedia (en)": 3}}, {"subsets": {"Enron Emails": 1}}]
    check_subsets(Reading(subsets=SUBSETS), notes)
    with pytest.raises(InputError, match=r"Did you mean 'Wikipedia \(en\)'"):
        check_subsets(Reading(subsets=["Wikipedia"]), notes)
    with pytest.raises(InputError, match="leave `subsets` out"):
        check_subsets(Reading(subsets=["Wikipedia"]), [{"subsets": {}}])


@pytest.mark.parametrize("form", ["zstd", "parquet"])
def test_a_document_over_the_limit_is_refused(form, shard_of, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 500)
    with pytest.raises(InputError, match="6 is longer than 500 bytes"):
        list(shard_of(FORMS[form], SKIP).documents())


def test_memory_does_not_follow_the_compression_ratio(shard_of):
    frame = zstd(json.dumps({"text": "a" * 100_000}).encode() + b"\n")
    shard = shard_of(frame * 4_000)
    tracemalloc.start()
    assert sum(1 for _ in shard.documents()) == 4_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_damaged_files_give_input_errors_only(shard_of):
    refused = 0
    for seed in range(int(os.environ.get("LEAKLENS_TEST_ROUNDS", "40")) * 10):
        rng = random.Random(seed)
        data = bytearray(rng.choice(list(FORMS.values())))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(data))
            data[place : place + rng.choice([0, 1, 1, 1, 9])] = rng.randbytes(1)
        try:
            list(shard_of(bytes(data)).documents())
        except InputError:
            refused += 1
    assert refused > 100


def test_a_written_shard_is_private_repeatable_and_readable(tmp_path):
    records = [*RECORDS, {"text": "a", "title": "\ud83d"}]
    for name in "ab":
        write_shard(tmp_path / name, records, private=True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
    assert list(records_of(Shard(tmp_path / "a", Reading()))) == records
    write_shard(tmp_path / "none", [], private=False)
    assert list(Shard(tmp_path / "none", Reading()).documents()) == []


def test_a_folders_shards_are_told_by_their_names(tmp_path):
    shards = ["00.jsonl.zst", "A.JSON.GZ", "part-0.parquet", "x.jsonl"]
    for name in [*shards, "._00.jsonl.zst", "README.md", "dataset_info.json"]:
        (tmp_path / name).write_text('{"text": "a"}\n')
    listed = list_files(tmp_path, Reading())
    assert [path.name for path in (*listed.shards, *listed.texts)] == shards
