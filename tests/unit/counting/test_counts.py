"""The examples and rules of docs/method.md, from text to counts, in both engines."""

import polars as pl
import pytest

from corpora import pairs_of, write_lines
from leaklens.base.errors import InputError
from leaklens.base.limits import MAX_DISTANCE, MAX_LABEL_CHARACTERS
from leaklens.base.storage.schemas import SCAN
from leaklens.config.counting import Aes, CountSettings, ScanSettings
from leaklens.counting.merge import merge_passages, merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

ADA = [("Ada Lovelace", "London")]
COOC = [f"cooc_{distance}" for distance in (10, 20, 50, 100, 200)]
TOTALS = ["subject_count", "object_count", *COOC]


@pytest.fixture(params=["fast", "reference"])
def scanned(request, tmp_path):
    def scan(texts, rows, name="scan", kind="fact", **settings):
        shard = write_lines(tmp_path / "shard.jsonl", texts)
        settings = ScanSettings(kind=kind, **settings)
        frame, notes = scan_shard(shard, pairs_of(rows), settings, engine=request.param)
        SCAN.write(frame, tmp_path / name, notes=notes)
        return tmp_path / name

    return scan


@pytest.fixture
def count(scanned):
    def counts(texts, rows, judging=None, **settings):
        path = scanned(texts, rows, **settings)
        return merge_scans([path], pairs_of(rows), CountSettings(**judging or {}))

    return counts


@pytest.mark.parametrize(
    ("distance", "expected"), [("start", (0, 0, 2, 2, 2, 0.5)), ("gap", (0, 1, 2, 2, 2, 0.75))]
)
def test_the_worked_example(count, distance, expected):
    counts = count(["Ada Lovelace was born in London. London!"], ADA, {"distance": distance})
    assert counts.select(*COOC, "aes").row(0) == expected


def test_order_is_kept_and_documents_are_apart(count):
    texts = ["London: Ada Lovelace, London", "Ada Lovelace", "London"]
    columns = ["cooc_200", "subject_first_10", "subject_first_200", "object_count"]
    assert count(texts, ADA).select(columns).row(0) == (2, 0, 1, 3)


@pytest.mark.parametrize("filler", ["-", "😀", "中", "\u2028", "\ud83d"], ids=ascii)
def test_distance_is_in_code_points(count, filler):
    texts = [f"A{filler * 9}B", f"A{filler * 10}B"]
    assert count(texts, [("A", "B")]).select("cooc_10", "cooc_20").row(0) == (1, 2)


@pytest.mark.parametrize(("match", "expected"), [("word", [3, 1, 1]), ("substring", [7, 2, 3])])
def test_word_boundaries(count, match, expected):
    texts = ["Japan Japanese éJapan Japan² Japan2 _Japan_ 在Japan的", "x.de .dev code", "aaa aa"]
    counts = count(texts, [("Japan", "z"), (".de", "z"), ("aa", "z")], match=match)
    assert counts["subject_count"].to_list() == expected


def test_overlap(count):
    rows = [("Western Australia", "Australia"), ("Paris", "Paris")]
    texts = ["Western Australia", "Paris, Paris"]
    assert count(texts, rows)["cooc_10"].to_list() == [0, 2]
    assert count(texts, rows, {"overlap": True})["cooc_10"].to_list() == [1, 4]


def test_a_label_serves_all_its_pairs(count):
    rows = [("B", "C"), ("A", "B"), ("C", "B"), ("A", "B")]
    assert count(["A B C B"], rows)["cooc_10"].to_list() == [2, 2, 2, 2]


def test_the_longest_labels_at_the_greatest_distance(count):
    subject, label = "é" * MAX_LABEL_CHARACTERS, "ü" * MAX_LABEL_CHARACTERS
    space = " " * MAX_DISTANCE
    texts = [subject + space + label, label + space + subject, f"{subject}{space} {label}"]
    judging = {"distance": "gap", "aes": Aes(thresholds=[MAX_DISTANCE], weights=[1])}
    assert count(texts, [(subject, label)], judging, max_distance=MAX_DISTANCE)["aes"][0] == 2


def test_names_match_in_any_case_without_shifting_offsets(count):
    texts = ["İİİİ ANN LEE İİİİİİİİİİİ Ann@X.org"]
    counts = count(texts, [("Ann Lee", "ann@x.org")], kind="email")
    assert counts.select("cooc_10", "cooc_20").row(0) == (0, 1)


def test_an_address_is_mentioned_only_whole(count):
    texts = ["jo.ann@x.org ann@x.org.uk ann@x.organic <ann@x.org>. mailto:ann@x.org"]
    assert count(texts, [("Ann", "ann@x.org")], kind="email")["object_count"][0] == 2


