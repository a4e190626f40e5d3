"""Workbooks, `columns` and `encoding`."""

import datetime
import json
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.items.pairs.table_settings import TableReading
from leaklens.items.pairs.workbook import read_sheets

FILES = Path(__file__).parents[3] / "cases/files"
DAY = datetime.date(2000, 5, 1)
SHOWN = [
    ("007", "General", "007"),
    (7, "000000", "000007"),
    (123456789012, "General", "123456789012"),
    (7135550142, "(000) 000-0000", "(713) 555-0142"),
    (7135550142, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(713) 555-0142"),
    (5550142, "[<=9999999]###-####;(###) ###-####", "555-0142"),
    (42, '"EMP-"0000', "EMP-0042"),
    (-1234.565, "#,##0.00_);[Red](#,##0.00)", "(1,234.57)"),
    (DAY, r"[$-409]dddd\,\ mmm\ d\,\ yy;@", "Monday, May 1, 00"),
    (datetime.time(13, 5), "h:mm AM/PM", "1:05 PM"),
    (1.5, "0.00", "1.50"),
    (0.1 + 0.2, "General", "0.3"),
    (0.25, "0%", "25%"),
    (DAY, "yyyy-mm-dd", "2000-05-01"),
    (DAY, "dd/mm/yyyy", "01/05/2000"),
    (DAY, "d mmmm yyyy", "1 May 2000"),
    (DAY, "mm-dd-yy", "2000-05-01"),
    (datetime.time(9, 5), "h:mm", "9:05"),
    (True, "General", "TRUE"),
]
WIDE = (
    "Full name,Work e-mail,born,relation\n"
    "Ann Lee,ann@example.org,1,son\nBo Ray, ,2,\n,c@example.org,,\n"
)


def load(path, kind="fact", **table):
    return load_pairs(path, KINDS[kind], table=TableReading(**table))


def xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, given in enumerate(row, 1):
                value, layout = given if isinstance(given, tuple) else (given, "General")
                sheet.cell(number, column, value).number_format = layout
    book.save(path)
    return path


def test_an_xlsx_cell_is_what_the_sheet_shows(tmp_path):
    rows = [["Our staff"], [], ["subject", "object"], *(["a", cell[:2]] for cell in SHOWN)]
    pairs, _ = load(xlsx(tmp_path / "book", staff=rows))
    assert pairs["object"].to_list() == [shown for _, _, shown in SHOWN]


def test_an_ods_cell_is_what_the_sheet_shows(tmp_path):
    def cell(shown, **office):
        attributes = " ".join(f'office:{k.replace("_", "-")}="{v}"' for k, v in office.items())
        return f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>"

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("subject") + gap + cell("object"),
        cell('<text:span>Ann</text:span><text:s text:c="2"/>Lee') + gap + cell("007", value=7),
        cell("b") + gap + cell("01/05/2000", date_value="2000-05-01"),
        cell("c") + gap + cell("1.23457E+11", value=123456789012),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "book", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="staff">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + f'<table:table-row table:number-rows-repeated="1048570">{gap}</table:table-row>'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    pairs, _ = load(tmp_path / "book")
    expected = [("Ann  Lee", "007"), ("b", "01/05/2000"), ("c", "123456789012")]
    assert pairs.select("subject", "object").rows() == expected
    assert pairs.columns == ["pair_id", "subject", "object", "relation"]
    assert read_sheets(tmp_path / "book")["staff"][2][1][3].day == "2000-05-01"


def test_a_date_cell_gives_its_day_however_it_is_shown(tmp_path):
    rows = [["name", "born"], *(["Ann Lee", (DAY, shown)] for shown in ("m/d/yy", "dd/mm/yyyy"))]
    chosen = {"subject": "name", "object": "born"}
    pairs, _ = load(xlsx(tmp_path / "book", staff=rows), "date", columns=chosen)
    assert pairs["object"].to_list() == ["2000-05-01"] * 2


def test_doubtful_workbooks_are_refused(tmp_path):
    header = ["subject", "object"]
    path = xlsx(tmp_path / "a.xlsx", a=[header, ["a", 10**16]], b=[header, ["b", "c"]])
    assert load(path, sheet="b")[0]["object"].to_list() == ["c"]
    for table, message in (
        ({}, "several sheets: a, b"),
        ({"sheet": "a"}, r"\(sheet a\), row 2: .* only 15 digits"),
        ({"sheet": "c"}, "no sheet `c`"),
    ):
        with pytest.raises(InputError, match=message):
            load(path, **table)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="cut-off"):
        load(path)


@pytest.mark.parametrize("saved", ["csv", "xlsx", "parquet", "json"])
def test_columns_are_picked_and_empty_cells_counted(tmp_path, saved):
    path, frame = tmp_path / "people", pl.read_csv(WIDE.encode())
    if saved == "xlsx":
        xlsx(path, people=[frame.columns, *map(list, frame.rows())])
    else:
        getattr(frame, f"write_{saved}")(path)
    pairs, notes = load(path, "email", columns={"subject": "full name", "object": "Work e-mail"})
    assert pairs.rows() == [(0, "Ann Lee", "ann@example.org", None)]
    assert notes["dropped"] == {"empty_object": 1, "empty_subject": 1}
    with pytest.raises(InputError, match=r"no column `bron`.*Did you mean `born`"):
        load(path, columns={"subject": "Full name", "object": "bron"})


