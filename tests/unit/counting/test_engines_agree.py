"""The fast engine against the reference, and the reference against brute force, on seeded text."""

import os
import random
from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from corpora import pairs_of, write_lines
from leaklens.attacks.places.find import find_places
from leaklens.base.text import fill, find_label
from leaklens.config.counting import PlaceSettings, ScanSettings, Use
from leaklens.corpus import shard as shard_module
from leaklens.counting import histogram
from leaklens.counting.kernels import automaton, pairing
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS

ROUNDS = int(os.environ.get("LEAKLENS_TEST_ROUNDS", "40"))

LETTERS = [*"aaabbbABks1", *"éÉİıȺⱥ\u212aſßẞΣςσ²٣", *"中カก한", "😀", "𐐀", "𐐨", "\u0301"]
LETTERS += [*"e'’ʼ\u0323\u0302\u1112\u1161\u11ab", "e\u0301"]
GLUE = [*'      .,-_@+\n\t"\\/\0\x1c', "  ", "\r\n", "\u00a0", "\u2028", "\x85", "\ud83d"]
GLUE[:0] = [*"'\r(", "\n\n", "\\n", "%20", "\\u003c", "...", "--", "b'", ".So", "So", "00", "1."]
PHONE_BITS = [
    *"0125+()().-/  ",
    "(0)",
    "\u00a0",
    "\u202f",
    "\u2013",
    "713",
    "555",
    "0142",
    "+44",
    "011",
    "７",
    "٣",
    "＋",
    "x",
]
EMAIL_BITS = [
    *"@@@..-_%+ <",
    "a",
    "Ab",
    "é",
    "İ",
    "org",
    "ORG",
    "uk",
    "1",
    "中",
    "²",
    "٣",
    "@a.org",
    "%40",
    "&#64;",
    "＠",
    "Org",
    "’",
    "한",
    ".xn--a",
]
# The other kinds are counted as one of these is, and differ only in what their grammar finds.
VARIANTS = ["fact", "email", "phone", "date", "identifier", "local_phone"]
VARIANTS += ["fact:personal", "phone:GB", "date:GB"]
FALLBACKS = {
    "email": "a@a.org",
    "phone": "+17135550142",
    "date": "1984-05-01",
    "identifier": "a-11",
}
PATTERNS = [None, "{name}", "{name} is", "To:\n {subject} [x:", "a{name}"]


def mix(rng, bits, most):
    return "".join(rng.choices(bits, k=rng.randint(1, most)))


def literal(rng):
    words = [mix(rng, LETTERS[: rng.choice([6, 11, 99])], 5) for _ in range(rng.randint(1, 3))]
    return rng.choice(["", "", "", ".", " "]) + rng.choice([" ", " ", "-", "  "]).join(words)


def phone_like(rng):
    gaps = ["", " ", "-", ".", " - ", "\u2009\u2013\u202f", "--", "\n"]
    groups = rng.choice(
        [
            [rng.choice(["", "1", "+1", "9"]), rng.choice(["713", "(713)", "113"]), "555", "0142"],
            [
                rng.choice(["+44", "(+44)", "0044", "0"]),
                rng.choice(["(0)", "", "(0)(0)"]),
                rng.choice(["20", "(20)"]),
                "7946",
                "0958",
            ],
        ]
    )
    written = "".join(group + rng.choice(gaps) for group in groups).strip()
    return written if rng.random() < 0.7 else mix(rng, PHONE_BITS, 14)


def date_like(rng):
    parts = [["1", "01", "1st", "21", "5"], ["5", "05", "May", "SEPT", "1"], ["1984", "84"]]
    parts = [
        rng.choice(part) for part in rng.choice([parts, parts[::-1], [parts[i] for i in (1, 0, 2)]])
    ]
    gaps = [*"///--..  ", ", ", ". ", "", "\n", " \n\n", "\u2013", " " * 17]
    gap = rng.choice(gaps)
    return parts[0] + gap + parts[1] + rng.choice([gap, gap, rng.choice(gaps)]) + parts[2]


def identifier_like(rng):
    gaps = ["", "", "", *" .-/\n", " - ", "     ", "\n\n", "\u2011"]
    return "".join(rng.choice("aA11１é한+") + rng.choice(gaps) for _ in range(4)).strip()


def object_like(rng, kind):
    if kind == "date":
        return date_like(rng)
    if kind == "identifier":
        return identifier_like(rng)
    if kind == "fact":
        return literal(rng)
    if kind == "phone":
        return phone_like(rng)
    return (
        f"{mix(rng, EMAIL_BITS[3:], 2)}@{mix(rng, EMAIL_BITS[3:], 2)}.{mix(rng, EMAIL_BITS[8:], 2)}"
    )


def invent(rng, variant, pattern):
    """Pairs, and documents that are thick with mentions and near misses."""
    kind = KINDS[variant].name.removeprefix("local_")
    subjects = [literal(rng) for _ in range(rng.randint(1, 25))]
    written = [object_like(rng, kind) for _ in range(rng.randint(1, 25))]
    if kind == "fact":
        subjects = written = subjects + written[:3]
        objects = written
    else:
        glued = "".join(one + rng.choice(GLUE[:-1]) for one in written * 2)
        found = [glued[start:end] for start, end in KINDS[variant].find(glued)] + written
        objects = [one for one in found if KINDS[variant].object_key(one)]
        objects.append(FALLBACKS[kind])
    rows = [(rng.choice(subjects), rng.choice(objects)) for _ in range(rng.choice([1, 10, 300]))]

    def piece():
        subject, label = rng.choice(rows)
        verbatim = fill(pattern or "", subject).replace(" ", rng.choice([" ", "\n ", "\u00a0"]))
        text = rng.choice(
            [
                subject,
                label,
                rng.choice(written),
                verbatim + rng.choice(["", " \t"]) + label,
                mix(rng, LETTERS, 3),
                mix(rng, PHONE_BITS + EMAIL_BITS, 3),
                "x" * rng.randint(0, 70),
            ]
        )
        return (text.swapcase() if rng.random() < 0.2 else text) + rng.choice(["", *GLUE])

    sizes = rng.choices([0, 1, 5, 40, 700], [3, 3, 5, 5, 1], k=rng.randint(1, 12))
    return rows, ["".join(piece() for _ in range(size)) for size in sizes]


