import gzip
import json
import logging

import polars as pl
import pytest
import zstandard

from leaklens.base import limits
from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

PLAIN = 'subject,object\nZoë Håkan,Malmö\n"Lee, Ann",NA\n007,1e5\n'
ROWS = [("Zoë Håkan", "Malmö"), ("Lee, Ann", "NA"), ("007", "1e5")]
TABS = "subject\tobject\n" + "".join(f"{s}\t{o}\n" for s, o in ROWS)
RECORDS = [{"sub_label": s, "obj_label": o} for s, o in ROWS]


@pytest.fixture
def load(tmp_path):
    def load(content, kind="fact", name="pairs.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_pairs(path, KINDS[kind], **options)[0]

    return load


def labels(pairs):
    return pairs.select("subject", "object").rows()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        TABS,
        TABS.replace("\t", ";"),
        TABS.replace("\t", " | "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.rstrip(),
        "sep=,\n" + PLAIN,
        "From: ann@example.org\nDate: today\n\n" + PLAIN,
        'Our "facts, 2024\n,\n' + PLAIN.replace("\n", "\n\n,\n"),
        PLAIN.replace("subject,object", " SUBJECT , Object"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("007", '="007"'),
        PLAIN.replace("007", "\ufeffsubject,object\n007"),
        f"```csv\n{PLAIN}```\n",
        *(PLAIN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(PLAIN.encode(e) for e in ("cp1252", "cp850")),
        gzip.compress(PLAIN.encode()),
        zstandard.compress(PLAIN.encode()),
        "\n".join(map(json.dumps, RECORDS)),
        "# exported today\n" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=2),
    ],
    ids=lambda _: "",
)
def test_a_table_gives_the_same_pairs_however_it_was_saved(load, content):
    pairs = load(content)
    assert labels(pairs) == ROWS
    assert pairs.columns == ["pair_id", "subject", "object", "relation"]
    assert pairs["pair_id"].to_list() == [0, 1, 2]


def test_json_numbers_stay_as_written(load):
    assert labels(load('{"subject": 1e5, "object": 1.50}')) == [("1e5", "1.50")]


def test_quotes_in_an_unquoted_tsv_are_characters(load):
    assert labels(load('subject\tobject\n"Weird Al" Y\tpop\n')) == [('"Weird Al" Y', "pop")]


def test_parquet_keeps_the_types_of_other_columns(tmp_path):
    path = tmp_path / "pairs[1].parquet"
    table = {"Name": ["Ann Lee", None], "Phone": [7135550142, None], "age": [31, None]}
    pl.DataFrame(table).write_parquet(path)
    pairs, _ = load_pairs(path, KINDS["phone"])
    assert pairs.rows() == [(0, "Ann Lee", "7135550142", None, 31)]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut-off Parquet"):
        load_pairs(path, KINDS["phone"])


def test_other_columns_never_replace_ours(load):
    pairs = load(
        "pair_id,subject,name,E-Mail,aes,cooc_7,^.*$,team,team\n"
        "9,Hello,Ann Lee,mailto:ann@example.org,1,2,3,007,x\n",
        "email",
    )
    assert pairs.row(0, named=True) == {
        "pair_id": 0,
        "subject": "Ann Lee",
        "object": "ann@example.org",
        "relation": None,
        "source_pair_id": "9",
        "source_subject": "Hello",
        "source_aes": "1",
        "source_cooc_7": "2",
        ".*$": "3",
        "team": "007",
        "source_team": "x",
    }


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        (
            "subject,object\na,b\n\n ,c\nd,\n",
            "fact",
            "line 4: the subject is blank; line 5: the obj",
        ),
        (
            "name,email\nSecret One,secret@nowhere\n",
            "email",
            "line 2: the object must be one email",
        ),
        ("name,phone\nSecret One,7.13556E+09\n", "phone", "line 2: the object must be ten digits"),
        ("name,email\nSecret, One,secret@example.org\n", "email", "line 2: more cells"),
        ('name,email\n"Secret One,secret@example.org\n', "email", "line 2: a quote is left open"),
        ("Secret One,secret@example.org\n", "email", "no columns named"),
        ("name,email\nSecret One,secret@example.org\n", "fact", "Set `kind: email`"),
        ("subject,object,Object\na,b,c\n", "fact", "two columns for the object"),
        ("subject,object,template\na,b,born in\n", "fact", "line 2: the template lacks"),
        (f"subject,object\n{'a' * 1001},b\n", "fact", "longer than the limit"),
        ('{"subject": "a", "object": ["secret"]}', "fact", "one value a row"),
        ('{"subject": "a", "object": "b"}\n{"secret', "fact", "line 2: not a valid JSON"),
        ("subject,object\nМосква,Россия\n".encode("cp1251"), "fact", "line 2: not UTF-8"),
        ("subject,object\néé,b\n".encode() + b"\xe9,c\n", "fact", "line 3: not UTF-8"),
        ("subject,object\n", "fact", "gives no pairs"),
        ("", "fact", "is empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "fact", "Git LFS pointer"),
        ("<!DOCTYPE html><html>", "fact", "web page"),
        (gzip.compress(PLAIN.encode())[:-6], "fact", "cut off"),
    ],
    ids=lambda _: "",
)
def test_bad_tables_are_refused_by_place_and_never_quoted(load, content, kind, message):
    with pytest.raises(InputError, match=message) as error:
        load(content, kind)
    assert "pairs.csv" in str(error.value)
    assert "secret" not in str(error.value).lower()


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("subject,object\nZoe\u0308,b\n", "composed form"),
        ("subject,object\nZoÃ«,b\n", "garbled"),
        ("subject,object\nAnn\u00a0Lee,b\n", "no-break space"),
        ("subject,object,relation\nAda,Lon", "fewer cells"),
        (PLAIN.encode("cp1252"), "Windows-1252"),
    ],
)
def test_doubtful_labels_get_a_warning(load, caplog, content, warning):
    with caplog.at_level(logging.WARNING):
        load(content)
    assert warning in caplog.text


