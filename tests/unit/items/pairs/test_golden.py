"""Stored pairs, mail bodies and scrubbed shards are reused while their stage's version stands.

When one of these fails on purpose, add a line to CORRECTIONS in plan/versions.py for the cases that
changed, or raise the stage's version, and add the new digests here.
"""

import hashlib
import json

import polars as pl
import pytest
import zstandard

from corpora import write_lines
from leaklens.config.load import load_config
from leaklens.corpus.mail.archive import Archive
from leaklens.corpus.mail.bodies import write_bodies
from leaklens.corpus.reading import Reading
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.discover import discover_in
from leaklens.items.pairs.load import load_pairs
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import MailBodies
from leaklens.pipeline.steps.inventory import FindItems
from leaklens.pipeline.steps.pairs import LoadPairs
from leaklens.pipeline.steps.scrubbing import ScrubShard
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target
from measurements.mail_accuracy import FOLDER
from planned import planned_version

DIGESTS = {
    ("pairs", "fact", 1): "78e5e57dd008b0e6",
    ("pairs", "email", 1): "cd2dc56cc3a6d1df",
    ("pairs", "phone", 1): "d13fe8c874448a6b",
    ("pairs", "email", "mail", 3): "c9a05983da9d9950",
    ("pairs", "phone", "mail", 4): "457d4b4f7655b3ea",
    ("discover", "email", 2): "ce5dbd122999083f",
    ("discover", "phone", 3): "e5007b44c7d193d8",
    ("mail_bodies", 1): "a34a0ffefd4c62e9",
    ("scrub", "fact", 1): "7f2a050b39e0d6fa",
    ("scrub", "email", 3): "85ed95d006fc6c92",
    ("scrub", "phone", 3): "1b5a5c9794e7be01",
}

MAIL = FOLDER / "tuning.mbox"
OBJECTS = {"fact": "Malmö", "email": "zoe@example.org", "phone": "713-555-0142"}
TEXTS = [
    "Zoë Marsh of Malmö, Malmöhus: <ZOE@example.org>, jo.zoe@example.org, +1 (713) 555 0142.",
    "97135550142 😀 malmö \ud83d",
]
CHARSETS = b"".join(
    b"From a@example.org Mon Jan  1 00:00:00 2001\nFrom: a@example.org\n"
    b"Content-Type: text/%b; charset=%b\n\n%b\n\n" % parts
    for parts in (
        (b"plain", b"us-ascii", b"Ren\xe9e\x92s \xa35"),
        (b"plain", b"iso-8859-1", b"Ren\xc3\xa9e"),
        (b"plain", b"koi8-r", b"\xc4\xc1"),
        (b"html", b"utf-8", b"<p>a &amp;<br>b"),
    )
)


def check(output, *key):
    digest = hashlib.sha256(json.dumps(output, sort_keys=True).encode()).hexdigest()[:16]
    assert digest == DIGESTS.get(key), f"{key!r}: {digest!r}"


@pytest.mark.parametrize("kind", OBJECTS)
def test_pairs_from_a_table(tmp_path, kind):
    rows = "".join(f' "Marsh, Zoë {n}" ;{OBJECTS[kind]} ;;00{n}\r\n' for n in range(9))
    table = "Staff\r\nName;Object;relation;aes\r\n\r\n" + rows.replace('" ;', '";')
    (tmp_path / "a.csv").write_bytes(table.encode("cp1252"))
    pairs, notes = load_pairs(tmp_path / "a.csv", KINDS[kind], sample=4, seed=1)
    check([pairs.to_dicts(), notes], "pairs", kind, planned_version(LoadPairs, kind, of="task"))


@pytest.mark.parametrize("kind", ["email", "phone"])
def test_pairs_from_mail(kind):
    pairs, notes = load_pairs(MAIL, KINDS[kind])
    check(
        [pairs.to_dicts(), notes],
        "pairs",
        kind,
        "mail",
        planned_version(LoadPairs, kind, of="task", pairs=MAIL),
    )


@pytest.mark.parametrize("kind", ["email", "phone"])
def test_discover(tmp_path, kind):
    shard = write_lines(tmp_path / "a.jsonl", [one.body for one in Archive(MAIL).messages()])
    found, notes = discover_in(shard, Reading(), KINDS[kind], limit=20, seed=1)
    check(
        [found.to_dicts(), notes],
        "discover",
        kind,
        planned_version(FindItems, kind, of="search", pairs="discover"),
    )


def test_mail_bodies(tmp_path):
    (tmp_path / "mbox").write_bytes(CHARSETS + MAIL.read_bytes())
    notes = write_bodies(tmp_path / "mbox", [tmp_path / "shard"])
    written = zstandard.decompress((tmp_path / "shard").read_bytes(), 2**20)
    check([written.decode(), notes], "mail_bodies", MailBodies.version)


@pytest.mark.parametrize("kind", OBJECTS)
def test_scrub(tmp_path, kind):
    pairs = pl.DataFrame({"subject": ["Zoë Marsh"], "object": [OBJECTS[kind]]})
    scrubber = Scrubber([Target(pairs, KINDS[kind], "word")], "[removed]", only_with_subject=False)
    shard = write_lines(tmp_path / "a.jsonl", TEXTS * 2)
    notes = scrub_shard(shard, tmp_path / "copy", Reading(), scrubber, drop={3})
    counted = [notes[key] for key in ("replacements", "changed_documents", "dropped_documents")]
    check(
        [(tmp_path / "copy").read_text(), counted],
        "scrub",
        kind,
        planned_version(ScrubShard, kind, of="scrubbed"),
    )


def test_new_owner_rules_change_the_keys_of_mail_and_of_no_table(tmp_path):
    (tmp_path / "a.csv").write_text("From: a@example.org\nDate: today\n\nname,email\n")
    write_lines(tmp_path / "a.jsonl", [])
    downloads = {"remote": {"url": "https://example.org", "files": ["enron.tar.gz"]}}
    sources = [tmp_path / "a.csv", MAIL, FOLDER, "download:remote"]
    values = {
        "results": str(tmp_path / "results"),
        "downloads": downloads,
        "corpora": {"text": {"files": [str(tmp_path / "a.jsonl")]}},
        "tasks": {
            f"t{n}": {"kind": "email", "pairs": str(one), "corpus": "text"}
            for n, one in enumerate(sources)
        },
    }
    study = Study(load_config(values))
    raised = [
        study.job(LoadPairs, task=task).version - LoadPairs.version for task in values["tasks"]
    ]
    # The rules for owners were corrected, and so was the reading of HTML, which the download may lack.
    assert raised == [0, 2, 2, 1]
