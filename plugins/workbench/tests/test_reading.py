"""A table saved in any of the usual ways reads as the same values."""

import gzip
import json
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from discrepancy_plugins.workbench.io.options import Options
from discrepancy_plugins.workbench.schema.tables import read_tables

CLEAN = "when,price,town\n2026-03-14,1234.5,Köln\n2026-04-02,,Århus\n2026-12-01,-0.25,\n"
EXPECTED = {
    "when": [datetime(2026, *day, tzinfo=UTC).timestamp() for day in ((3, 14), (4, 2), (12, 1))],
    "price": [1234.5, None, -0.25],
    "town": ["Köln", "Århus", None],
}
FORMS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "german": (
        "when;price;town\n14.03.2026;1.234,5;Köln\n02.04.2026;;Århus\n01.12.2026;-0,25;\n"
    ).encode(),
    "american": (
        'WHEN, Price ,Town\n3/14/2026,"$1,234.50",Köln\n4/2/2026,N/A,Århus\n12/1/2026,($0.25),NA\n'
    ).encode(),
    "month names": (
        "when|price|town\n14 Mar 2026|1234.5|Köln\nApril 2, 2026|-|Århus\n01-Dec-26|-0.25|\n"
    ).encode(),
    "title": f"Sales, first quarter\n\n{CLEAN}".encode(),
    "padded title": f"Sales,,\n,,\n{CLEAN},,\n".encode(),
    "footer": f"{CLEAN}Total,1234.25,\n\nExported on Monday\n".encode(),
    "padded note": f"{CLEAN},,\nExported on Monday,,\n".encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "metadata": f"# source: shop, till, 3\n{CLEAN}".encode(),
    "note with commas": f"{CLEAN}\nSource: tills, banks, post, and others\n".encode(),
    "units": CLEAN.replace("town\n", "town\n,€,\n").encode(),
    "fenced": f"```csv\n{CLEAN}```\n".encode(),
    "two files joined": CLEAN.replace("2026-12", "when,price,town\n2026-12").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n").encode(),
    "index": "".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))).encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
}


def read_table(source, **options):
    return read_tables({"a": source}, Options(**options))[0]


def values(source, **options):
    columns = read_table(source, **options).columns
    return {key: column.values.to_list() for key, column in columns.items()}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (path := tmp_path / "table.csv").write_bytes(content)
        return values(path, **options)

    return read


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_forms(read, content):
    assert read(content) == EXPECTED


def test_one_column_with_decimal_commas_and_a_table_without_a_header(read):
    assert read(b"x\n1,5\n2,25\n3,5\n") == {"x": [1.5, 2.25, 3.5]}
    assert read(b"0.5,2\n1.5,3\n") == {"column 1": [0.5, 1.5], "column 2": [2, 3]}


