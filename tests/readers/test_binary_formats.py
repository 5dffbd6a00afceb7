"""Excel and Parquet."""

import datetime
import io
import re
import sys
import uuid
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from opus.readers import read_chunks, read_table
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
def test_damaged_files(read, content):
    with pytest.raises(ValueError, match="damaged"):
        read(content[:-30])


def test_excel_needs_its_extra(read, monkeypatch):
    content = workbook(Data=TABLE)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"pip install 'opus-rules\[excel\]'"):
        read(content)


def styled(rows, formats=(), merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(content, *changes):
    """The workbook with its XML changed."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            xml = old.read(name)
            for pattern, replacement in changes:
                xml = re.sub(pattern, replacement, xml)
            new.writestr(name, xml)
    return saved.getvalue()


def test_a_percentage_is_the_same_in_a_workbook_and_its_csv(read):
    rows = [["rate", "mixed", "literal"], [0.07, 0.07, 7], [0.01234, 250, 8], [1, 3, 9]]
    formats = {**dict.fromkeys(["A2", "A3", "A4", "B2"], "0.0%"), **dict.fromkeys(["C2", "C3", "C4"], '0"%"')}
    frame = read(styled(rows, formats), "book.xlsx")
    assert (
        frame["rate"].tolist() == read("rate,y\n7%,a\n1.234%,b\n100%,a\n")["rate"].tolist() == [7, 1.234, 100]
    )
    assert (frame["mixed"].tolist(), frame["literal"].tolist()) == ([0.07, 250, 3], [7, 8, 9])
    assert frame.attrs["notes"] == ("column 'rate': read as numbers, without the unit '%'",)


@pytest.mark.parametrize(
    ("cells", "number_format", "expected"),
    [
        (["1.1", "1.10", "1.2"], "@", ["1.1", "1.10", "1.2"]),
        (["1.1", "1.10", "1.2"], "General", ["1.1", "1.10", "1.2"]),
        ([1.234, "12", 13], "@", ["1.234", "12", "13"]),
        (["10.11.12", "10.11.13", "10.12.10"], "@", ["10.11.12", "10.11.13", "10.12.10"]),
        ([501, 2134, 90210], "00000", ["00501", "02134", "90210"]),
        ([7, 12, 1234], "000;-000", ["007", "012", "1234"]),
        ([5010001, 902101234, 1], r"00000\-0000", ["00501-0001", "90210-1234", "00000-0001"]),
        ([7, 12, 345], '"{A}"000', ["{A}007", "{A}012", "{A}345"]),
        (["A.1", "B.2", 1.234], "General", ["A.1", "B.2", "1.234"]),
        ([2, "NA", 1.234], "General", pytest.approx([2, float("nan"), 1.234], nan_ok=True)),
        (["1.5", "2", "3"], "General", [1.5, 2, 3]),
        ([1.5, "1.50", 3], "General", [1.5, 1.5, 3]),
        ([1, 2, 3], "0.00", [1, 2, 3]),
        ([1, 2, 3], "#,##0", [1, 2, 3]),
        (["2024-01-31"] * 3, "@", [DAY] * 3),
    ],
)
def test_codes_in_a_sheet_stay_codes(read, cells, number_format, expected):
    formats = dict.fromkeys(["A2", "A3", "A4"], number_format)
    content = styled([["x", "n"], *([cell, 0.5] for cell in cells)], formats)
    assert read(content)["x"].tolist() == expected


def test_codes_can_be_read_as_numbers(read):
    content = styled([["x"], ["1.1"], ["1.10"]], {"A2": "@", "A3": "@"})
    assert "numeric=['x']" in read(content).attrs["notes"][0]
    frame = read(content, numeric="x", decimal=".")
    assert (frame["x"].tolist(), frame.attrs["notes"]) == ([1.1, 1.1], ())


SHOPS = [["shop", "town", "margin"], *([f"S{i}", "ab"[i % 2], i / 100] for i in range(20))]


@pytest.mark.parametrize("padded_csv", [False, True])
@pytest.mark.parametrize(
    "notes",
    [
        [["Figures are provisional"], [None, "see the second sheet"]],
        [["Draft"]],
        [[None, "approx."]],
        [["Prepared by", "Ann"]],
    ],
)
def test_what_may_be_a_note_is_no_row(read, notes, padded_csv):
    content = workbook(Data=SHOPS + notes)
    if padded_csv:
        content = pd.DataFrame([[*row, None, None][:3] for row in SHOPS + notes]).to_csv(
            header=False, index=False
        )
    with pytest.raises(ValueError, match=f"line 22 .* skip_footer={len(notes)} .* pad_rows=True"):
        read(content)
    assert len(read(content, skip_footer=len(notes))) == 20
    assert len(read(content, pad_rows=True)) == 20 + len(notes)


@pytest.mark.parametrize(("last", "count"), [(["S20"], 21), ([None, "a"], 21), (["Source: the ledger"], 20)])
def test_a_plain_last_row_needs_no_option(read, last, count):
    assert len(read(workbook(Data=[*SHOPS, last]))) == count


def test_formulas_count_only_with_results_that_were_calculated(read):
    content = workbook(Data=[["a", "b"], [1, 2], [2, "=A3*0"], [3, "=A4*0"]])
    empty, request = rb"</f><v ?/>|</f><v></v>", (rb' fullCalcOnLoad="1"', b"")
    for unsaved in (content, edited(content, (empty, b"</f><v>0</v>"))):
        with pytest.raises(ValueError, match="column 2 have no saved results, first on line 3"):
            read(unsaved, "book.xlsx")
    assert read(edited(content, (empty, b"</f><v>0</v>"), request), "book.xlsx")["b"].tolist() == [2, 0, 0]
    blank = edited(content, (rb"><f>", b' t="str"><f>'), request)
    assert read(blank, "book.xlsx")["b"].isna().tolist() == [False, True, True]
    assert (
        len(read(workbook(Data=[["a", "b"], ["x", 1], ["y", 2], ["Total", "=SUM(B2:B3)"]]), "book.xlsx")) == 2
    )


def test_a_report_with_merged_cells_and_notes(read):
    rows = [
        ["Sales by region"],
        [],
        ["Region", "North", None, "South", None],
        [None, "Q1", "Q2", "Q1", "Q2"],
        ["a_x000D_\nb", 1, 2, 3, 4],
        [None, 5, 6, 7, 8],
        ["c", 9, 10, 11, 12],
        ["Total", 15, 18, 21, 24],
        ["Source: the ledger"],
    ]
    frame = read(styled(rows, merged=["A1:E1", "A3:A4", "B3:C3", "D3:E3", "A5:A6"]), "book.xlsx")
    assert frame.columns.tolist() == ["Region", "North Q1", "North Q2", "South Q1", "South Q2"]
    assert frame["Region"].tolist() == ["a\nb", "a\nb", "c"]


def test_excel_times_durations_and_errors(read):
    rows = [["at", "took", "n"], [datetime.time(9), datetime.timedelta(hours=26), 1]]
    frame = read(workbook(Data=[*rows, [datetime.time(18, 30), datetime.timedelta(minutes=1), "#SPILL!"]]))
    assert frame["at"].tolist() == [datetime.time(9), datetime.time(18, 30)]
    assert frame["took"].tolist() == [26 * 3600, 60]
    assert frame["n"].isna().tolist() == [False, True]


def test_parquet_keeps_every_digit_order_and_time(read):
    columns = {
        "id": pa.array([2**53, 2**53 + 1], pa.decimal128(38, 0)),
        "long": pa.array([10**30, 10**30 + 1], pa.decimal128(38, 0)),
        "unsigned": pa.array([2**63 + 1, None], pa.uint64()),
        "at": [datetime.time(9), None],
        "level": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        "uuid": pa.array([uuid.UUID(int=i).bytes for i in range(2)], pa.uuid()),
    }
    frame = read(parquet(pa.table(columns)))
    assert frame["id"].tolist() == [2**53, 2**53 + 1]
    assert frame.iloc[0, 1:].tolist() == [str(10**30), 2**63 + 1, datetime.time(9), "low"]
    assert (frame["level"] > "low").tolist() == [False, True]
    assert "left out column 'uuid'" in frame.attrs["notes"][0]


def test_parquet_missing_codes_and_durations(read):
    table = pa.table({"a": [-99.0, 1.5], "b": [-99, 2], "c": pa.array([-9.9, 1], pa.float32())})
    assert read(parquet(table), missing=["-99", "-9.9"]).isna().sum().tolist() == [1, 1, 1]
    file = io.BytesIO(parquet(pa.table({"took": [datetime.timedelta(seconds=5)]})))
    (frame,) = read_chunks(file, {"took": "number"}, ReadOptions(), [])
    assert frame["took"].tolist() == [datetime.timedelta(seconds=5)]


def test_sparks_folders_and_timestamps(tmp_path):
    start, end = DAY.replace(tzinfo=datetime.UTC), datetime.datetime(9999, 12, 31, tzinfo=datetime.UTC)
    for part, day in (("part=a", end), ("part=b", start)):
        (tmp_path / part).mkdir()
        as_spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        pq.write_table(pa.table({"valid_to": [day]}), tmp_path / part / "0.parquet", **as_spark)
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).to_numpy().tolist() == [[end, "a"], [start, "b"]]
    assert read_table(next(tmp_path.glob("part=a/*")))["valid_to"].tolist() == [end]
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="csv is not a Parquet file"):
        read_table(tmp_path)
