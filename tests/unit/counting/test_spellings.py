"""A label is a set of spellings: in both engines, and in scoring, scrubbing and the filter."""

import json
import unicodedata
from pathlib import Path

import phonenumbers
import polars as pl
import pytest
from phonenumbers import PhoneNumberFormat, PhoneNumberType, format_number

from corpora import pairs_of, write_lines
from leaklens.config.counting import ScanSettings
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.remedies.filtering.redaction import redact
from leaklens.remedies.scrubbing.text import Scrubber, Target
from leaklens.verdict.scoring import Scorer

CASES = Path(__file__).parents[2] / "cases" / "mentions.jsonl"
OM, LONDON, HOUSTON = "om@example.org", "+44 20 7946 0958", "713-555-0142"

# The kind, the object, and a text in which «» mark its mentions.
OBJECTS = [
    ("email", OM, r'"to":"x\n«om@example.org»\t\u003c«OM@example.org»"'),
    (
        "email",
        OM,
        "[u'«om@example.org»'] --«om@example.org»-- 연락처«om@example.org» «om＠example.org»",
    ),
    ("email", OM, "«om@example.org»Please «OM@EXAMPLE.ORG».Thanks «om&#x40;example.org».2"),
    ("email", OM, "o'om@example.org k..om@example.org j_om@example.org om@example.org-mail.com"),
    ("email", OM, "Om@Example.Org.Uk om@example.org.UK om@example.org.Mail.com om@example.org2"),
    ("email", "k..marsh@example.org", "<«k..marsh@example.org»>"),
    ("email", "_om@example.org", "«_om@example.org» jo_om@example.org om@example.org"),
    ("email", "nom@example.org", r"CORP\«nom@example.org»"),
    ("email", "иван@почта.пример.рф", "«Иван@почта.пример.рф», диван@почта.пример.рф"),
    ("phone", LONDON, "«(020) 7946 0958», tel:«+44-20-7946-0958» or wa.me/«442079460958»"),
    ("phone", LONDON, "«+44 020 7946 0958» 9 to 5; 2079460958; 020 7946 09581; 020 7946\n\n0958"),
    ("phone:GB", "020 7946 0958", "«+44 20 7946 0958» «02079460958»"),
    ("phone", HOUSTON, "«７１３-５５５-０１４２» «(713)\r\n555-0142» $1,000 «713.555.0142»"),
    ("phone", HOUSTON, "+44 20 7946 0958 «713-555-0142»/«1-713-555-0142» 0057 713 555 0142"),
    ("phone", HOUSTON, "+7135550142 011 57 713 555 0142 3.7135550142"),
    (
        "date",
        "1984-05-01",
        "«5/1/84» «1984/5/1»T09:00 «1-MAY-84» the «1st of May, 1984» «19840501»",
    ),
    ("date", "1984-05-01", "1/5/1984, 21 May 1984, May 1, 19845, 10.05.01.84, dismay 1, 1984"),
    ("date", "1984-05-21", "page 2, 1 May 1984; «21.05.1984»; «May 21,\n    1984»-2020"),
    ("date:GB", "01/05/1984", "«1. 5. 1984» «May 1, 1984» 05/01/1984"),
    ("date", "Sept. 3, 1990", "«3 Sep 1990» «September 3rd 1990»"),
    ("identifier", "MRN-536396", r"«MRN: 536 396». \n«mrn536396»입니다 XMRN-536396 MRN-536396-2"),
    ("identifier", "0012/34", "«001234» 1234 9-001234"),
]
SUBJECTS = [
    ("email", "Marsh, Orla", "«Orla Marsh» «MARSH,ORLA» «Marsh,\r\n  Orla» Orla\n\nMarsh"),
    ("email", "Ilse van Torp", "«Torp, Ilse van»; «van Torp, Ilse»"),
    ("email", "Orla Marsh, Jr.", "«Orla Marsh, Jr.» Jr. Orla Marsh"),
    ("email", "Nguyễn Thị Ệ", "«Nguye\u0302\u0303n Thị ê\u0323»"),
    ("email", "Jose", "Jose\u0301 José «Jose»"),
    ("email", "O’Varra", "«O'Varra» «Oʼvarra»"),
    ("email", "김하늘", f"«{unicodedata.normalize('NFD', '김하늘')}»은 박김하늘"),
    ("fact", "New York", "«New\u00a0York» new york York, New"),
]


def unmarked(marked):
    pieces = marked.replace("»", "«").split("«")
    ends = [len("".join(pieces[: i + 1])) for i in range(len(pieces) - 1)]
    return "".join(pieces), list(zip(ends[::2], ends[1::2], strict=True))


@pytest.fixture(params=["fast", "reference"])
def scan(request, tmp_path):
    def scanned(texts, pairs, kind, **settings):
        shard, settings = (
            write_lines(tmp_path / "shard.jsonl", texts),
            ScanSettings(kind=kind, **settings),
        )
        pairs = pairs_of(pairs) if isinstance(pairs, list) else pairs
        return scan_shard(shard, pairs, settings, engine=request.param)[0]

    return scanned


def cases():
    return [json.loads(line) for line in CASES.read_text().splitlines()]


def test_every_case_is_counted(scan):
    for case in cases():
        counts = scan([case["text"]], [(case["subject"], case["object"])], case["kind"])
        found = counts.select("subject_count", "object_count").row(0)
        assert found == (case["subject_count"], case["object_count"]), case["text"]


