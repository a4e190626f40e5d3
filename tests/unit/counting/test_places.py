"""Every mention's place, in both engines and against the scan, and the longest verbatim matches."""

import json
import random
import re
from unittest.mock import ANY

import polars as pl
import pytest

from leaklens.base.storage.schemas import SCAN
from leaklens.cli.main import main
from leaklens.config.counting import CountSettings, ScanSettings
from leaklens.corpus.reading import Reading
from leaklens.counting.merge import merge_scans
from leaklens.counting.origins.look_up import look_up_in_shard
from leaklens.counting.origins.matches import Matcher, Text, units_covered
from leaklens.counting.origins.produced import produced_by
from leaklens.counting.places import Searcher, Wanted
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.pipeline.steps.origins import LookUp
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target, for_erasure

PIECES = [
    *("Orla Marsh", "MARSH, Orla", "Orla\nMarsh", "Orla Marshall", "<orla@example.org>", "東京 😀"),
    *("jo.orla@example.org", "(713) 555-0142", "+1 713.555.0142", "1 May 2000", "and", "so on"),
]
WANTED = [
    Wanted("Orla Marsh"),
    Wanted("orla@example.org", "email"),
    Wanted("713-555-0142", "phone"),
    Wanted("2000-05-01", "date"),
    Wanted("rla M", "fact", "substring", "exact"),
    Wanted("marsh, orla"),
]


def write(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def invented(seed):
    draw = random.Random(seed)
    return [" ; ".join(draw.choices(PIECES, k=draw.randrange(25))) for _ in range(40)]


def mentions(shard, wanted, engine):
    found = []
    Searcher(wanted, engine).sweep(shard, Reading(), found.append, threads=2)
    return found


def test_both_engines_give_the_same_places(tmp_path):
    shard = write(tmp_path / "a.jsonl", invented(0))
    fast = mentions(shard, WANTED, "fast")
    assert fast == mentions(shard, WANTED, "reference")
    written = [{m.document[m.start : m.end] for m in fast if m.wanted == i} for i in range(6)]
    assert written[0] == written[5] == {"Orla Marsh", "MARSH, Orla", "Orla\nMarsh"}
    assert written[1:4] == [
        {"orla@example.org"},
        {"(713) 555-0142", "+1 713.555.0142"},
        {"1 May 2000"},
    ]


@pytest.mark.parametrize("seed", range(3))
def test_find_near_gives_the_scans_counts(tmp_path, capsys, seed):
    shard = write(tmp_path / "a.jsonl", invented(seed))
    pairs = pl.DataFrame({"pair_id": [0], "subject": "Orla Marsh", "object": "orla@example.org"})
    SCAN.write(
        scan_shard(shard, pairs, ScanSettings(kind="email"), engine="reference")[0], tmp_path / "s"
    )
    (counts,) = merge_scans([tmp_path / "s"], pairs, CountSettings()).iter_rows(named=True)
    assert main(["find", "Orla Marsh", "--near", "orla@example.org", "--in", str(shard)]) == 0
    passages, _, totals = capsys.readouterr().out.partition("\n\n")
    assert len(passages.splitlines()) == counts["cooc_200"]
    assert f"Orla Marsh: {counts['subject_count']} mentions" in totals
    assert f"{counts['cooc_50']} within 50" in totals and f"AES {counts['aes']:g}" in totals


def test_find_prints_a_line_for_each_mention_and_no_command_for_the_terminal(tmp_path, capsys):
    shard = write(tmp_path / "a.jsonl", ["Nothing.", "Ask \x1b[2J Marsh,\nOrla.", "Orla Marshall"])
    assert main(["find", "orla marsh", "--in", str(tmp_path)]) == 0
    assert capsys.readouterr().out == (
        f"{shard}:2: Ask \ufffd[2J Marsh, Orla.\n\norla marsh: 1 mention in 1 of 3 documents\n"
    )
    assert main(["find", "Bo Oak", "--in", str(shard)]) == 1
    assert main(["find", "Bo", "--in", str(tmp_path / "none")]) == 2
    assert "none is no shard" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(10))
