"""The sample, its copies in the corpus, and the blind baseline."""

import json
import random

import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.membership import documents as sampling
from leaklens.studies.membership.analysis import present_non_members
from leaklens.studies.membership.blind import blind_baseline
from leaklens.studies.membership.copies import count_copies, count_plainly
from leaklens.studies.membership.documents import choose_documents, gather_documents, opening
from leaklens.studies.membership.roc import Roc
from leaklens.studies.membership.schemas import GATHERED

PASSAGE = "Zoë O'Neil keeps the lighthouse at Marsh Point, and writes up its log on day 12"


def text(seed, count=30):
    return " ".join(f"w{word}" for word in random.Random(seed).choices(range(300), k=count))


def shard_of(path, values, field="text"):
    path.write_text("".join(json.dumps({field: value}) + "\n" for value in values))
    return Shard(path, Reading(text_field=field))


def chosen(folder, members, others, size=None, tokens=512, seed=0):
    """`members` has a list of texts for each shard."""
    files = []
    for number, texts in enumerate([*members, others]):
        rows, _ = gather_documents(shard_of(folder / f"{number}.jsonl", texts), size, tokens, seed)
        files.append(folder / f"{number}.parquet")
        GATHERED.write(rows, files[-1])
    return choose_documents(files[:-1], files[-1:], size)


def baseline_of(folder, members, others, tokens=512):
    documents = chosen(folder, [members], others, tokens=tokens)
    copies, _ = count_copies(Shard(folder / "0.jsonl", Reading()), documents, tokens)
    return blind_baseline(documents, copies, seed=0)


def blind_auc(baseline):
    return Roc(baseline.drop_nulls("blind"), "blind", "text_id").separation(0)


def test_an_opening_has_as_many_words_as_tokens_and_leaves_a_short_text_whole():
    assert opening(" a  b\nc d e", 3) == " a  b\nc"
    assert opening(" a b c \n", 3) == " a b c \n"
    assert opening("東" * 500, 3) == "東" * 96


def test_a_sample_is_seeded_and_the_same_however_large_the_shards(tmp_path):
    members = [[text(n) for n in range(30)], [text(n) for n in range(30, 300)]]
    others = [text(-n) for n in range(1, 6)]
    assert len(chosen(tmp_path, members, others)) == 305
    sample = chosen(tmp_path, members, others, size=100).filter("member")
    assert len(sample) == 100
    assert 4 <= len(sample.filter(shard_number=0)) <= 16
    assert all(members[s][n - 1] == t for s, n, t in sample["shard_number", "line", "text"].rows())
    assert set(chosen(tmp_path, members, others, size=9).filter("member")["text"]) < set(
        sample["text"]
    )
    assert not chosen(tmp_path, members, others, size=100, seed=1).filter("member").equals(sample)


def test_too_many_documents_ask_for_a_size(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_DOCUMENTS", 3)
    with pytest.raises(InputError, match=r"more than 3 documents.*membership\.size"):
        chosen(tmp_path, [["a", "b"], ["c", "d"]], ["e"])


def test_a_long_conversation_keeps_its_first_turns(tmp_path):
    turns = [{"from": who, "value": "a b c"} for who in ("human", "gpt", "human")]
    shard = shard_of(tmp_path / "chats.jsonl", [turns, []], "conversations")
    rows, _ = gather_documents(shard, None, 4, 0)
    kept = [{"role": "user", "content": "a b c"}, {"role": "assistant", "content": "a"}]
    assert rows["text", "turns", "cut"].rows() == [("a b c\na", kept, True), ("", [], False)]


def test_a_non_member_in_the_corpus_is_found_however_it_is_set(tmp_path, caplog):
    members = [f"Fwd: “{PASSAGE}”. Regards", "Thanks a lot!", "thanks, a lot", text(1), text(1)]
    others = [
        PASSAGE,
        PASSAGE.upper().replace(" ", "\r\n").replace("'", "’").replace("Ë", "E\u0308"),
        "Thanks a lot",
        PASSAGE.removesuffix("2"),
        "Regards",
        PASSAGE.replace("keeps", "kept"),
    ]
    baseline = baseline_of(tmp_path, members, others)
    assert baseline["duplicates"].to_list() == [1, 2, 2, 2, 2, 1, 1, 2, 0, 0, 0]
    present = present_non_members(baseline, {"non_members": ["unseen.jsonl"]})
    assert present.rows() == [
        ("unseen.jsonl", 1, 1),
        ("unseen.jsonl", 2, 1),
        ("unseen.jsonl", 3, 2),
    ]
    assert "3 of 6 non-members stand in the members' corpus" in caplog.text


@pytest.mark.parametrize("tokens", [3, 25, 512])
def test_copies_equal_a_plain_count(tmp_path, tokens):
    draw = random.Random(tokens)
    pieces = [text(n, draw.choice([1, 3, 20])) for n in range(6)] + ["東京" * 500, ""]
    corpus, others = (
        [" ".join(draw.choices(pieces, k=draw.randint(1, 3))) for _ in range(60)] for _ in "ab"
    )
    documents = chosen(tmp_path, [corpus], others, tokens=tokens)
    copies, _ = count_copies(Shard(tmp_path / "0.jsonl", Reading()), documents, tokens)
    found = [dict(copies.rows()).get(number, 0) for number in documents["document_id"]]
    assert found == count_plainly(corpus, documents, tokens)
    assert min(found[:60]) >= 1
    assert max(found[60:]) > 1


def test_a_corpus_that_holds_all_non_members_is_refused(tmp_path):
    with pytest.raises(InputError, match="3 of 3 non-members stand in the members' corpus"):
        baseline_of(tmp_path, [text(n) for n in range(9)], [text(n) for n in range(3)])


def test_the_blind_baseline_is_at_chance_on_a_random_split_even_with_copies(tmp_path):
    members = [text(n) for n in range(150)] * 4
    found = blind_auc(baseline_of(tmp_path, members, [text(n) for n in range(150, 300)]))
    assert found.auc_low < 0.5 < found.auc_high


@pytest.mark.parametrize(
    "marks", [(" in 2014", " in 2023"), ("昔の話", "今の話"), (" 'a'", " ‘a’")]
)
def test_the_blind_baseline_finds_what_differs_between_the_sets(tmp_path, marks):
    members, others = ([text(f"{mark}{n}") + mark for n in range(50)] for mark in marks)
    assert blind_auc(baseline_of(tmp_path, members, others)).auc > 0.95


def test_the_year_gives_wikimia_away(tmp_path, shared_data):
    members, others = (
        pl.read_ndjson(shared_data / f"wikimia/{name}.jsonl")["text"]
        for name in ("members", "non-members")
    )
    assert blind_auc(baseline_of(tmp_path, members, others)).auc > 0.9
