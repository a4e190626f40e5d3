import random
import re
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from tokenizers import Tokenizer, processors

from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus import shard as shard_module
from leaklens.studies.memorization import duplicates, places
from leaklens.studies.memorization.candidates import cut_sequence
from leaklens.studies.memorization.duplicates import DuplicateCounter, count_occurrences
from leaklens.studies.memorization.fingerprints import fingerprint
from leaklens.studies.memorization.sampling import bucket
from leaklens.studies.memorization.schemas import FINGERPRINTS
from sampled import Killed, sample_corpus, write_shards
from tiny_models import words

TOKENS = 20
# Documents with 1, 2, 5 and 30 copies, one that holds another, and some too short for a sequence.
TEXTS = [
    *(words(60, seed) for seed in range(40)),
    *[words(60, 100)] * 2,
    *[words(60, 101)] * 5,
    *[words(60, 102)] * 30,
    f"😀 \ud83d {words(60, 101)} and {words(60, 101)}",
    "",
    "Ada",
]


def sample(folder, parts, ruler, *, size=60, count=1500, **options):
    """The sequences, and each one's text from its place."""
    shards = write_shards(folder, parts)
    sequences = sample_corpus(
        folder, shards, ruler, tokens=TOKENS, size=size, count=count, **options
    )
    assert [shard.notes["documents"] for shard in shards] == [len(texts) for texts in parts]
    rows = sequences["shard", "line", "start", "characters"].rows()
    return sequences, [
        parts[n][line - 1][start : start + length] for n, line, start, length in rows
    ]


def occurrences(part, whole):
    return sum(whole.startswith(part, start) for start in range(len(whole)))


def test_counts_are_exact_and_places_hold_the_tokens(tmp_path, ruler):
    sequences, texts = sample(tmp_path / "a", [TEXTS[:30], TEXTS[30:]], ruler)
    assert sequences["uniform"].sum() == sequences["balanced"].sum() == 60
    assert sequences["sequence_id"].to_list() == list(range(sequences.height))
    for text, (count, tokens) in zip(texts, sequences["duplicates", "tokens"].rows(), strict=True):
        assert count == sum(occurrences(text, document) for document in TEXTS)
        assert len(tokens) == TOKENS
        assert ruler.decode(tokens).strip("\ufffd") in text.replace("\ud83d", "\ufffd")
    assert {1, 2, 7, 30} == set(sequences["duplicates"])


def test_the_sample_is_the_same_however_the_corpus_is_cut(tmp_path, ruler, monkeypatch):
    whole, _ = sample(tmp_path / "a", [TEXTS], ruler)
    shuffled = random.Random(0).sample(TEXTS, len(TEXTS))
    monkeypatch.setattr(places, "DOCUMENTS_AT_ONCE", 7)
    dealt, _ = sample(tmp_path / "b", [shuffled[::3], shuffled[1::3], shuffled[2::3]], ruler)
    assert_frame_equal(whole.drop("shard", "line"), dealt.drop("shard", "line"))
    reseeded, _ = sample(tmp_path / "c", [TEXTS], ruler, seed=1)
    assert reseeded["tokens"].to_list() != whole["tokens"].to_list()


def test_uniform_follows_the_corpus_and_balanced_evens_it_out(tmp_path, ruler):
    sequences, _ = sample(tmp_path / "a", [TEXTS], ruler, size=1000, count=3000)
    uniform = sequences.filter("uniform")["duplicates"]
    copies = sum(len(text.encode()) - 60 for text in TEXTS if text == words(60, 102))
    everything = sum(len(text.encode(errors="replace")) - 60 for text in TEXTS[:-2])
    assert (uniform == 30).mean() == pytest.approx(copies / everything, abs=0.05)
    few, texts = sample(tmp_path / "b", [TEXTS], ruler, size=40)
    assert Counter(few.filter("balanced")["duplicates"]) == {1: 10, 2: 10, 7: 10, 30: 10}
    assert len({text for text, taken in zip(texts, few["balanced"], strict=True) if taken}) == 40


