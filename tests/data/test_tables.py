import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from numlens.data import read_table
from numlens.data.tables import sheets
from numlens.data.tables.cells import readings
from numlens.data.tables.prompts import read_prompts
from numlens.store.tables import read_frame, write_frame

ATTRIBUTES = ["birth_year", "area"]
CLEAN = "name,birth_year,area\nNA,1952,1234.5\nNan,-356,\nSão Tomé,,1234567\n"
FACTS = [
    ["NA", "NA", "birth_year", 1952],
    ["NA", "NA", "area", 1234.5],
    ["Nan", "Nan", "birth_year", -356],
    ["São Tomé", "São Tomé", "area", 1234567],
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="my table.csv", attributes=ATTRIBUTES, **options):
        path = tmp_path / name
        if isinstance(content, Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, attributes, **options).to_numpy().tolist()

    return read


def workbook(*grids):
    book = Workbook()
    for number, grid in enumerate(grids):
        sheet = book.create_sheet() if number else book.active
        for row in grid:
            sheet.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n").replace("area,", "area"),
        CLEAN.replace("1234.5", "１２３４．５"),
        CLEAN.replace("São Tomé", "Sa\u0303o\u00a0Tome\u0301"),
        "Places, and people\n\n" + CLEAN.replace("\nNan", "\n,,\n\nNan") + "\nSource: me\n",
        CLEAN.replace("name,birth_year,area", " Name ,Birth Year,AREA,notes"),
        CLEAN.replace("\nNan", "\nname,birth_year,area\nNA,1952,1234.5\nNan"),
        "sep=;\nname;birth_year;area\nNA;11.03.1952;1.234,5\nNan;−356;n/a\nSão Tomé;;1 234 567\n",
        'name,birth_year,area\nNA,1952-03-11,"1,234.5"\nNan,356 BC,NaN\nSão Tomé,-,"1,234,567"\n',
        "name,birth_year,area\nNA,\"March 11, 1952\",1.2345E+03\nNan,-356.0\nSão Tomé,,1'234'567\n",
    ],
)
def test_a_text_file_as_people_save_it_equals_the_clean_one(read, text):
    assert read(text) == FACTS


def test_a_workbook_equals_the_clean_file(read):
    grid = [["My data"], [], [None, "Name", "Birth year", "Area"]]
    grid += [[None, "NA", datetime.date(1952, 3, 11), 1234.5], [], [None, "Nan", -356]]
    grid += [[None, "São Tomé", None, "1,234,567"]]
    assert read(workbook([["notes"]], grid), "t.xlsx") == FACTS


def test_parquet_equals_the_clean_file(read):
    frame = pd.DataFrame(
        {
            "name": ["NA", "Nan", "São Tomé"],
            "birth_year": [1952, -356, None],
            "area": [1234.5, None, 1234567],
        }
    )
    assert read(frame.set_index("name").to_parquet(), "t.parquet") == FACTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("latin-1"), "row 4 is not UTF-8"),
        (CLEAN.encode("utf-16"), "row 1 is not UTF-8"),
        ("", "no column is called name"),
        ("name,birth_year,size\n", "no column is called area. Row 1 has: name, birth_year, size"),
        ("name,birth_year,area\n", "no row below the header"),
        ("name,birth_year,area,Area\nA,1,2,3\n", "two columns called area"),
        ('name,birth_year,area\nA,1,"1,234"\n', "row 2, column area: '1,234' is ambiguous"),
        ("name;birth_year;area\nA;1;1.234\n", "row 2, column area: '1.234' is ambiguous"),
        ("name;birth_year;area\nA;1;1.5\nB;1;2,5\n", "row 3, column area: '2,5' does not fit"),
        (CLEAN + "A,1,950,\n", "row 5 has 4 cells"),
        (CLEAN + "A,1950,1,5\n", "row 5 has 4 cells"),
        (CLEAN + "A,1950,12 km2\n", "row 5, column area: '12 km2' is not a plain number"),
        (CLEAN + "A,1950,inf\n", "row 5, column area"),
        (CLEAN + "A,1950,2024-05-01\n", "row 5, column area: '2024-05-01' is a date"),
        (CLEAN + "A,3/11/52,1\n", "row 5, column birth_year: '3/11/52' is not a year"),
        (CLEAN + "A,19064,1\n", "row 5, column birth_year: '19064' is too large"),
        (CLEAN + ",1950,1\n", "row 5 has values and no name"),
        (CLEAN + '"A,1950,1\nB,1,1\n', "row 5 has a stray quotation mark"),
        ("id,name,birth_year,area\n1,A,1,1\n1,B,2,2\n", "rows 2 and 3 differ but share the id '1'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_row_and_cause(read, content, cause):
    with pytest.raises(ValueError, match=r"my table\.csv: ") as caught:
        read(content)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook([["name", *ATTRIBUTES], ["A", 1, "=1+1"]]), "row 2, column area: '=1\\+1'"),
        (workbook(*[[["name", *ATTRIBUTES], ["A", 1, 1]]] * 2), "each hold such a table"),
        (CLEAN, "not an xlsx workbook"),
    ],
)
def test_a_doubtful_workbook_is_refused(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, "t.xlsx")


