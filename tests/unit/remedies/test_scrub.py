import gzip
import json
import random
from itertools import pairwise

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklens.base.errors import InputError
from leaklens.base.storage.schemas import PAIRS, SCAN
from leaklens.base.text import find_label
from leaklens.config.controlled import Planting
from leaklens.config.counting import CountSettings, ScanSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.counting.merge import merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.scrubbing.duplicates import DIGESTS, digest_shard, find_repeats
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target, choose_pairs
from leaklens.studies.controlled.planting import write_planted

ORLA = ("Orla Marsh", "orla@example.org")


def target(kind, *pairs, match="word"):
    return Target(pl.DataFrame(pairs, ["subject", "object"], orient="row"), KINDS[kind], match)


def scrubber(*targets, replacement="[removed]", only_with_subject=False):
    return Scrubber(targets or [target("email", ORLA)], replacement, only_with_subject)


def count(shard, pairs, kind):
    frame, notes = scan_shard(shard, pairs, ScanSettings(kind=kind))
    SCAN.write(frame, shard.with_suffix(".scan"), notes=notes)
    return merge_scans([shard.with_suffix(".scan")], pairs, CountSettings())


@pytest.mark.parametrize("kind", ["fact", "email", "phone"])
@pytest.mark.parametrize("only_with_subject", [False, True])
def test_a_recount_gives_aes_0_for_the_chosen_pairs(tmp_path, kind, only_with_subject):
    write_planted(Planting(facts=40, addresses=40, numbers=40, examples=0, passages=0), tmp_path)
    source, copy = tmp_path / "000.jsonl.zst", tmp_path / "copy.jsonl.zst"
    original, pairs = source.read_bytes(), PAIRS.read(tmp_path / Planting.pairs_name(kind))
    before = count(source, pairs, kind)
    chosen = choose_pairs(before, "task", top=10)
    chosen_ones = scrubber(Target(chosen, KINDS[kind], "word"), only_with_subject=only_with_subject)

    scrub_shard(source, copy, Reading(), chosen_ones)

    after, is_chosen = count(copy, pairs, kind), pl.col("pair_id").is_in(list(chosen["pair_id"]))
    assert chosen["aes"].min() >= before.filter(~is_chosen)["aes"].max() > 0
    assert after.filter(is_chosen)["aes"].to_list() == [0] * 10
    assert after["subject_count"].equals(before["subject_count"])
    if only_with_subject or kind != "fact":  # Facts share their objects.
        assert after.filter(~is_chosen)["aes"].equals(before.filter(~is_chosen)["aes"])
    assert source.read_bytes() == original
    assert copy.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("kind", "label", "text", "expected"),
    [
        ("email", ORLA[1], "<ORLA@Example.org>. jo.orla@example.org", "<#>. jo.orla@example.org"),
        ("phone", "713-555-0142", "+1 713 555 0142, 97135550142", "#, 97135550142"),
        ("fact", "India", "India, Indiana, india, 😀India", "#, Indiana, india, 😀#"),
        ("fact", "a a", "a a a b", "# b"),
    ],
)
def test_what_is_replaced_is_what_the_scan_calls_a_mention(kind, label, text, expected):
    assert scrubber(target(kind, ("x", label)), replacement="#").scrub_parts([text])[0] == [
        expected
    ]


def test_only_with_subject_spares_other_documents():
    scrub = scrubber(only_with_subject=True).scrub_parts
    assert scrub(["İ ORLA MARSH orla@example.org"]) == (["İ ORLA MARSH [removed]"], 1)
    assert scrub(["Orla Marshall orla@example.org"])[1] == 0


def test_a_mention_that_a_replacement_lays_bare_goes_too():
    both = scrubber(target("email", ORLA), target("phone", ("x", "713-555-0142")))
    assert both.scrub_parts(["orla@example.org7135550142"]) == (["[removed][removed]"], 2)


@settings(max_examples=200)
@given(
    st.lists(st.text("ab ", min_size=1, max_size=3), min_size=1, max_size=3),
    st.text("ab .", max_size=30),
    st.sampled_from(["word", "substring"]),
)
def test_no_mention_survives_and_no_other_text_changes(labels, text, match):
    facts = target("fact", *(("x", label) for label in labels), match=match)
    (scrubbed,), replaced = scrubber(facts, replacement="#").scrub_parts([text])
    assert not any(list(find_label(scrubbed, label, match)) for label in labels)
    assert bool(replaced) == any(list(find_label(text, label, match)) for label in labels)
    assert scrubbed.count(".") == text.count(".")


def test_a_replacement_that_is_an_object_is_refused():
    with pytest.raises(InputError, match="mentions one of the objects"):
        scrubber(target("fact", ("x", "removed")))


def test_pairs_are_chosen_in_each_way():
    pairs = pl.DataFrame({"pair_id": [0, 1, 5], "aes": [1.0, 3.0, 1.0]})

    def chosen(**keys):
        return choose_pairs(pairs, "task", **keys)["pair_id"].to_list()

    assert chosen() == [0, 1, 5]
    assert chosen(top=2) == [0, 1]
    assert chosen(min_aes=3) == [1]
    assert chosen(pair_ids=[5]) == [5]
    with pytest.raises(InputError, match="has no pair 2"):
        chosen(pair_ids=[2])