@pytest.mark.parametrize(
    ("content", "cause", "option", "expected"),
    [
        (b"a\n02/01/1970\n03/01/1970\n", "--dates", {"dates": "day-first"}, [86_400, 172_800]),
        (b"a;b\n1.250;u\n3.500;v\n", "--decimal", {"decimal": ","}, [1250, 3500]),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(read, content, cause, option, expected):
    with pytest.raises(ValueError, match=cause):
        read(content)
    assert read(content, **option)["a"] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "fewer than 2 rows"),
        (b'a,b\n1,"x, y"\n2,"z\n3,w\n', "Line 3 .* quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "not a whole gzip"),
        (b"a,A\n1,2\n3,4\n", "two columns"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3"),
        (b"PK\x03\x04\x00\x00\x81\x00\x00", "not a text file"),
    ],
)
def test_broken_files(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def test_a_workbook_with_a_title_a_total_and_two_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Sales")
    days = [datetime(2026, *day) for day in ((3, 14), (4, 2), (12, 1))]
    rows = zip(days, EXPECTED["price"], EXPECTED["town"], strict=True)
    for row in (
        ["Sales"],
        [],
        list(EXPECTED),
        *rows,
        ["Total", 1234.25],
        [],
        ["Exported on Monday"],
    ):
        sheet.append(row)
    book.save(path := tmp_path / "book.XLSX")
    with pytest.raises(ValueError, match=r"Sheet, Sales\. Name one with --sheet"):
        read_table(path)
    assert values(path, sheet="sales") == EXPECTED


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npy", "arrow"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (path := tmp_path / f"table.{suffix}").write_text(CLEAN)
    with pytest.raises(ValueError, match=f"table.{suffix} is not a"):
        read_table(path)


@pytest.mark.parametrize(
    ("array", "cause"), [(np.array([{}, {}]), "array of numbers"), (np.zeros((2, 5001)), "limit")]
)
def test_arrays_are_never_unpickled_or_too_wide(tmp_path, array, cause):
    np.save(path := tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        read_table(path)


def test_utf_8_with_few_signs_and_with_one_damaged_byte(read):
    content = ("group,size\n" + "≥65,80\nother,3\n" * 3).encode()
    assert read(content)["group"] == ["≥65", "other"] * 3
    assert read(content + b"oth\xe9r,1\n")["group"] == ["≥65", "other"] * 3 + ["oth\ufffdr"]


@pytest.mark.parametrize(
    ("town", "encoding", "options"),
    [
        ("Москва", "cp1251", {}),
        ("東京都の中央区", "cp932", {}),
        ("Łódź", "cp1250", {"encoding": "cp1250"}),
    ],
)
def test_other_encodings(read, town, encoding, options):
    assert read(f"town,n\n{town},1\n{town},2\n".encode(encoding), **options)["town"] == [town] * 2


def test_control_characters_are_text(read):
    assert read(b"a,b\n" + b"it\x1as,1.5\n" * 3)["a"] == ["it\x1as"] * 3


def test_gaps_in_a_single_column(read):
    assert read(b'x\n\n1.5\n""\n2.5\n') == {"x": [1.5, None, 2.5]}


def test_a_table_without_a_header_keeps_its_first_row(read):
    mixed = b"53,baker,2470.26\n43,nurse,3168.18\n68,baker,3043.88\n"
    assert read(mixed)["column 1"] == [53, 43, 68]
    assert len(read(b"red,small\n" + b"red,large\nblue,small\n" * 3)["column 1"]) == 7
    whole = b"7,3\n1,2\n5,9\n"
    with pytest.raises(ValueError, match=r"Line 1 .* --header or --no-header"):
        read(whole)
    assert read(whole, header=False) == {"column 1": [7, 1, 5], "column 2": [3, 2, 9]}
    assert read(whole, header=True) == {"7": [1, 5], "3": [2, 9]}


@pytest.mark.parametrize("header", ["land,2019,2020,2021", "land,2020-01-22,2020-01-23,2020-01-24"])
def test_years_and_dates_as_names(read, header):
    assert list(read(f"{header}\nx,5,6,8\ny,1,2,4\n".encode())) == header.split(",")


def test_a_word_and_then_numbers_may_be_a_header(read):
    content = b"drug,0.1,0.5\naspirin,3.5,4.25\ncodeine,1.5,2.75\n"
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(content)
    assert list(read(content, header=True)) == ["drug", "0.1", "0.5"]


def test_a_header_with_mostly_blank_cells(read):
    rows = "".join(
        f"r{n},{'old' if n % 3 else 'young'},Car,Bike,Boat,Van,,Sled,West\n" for n in range(9)
    )
    found = read(f"Respondent,Age,Which do you own?,,,,,,Region\n{rows}".encode())
    assert found["age"] == ["young", "old", "old"] * 3 and found["column 4"] == ["Bike"] * 9


def test_titles_a_blank_first_name_and_quoted_notes(read):
    rows = "31.12.1970;5073103\n31.12.1971;7087768\n"
    notes = '______\n"A note that runs\n\nover three lines."\n(c) An office\nAs of: 26.04.2020\n'
    assert read(f"Table 1\nResidents;\n;Residents\n{rows}{notes}".encode()) == {
        "column 1": [364 * 86_400, 729 * 86_400],
        "residents": [5073103, 7087768],
    }


def test_a_last_row_with_gaps_is_no_footnote(read):
    assert read(b"who,score\nAnn Lee,1\nBo Li,2\nMary Jane Watson,\n")["score"] == [1, 2, None]


def test_a_first_column_with_no_name_is_dropped_only_if_it_numbers_the_rows(read):
    assert read(b",x\nnorth,1.5\nsouth,2.5\n")["column 1"] == ["north", "south"]
    assert read(b",x\n1990,1.5\n1991,2.5\n")["column 1"] == [1990, 1991]
    assert list(read(b",x\n7,1.5\n3,2.5\n")) == ["x"]


@pytest.mark.parametrize(
    ("content", "items"),
    [
        (b'item\tn\n"best buy\t1\nmouse\t2\ndesk 27"\t3\n', ['"best buy', "mouse", 'desk 27"']),
        (b'item,n\n"best buy,1\nmouse,2\ndesk 27",3\n', ['"best buy', "mouse", 'desk 27"']),
        (b'item,n\n"desk 27\\"",1\n"a \\"b\\", c",2\nx,3\n', ['desk 27"', 'a "b", c', "x"]),
        (b'item,n\ndesk 27",1\n"a, b",2\ndesk 30",3\n', ['desk 27"', "a, b", 'desk 30"']),
        (b'item,n\n"a, b\nc",1\n"d ""e""",2\nx,3\n', ["a, b\nc", 'd "e"', "x"]),
    ],
)
def test_quotes_never_merge_rows(read, content, items):
    assert read(content) == {"item": items, "n": [1, 2, 3]}


def test_what_reading_changed_is_said(tmp_path):
    (path := tmp_path / "a.csv").write_text("Title\nx,kind\n1.5,Red\n\n***,red\n2.5\n3.5,red\n")
    notes = "; ".join(read_table(path).notes)
    assert all(
        each in notes
        for each in ("1 line above", "1 empty row", "'***' as empty", "case", "shorter")
    )


def test_records_parts_and_arrow_tables(tmp_path):
    frame = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.write_ipc(tmp_path / "a.arrow")
    (tmp_path / "a.ndjson.gz").write_bytes(gzip.compress(frame.write_ndjson().encode()))
    records = pd.read_csv(pa.BufferReader(CLEAN.encode())).to_dict("records")
    (tmp_path / "with NaN.json").write_text(json.dumps(records, indent=1))
    for part, rows in (
        ("0.parquet", frame[:2]),
        ("1.parquet", frame[2:]),
        ("_tmp/2.parquet", frame),
    ):
        rows.write_parquet(tmp_path / "parts" / part, mkdir=True)
    for source in (*tmp_path.iterdir(), frame.to_arrow(), frame.lazy()):
        assert values(source) == EXPECTED


def test_partitions_and_nested_keys_become_columns(tmp_path):
    frame = pl.DataFrame({"shop": ["x", "y"], "size": [{"w": 1.5}, {"w": 2.5}]})
    frame.to_pandas().to_parquet(tmp_path / "parts", partition_cols=["shop"])
    frame.write_ndjson(tmp_path / "a.jsonl")
    for source in tmp_path.iterdir():
        assert values(source) == {"shop": ["x", "y"], "size.w": [1.5, 2.5]}
    (path := tmp_path / "b.jsonl").write_text('{"a": 1}\n{"a": 2\n')
    with pytest.raises(ValueError, match=r"Line 2 of .*b\.jsonl"):
        read_table(path)


def test_a_stray_cell_far_from_a_workbooks_table_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1.5, 2], [2.5, 3]):
        book.active.append(row)
    book.active["XFD900000"].number_format = "0.0"
    book.save(path := tmp_path / "book.xlsx")
    assert values(path) == {"a": [1.5, 2.5], "b": [2, 3]}
    book.active["XFD900000"] = "oops"
    book.save(path)
    with pytest.raises(ValueError, match="column XFD and row 900,000"):
        read_table(path)