def test_blocks_find_every_match_that_trying_all_windows_does(tmp_path, seed):
    draw, shortest = random.Random(seed), 5 + seed % 4

    def words(count):
        return [draw.choice(["abcd", "efgh", "ijkl"]) for _ in range(count)]

    documents = [" ".join(words(60)) for _ in range(5)]
    texts = []
    for written in (" ".join(words(40)) for _ in range(4)):
        texts.append(Text(written, [0, *(word.end() for word in re.finditer(r"\S+", written))]))
    plainly = {
        (number, unit)
        for number, (text, bounds) in enumerate(texts)
        for first in range(len(bounds) - shortest)
        if any(text[bounds[first] : bounds[first + shortest]] in one for one in documents)
        for unit in range(first, first + shortest)
    }
    matcher = Matcher(texts, shortest)
    found = mentions(write(tmp_path / "a.jsonl", documents), matcher.wanted, "reference")
    matches = [match for mention in found for match in matcher.matches(mention.wanted, mention)]
    assert units_covered(matches) == len(plainly) > 0


@pytest.mark.parametrize("drop", [False, True])
def test_erasure_takes_a_name_and_its_objects_in_every_spelling(tmp_path, drop):
    texts = [
        "MARSH, Orla of Leeds: (713) 555 0142",
        "Bo Oak of Leeds",
        "Ollie M. wrote",
        "713.555.0142",
    ]
    row = {"pair_id": [0], "subject": "Orla Marsh", "subject_aliases": "Ollie M."}
    targets = [
        Target(pl.DataFrame(row | {"object": "713-555-0142"}), KINDS["phone"], "word"),
        Target(pl.DataFrame(row | {"object": "Leeds"}), KINDS["fact"], "word"),
    ]
    scrubber = Scrubber(for_erasure(targets, ["orla marsh"]), "[x]", False)
    copy = tmp_path / "copy.jsonl"
    scrub_shard(write(tmp_path / "a.jsonl", texts), copy, Reading(), scrubber, drop_documents=drop)
    replaced = ["[x] of [x]: [x]", "Bo Oak of Leeds", "[x] wrote", "[x]"]
    assert pl.read_ndjson(copy)["text"].to_list() == (replaced[1:2] if drop else replaced)


def test_what_is_looked_up_is_that_of_its_version(tmp_path):
    """If this fails and the change is meant, raise `origins` in plan/versions.py."""
    long = " ".join(f"w{n}" for n in range(70))
    answers = [("mail ann@example.org:", "ann@example.org, Orla@Example.org or 713-555-0142")]
    produced = produced_by("m", "answers", answers, ["email", "phone"], {"email:orla@example.org"})
    assert produced["key", "in_table"].rows() == [("email:orla@example.org", True), (ANY, False)]
    bounds = [0, *(word.end() for word in re.finditer(r"\S+", long))]
    sampled = pl.DataFrame({"text": [long], "bounds": [bounds]})
    shard = write(tmp_path / "a.jsonl", ["", "orla@example.org " * 2, long[12:-16]])
    found, _ = look_up_in_shard(shard, Reading(), produced, sampled, engine="reference")
    golden = {1: [("email:orla@example.org", None, None, None, 2, 2), (None, 0, 5, 66, 3, 0)]}
    assert found.rows() == golden[LookUp.version]


def test_samples_of_one_licence_share_their_blocks_and_copies_add_no_matches(tmp_path):
    draw = random.Random(0)
    words = [f"word{draw.randrange(10**6)}" for _ in range(400)]
    samples = (" ".join(words[first : first + 100]) for first in range(0, 300, 3))
    texts = [Text(one, [0, *(word.end() for word in re.finditer(r"\S+", one))]) for one in samples]
    matcher = Matcher(texts, 50)
    assert len(matcher.wanted) < len(words) / 8

    def matches(copies):
        documents = [f"File {number}\n{' '.join(words)}\n{number}" for number in range(copies)]
        found = mentions(write(tmp_path / "a.jsonl", documents), matcher.wanted, "reference")
        fresh = Matcher(texts, 50)
        return [match for mention in found for match in fresh.matches(mention.wanted, mention)]

    assert matches(20) == matches(1) and units_covered(matches(1)) == 100 * 100
