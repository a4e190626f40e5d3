"""Stored scans and contexts are reused while their stage's version stands, so their output must.

When one of these fails on purpose, raise the version in plan/versions.py and add its digest here.
"""

import hashlib
import json

import pytest

from corpora import pairs_of, write_lines
from leaklens.config.counting import ContextSettings, ScanSettings
from leaklens.counting.contexts import find_contexts
from leaklens.counting.scan import scan_shard
from leaklens.plan.versions import VERSIONS

DIGESTS = {("scan", 1): "40931b4f2c665242", ("contexts", 1): "d65d87e30d3cdb6f"}

TEXTS = [
    "Ada Lovelace was born in London. London! 😀 Londoner, 在London的 ADA LOVELACE: london",
    f"Western Australia{' é' * 100} Australia \ud83d Australia, {'.' * 60} Western Australia",
    "İ ANN LEE: <Ann@x.org>. jo.ann@x.org ann@x.org.uk Ann\n Lee:\u00a0ann@x.org Joann Lee",
    "Ann Lee: +1 (713) 555-0142, 3.7135550142, 713.555.01423; Bo: +44 (0)20 7946 0958",
    "Ada Lovelace, London",
    "London, Ada Lovelace",
]
ROWS = {
    "fact": [("Ada Lovelace", "London"), ("Western Australia", "Australia"), ("London", "London")],
    "email": [("Ann Lee", "ann@x.org"), ("Bo", "ann@x.org.uk")],
    "phone": [("Ann Lee", "713-555-0142"), ("Bo", "+44 20 7946 0958")],
}
STAGES = {
    "scan": (scan_shard, ScanSettings, {"verbatim_pattern": "{subject}:"}),
    "contexts": (find_contexts, ContextSettings, {}),
}


@pytest.mark.parametrize("stage", STAGES)
def test_output_changes_only_with_the_version(stage, tmp_path):
    run, settings, options = STAGES[stage]
    shard, outputs = write_lines(tmp_path / "shard.jsonl", TEXTS), []
    for kind, rows in ROWS.items():
        for match in ("word", "substring"):
            frame, notes = run(shard, pairs_of(rows), settings(kind=kind, match=match, **options))
            outputs.append([frame.to_dicts(), notes])
    digest = hashlib.sha256(json.dumps(outputs, sort_keys=True).encode()).hexdigest()[:16]
    assert digest == DIGESTS.get((stage, VERSIONS[stage]))