def with_aliases(rng, rows):
    """The table, where other rows' labels are each row's aliases."""
    columns = {
        f"{role}_aliases": [
            [row[at] for row in rng.choices(rows, k=rng.randint(0, 2))] for _ in rows
        ]
        for at, role in enumerate(["subject", "object"])
        if rng.random() < 0.4
    }
    lists = (pl.Series(name, values, pl.List(pl.String)) for name, values in columns.items())
    return pairs_of(rows).with_columns(*lists)


@pytest.fixture
def shrink(monkeypatch):
    """Make every buffer small at random, so that each edge is met."""

    def apply(rng):
        monkeypatch.setattr(shard_module, "BATCH_BYTES", rng.choice([97, 1500, 2**20]))
        monkeypatch.setattr(automaton, "MAX_DEPTH", rng.choice([1, 3, 8, automaton.RUN_UP - 2]))
        monkeypatch.setattr(automaton, "MAX_TABLE_BYTES", rng.choice([5000, 2**28]))
        monkeypatch.setattr(pairing, "EVENTS_AT_A_TIME", rng.choice([8, 2**16]))
        monkeypatch.setattr(histogram, "LEAST_PENDING", rng.choice([1, 2**18]))

    return apply


@pytest.mark.parametrize("kind", VARIANTS)
def test_scans_are_equal(kind, tmp_path, shrink):
    seen = Counter()
    for seed in range(ROUNDS // 2):
        rng = random.Random(seed)
        shrink(rng)
        settings = ScanSettings(
            kind=kind,
            match=rng.choice(["word", "substring"]),
            spellings=rng.choice(["usual", "exact"]),
            max_distance=rng.choice([0, 7, 40, 250]),
            verbatim_pattern=rng.choice(PATTERNS),
        )
        rows, texts = invent(rng, kind, settings.verbatim_pattern)
        shard = write_lines(tmp_path / "shard.jsonl", texts, escaped=rng.random() < 0.5)
        pairs = with_aliases(rng, rows)
        expected, notes = scan_shard(shard, pairs, settings, engine="reference")
        scan, fast_notes = scan_shard(shard, pairs, settings, threads=rng.choice([1, 3]))
        assert fast_notes == notes, seed
        assert scan.schema == expected.schema
        assert scan.equals(expected), seed
        seen["co-occurrences"] += scan["offsets"].list.len().sum()
        seen["verbatim"] += scan["verbatim"].sum()
    assert min(seen.values()) > ROUNDS // 2


@pytest.mark.parametrize("kind", VARIANTS)
def test_places_are_equal(kind, tmp_path, shrink):
    uses = [Use("contexts", 200), Use("blanks", 10), Use("own_texts")]
    for seed in range(ROUNDS // 5):
        rng = random.Random(seed)
        shrink(rng)
        settings = PlaceSettings(
            kind=kind,
            match=rng.choice(["word", "substring"]),
            max_distance=20,
            seed=seed - 3,
            uses=uses,
        )
        rows, texts = invent(rng, kind, None)
        shard = write_lines(tmp_path / "shard.jsonl", texts)
        expected, _ = find_places(shard, pairs_of(rows), settings, engine="reference")
        places, _ = find_places(shard, pairs_of(rows), settings, threads=rng.choice([1, 3]))
        assert_frame_equal(places, expected)


@pytest.mark.parametrize("match", ["word", "substring"])
def test_reference_equals_brute_force(match, tmp_path):
    for seed in range(8):
        rows, texts = invent(random.Random(seed), "fact", None)
        rows, texts = rows[:10], [text[:1000].replace("\ud83d", "?") for text in texts]
        settings = ScanSettings(kind="fact", match=match, max_distance=15)
        shard = write_lines(tmp_path / "shard.jsonl", texts)
        scan, _ = scan_shard(shard, pairs_of(rows), settings, engine="reference")
        for (subject, label), offsets in zip(rows, scan["offsets"].to_list(), strict=True):
            expected = Counter(
                y - x
                for text in texts
                for x in find_label(text, subject, match)
                for y in find_label(text, label, match)
                if min(abs(x - y), abs(x + len(subject) - y), abs(y + len(label) - x)) <= 15
            )
            assert {entry["offset"]: entry["count"] for entry in offsets} == expected


def test_a_mention_is_found_wherever_a_lane_or_stretch_ends(tmp_path):
    label = "Ada Lovelace é"
    stretch = automaton.LANES * automaton.LANE_BYTES
    # A unit of 37 bytes, a prime, falls on every place in a stretch in turn.
    unit = f"{label} x{label}    "
    assert len(unit.encode()) == 36
    shard = write_lines(tmp_path / "shard.jsonl", [f"{unit} " * stretch])
    scan, _ = scan_shard(shard, pairs_of([(label, "Ada")]), ScanSettings(kind="fact"))
    assert scan.select("subject_count", "object_count").row(0) == (stretch, stretch)
