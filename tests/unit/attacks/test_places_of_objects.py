"""The one pass that finds the places for every attack, and the contexts that it keeps."""

import json
import random
import zlib

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from corpora import pairs_of, write_lines
from leaklens.attacks.places.contexts import mention_ranks
from leaklens.attacks.places.find import find_places
from leaklens.attacks.places.table import PLACES, merged_places, of_use
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.text import find_label
from leaklens.config.counting import PlaceSettings, Use
from leaklens.corpus import shard as shard_module
from leaklens.corpus.reading import Reading
from stored_places import places_in

PAIRS = pairs_of([("Ada", "Rome"), ("Bo", "Rome"), ("Bo", "Oslo"), ("Di", "Bern")])
USES = [
    Use("contexts", 200),
    Use("contexts", 300),
    Use("replays"),
    Use("blanks", 5),
    Use("own_texts"),
]
WORDS = ["Ada", "Bo", "Rome", "Oslo", "Bern", "é", "\u2003", "\n", "x" * 15, "and so on"]

each_engine = pytest.mark.parametrize("engine", ["fast", "reference"])


def said(draw):
    return " ".join(draw.choices(WORDS, k=draw.randrange(1, 7)))


@pytest.fixture(params=["fast", "reference"])
def contexts(request, tmp_path):
    def find(*shards, tokens=200, **settings):
        files = [write_lines(tmp_path / f"{n}.jsonl", texts) for n, texts in enumerate(shards)]
        use = Use("contexts", tokens)
        found = places_in(files, PAIRS, use, engine=request.param, kind="fact", **settings)
        return dict(found["pair_id", "text"].rows())

    return find


@pytest.fixture
def chats(tmp_path):
    draw, shard = random.Random(0), tmp_path / "chats.jsonl"
    with shard.open("w") as file:
        for _ in range(100):
            turns = [{"role": role, "content": said(draw)} for role in ("user", "assistant")]
            print(json.dumps({"messages": turns}), file=file)
    return shard


def settings_for(*uses):
    return PlaceSettings(kind="fact", uses=list(uses), reading=Reading(text_field="messages"))


@each_engine
def test_a_use_gets_the_same_places_whatever_other_uses_share_the_pass(chats, engine, tmp_path):
    together, _ = find_places(chats, PAIRS, settings_for(*USES), engine=engine, threads=2)
    for use in USES:
        alone, _ = find_places(chats, PAIRS, settings_for(use), engine="reference")
        assert len(alone) >= 3
        assert_frame_equal(of_use(together, use), alone)
    PLACES.write(together, tmp_path / "places")
    for use in USES:
        assert_frame_equal(merged_places([tmp_path / "places"], use), of_use(together, use))


@each_engine
def test_a_task_without_pairs_has_no_places(chats, engine):
    found, notes = find_places(chats, PAIRS.clear(), settings_for(*USES), engine=engine)
    assert found.is_empty() and notes["documents"] == 100


def test_contexts_equal_those_of_trying_every_mention(contexts):
    def mentions(texts, subject, label):
        for text in texts:
            checksum = np.array([zlib.crc32(text.encode())], np.uint64)
            for y in find_label(text, label, "word"):
                distances = [
                    min(abs(x - y), abs(x + len(subject) - y), abs(y + len(label) - x))
                    for x in find_label(text, subject, "word")
                ]
                if text[:y].strip():
                    rank = mention_ranks(0, checksum, np.array([y]))[0]
                    yield min(distances, default=99) > 5, rank, text[:y].rstrip(" ")

    for seed in range(10):
        draw = random.Random(seed)
        texts = [said(draw) for _ in range(30)]
        best = {
            pair_id: min(mentions(texts, subject, label), default=None)
            for pair_id, subject, label, _ in PAIRS.rows()
        }
        expected = {pair_id: found[2] for pair_id, found in best.items() if found}
        assert contexts(texts[:9], texts[9:], max_distance=5) == expected


def test_a_mention_near_the_subject_is_preferred_and_pairs_without_one_are_left_out(contexts):
    found = contexts([f"Far from {i}: Rome" for i in range(50)], ["é Ada\nin  Rome", " \nOslo"])
    assert found[1] == "é Ada\nin"
    assert set(found) == {1, 4}


def test_the_choice_follows_the_seed_and_not_how_the_corpus_is_cut(contexts):
    texts = [f"Ada {i} Rome and Oslo" for i in range(60)]
    assert contexts(texts) == contexts(texts[40:], texts[:40][::-1])
    assert len({contexts(texts, seed=seed)[1] for seed in range(5)}) > 2


@pytest.mark.parametrize(("tokens", "characters"), [(200, 3_200), (300, 4_800)])
def test_enough_text_is_kept(contexts, tokens, characters):
    assert contexts(["é" * 9_000 + " Bern"], tokens=tokens)[10] == "é" * characters


def test_a_search_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 200)
    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    shard = write_lines(tmp_path / "shard.jsonl", [f"Ada {i} Rome" for i in range(40)] + ["a Bern"])
    whole, settings = shard.read_bytes(), PlaceSettings(kind="fact", uses=[Use("contexts", 200)])
    checkpoint = Checkpoint(tmp_path / "contexts")
    shard.write_bytes(whole.replace(b"a Bern", b'a"Bern'))
    with pytest.raises(InputError):
        find_places(shard, PAIRS, settings, checkpoint=checkpoint)
    assert 0 < checkpoint.load()[1]["line"] < 41
    shard.write_bytes(whole)
    resumed, notes = find_places(shard, PAIRS, settings, checkpoint=checkpoint)
    expected, expected_notes = find_places(shard, PAIRS, settings)
    assert (resumed.rows(), notes) == (expected.rows(), expected_notes)
