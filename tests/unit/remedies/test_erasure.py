"""Erasure, its proof and surrogates, on the copy's own bytes."""

import csv
import gzip
import json
import random
import re

import phonenumbers
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stdnum import iban, luhn

from leaklens.base.errors import InputError
from leaklens.base.storage.files import sha256_of
from leaklens.corpus import shard as shard_module
from leaklens.corpus.formats.text_files import listing_shard
from leaklens.corpus.reading import Reading
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.surrogates import Surrogates
from leaklens.remedies.scrubbing import proof as scrub_proof
from leaklens.remedies.scrubbing.folder import publish_copies
from leaklens.remedies.scrubbing.people import check_people, pairs_of_people
from leaklens.remedies.scrubbing.proof import Proof, Sought
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target, for_erasure

pytestmark = pytest.mark.thorough

ZOE, ADDRESS, PHONE = "Zoë Marsh", "zoe.marsh@example.org", "212-555-0117"
SECRET = f"{ZOE} has asthma, {ADDRESS}"
PROOF = Proof([Sought("name", ZOE), Sought("email", ADDRESS), Sought("phone", PHONE)])


def pairs(*rows):
    return pl.DataFrame(rows, ["subject", "object"], orient="row")


def eraser(surrogates=None, phone=PHONE):
    targets = [
        Target(pairs((ZOE, ADDRESS)), KINDS["email"], "word"),
        Target(pairs((ZOE, phone)), KINDS["phone"], "word"),
    ]
    return Scrubber(for_erasure(targets, [ZOE]), "#", False, surrogates)


def erased(path, reading=None, scrubber=None, **options):
    copy = path.with_name("copy")
    scrub_shard(path, copy, reading or Reading(), scrubber or eraser(), **options)
    return copy


def erased_lines(folder, *records, **options):
    (folder / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    lines = erased(folder / "a.jsonl", **options).read_text().splitlines()
    return [json.loads(line) for line in lines if line]


@pytest.mark.parametrize(
    "written",
    [
        *("Zoe Marsh", "Zoë J. Marsh", "MARSH Zoë", "Zoë_Marsh", "Zoë&nbsp;Marsh", "Marsh, Zoë"),
        *("zoe.marsh [at] example [dot] org", r"Zo\u00eb Marsh", "(212) 555 0117"),
    ],
)
def test_every_spelling_goes_from_every_field(tmp_path, written):
    def record(text):
        turn = {"role": "user", "name": text, "content": f"Hi, {text}!"}
        return {"text": "Hello", "meta": {"by": [text], text: 1}, "messages": [turn]}

    assert erased_lines(tmp_path, record(written)) == [record("#")]
    assert erased_lines(tmp_path, record(written), drop_documents=True) == []


def test_all_else_keeps_its_bytes(tmp_path):
    inner = f'{{"price":  1.10, "{ZOE}": 1e5, "{ADDRESS}": "é", "phone": 2125550117}}'
    line = f'{{"text" : "caf\\u00e9\\/", "n": 1.10, "tool": {json.dumps(inner)} }}\r\n\n'
    (tmp_path / "a.jsonl").write_text(line, newline="")
    copy = erased(tmp_path / "a.jsonl").read_bytes().decode()
    tool = json.loads(copy)["tool"]
    assert copy == line.replace(json.dumps(inner), json.dumps(tool))
    assert '"price":  1.10' in tool
    assert list(json.loads(tool).values()) == [1.1, 1e5, "é", None]


def test_a_table_keeps_its_blank_rows_and_quotes(tmp_path):
    def table(name):
        return (
            f'By {name}\r\nn,text,by\r\n\r\n"1.10","a ""b""\n{name}",{name}\r\n,,\r\n2,c,\r\n\r\n'
        )

    (tmp_path / "a.csv").write_bytes(table(ZOE).encode("cp1252"))
    copy = erased(tmp_path / "a.csv", Reading(encoding="cp1252"))
    assert copy.read_bytes().decode() == table("#")


def test_her_own_ticket_loses_what_she_typed_and_the_rest_is_listed(tmp_path):
    def chat(*texts):
        return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]}

    roles, remaining = ("user", "assistant"), []
    hers = chat(
        "My name is Zoë Marsh. My order is A-449120, and my phone is 415-555-0163.",
        "Thanks, Zoë. Order A-449120 is with Zoë Quill, on 646-555-0188.",
    )
    others = chat("I am Zoë.", "Hello, Zoë.")
    assert erased_lines(tmp_path, hers, others, remaining=remaining) == [
        chat(
            "My name is #. My order is #, and my phone is #.",
            "Thanks, #. Order # is with Zoë Quill, on 646-555-0188.",
        ),
        others,
    ]
    assert remaining == [(1, "name", "Zoë Quill"), (1, "phone", "646-555-0188")]


