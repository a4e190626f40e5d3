"""Reading, resuming and caching in the scan."""

import json
import os
import random
import signal
import stat
import subprocess
import sys
import time
from typing import ClassVar

import polars as pl
import pytest

from corpora import pairs_of, write_lines
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.counting import ScanSettings
from leaklens.corpus import shard as shard_module
from leaklens.corpus.reading import Reading
from leaklens.counting import index
from leaklens.counting.kernels import compiling
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.email import Email

PAIRS = pairs_of([("Ada", "Rome"), ("Bo", "Rome"), ("Bo", "Oslo"), ("é", "Ada")])
FACTS = ScanSettings(kind="fact", verbatim_pattern="{subject} in")
JSON_BITS = [
    *(b'"', b"\\", b"\\u", b"\\ud83d", b"\\ude00", b"\\u00E9", b"\\uZ0e9", b"\\/", b"\\x", b"\t"),
    *(
        b"\xc3",
        b"\xa9",
        b"\xed\xa0\xbd",
        b"\xe0\x80\x80",
        b"\xf4\x90\x80\x80",
        b"\xc0\xaf",
        b"\xff",
    ),
    *(b"{", b"}", b",", b":", b" ", b"\r", b"\n", b"\x7f", b"null", b"\xef\xbb\xbf", b"\0"),
    *(b', "text": "Bo"', b', "text": null', b', "te\\u0078t": ""', b', "meta": 1', b'", "": "'),
]


def documents(count):
    rng = random.Random(0)
    words = ["Ada", "Bo", "Rome", "Oslo", "é", "in", *["and"] * 9]
    return [" ".join(rng.choices(words, k=rng.randint(0, 9))) for _ in range(count)]


def outcome(shard, settings, **options):
    try:
        frame, notes = scan_shard(shard, PAIRS, settings, **options)
    except InputError as error:
        return str(error)
    return frame.rows(), notes


def test_both_engines_read_damaged_json_alike(tmp_path):
    shard, refused = tmp_path / "shard.jsonl", 0
    for seed in range(int(os.environ.get("LEAKLENS_TEST_ROUNDS", "40")) * 8):
        rng = random.Random(seed)
        records = [
            {"text": f"Bo é Rome 😀{'.' * seed}"[:90], "meta": {"pile_set_name": s}} for s in "ab"
        ]
        data = "\n".join(json.dumps(one, ensure_ascii=seed % 2 == 0) for one in records).encode()
        for _ in range(rng.randint(1, 2)):
            place = rng.choice([rng.randrange(len(data)), 13, len(data) - 1])
            data = data[:place] + rng.choice(JSON_BITS) + data[place + rng.randint(0, 1) :]
        shard.write_bytes(data)
        reading = Reading(
            bad_lines=rng.choice(["fail", "skip"]), subsets=rng.choice([None, None, ["a"]])
        )
        settings = ScanSettings(kind="fact", reading=reading)
        expected = outcome(shard, settings, engine="reference")
        assert outcome(shard, settings) == expected, data
        refused += isinstance(expected, str)
    assert refused > 50


def test_parquet_and_other_key_orders_give_the_same_scan(tmp_path):
    texts = documents(50)
    expected, notes = scan_shard(write_lines(tmp_path / "a", texts), PAIRS, FACTS)
    table = pl.DataFrame({"id": range(50), "text": texts})
    table.write_parquet(tmp_path / "b")
    table.write_ndjson(tmp_path / "c")
    for name in "bc":
        frame, other_notes = scan_shard(tmp_path / name, PAIRS, FACTS)
        assert frame.equals(expected)
        assert other_notes["characters"] == notes["characters"] == sum(map(len, texts))


def test_threads_report_the_first_bad_line(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 64)
    shard = write_lines(tmp_path / "shard.jsonl", documents(100))
    shard.write_bytes(shard.read_bytes() + b"broken\n" * 100)
    assert "line 101 " in outcome(shard, FACTS, threads=4)


class Interrupted(Exception):
    pass


class FailingCheckpoint(Checkpoint):
    """Saves after every batch, and ends the scan after some."""

    def __init__(self, output, saves):
        super().__init__(output)
        self.saves, self.lines = saves, []

    def due(self):
        return True

    def save(self, frame, notes=None):
        super().save(frame, notes)
        self.lines.append(notes["line"])
        if len(self.lines) == self.saves:
            raise Interrupted


@pytest.mark.parametrize(("engine", "threads"), [("fast", 1), ("fast", 3), ("reference", 1)])
def test_a_scan_broken_off_again_and_again_equals_an_unbroken_one(
    engine, threads, tmp_path, monkeypatch
):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 300)
    shard = write_lines(tmp_path / "shard.jsonl", documents(150))
    shard.write_bytes(b"broken\n" + shard.read_bytes())
    settings = FACTS.model_copy(update={"reading": Reading(bad_lines="skip")})
    saved_lines, result = [], None
    while result is None:
        checkpoint = FailingCheckpoint(tmp_path / "scan", saves=4)
        try:
            result = outcome(shard, settings, engine=engine, threads=threads, checkpoint=checkpoint)
        except Interrupted:
            saved_lines += checkpoint.lines
    assert result == outcome(shard, settings)
    assert len(saved_lines) > 8
    assert saved_lines == sorted(set(saved_lines))


