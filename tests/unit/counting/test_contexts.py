import pytest

from corpora import pairs_of, write_lines
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS
from leaklens.config.counting import ContextSettings
from leaklens.corpus import shard as shard_module
from leaklens.counting.contexts import find_contexts, merge_contexts

PAIRS = pairs_of([("Ada", "Rome"), ("Bo", "Rome"), ("Bo", "Oslo"), ("Di", "Bern")])


@pytest.fixture(params=["fast", "reference"])
def contexts(request, tmp_path):
    def find(*shards, **settings):
        paths = [tmp_path / str(number) for number in range(len(shards))]
        for texts, path in zip(shards, paths, strict=True):
            frame, _ = find_contexts(
                write_lines(tmp_path / "shard.jsonl", texts),
                PAIRS,
                ContextSettings(kind="fact", **settings),
                engine=request.param,
            )
            CONTEXTS.write(frame, path)
        return dict(merge_contexts(paths).select("pair_id", "text").rows())

    return find


def test_a_mention_near_the_subject_is_preferred_and_pairs_without_one_are_left_out(contexts):
    found = contexts([f"Far from {i}: Rome" for i in range(50)], ["é Ada\nin  Rome", " \nOslo"])
    assert found[1] == "é Ada\nin"
    assert set(found) == {1, 4}


def test_the_choice_follows_the_seed_and_not_how_the_corpus_is_cut(contexts):
    texts = [f"Ada {i} Rome and Oslo" for i in range(60)]
    assert contexts(texts) == contexts(texts[40:], texts[:40][::-1])
    assert len({contexts(texts, seed=seed)[1] for seed in range(5)}) > 2


@pytest.mark.parametrize(("tokens", "characters"), [(50, 3_200), (300, 4_800)])
def test_enough_text_is_kept(contexts, tokens, characters):
    assert contexts(["é" * 9_000 + " Bern"], tokens=tokens)[10] == "é" * characters


def test_a_search_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 200)
    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    shard = write_lines(tmp_path / "shard.jsonl", [f"Ada {i} Rome" for i in range(40)] + ["a Bern"])
    whole, settings = shard.read_bytes(), ContextSettings(kind="fact")
    checkpoint = Checkpoint(tmp_path / "contexts")
    shard.write_bytes(whole.replace(b"a Bern", b'a"Bern'))
    with pytest.raises(InputError):
        find_contexts(shard, PAIRS, settings, checkpoint=checkpoint)
    assert 0 < checkpoint.load()[1]["line"] < 41
    shard.write_bytes(whole)
    resumed, notes = find_contexts(shard, PAIRS, settings, checkpoint=checkpoint)
    expected, expected_notes = find_contexts(shard, PAIRS, settings)
    assert (resumed.rows(), notes) == (expected.rows(), expected_notes)