def test_the_decimal_mark_comes_from_the_option_or_from_other_columns(read):
    assert read("name;area\nA;1.234\n", attributes=["area"], decimal=",")[0][3] == 1234
    assert read("name,area\nA,1.234\n", attributes=["area"])[0][3] == 1.234
    assert (
        read("name\tarea\tpopulation\nA\t0,5\t1.234\n", attributes=["area", "population"])[1][3]
        == 1234
    )


def test_rows_that_share_a_name_stay_apart_for_the_split_to_count(read):
    assert [row[0] for row in read("name,area\nParis,1\nParis,2\n", attributes=["area"])] == [
        "Paris",
        "Paris (row 3)",
    ]


def test_a_table_past_a_limit_is_refused(read, tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(10**8 + 1)
    with pytest.raises(ValueError, match="over 100 MB"):
        read_table(tmp_path / "big.csv", ["area"])
    monkeypatch.setattr(sheets, "MAX_ROWS", 60)
    with pytest.raises(ValueError, match="more than 60 rows"):
        read(CLEAN + "A,1,1\n" * 200)


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_any_grouped_number_reads_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert readings(text, unit=None)[marks[1]] == cents / 100


def test_text_in_a_saved_csv_is_never_a_formula(tmp_path):
    write_frame(
        tmp_path / "t.csv", pd.DataFrame({"name": ["=1+1", "@a", "NA"], "value": [-1.5, 2, None]})
    )
    assert (tmp_path / "t.csv").read_text() == "name,value\n'=1+1,-1.5\n'@a,2\nNA,\n"
    assert read_frame(tmp_path / "t.csv")["name"][2] == "NA"


def test_a_table_of_a_later_format_is_refused(tmp_path):
    frame = pd.DataFrame({"a": [1]})
    frame.attrs["format"] = 99
    frame.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="has format 99"):
        read_frame(tmp_path / "t.parquet")


@pytest.mark.parametrize("cell", ['"1903,1911"', '"1903,911"', "1903.1911"])
def test_two_years_in_one_cell_are_not_one_decimal(read, cell):
    with pytest.raises(ValueError, match=r"row 3, column birth_year: .* looks like several values"):
        read(f"name,birth_year,area\nA,1950,1\nCurie,{cell},2\n")


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = workbook([["prompt", "answer", "unit"], ["Line_x000D_\nShare?", 0.07, "percent"]])
    book.active.append(["Labelled?", 7, "percent"])
    book.active["B2"].number_format, book.active["B3"].number_format = "0%", '0"%"'
    book.save(tmp_path / "prompts.xlsx")

    rows = read_prompts(tmp_path / "prompts.xlsx")

    assert rows[["prompt", "answer"]].to_numpy().tolist() == [["Line\nShare?", 7], ["Labelled?", 7]]