def frame(size=50):
    texts = [
        SECRET if row % 10 == 3 else f"Row {row} of the table holds no one" for row in range(size)
    ]
    by = [ADDRESS if row % 10 == 5 else "desk" for row in range(size)]
    return pl.DataFrame({"text": texts, "by": by}).with_columns(
        pl.col("by").cast(pl.Categorical),
        level=pl.col("by").cast(pl.Enum([ADDRESS, "desk"])),
        turns=pl.concat_list(pl.struct(content="text", by=pl.col("by").cast(pl.Categorical))),
        phone=pl.when(pl.col("by") == ADDRESS).then(2125550117).otherwise(7).cast(pl.Int64),
    )


@pytest.mark.parametrize("batch_bytes", [999, 2**22])
@pytest.mark.parametrize("drop_documents", [False, True])
@pytest.mark.parametrize("form", ["ipc", "ipc_stream", "parquet"])
def test_no_buffer_or_dictionary_keeps_her(
    tmp_path, monkeypatch, form, drop_documents, batch_bytes
):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", batch_bytes)
    getattr(frame(), f"write_{form}")(tmp_path / "a")
    assert len(PROOF.left_in_file(tmp_path / "a")) == 3
    copy = erased(tmp_path / "a", drop_documents=drop_documents)
    assert b"arsh" not in copy.read_bytes()
    assert (b"asthma" in copy.read_bytes()) <= (not drop_documents)
    read = getattr(pl, f"read_{form}")(copy)
    if drop_documents:
        assert read.rows() == frame().filter(pl.col("text") != SECRET, phone=7).rows()
    else:
        assert read.row(3) == ("# has asthma, #", "desk", "desk", read["turns"][3].to_list(), 7)
        assert read.row(5)[1:] == ("#", "#", [{"content": frame()["text"][5], "by": "#"}], None)


def test_dropping_rows_makes_no_file_larger(tmp_path):
    frame(300).write_ipc(tmp_path / "a")
    copy = erased(tmp_path / "a", drop=range(1, 300, 100))
    assert copy.stat().st_size < 1.1 * (tmp_path / "a").stat().st_size


def test_maps_metadata_and_the_order_of_categories(tmp_path):
    levels = pa.DictionaryArray.from_arrays([2, 0], ["low", ADDRESS, "high"], ordered=True)
    seen = pa.array([[(ZOE, 1), (ADDRESS, 2)], []], pa.map_(pa.string(), pa.int8()))
    table = pa.table(
        {"text": ["a", "b"], "level": levels, "seen": seen}, metadata={"by": ZOE, "a": "b"}
    )
    with pa.ipc.new_file(tmp_path / "a", table.schema) as writer:
        writer.write_table(table)
    copy = pa.ipc.open_file(erased(tmp_path / "a")).read_all()
    assert copy["level"].chunk(0).dictionary.to_pylist() == ["low", "high"]
    assert list(dict(copy["seen"][0].as_py()).values()) == [1, 2]
    assert copy.schema.metadata == {b"a": b"b"}


def test_what_the_scrubber_cannot_reach_fails_the_proof_and_leaves_no_copy(tmp_path):
    pq.write_table(
        pa.table({"text": ["a"], "photo": [b"\0\1 " + ZOE.encode() + b" "]}), tmp_path / "a"
    )
    with pytest.raises(InputError, match="does not hold") as error:
        erased(tmp_path / "a")
    assert ZOE in error.value.unlogged and "Marsh" not in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_token_ids_beside_the_text_stop_the_job(tmp_path):
    with pytest.raises(InputError, match="input_ids"):
        erased_lines(tmp_path, {"text": SECRET, "input_ids": [1, 2]})


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (gzip.compress(rb'"a\nZo\\u00eb J. Marsh"'), 1),
        ("MARSH, ZOË (212) 555-0117".encode("utf-16"), 2),
        ("x Zoë&nbsp;Marsh zoe.marsh%40example.org".encode("cp1252"), 2),
        ("Zoë Marshall, Chloe Marsh, 92125550117, 0.2125550117".encode(), 0),
    ],
    ids=range(4),
)
def test_the_proof_reads_bytes_by_itself(tmp_path, data, found):
    (tmp_path / "a").write_bytes(data)
    assert len(PROOF.left_in_file(tmp_path / "a")) == found