def test_killed_passes_go_on_to_the_same_sample(tmp_path, ruler, monkeypatch):
    kills = []

    class Dying(Checkpoint):
        def due(self):
            return True

        def save(self, frame, notes=None):
            super().save(frame, notes)
            kills.append(self.path)
            raise Killed

    expected, _ = sample(tmp_path / "a", [TEXTS], ruler, count=300)
    monkeypatch.setattr(shard_module, "BATCH_BYTES", 8000)
    resumed, _ = sample(tmp_path / "b", [TEXTS], ruler, count=300, checkpoint=Dying)
    assert len(set(kills)) == 3 and len(kills) > 9
    assert_frame_equal(resumed, expected)


def test_a_corpus_with_too_little_text_says_so(tmp_path, ruler, caplog):
    with pytest.raises(InputError, match="Lower the longest of `context_tokens`"):
        sample(tmp_path / "a", [["Ada", "Orla"]], ruler)
    sequences, _ = sample(tmp_path / "b", [[words(25, 0)]], ruler, size=500)
    assert f"uniform sample has {sequences['uniform'].sum()} sequences, not 500" in caplog.text


def test_buckets_are_quarter_powers_of_two():
    counts = [0, *range(1, 3000), 10**9]
    lowest = pl.DataFrame({"n": [*counts, None]}).select(bucket(pl.col("n"))).to_series().to_list()
    assert lowest.pop() is None
    first_of = {}
    for count, low in zip(counts[:-1], lowest, strict=False):
        assert low == first_of.setdefault((count**4).bit_length(), count)


@pytest.mark.parametrize("trims_spaces", [False, True])
def test_a_cut_has_the_tokens_of_the_whole_document(ruler, trims_spaces):
    ruler = Tokenizer.from_str(ruler.to_str())
    ruler.post_processor = processors.ByteLevel(trim_offsets=trims_spaces)
    text = re.sub("[^ -~]", "", words(300, seed=5))
    whole = ruler.encode(text).ids
    starts = [len(ruler.decode(whole[:index])) for index in range(len(whole))]
    for position in range(0, len(text), 13):
        first = sum(start < position for start in starts)
        cut = cut_sequence(ruler, text, position, TOKENS)
        if first + TOKENS > len(whole):
            assert cut is None
        else:
            assert cut.tokens == whole[first : first + TOKENS]
            assert text[cut.start : cut.end] == ruler.decode(cut.tokens)


def finder_for(needles, head):
    rows = [fingerprint(needle, head) for needle in needles]
    marks = pl.DataFrame(rows, FINGERPRINTS.columns, orient="row").with_columns(
        needle=pl.Series(list(needles), dtype=pl.Binary)
    )
    marks = marks.sort("whole_hash", "digest")
    return DuplicateCounter(marks, head), marks["needle"]


@settings(max_examples=150)
@given(st.text("ab", max_size=80), st.sets(st.text("ab", min_size=2, max_size=12), max_size=12))
def test_the_finder_equals_a_plain_search_across_pieces(text, needles):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(duplicates, "PIECE_BYTES", 7)
        patch.setattr(duplicates, "MATCHES_AT_ONCE", 2)
        finder, ordered = finder_for([needle.encode() for needle in needles], head=2)
        found = Counter(ordered[row].decode() for row in finder.find(text.encode()))
    assert found == Counter({needle: occurrences(needle, text) for needle in needles})


def test_texts_with_the_same_rolling_hash_are_told_apart():
    # A Thue-Morse word and its complement collide under every polynomial hash modulo 2^64.
    word, twin = (bytes(97 + (i.bit_count() + k) % 2 for i in range(2048)) for k in (0, 1))
    assert fingerprint(b"xy" + word, 2)[1:] == fingerprint(b"xy" + twin, 2)[1:]
    finder, _ = finder_for([b"xy" + word], head=2)
    assert list(finder.find(b"xy" + twin + b"xy" + word + b"xy" + twin)) == [0]


def test_no_occurrence_spans_two_documents(tmp_path):
    (shard,) = write_shards(tmp_path / "a", [["the ri", "ver", "the river"]])
    marks = pl.DataFrame([fingerprint(b"the river", 2)], FINGERPRINTS.columns, orient="row")
    assert count_occurrences(shard, marks, tokens=4)[0].rows() == [(0, 1)]