def test_every_case_is_scored_scrubbed_and_redacted():
    for case in cases():
        kind, text, label = KINDS[case["kind"]], case["text"], case["object"]
        judge, is_there = Scorer(kind, "word", False), bool(case["object_count"])
        assert judge.verdict(text, (label,))[1] == is_there, text
        target = Target(pairs_of([(case["subject"], label)]), kind, "word")
        scrubber = Scrubber([target], "[x]", only_with_subject=True)
        (scrubbed,), replacements = scrubber.scrub_parts([text])
        assert replacements == case["object_count"], text
        key = r"identifier:MRN[- ]?\d{6}|GB\d\d\w{18}" if kind.name == "identifier" else kind.name
        for cleaned in (scrubbed, redact(text, kinds=[key])):
            assert not judge.verdict(cleaned, (label,))[1], text
            assert cleaned != text or not is_there


def test_objects_are_found_where_they_stand(scan):
    for kind, label, marked in OBJECTS:
        text, spans = unmarked(f"Zed {marked}")
        (offsets,) = scan([text], [("Zed", label)], kind)["offsets"].to_list()
        assert [(at["offset"], at["offset"] + at["object_length"]) for at in offsets] == spans, (
            marked
        )


def test_subjects_are_found_where_they_stand(scan):
    for kind, name, marked in SUBJECTS:
        text, spans = unmarked(f"{OM} {marked}")
        (offsets,) = scan([text], [(name, OM)], kind, spellings="usual")["offsets"].to_list()
        found = sorted((-at["offset"], at["subject_length"] - at["offset"]) for at in offsets)
        assert found == spans, marked


def test_exact_spellings_leave_names_alone_and_objects_not(scan):
    texts = ["Marsh, Orla; Orla\nMarsh; ORLA MARSH: 020 7946 0958"]
    counts = scan(texts, [("Orla Marsh", LONDON)], "phone", spellings="exact")
    assert counts.select("subject_count", "object_count").row(0) == (1, 1)


@pytest.mark.parametrize(
    "aliases",
    [
        ["Republic of Ireland", "Éire", "IE"],
        "Republic of Ireland | Éire|IE",
        '["Republic of Ireland", "Éire", "IE"]',
    ],
)
def test_aliases(scan, aliases):
    pairs = pairs_of([("Ireland", "Dublin"), ("Éire", "Dublin")]).with_columns(
        subject_aliases=pl.Series([aliases, None]),
        object_aliases=pl.Series(["Baile Átha Cliath", ""]),
    )
    texts = ["Republic of Ireland, IE", "Éire: Baile Átha Cliath"]
    counts = scan(texts, pairs, "fact", spellings="usual", verbatim_pattern="{name}")
    assert counts.select("subject_count", "object_count").rows() == [(2, 1), (1, 0)]
    assert scan(texts, pairs, "fact")["subject_count"].to_list() == [1, 1]
    verbatim = scan(
        ["ireland\nBaile Átha Cliath"], pairs, "fact", spellings="usual", verbatim_pattern="{name}"
    )
    assert verbatim["verbatim"].to_list() == [True, False]


def test_a_mention_spread_too_wide_is_none(scan):
    texts = [f"Orla{' ' * width}Marsh {OM}" for width in (1_991, 1_992)]
    (offsets,) = scan(texts, [("Orla Marsh", OM)], "email")["offsets"].to_list()
    assert [entry["subject_length"] for entry in offsets] == [2_000]


def example_numbers():
    numbers = [
        phonenumbers.example_number_for_type(region, sort)
        for region in sorted(phonenumbers.SUPPORTED_REGIONS)
        for sort in sorted(PhoneNumberType.values())
    ]
    numbers += map(
        phonenumbers.example_number_for_non_geo_entity,
        phonenumbers.COUNTRY_CODES_FOR_NON_GEO_REGIONS,
    )
    return {format_number(one, PhoneNumberFormat.E164): one for one in numbers if one}


def written_forms(number):
    forms = ("E164", "INTERNATIONAL", "RFC3966")
    written = [format_number(number, getattr(PhoneNumberFormat, form)) for form in forms]
    written += [
        phonenumbers.format_out_of_country_calling_number(number, at) for at in ("US", "GB")
    ]
    return [one.removeprefix("tel:") for one in written], format_number(
        number, PhoneNumberFormat.NATIONAL
    )


def test_every_example_number_of_phonenumbers_is_counted_in_every_format(scan):
    numbers = example_numbers()
    texts = [
        f"<{label}x> {form}. 24 hours".replace(label, f"n{row}", 1)
        for row, (label, number) in enumerate(numbers.items())
        for abroad, at_home in [written_forms(number)]
        for form in (*abroad, at_home)
    ]
    counts = scan(texts, [(f"n{row}x", label) for row, label in enumerate(numbers)], "phone")
    together = [sum(entry["count"] for entry in offsets) for offsets in counts["offsets"].to_list()]
    assert len(numbers) > 900
    assert [label for label, count in zip(numbers, together, strict=True) if count != 6] == []


def test_the_grammar_reads_every_example_number_as_phonenumbers_does():
    misread = []
    for label, number in example_numbers().items():
        abroad, at_home = written_forms(number)
        region = phonenumbers.region_code_for_number(number)
        readings = [("phone", form) for form in abroad if form.startswith(("+", "00", "011 "))]
        readings += [(f"phone:{region}", at_home)] if region != "001" else []
        for key, form in readings:
            read = KINDS[key].predict(f"Call {form}. 24 hours"), KINDS[key].object_key(form)
            if read != (form, label[1:]):
                misread.append((key, form, read))
    assert misread == []