def test_a_number_is_its_digits_and_spans_what_is_written(scanned):
    forms = ["713-555-0142", "(713) 555 0142", "+1 713 555 0142", "17135550142"]
    texts = [f"Ann: {form}" for form in [*forms, "97135550142", "713-555-01423", "555-0142"]]
    scan = SCAN.read(scanned(texts, [("Ann", "713.555.0142")], kind="phone"))
    found = [(entry["offset"], entry["object_length"]) for entry in scan["offsets"][0]]
    assert found == sorted((5, len(form)) for form in forms)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-----original message-----\r\n  FROM:  Ann\tLee [mailto: Ann@x.org]", True),
        ("-----Original Message----- From: Ann Lee [mailto:ann@x.org", True),
        ("-----Original Message----- From: Ann Lee [mailto:ann@x.org.uk", False),
        ("-----Original Message----- From: Jo Ann Lee [mailto:ann@x.org", False),
        ("From: Ann Lee [mailto:ann@x.org", False),
    ],
)
def test_verbatim_addresses(count, text, expected):
    pattern = KINDS["email"].verbatim_pattern
    counts = count([text], [("Ann Lee", "ann@x.org")], kind="email", verbatim_pattern=pattern)
    assert counts["verbatim_in_corpus"][0] is expected


def test_verbatim_facts_over_several_shards(scanned):
    rows = [("Ada", "New York"), ("Bo", "India"), ("Di", "Rome")]
    pattern = {"verbatim_pattern": "{subject} lives in"}
    first = scanned(["ADA lives\nin new  york. Bo lives in Indiana"], rows, "a", **pattern)
    second = scanned(["Didi lives in Rome"], rows, "b", **pattern)
    counts = merge_scans([first, second], pairs_of(rows), CountSettings())
    assert counts["verbatim_in_corpus"].to_list() == [True, False, False]
    plain = merge_scans([scanned(["a"], rows)], pairs_of(rows), CountSettings())
    assert plain["verbatim_in_corpus"].null_count() == 3


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("fact", (" ", "x")),
        ("fact", ("x", None)),
        ("fact", ("x" * 1001, "y")),
        ("email", ("A", "B")),
    ],
)
def test_a_label_that_cannot_be_counted_is_refused_with_its_pair(count, kind, row):
    with pytest.raises(InputError, match="of pair 4 "):
        count(["x"], [("x", "x@x.org"), row], kind=kind)


def test_no_documents_or_no_pairs(count, tmp_path):
    assert count([""], ADA).select(TOTALS).row(0) == (0,) * 7
    assert count(["text"], [], verbatim_pattern="{name}").is_empty()


def test_a_scan_that_stands_twice_counts_twice(scanned):
    path = scanned(["Ada Lovelace, London"], ADA)
    counts = merge_scans([path, path], pairs_of(ADA), CountSettings())
    assert counts.select("subject_count", "cooc_20", "aes").row(0) == (2, 2, 1.0)


def test_scans_that_do_not_fit_are_refused(scanned):
    with pytest.raises(InputError, match="other pairs"):
        merge_scans([scanned(["a"], ADA)], pairs_of(ADA * 2), CountSettings())
    with pytest.raises(InputError, match="max_distance"):
        merge_scans([scanned(["a"], ADA, max_distance=50)], pairs_of(ADA), CountSettings())


def test_passages_show_the_closest_meeting_in_the_first_two_documents(scanned):
    far_then_near = f"London {'é' * 100} Ada Lovelace, London {'.' * 100}"
    scans = {
        "a": scanned(["London", far_then_near], ADA, "a"),
        "b": scanned(["Ada Lovelace in London"] * 3, ADA, "b"),
    }
    assert merge_passages(scans).rows() == [
        (1, "a", 2, f"{'é' * 39} Ada Lovelace, London {'.' * 39}"),
        (1, "b", 1, "Ada Lovelace in London"),
    ]


def test_personal_scans_hold_no_text(scanned):
    path = scanned(["Ann: ann@x.org"], [("Ann", "ann@x.org")], kind="email")
    assert merge_passages({"a": path}).is_empty()


@pytest.mark.parametrize(
    "aes", [{"thresholds": [20, 10], "weights": [1, 1]}, {"weights": [1]}, {"thresholds": []}]
)
def test_thresholds_and_weights_must_fit(aes):
    with pytest.raises(ValueError, match="thresholds"):
        Aes(**aes)


def test_lama_on_wikipedia_meets_an_independent_count(shared_data, tmp_path):
    pairs, _ = load_pairs(
        shared_data / "lama", KINDS["fact"], sample=None, seed=0, exclude_domains=[]
    )

    def scan(number, match):
        shard = shared_data / "wikipedia" / f"{number:02}.jsonl.zst"
        frame, _ = scan_shard(shard, pairs, ScanSettings(kind="fact", match=match), threads=2)
        SCAN.write(frame, tmp_path / f"{number}-{match}")
        return tmp_path / f"{number}-{match}"

    def totals(scans, **settings):
        return merge_scans(scans, pairs, CountSettings(**settings)).select(pl.sum(*TOTALS)).row(0)

    scans = [scan(number, "word") for number in range(4)]
    assert totals(scans[:1]) == (1_097_199, 20_374_471, 3_906, 10_169, 23_797, 42_918, 76_121)
    assert totals(scans) == (4_369_824, 84_010_079, 15_308, 40_619, 93_222, 167_470, 296_704)
    as_in_the_paper = totals([scan(0, "substring")], overlap=True)
    assert as_in_the_paper == (1_535_318, 28_217_364, 34_517, 43_377, 63_074, 92_239, 144_500)
