"""Every pass over a shard gives the same result when it is killed after each batch."""

import json
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leaklens.attacks.places.find import find_places
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.counting import PlaceSettings, Use
from leaklens.corpus import shard as shard_module
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules, items_in
from leaklens.items.kinds.catalogue import KINDS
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
USES = [Use("contexts", 200), Use("replays"), Use("blanks", 10), Use("own_texts")]
PLACES = PlaceSettings(kind="email", reading=READING, uses=USES)
PASSES = {
    "places": lambda path, saved: find_places(
        path, PAIRS, PLACES, engine="reference", checkpoint=saved
    ),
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
