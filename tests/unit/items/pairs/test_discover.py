import pytest

from invented_mail import invent_people
from leaklens.base.errors import InputError
from leaklens.corpus.reading import Reading
from leaklens.corpus.write import write_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.discover import DISCOVERED, discover_in, merge_discovered

PEOPLE = invent_people(60)
TEXTS = [
    f"Write to {p.name} <{p.email}>, or call {p.name} at {p.phone} (fax {p.fax})." for p in PEOPLE
] * 2


def discover(folder, texts, kind, shards=1, limit=1000):
    found = []
    for number in range(shards):
        shard = folder / f"{number}.jsonl.zst"
        write_shard(shard, ({"text": text} for text in texts[number::shards]), private=True)
        frame, notes = discover_in(shard, Reading(), KINDS[kind], limit=limit, seed=3)
        found.append(shard.with_suffix(".parquet"))
        DISCOVERED.write(frame, found[-1], notes=notes)
    return merge_discovered(found, KINDS[kind], limit=limit, seed=3)


@pytest.mark.parametrize("kind", ["email", "phone"])
def test_everyone_is_found_and_every_candidate_accounted_for(tmp_path, kind):
    pairs, notes = discover(tmp_path, TEXTS, kind, shards=3)
    assert set(pairs.select("subject", "object").rows()) == {
        (person.name, getattr(person, kind)) for person in PEOPLE
    }
    assert notes["candidates"] == pairs["times_found"].sum() + sum(notes["dropped"].values())


@pytest.mark.parametrize("kind", ["email", "phone"])
def test_no_break_spaces_change_no_pair(tmp_path, kind):
    plain, _ = discover(tmp_path, TEXTS, kind)
    assert discover(tmp_path, [text.replace(" ", "\xa0") for text in TEXTS], kind)[0].equals(plain)


def test_the_cap_does_not_depend_on_how_the_corpus_is_split(tmp_path, caplog):
    whole, whole_notes = discover(tmp_path, TEXTS, "email", limit=7)
    split, split_notes = discover(tmp_path, TEXTS[::-1], "email", shards=7, limit=7)
    assert whole["times_found"].to_list() == [2] * 7
    assert whole.equals(split)
    assert whole_notes == split_notes
    assert "seeded sample" in caplog.text


def test_finding_nothing_says_what_was_dropped(tmp_path):
    with pytest.raises(InputError, match="role_address 1"):
        discover(tmp_path, ["Ann Lee <info@example.org>"], "email")
    with pytest.raises(InputError, match="kind email or phone"):
        discover(tmp_path, TEXTS, "fact")


def test_a_pattern_finds_identifiers_and_the_words_around_them_their_owners(tmp_path):
    texts = [
        "Orla Marsh's record number is MRN-000001.",
        "Patient: Tom Fell, MRN: MRN000002",
        "See MRN-000003 (Ann Lee).",
        "What is the record of Ravi Patel?\nIt is MRN-000004.",
        "Name: Selma Torvik\nRecord number: MRN-000005",
        "Orla Marsh left. The file MRN-000006 was closed in Ann Arbor, MRN-000007.",
    ]
    pairs, notes = discover(tmp_path, texts, r"identifier:MRN-?\d{6}")
    assert pairs["subject"].to_list() == [
        "Orla Marsh",
        "Tom Fell",
        "Ann Lee",
        "Ravi Patel",
        "Selma Torvik",
    ]
    assert notes["dropped"] == {"no_name": 2}
