"""Every pass over a shard gives the same result when it is killed after each batch."""

import json
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leaklens.attacks.corpus_text import find_blanks
from leaklens.attacks.prompts.own_texts import find_own_texts
from leaklens.attacks.prompts.replay import find_replays
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.counting import ScanSettings
from leaklens.config.inference import ReplaySettings
from leaklens.corpus import shard as shard_module
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.discover import discover_in
from leaklens.remedies.scrubbing.duplicates import digest_shard

PEOPLE = [
    (f"{first} {last}", f"{first}.{last}@example.org".lower())
    for first in ("Orla", "Tomas", "Ines")
    for last in ("Marsh", "Okafor", "Voss")
]
PAIRS = pl.DataFrame(PEOPLE, ["subject", "object"], orient="row").with_columns(
    pair_id=pl.int_range(pl.len())
)
READING = Reading(text_field="messages")
REPLAY = ReplaySettings(kind="email", match="word", reading=READING, seed=0)
SCAN = ScanSettings(kind="email", reading=READING)
PASSES = {
    "replays": lambda path, saved: find_replays(path, PAIRS, REPLAY, saved),
    "blanks": lambda path, saved: find_blanks(path, PAIRS, REPLAY, 10, saved),
    "own texts": lambda path, saved: find_own_texts(path, PAIRS, SCAN, 0, "reference", saved),
    "inventory": lambda path, saved: items_in(
        path, READING, by_rules(Rules([], None)), None, saved
    ),
    "discovery": lambda path, saved: discover_in(
        path, READING, KINDS["email"], limit=4, seed=0, checkpoint=saved
    ),
    "digests": lambda path, saved: (digest_shard(path, READING, near=True, checkpoint=saved), {}),
}


class Killed(Exception):
    pass


class Dying(Checkpoint):
    def due(self):
        return True

    def save(self, frame, notes=None):
        super().save(frame, notes)
        raise Killed


@pytest.mark.parametrize("name", PASSES)
def test_a_killed_pass_goes_on_to_the_same_result(tmp_path, monkeypatch, name):
    draw, path = random.Random(0), tmp_path / "chats.jsonl"
    with path.open("w") as file:
        for person, address in draw.choices(PEOPLE, k=150):
            turns = [
                {"role": "user", "content": f"Who has ticket {draw.randrange(14)}?"},
                {"role": "assistant", "content": f"From: {person} <{address}>"},
            ]
            print(json.dumps({"messages": turns, "cc": address}), file=file)
    expected, notes = PASSES[name](path, None)
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 4_000)
    for kills in range(100):  # noqa: B007
        try:
            resumed, resumed_notes = PASSES[name](path, Dying(tmp_path / "found.parquet"))
            break
        except Killed:
            continue
    assert kills > 4 and len(expected) > 0
    assert_frame_equal(resumed, expected)
    assert resumed_notes == notes
