import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leaklens.config.counting import ScanSettings
from leaklens.corpus.reading import Reading
from leaklens.counting.scan import scan_shard
from leaklens.counting.unread import UnreadSearch, unread_notes, unread_warnings
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.matching import Matching

ADDRESS = "zoe@example.org"
PAIRS = pl.DataFrame({"pair_id": [0], "subject": ["Zoë Marsh"], "object": [ADDRESS]})
RECORDS = [
    {"text": ADDRESS, "url": "a", "notes": "none"},
    {"text": "b", "url": "b", "notes": f"Mail:\n{ADDRESS}"},
    {"text": "c", "url": "c", "notes": json.dumps({"to": f"Zoë\n{ADDRESS}"})},
]


def written(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        lines = (json.dumps(record, sort_keys=path.stem == "sorted") for record in records)
        path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("name", ["a.jsonl", "sorted.jsonl", "a.parquet"])
@pytest.mark.parametrize("last", [0, 1, 2])
def test_a_scan_counts_the_records_whose_unread_fields_hold_an_item(tmp_path, engine, name, last):
    shard = written(tmp_path / name, [RECORDS[0], RECORDS[last]])
    _, notes = scan_shard(shard, PAIRS, ScanSettings(kind="email"), engine=engine)
    assert notes["unread_fields"] == ({"notes": 1} if last else {})


def test_what_a_turn_leaves_out_is_searched_too(tmp_path):
    turn = {"role": "user", "content": "Hi", "image": f"{ADDRESS}/a.png"}
    shard = written(tmp_path / "a.jsonl", [{"messages": [turn]}])
    _, notes = scan_shard(shard, PAIRS, ScanSettings(kind="email"), engine="reference")
    assert notes["unread_fields"] == {"messages.image": 1}


def test_the_shards_of_an_earlier_release_s_scans_are_searched_afterwards(tmp_path):
    shards = [written(tmp_path / "a.jsonl", RECORDS), tmp_path / "gone", tmp_path / "scanned"]
    search = UnreadSearch(PAIRS, Matching(KINDS["email"]))
    notes = unread_notes([{}, {}, {"unread_fields": {"notes": 5}}], shards, Reading(), search)
    assert notes == {"unread_fields": {"notes": 7}, "unsearched_shards": 1}
    assert len(unread_warnings(notes)) == 2
