"""Damaged files give pairs or an InputError, and nothing else. LEAKLENS_FUZZ_RUNS runs more."""

import io
import json
import os
import pickle
import tarfile
from collections import defaultdict
from random import Random

import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.base.storage.schemas import PAIRS
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from measurements.mail_accuracy import FOLDER

RUNS = int(os.environ.get("LEAKLENS_FUZZ_RUNS", "150"))
PIECES = [
    *(bytes([byte]) for byte in b"\x00\t\n\r \"'(),:;<=>@[\\]{|}*^$\x80\xff"),
    *(text.encode() for text in ("\ufeff", "İ", "\u2028", "\\ud83d", "null", "[]", "name", "=\n")),
    b"\n\n",
    b"=?utf-7?b?+2D0-?=",
    b"=?bogus?q?=FF?=",
    b"\nContent-Type: multipart/mixed; boundary=x\n",
    b"\nContent-Type: text/html; charset*=utf-16''%00\n",
    b"\nContent-Transfer-Encoding: base64\n",
    b"\nContent-Transfer-Encoding: x-uuencode\n",
    b"\n--x\n",
    b" 713-555-0142 ",
    b" Ann Lee <ann@example.org> ",
]
RECORD = {"name": "Ann Lee", "email": "ann@example.org", "phone": "713-555-0142", "x": [1]}
MAILS = [b"From - " + m for m in (FOLDER / "tuning.mbox").read_bytes().split(b"From - ")[1:]]


def tables():
    text = 'Staff\nname,email,phone,template\n"Lee, Ann",a@example.org,713-555-0142,{name} is\n'
    parquet = io.BytesIO()
    pl.DataFrame([RECORD]).write_parquet(parquet, compression="uncompressed")
    lines = f"{json.dumps(RECORD)}\n" * 2
    return [
        text.encode(),
        text.replace(",", "\t").encode("utf-16"),
        lines.encode(),
        parquet.getvalue(),
    ]


def mails():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo("maildir/" * 20 + "1.")
        member.size = len(MAILS[0])
        archive.addfile(member, io.BytesIO(MAILS[0]))
    return [*MAILS, *[packed.getvalue()[:4096]] * 3]


def damage(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 8)):
        at, length = random.randrange(len(data) + 1), random.choice([0, 0, 1, 1, 3, 40])
        other = random.randrange(len(data) + 1)
        data[at : at + length] = random.choice(
            [
                random.choice(PIECES),
                random.choice(PIECES),
                random.randbytes(length),
                data[other:][:30],
            ]
        )
    return bytes(data)


def check(path, kind):
    try:
        pairs, notes = load_pairs(path, kind)
    except InputError as error:
        assert "example" not in str(error).replace(kind.object_rule, "")
        return False
    assert all(kind.object_key(label) for label in pairs["object"])
    assert all(pairs["subject"].str.len_chars())
    PAIRS.write(pairs, path.with_name("pairs.parquet"), notes=notes)
    return True


@pytest.mark.parametrize("samples", [tables, mails])
def test_damaged_files(tmp_path, samples):
    random, originals, outcomes = Random(0), samples(), set()
    for _ in range(RUNS):
        (tmp_path / "source").write_bytes(damage(random, random.choice(originals)))
        outcomes.add(check(tmp_path / "source", KINDS[random.choice(["email", "phone"])]))
    assert outcomes == {True, False}


def test_damaged_pickles(tmp_path):
    random, outcomes = Random(0), set()
    names = defaultdict(str, {"ann@example.org": "Ann Lee" * 30})
    folder = tmp_path / "list"
    folder.mkdir()
    (folder / "one_shot.pkl").write_bytes(pickle.dumps(names))
    for _ in range(RUNS):
        data = bytearray(pickle.dumps(names, random.randint(0, 5)))
        for _ in range(random.randint(1, 3)):
            data[random.randrange(len(data))] = random.randrange(256)
        (folder / "email2name.pkl").write_bytes(data)
        outcomes.add(check(folder, KINDS["email"]))
    assert outcomes == {True, False}
