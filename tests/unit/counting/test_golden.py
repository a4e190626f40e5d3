"""Stored scans and contexts are reused while their stage's version stands, so their output must.

When one of these fails on purpose, raise the version in plan/versions.py and add its digest here.
"""

import hashlib
import json

import pytest

from corpora import pairs_of, write_lines
from leaklens.attacks.places.find import find_places
from leaklens.config.counting import PlaceSettings, ScanSettings, Use
from leaklens.counting.scan import scan_shard
from leaklens.pipeline.steps.counting import Scan
from leaklens.pipeline.steps.places import Places
from planned import planned_version

DIGESTS = {
    ("scan", "fact", 1): "ae4608e06a754c6a",
    ("scan", "email", 2): "3713ffeccd27ac8d",
    ("scan", "phone", 2): "122746cee58c2ab5",
    ("scan", "date", 1): "a6bc3232d0b73f3a",
    ("scan", "identifier", 1): "8e22faf548720994",
    ("contexts", "fact", 1): "1da60a2879f5772f",
    ("contexts", "email", 2): "88ca2746547610bd",
    ("contexts", "phone", 2): "0126cce925b83552",
    ("contexts", "date", 1): "40460631eef2cc9f",
    ("contexts", "identifier", 1): "70254076e49ea031",
}

TEXTS = [
    "Ada Lovelace was born in London. London! 😀 Londoner, 在London的 ADA LOVELACE: london",
    f"Western Australia{' é' * 100} Australia \ud83d Australia, {'.' * 60} Western Australia",
    "İ ANN LEE: <Ann@x.org>. jo.ann@x.org ann@x.org.uk Ann\n Lee:\u00a0ann@x.org Joann Lee",
    "Ann Lee: +1 (713) 555-0142, 3.7135550142, 713.555.01423; Bo: +44 (0)20 7946 0958",
    "Ada Lovelace, London",
    "London, Ada Lovelace",
    "Lee, Ann: ...ann@x.org.So 020 7946 0958 Bo, 1 May 1984, 5/1/84 or 1/5/1984, mrn 536 396",
]
ROWS = {
    "fact": [("Ada Lovelace", "London"), ("Western Australia", "Australia"), ("London", "London")],
    "email": [("Ann Lee", "ann@x.org"), ("Bo", "ann@x.org.uk")],
    "phone": [("Ann Lee", "713-555-0142"), ("Bo", "+44 20 7946 0958")],
    "date": [("Bo", "1984-05-01")],
    "identifier": [("Bo", "MRN-536396")],
}


def contexts_in(shard, pairs, settings):
    places, notes = find_places(shard, pairs, settings)
    return places["pair_id", "rank", "text"], notes


STAGES = {
    "scan": (scan_shard, ScanSettings, {"verbatim_pattern": "{subject}:"}),
    "contexts": (contexts_in, PlaceSettings, {"uses": [Use("contexts", 200)]}),
}


def digest_of(stage, kind, folder):
    run, settings, options = STAGES[stage]
    shard, outputs = write_lines(folder / "shard.jsonl", TEXTS), []
    for match in ("word", "substring"):
        frame, notes = run(shard, pairs_of(ROWS[kind]), settings(kind=kind, match=match, **options))
        assert not notes.pop("unread_fields", None)  # Stored scans have no such note.
        outputs.append([frame.to_dicts(), notes])
    return hashlib.sha256(json.dumps(outputs, sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("stage", STAGES)
def test_output_changes_only_with_the_version(stage, kind, tmp_path):
    step, wildcards = (
        (Scan, {}) if stage == "scan" else (Places, {"table": "places", "corpus": "text"})
    )
    version = planned_version(step, kind, **wildcards)
    assert digest_of(stage, kind, tmp_path) == DIGESTS.get((stage, kind, version))