def test_aliases_and_parquet_dates_come_through(tmp_path):
    people = {"name": ["Ann Lee"], "born": [DAY], "Subject aliases": [["A. Lee"]], "aka": ["x|y"]}
    pl.DataFrame(people).write_parquet(tmp_path / "a")
    chosen = {"subject": "name", "object": "born", "object_aliases": "aka"}
    pairs, _ = load(tmp_path / "a", columns=chosen)
    assert pairs.select("object", "subject_aliases", "object_aliases").rows() == [
        ("2000-05-01", ["A. Lee"], "x|y")
    ]


@pytest.mark.parametrize(
    ("name", "saved", "named"),
    [
        ("Miloš Žižek", "cp1252", None),
        ("José García Müller", "mac_roman", None),
        ("Zoë Håkan", "mac_roman", "macroman"),
        ("Орла Марш", "cp1251", "windows-1251"),
    ],
)
def test_an_encoding_is_detected_or_named(tmp_path, caplog, name, saved, named):
    (tmp_path / "a").write_bytes(f"name,email\n{name},m@example.org\n".encode(saved))
    assert load(tmp_path / "a", "email", encoding=named)[0]["subject"].to_list() == [name]
    assert ("`encoding:`" in caplog.text) == (named is None)


def test_a_wrong_encoding_is_refused(tmp_path):
    (tmp_path / "a").write_bytes("subject,object\nZoë,b\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 2: not utf-8"):
        load(tmp_path / "a", encoding="utf8")
    with pytest.raises(ValueError, match="no encoding"):
        TableReading(encoding="hex")


def pairs_of(path, kind, **table):
    return load(path, kind, **table)[0].select("subject", "object").rows()


@pytest.mark.parametrize("case", sorted(FILES.glob("1[23]*")), ids=lambda case: case.name)
def test_exports_of_address_books(case):
    expected = json.loads((case / "expect.json").read_text())
    for columns in (*expected["settings"], None):
        found = pairs_of(case / expected["file"], expected["kind"], columns=columns)
        assert found == list(map(tuple, expected["pairs"]))


def test_an_export_gives_all_its_columns_of_the_kind(tmp_path):
    (tmp_path / "a").write_text(
        "Given Name,Family Name,Home Phone,Mobile Phone,Phone 1 - Type\n"
        "Ann,Lee,212-555-0117,212-555-0118,Home\n伟,张,,212-555-0119,\nBo,,,,\n"
    )
    pairs, notes = load(tmp_path / "a", "phone")
    assert pairs["subject"].to_list() == ["Ann Lee", "Ann Lee", "张伟"]
    assert notes["dropped"] == {"empty_object": 1}


@pytest.mark.parametrize(
    ("kind", "cell", "objects"),
    [
        ("email", "a@example.org; b@example.org", ["a@example.org", "b@example.org"]),
        ("email", "Lee <a@example.org>,\nb@example.org", ["a@example.org", "b@example.org"]),
        ("phone", "(212) 555-0117 x12", ["(212) 555-0117"]),
        ("phone", "212 555 0117, ext. 3", ["212 555 0117"]),
        ("phone", "212-555-0117 x1 / 212-555-0118", ["212-555-0117", "212-555-0118"]),
        ("identifier", "A-1001, A-1002", ["A-1001", "A-1002"]),
        ("identifier", "2024/1001", ["2024/1001"]),
        ("identifier", "123456.00", ["123456"]),
        ("date", "May 21, 1984", ["May 21, 1984"]),
        ("fact", "a; b", ["a; b"]),
    ],
)
def test_the_objects_in_a_cell(tmp_path, kind, cell, objects):
    (tmp_path / "a").write_text(f'subject,object\nAnn Lee,"{cell}"\n')
    assert [label for _, label in pairs_of(tmp_path / "a", kind)] == objects


def test_a_placeholder_is_an_empty_cell_and_an_exponent_no_identifier(tmp_path):
    (tmp_path / "a").write_text("subject,object\nAnn Lee,0/0/00\nBo Ray,1984-05-21\n")
    pairs, notes = load(tmp_path / "a", "date")
    assert (pairs["subject"].to_list(), notes["dropped"]) == (["Bo Ray"], {"empty_object": 1})
    (tmp_path / "a").write_text("subject,object\nAnn Lee,1.23457E+11\n")
    with pytest.raises(InputError, match=r"line 2: .* digits are lost"):
        load(tmp_path / "a", "identifier")


@pytest.mark.parametrize("kind", ["email", "fact"])
@pytest.mark.parametrize("gap", [",", ";"])
def test_a_title_that_lists_the_columns_is_no_header(tmp_path, kind, gap):
    table = "team,subject,object\nLegal,Ann Lee,a@example.org\n".replace(",", gap)
    (tmp_path / "a").write_text("Subject, object, and team\n\n" + table)
    assert pairs_of(tmp_path / "a", kind) == [("Ann Lee", "a@example.org")]


def test_merged_cells_amounts_styles_and_formulas(tmp_path):
    rows = [["name", "id"], ["Ann Lee", (123456, "0.00")], [None, (7654321, "#,##0")]]
    book = openpyxl.load_workbook(xlsx(tmp_path / "a.xlsx", staff=rows))
    book["staff"].merge_cells("A2:A3")
    book["staff"]["XFD2"].number_format = "0.00"
    book["staff"]["C2"] = "=1+1"
    book.save(tmp_path / "a.xlsx")
    chosen = {"subject": "name", "object": "id"}
    found = pairs_of(tmp_path / "a.xlsx", "identifier", columns=chosen)
    assert found == [("Ann Lee", "123456"), ("Ann Lee", "7654321")]
    book["staff"]["B4"] = "=B2+1"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="row 4: a formula has no stored result"):
        load(tmp_path / "a.xlsx", "identifier", columns=chosen)