def test_a_checkpoint_from_other_settings_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 300)
    shard = write_lines(tmp_path / "shard.jsonl", documents(100))
    with pytest.raises(Interrupted):
        outcome(shard, FACTS, checkpoint=FailingCheckpoint(tmp_path / "scan", saves=3))
    other = ScanSettings(kind="fact", max_distance=5)
    assert outcome(shard, other, checkpoint=Checkpoint(tmp_path / "scan")) == outcome(shard, other)


def test_a_killed_scan_goes_on_from_its_checkpoint(tmp_path, caplog):
    shard = write_lines(tmp_path / "shard.jsonl", documents(5_000))
    PAIRS.write_parquet(tmp_path / "pairs")
    program = f"""
from pathlib import Path
import polars as pl
from leaklens.counting.scan import Checkpoint, ScanSettings, scan_shard
import leaklens.corpus.shard
leaklens.corpus.shard.BATCH_BYTES = 64
settings = ScanSettings.model_validate_json({FACTS.model_dump_json()!r})
checkpoint = Checkpoint(Path("scan"))
scan_shard(Path("shard.jsonl"), pl.read_parquet("pairs"), settings, checkpoint=checkpoint)
"""
    environment = os.environ | {"LEAKLENS_CHECKPOINT_SECONDS": "0"}
    checkpoint = Checkpoint(tmp_path / "scan")
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, env=environment) as job:
        while not checkpoint.path.exists() and job.poll() is None:
            time.sleep(0.01)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    with caplog.at_level("INFO"):
        assert outcome(shard, FACTS, checkpoint=checkpoint) == outcome(shard, FACTS)
    assert "Resuming" in caplog.text


def test_the_automaton_is_built_once_and_is_private(tmp_path, monkeypatch):
    shard = write_lines(tmp_path / "shard.jsonl", ["From: Ann <ann@x.org>"])
    pairs, cache = pairs_of([("Ann", "ann@x.org")]), tmp_path / "cache"
    settings = ScanSettings(kind="email", verbatim_pattern="{name} <")
    expected, _ = scan_shard(shard, pairs, settings, cache=cache)
    (stored,) = cache.iterdir()
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    with monkeypatch.context() as patch:
        patch.delattr(index, "_build")
        assert scan_shard(shard, pairs, settings, cache=cache)[0].equals(expected)
    stored.write_bytes(stored.read_bytes()[:-100])
    assert scan_shard(shard, pairs, settings, cache=cache)[0].equals(expected)
    other, _ = scan_shard(shard, pairs_of([("Bo", "ann@x.org")]), settings, cache=cache)
    assert (expected["subject_count"][0], other["subject_count"][0]) == (2, 0)


def test_machine_code_is_kept_elsewhere_when_the_install_cannot_be_written(tmp_path, monkeypatch):
    kernels = tmp_path / "leaklens" / "counting" / "kernels"
    kernels.mkdir(parents=True)
    (tmp_path / "leaklens" / "items/kinds").mkdir(parents=True)
    (tmp_path / "leaklens" / "items/kinds/phone.py").touch()
    (kernels / "__pycache__").touch()  # Unlike a mode, a file in the way stops root too.
    monkeypatch.setattr(compiling, "__file__", str(kernels / "compiling.py"))
    monkeypatch.setattr(compiling.numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    folder = compiling.cache_folder.__wrapped__()
    assert folder.parent == tmp_path / "user" / "leaklens"
    (kernels / "edited.py").write_text("x = 1")
    assert compiling.cache_folder.__wrapped__() != folder
    monkeypatch.setenv("XDG_CACHE_HOME", str(kernels / "__pycache__"))
    assert compiling.cache_folder.__wrapped__() is None


def test_a_kind_without_a_kernel_is_counted_by_its_own_grammar(tmp_path, monkeypatch):
    class Handle(PatternKind):
        name: ClassVar[str] = "handle"

        def find(self, text):
            return Email().find(text)

        def canonical(self, written):
            return written.partition("@")[0]

    monkeypatch.setitem(KINDS, "handle", Handle())
    shard = write_lines(tmp_path / "shard.jsonl", ["Ann: ann@x.org, ann@y.org"])
    frame, _ = scan_shard(shard, pairs_of([("Ann", "ann@z.org")]), ScanSettings(kind="handle"))
    assert frame["object_count"][0] == 2


def test_the_last_of_two_texts_counts_in_both_engines(tmp_path):
    shard = tmp_path / "shard.jsonl"
    shard.write_bytes(b'{"text": "Bo \xa9", "text": "Ada"}\n{"text": "Bo", "text": "Ada"}')
    rows, notes = outcome(shard, FACTS)
    assert (rows, notes) == outcome(shard, FACTS, engine="reference")
    assert [row[1] for row in rows] == [2, 0, 0, 0]