@pytest.mark.parametrize("name", ["Zoe\u0308 Lee", "Ann\u00a0Lee"])
def test_a_name_that_is_counted_in_any_spelling_is_still_asked_as_written(tmp_path, caplog, name):
    path = tmp_path / "pairs.csv"
    path.write_text(f"name,email\n{name},lee@example.org\n")
    load_pairs(path, KINDS["email"])
    assert "line 2" in caplog.text
    assert "asked about it as written" in caplog.text


@pytest.mark.parametrize("content", [PLAIN, json.dumps(RECORDS)])
def test_too_many_pairs_are_refused(load, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_PAIRS", 3)
    assert len(load(content)) == 3
    monkeypatch.setattr(limits, "MAX_PAIRS", 2)
    with pytest.raises(InputError, match="more than 2 pairs"):
        load(content)


def test_too_many_lines_are_refused_before_any_is_parsed(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAIRS", 2)
    with pytest.raises(InputError, match="more than 2 lines"):
        load("no header\n" * 200)


def test_samples_are_seeded_nested_and_keep_their_ids(load):
    table = "subject,object\n" + "".join(f"s{i},o{i}\n" for i in range(200))
    small, large = (load(table, sample=size, seed=1) for size in (10, 50))
    assert len(small) == 10
    assert small["pair_id"].is_sorted()
    assert small["subject"].to_list() == [f"s{i}" for i in small["pair_id"]]
    assert set(small["pair_id"]) < set(large["pair_id"])
    assert not small.equals(load(table, sample=10, seed=2))


def test_an_excluded_domain_takes_its_subdomains_and_no_look_alikes(load):
    table = "name,email\nA B,a@Example.com\nC D,c@mail.example.com\nE F,e@my-example.com\n"
    assert load(table, "email", exclude_domains=["@example.com"])["pair_id"].to_list() == [2]
