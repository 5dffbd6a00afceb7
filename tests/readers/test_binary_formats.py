"""Excel and Parquet."""

import datetime
import io
import sys
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from opus.readers import read_chunks
from opus.readers.options import ReadOptions

DAY = datetime.datetime(2024, 1, 31)
TABLE = [["code", "size", "day", "ok"], ["007", 1.234, DAY, True], ["012", None, DAY, False]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(table):
    pq.write_table(table, saved := io.BytesIO())
    return saved.getvalue()


def test_excel_finds_the_table_and_keeps_its_types(read):
    content = workbook(Notes=[["Read me"]], Data=[["Report"], [], *([None, *row] for row in TABLE)])
    frame = read(content, "book.xlsx")
    assert frame.columns.tolist() == TABLE[0]
    assert frame.iloc[0].tolist() == TABLE[1]
    assert frame["size"].isna().tolist() == [False, True]
    assert "read sheet 'Data'" in frame.attrs["notes"][0]


def test_excel_sheet_by_name(read):
    content = workbook(First=TABLE, Second=TABLE[:2])
    assert len(read(content, "book.xlsx", sheet="Second")) == 1
    with pytest.raises(ValueError, match="no sheet 'Third'; the sheets are 'First', 'Second'"):
        read(content, "book.xlsx", sheet="Third")


def test_stored_numbers_do_not_settle_typed_ones(read):
    content = workbook(Data=[["a", "b"], [1.234, "1,234"], [0.5, "2"]])
    with pytest.raises(ValueError, match=r"line 2, column 'b'.*two ways"):
        read(content, "book.xlsx")
    assert read(content, "book.xlsx", decimal=",").iloc[0].tolist() == [1.234, 1.234]


def test_formulas_without_results_are_not_gaps(read):
    with pytest.raises(ValueError, match="formulas in column 2 have no saved results"):
        read(workbook(Data=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]), "book.xlsx")


def test_parquet(read):
    columns = {
        "big": [2**53 + 1, None],
        "ok": [True, None],
        "price": [Decimal("0.30"), Decimal("1.10")],
        "day": [DAY.date()] * 2,
        "tags": [[1], [2]],
    }
    frame = read(parquet(pa.table(columns)), "table.parquet")
    assert frame.iloc[0].tolist() == [2**53 + 1, True, 0.3, DAY]
    assert frame.iloc[1].isna().tolist() == [True, True, False, False]
    assert "left out column 'tags'" in frame.attrs["notes"][0]


def test_parquet_from_pandas_loses_only_its_index(read):
    frame = pd.DataFrame({"a": ["NA", "x", "y"], "b": [1.5, 2, 3]}, index=[9, 2, 5])
    pd.testing.assert_frame_equal(read(frame.to_parquet(), "table"), frame.reset_index(drop=True))


def test_parquet_chunks_take_the_kinds_wanted():
    file = io.BytesIO(parquet(pa.table({"a": [7, None], "b": ["1.5", "NA"], "c": [1, 2]})))
    (frame,) = read_chunks(file, {"b": "number", "a": "text"}, ReadOptions(), [])
    assert frame.iloc[0].tolist() == [1.5, "7"]
    assert frame.iloc[1].isna().all()


@pytest.mark.parametrize(
    "content", [workbook(Data=TABLE), parquet(pa.table({"a": [1]}))], ids=["excel", "parquet"]
)
def test_damaged_files_and_missing_extras(read, monkeypatch, content):
    with pytest.raises(ValueError, match="damaged"):
        read(content[:-30])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"pip install 'opus-rules\[(excel|parquet)\]'"):
        read(content)