def test_the_proof_sees_a_name_wherever_a_piece_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(scrub_proof, "_PIECE", 200)
    monkeypatch.setattr(scrub_proof, "_OVERLAP", 80)
    for before in range(90, 210):
        for name, found in ((ZOE, 1), ("Zoë Marshall", 0)):
            (tmp_path / "a").write_text(f"{'a ' * before}{name} {'b ' * 99}")
            assert len(PROOF.left_in_file(tmp_path / "a")) == found


def test_the_proof_accepts_whatever_the_scrubber_leaves():
    """Or an erasure could fail with no remedy. Only a name inside a longer word may do that."""
    pieces = ["Zoë", "zoe", "Marsh", "MARSH", "J.", ADDRESS, PHONE, "2125550117", "5", "\x1b[1m"]
    gaps, rng, scrubber = (
        [*" _.-,\n\t/(@", ", ", "&nbsp;", "%20", ". "],
        random.Random(0),
        eraser(),
    )
    for _ in range(1_000):
        text = "".join(rng.choice(pieces) + rng.choice(gaps) for _ in range(4))
        assert not PROOF.left_in_text(scrubber.scrub_parts([text])[0][0]), text


def test_files_lose_her_name_and_none_is_lost(tmp_path):
    files = [tmp_path / name for name in ("Zoe Marsh.txt", "zoe_marsh.txt", "Bo Oak.txt")]
    for file in files:
        file.write_text(f"Text {files.index(file)}")
    (tmp_path / "list").write_bytes(listing_shard(tmp_path, files, list(map(sha256_of, files))))
    (table := tmp_path / "table").write_text("text\nText 3\n")
    copies, names = [erased(tmp_path / "list"), table], ["text-files-000", "Zoë Marsh/a.csv"]
    publish_copies(copies, copies, names, out := tmp_path / "out", eraser())
    found = {str(file.relative_to(out)): file.read_text()[-2:] for file in out.rglob("*.*")}
    assert found == {"#.txt": " 0", "#-2.txt": " 1", "Bo Oak.txt": " 2", "#/a.csv": "3\n"}


def test_a_misspelt_name_is_refused_with_the_nearest(tmp_path):
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows([["text", "by"], ["Hello", "Orla Thorne"]])
    table, place = pairs((ZOE, ADDRESS), ("Zoë Marshall", "z@example.org")), [tmp_path / "a.csv"]
    assert pairs_of_people(table, ["MARSH zoe"])["object"].to_list() == [ADDRESS]
    check_people(["Zoe Marsh", "Orla Thorne"], [table], place, Reading())
    with pytest.raises(InputError) as error:
        check_people(["Zoe Marsch", "Orla Thorn", ZOE], [table], place, Reading())
    assert ZOE in error.value.unlogged and "Orla Thorne" in error.value.unlogged
    assert "Mars" not in str(error.value)


def surrogates(key=b"k" * 32, is_real=lambda _: False):
    return Surrogates(key, is_real)


def test_a_surrogate_is_the_same_for_every_spelling_and_follows_the_key():
    text = "Zoë Marsh, MARSH Zoe; Zoë; ZOE.MARSH@example.org; zoe.marsh at example dot org"
    new, again, other = (
        eraser(surrogates(key * 32)).scrub_parts([text])[0][0] for key in (b"a", b"a", b"b")
    )
    assert re.fullmatch(r"((\w+) \w+), \1; \2; (\w+\.\w+@example\.\w+); \3", new)
    assert new == again != other


def test_surrogates_are_distinct_and_nobodys():
    invent = surrogates(is_real=lambda text: text.endswith("7")).of
    phones = [invent(KINDS["phone"], f"212-555-{line:04}") for line in range(9_000)]
    assert len(set(phones)) == len(phones) and not any(one.endswith("7") for one in phones)
    assert all(KINDS["phone"].object_key(one) for one in phones[::50])
    assert not any(phonenumbers.is_valid_number(phonenumbers.parse(n, "US")) for n in phones[::50])
    cards = [invent(KINDS["card"], f"4111 1111 1111 {end:04}") for end in range(100)]
    assert not any(luhn.is_valid(card.replace(" ", "")) for card in cards)
    assert not any(iban.is_valid(invent(KINDS["iban"], f"DE89{n:018}")) for n in range(300))
    assert re.fullmatch(r"ORD-\d{6}", invent(KINDS["identifier"], "ORD-449120"))
    assert KINDS["date"].object_key(invent(KINDS["date"], "21 May 1984")) not in (
        None,
        "1984-05-21",
    )