LINES = (
    b'\xef\xbb\xbf{"n": 1.10, "meta": {"body": "x"}, "body" : "a orla@example.org" }\r\n'
    b'{"body":"caf\\u00e9 \\ud83d",  "big": 1e999}\n'
    b"broken\n"
    b'{"body": "orla\\u0040example.org", "meta": {"pile_set_name": "Other"}}\n'
    b'{"body": "dropped"}\n'
)


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (bytes, bytes),
        (gzip.compress, gzip.decompress),
        (zstandard.compress, lambda data: zstandard.decompress(data, 10_000)),
    ],
)
def test_json_lines_keep_their_format_and_every_other_byte(tmp_path, caplog, pack, unpack):
    (tmp_path / "in").write_bytes(pack(LINES))
    reading = Reading(text_field="body", bad_lines="skip", subsets=["Mail"])
    notes = scrub_shard(tmp_path / "in", tmp_path / "out", reading, scrubber(), drop={5})
    expected = LINES.replace(b'{"body": "dropped"}\n', b"")
    for written in (b"orla@example.org", b"orla\\u0040example.org"):
        expected = expected.replace(written, b"[removed]")
    assert unpack((tmp_path / "out").read_bytes()) == expected
    assert (notes["changed_documents"], notes["dropped_documents"]) == (2, 1)
    assert "may hold objects" in caplog.text


@pytest.mark.parametrize(
    "stored",
    [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_parquet_keeps_its_schema_and_other_columns(tmp_path, stored):
    texts = pa.array(["to orla@example.org", "dropped", None, "kept"]).cast(stored)
    table = pa.table({"id": pa.array([1, 2, 3, 4], pa.int8()), "text": texts, "tags": [[0.5]] * 4})
    pq.write_table(table.replace_schema_metadata({"a": "b"}), tmp_path / "in", row_group_size=3)
    scrub_shard(tmp_path / "in", tmp_path / "out", Reading(bad_lines="skip"), scrubber(), drop={2})
    copy = pq.read_table(tmp_path / "out")
    assert copy.schema.equals(pq.read_schema(tmp_path / "in"), check_metadata=True)
    assert copy["text"].cast(pa.string()).to_pylist() == ["to [removed]", None, "kept"]
    assert copy["id"].to_pylist() == [1, 3, 4]


def test_a_damaged_shard_leaves_no_copy(tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress(b'{"text": "a"}\n' * 99)[:-9])
    with pytest.raises(InputError, match="cut short"):
        scrub_shard(tmp_path / "in", tmp_path / "out", Reading(), scrubber())
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("in_memory", [2, 100])
@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_only_the_first_of_equal_documents_stays(tmp_path, in_memory, pack):
    shards = [["a", "b", "a"], ["b", "A", "c", "c"], ["a", "c"]]
    paths = [tmp_path / str(place) for place in range(len(shards))]
    for path, texts in zip(paths, shards, strict=True):
        lines = (json.dumps({"text": text, "id": n}) + "\n" for n, text in enumerate(texts))
        path.write_bytes(pack("".join(lines).encode()))
        DIGESTS.write(digest_shard(path, Reading()), path.with_suffix(".digests"))
    repeats = find_repeats([path.with_suffix(".digests") for path in paths], in_memory)

    kept = []
    for place, path in enumerate(paths):
        drop = set(repeats.filter(shard=place)["line"])
        scrub_shard(path, tmp_path / "out", Reading(), scrubber(), drop)
        kept.append([document.text for document in Shard(tmp_path / "out", Reading()).documents()])
    assert kept == [["a", "b"], ["A", "c"], []]


@pytest.mark.thorough
def test_near_duplicates_go_and_texts_that_share_a_part_stay(tmp_path):
    rng = random.Random(0)
    words = [[f"w{rng.randrange(10**6)}" for _ in range(300)] for _ in range(20)]
    edited = [[*one[:150], "Changed!", *map(str.upper, one[151:])] for one in words]
    halves = [one[:100] + other[100:200] for one, other in pairwise(words)]
    texts = [*map(" ".join, words + edited + halves), "…", "…", "!"]
    (tmp_path / "a").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    DIGESTS.write(digest_shard(tmp_path / "a", Reading(), near=True), tmp_path / "digests")
    assert find_repeats([tmp_path / "digests"], 99)["line"].to_list() == [*range(21, 41), 61]


def test_what_is_left_as_a_substring_is_counted():
    cleaner = scrubber(target("email", ("Ann", "ann@example.org")), replacement="#")
    text = r"...ann@example.org, x\nann@example.org, toANN@example.org"
    assert cleaner.scrub_parts([text]) == ([r"...#, x\n#, toANN@example.org"], 2)
    assert cleaner.left_as_substring == 1
