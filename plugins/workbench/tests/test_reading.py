"""A table saved in any of the usual ways reads as the same values."""

from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest

from discrepancy_plugins.workbench._options import Options
from discrepancy_plugins.workbench._table import read_table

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
    "empty rows": CLEAN.replace("\n", "\n\n").encode(),
    "index": "".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))).encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (path := tmp_path / "table.csv").write_bytes(content)
        columns = read_table(path, Options(**options), "a").columns
        return {key: column.values.to_list() for key, column in columns.items()}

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
        (b"a\n1\n2\n3+\n", r"row 3 holds '3\+'", {"categories": ["A"]}, ["1", "2", "3+"]),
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
        (b"a\n" + b"".join(b"%d kg\n" % n for n in range(12)), "with units"),
        (b"a,A\n1,2\n3,4\n", "two columns"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "Line 3"),
        (b"a,b\n1,2\ninf,4\n", "infinity in data row 2"),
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
        read_table(path, Options(), "a")
    columns = read_table(path, Options(sheet="sales"), "a").columns
    assert {key: column.values.to_list() for key, column in columns.items()} == EXPECTED


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npy"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (path := tmp_path / f"table.{suffix}").write_text(CLEAN)
    with pytest.raises(ValueError, match=f"table.{suffix} is not a"):
        read_table(path, Options(), "a")


@pytest.mark.parametrize(
    ("array", "cause"), [(np.array([{}, {}]), "array of numbers"), (np.zeros((2, 5001)), "limit")]
)
def test_arrays_are_never_unpickled_or_too_wide(tmp_path, array, cause):
    np.save(path := tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        read_table(path, Options(), "a")
