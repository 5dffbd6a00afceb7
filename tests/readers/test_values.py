import re
from datetime import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import opus.readers


@pytest.fixture
def column(read):
    """Read texts as the cells of one column."""

    def read_column(*texts, separator=",", **options):
        lines = [f'"{text}"{separator}k\n' for text in texts]
        return read(f"x{separator}y\n" + "".join(lines), header=True, **options)["x"]

    return read_column


def listed(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["NA", "None", "red", "null"], ["NA", "None", "red", "null"]),
        (["red", "", "?"], ["red", None, None]),
        (["007", "12", "NA"], ["007", "12", "NA"]),
        (["2", "3", "4", "5more"] * 3, ["2", "3", "4", "5more"] * 3),
        (["1 star", "2 star"], ["1 star", "2 star"]),
        (["$5", "€6"], ["$5", "€6"]),
        (["1_000", "2_000"], ["1_000", "2_000"]),
        (["9" * 30, "8" * 30], ["9" * 30, "8" * 30]),
        (["1", "?", "", "NA", "#DIV/0!", "2"], [1, None, None, None, None, 2]),
        (["0.5", "-1e-3", "+.25", "inf", "-Infinity"], [0.5, -0.001, 0.25, np.inf, -np.inf]),
        (["0.30000000000000004", "0.3"], [0.30000000000000004, 0.3]),
        ([2**53, 2**53 + 1], [2**53, 2**53 + 1]),
        ([2**53, "", 2**53 + 1], [2**53, None, 2**53 + 1]),
        (["1,234.5", "12,000", "1,00,000"], [1234.5, 12000, 100000]),
        (["1.234,5", "1\xa0234", "0,125"], [1234.5, 1234, 0.125]),
        (["(5)", "6-", "\u22127", "\uff18", "1'000"], [-5, -6, -7, 8, 1000]),
        (["$1.50", "-$2", "$-3"], [1.5, -2, -3]),
        ([" $1,200.50 ", " $-   ", "- $220.00", " $  (220.00)", "($ 5)"], [1200.5, 0, -220, -220, -5]),
        (["1.200,50 €", " -   € ", "-  220,00 €", "(5,00) €", "(6,00 €)"], [1200.5, 0, -220, -5, -6]),
        (["-£    5.50 ", " £ - ", "£6.50 -"], [-5.5, 0, -6.5]),
        (["A$5", "-A$6", "A$-"], [5, -6, 0]),
        (["₪ 5", "₪ -"], [5, 0]),
        ([" 1,200.50 ", " -   ", " (5.00)", ""], [1200.5, 0, -5, None]),
        ([*(f"{i}.5 " for i in range(70)), "-   "], [*(i + 0.5 for i in range(70)), 0]),
        (["1.5", "-", "2.5"], [1.5, None, 2.5]),
        (["1.5 ", "- ", "2.5 "], [1.5, None, 2.5]),
        (["(5", "6)", "-(7)"], ["(5", "6)", "-(7)"]),
        (["5 kg", "6kg", "7"], [5, 6, 7]),
        (["1.234", "5"], [1.234, 5]),
        (["9:05", "18:30:15", "6:00 pm", "NA"], [time(9, 5), time(18, 30, 15), time(18), None]),
        (["22:00", "23:00", "21:00", "20:00", "24:00"], ["22:00", "23:00", "21:00", "20:00", "24:00"]),
        (
            [*range(10), "1.5 p", "2*", "3 [note 1]", ":", "..", "[x]"],
            [*range(10), 1.5, 2, 3, None, None, None],
        ),
        (["1.50 EUR", "10.50 EUR"], [1.5, 10.5]),
        (["TRUE", "false", ""], [True, False, None]),
    ],
)
def test_values(column, texts, values):
    assert listed(column(*texts)) == values


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates(column, spelling, clock):
    moments = pd.to_datetime(["2024-01-31 00:30", "1999-02-03 12:05", "2024-12-01 23:59"])
    expected = moments if clock else moments.normalize()
    assert column(*moments.strftime(spelling + clock)).tolist() == expected.tolist()


@pytest.mark.parametrize("word", ["CR", "M"])
def test_a_word_that_only_some_numbers_have_is_not_dropped(column, word):
    texts = [f"{i}.5 {word}" if i % 2 else f"{i}.5" for i in range(30)]
    assert column(*texts).tolist() == texts


def test_a_two_digit_year_of_either_century(column):
    texts = "31/01/85", "31/01/55", "31/01/05"
    with pytest.raises(ValueError, match=r"line 3, column 'x': '31/01/55' .* first_year=1930"):
        column(*texts)
    assert column(*texts, first_year=1930).dt.year.tolist() == [1985, 1955, 2005]
    assert column(*texts, first_year=2000).dt.year.tolist() == [2085, 2055, 2005]
    assert column("31/01/2055", "31/01/85").dt.year.tolist() == [2055, 1985]


def test_a_time_without_a_zone_is_not_taken_for_utc(column):
    with pytest.raises(ValueError, match=r"line 3, column 'x': .* has no time zone"):
        column("2024-01-01T12:00:00+02:00", "2024-01-01T12:00:00")


def test_time_zones_become_utc(column):
    read = column("2024-01-01T12:00:00+02:00", "2024-01-01T10:00:00Z")
    assert read.tolist() == [pd.Timestamp("2024-01-01 10:00", tz="UTC")] * 2


@pytest.mark.parametrize(
    ("texts", "separator", "option", "readings"),
    [
        (["5", "1,234"], ",", "decimal", {".": 1234, ",": 1.234}),
        (["5", "1.234"], ";", "decimal", {".": 1.234, ",": 1234}),
        (
            ["03/03/2024", "01/02/2024"],
            ",",
            "date_order",
            {"dmy": pd.Timestamp("2024-02-01"), "mdy": pd.Timestamp("2024-01-02")},
        ),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(column, texts, separator, option, readings):
    with pytest.raises(
        ValueError, match=f"line 3, column 'x': '{texts[1]}' can be read in two ways; give {option}"
    ):
        column(*texts, separator=separator)
    for choice, value in readings.items():
        assert column(*texts, separator=separator, **{option: choice})[1] == value


def test_other_columns_settle_an_ambiguous_one(read):
    frame = read("a\tb\tc\td\n1.234\t0,5\t01/02/2024\t31/01/2024\n")
    assert frame.iloc[0, :3].tolist() == [1234, 0.5, pd.Timestamp("2024-02-01")]


@pytest.mark.parametrize(
    "texts",
    [
        ["1.5", "2.5", "3.5", "4.5", "about 5"],
        ["1.5", "2.5", "3.5", "4.5", "5,5"],
        ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04", "2024-02-30"],
    ],
)
def test_a_slip_does_not_turn_a_column_into_text(column, texts):
    with pytest.raises(
        ValueError, match=f"line 6, column 'x': '{texts[-1]}' is not a .*missing=.*categorical="
    ):
        column(*texts)
    assert column(*texts, missing=texts[-1]).isna().tolist() == [False] * 4 + [True]
    assert column(*texts, categorical="x").tolist() == texts


def test_categorical_keeps_numbers_unless_they_would_merge(column, read):
    assert listed(column("10", "2", "NA", categorical="all")) == [10, 2, None]
    assert column("1.1", "1.10", categorical=[0]).tolist() == ["1.1", "1.10"]
    assert column("1", "2", categorical=["x"]).dtype == "category"
    with pytest.raises(ValueError, match="no column 'z'; the columns are 'x', 'y'"):
        column("1", categorical=["z"])


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("a,b\nYes,1\nyes,2\n", "'Yes' and 'yes' count as different"),
        ("date,b\n45306,1\n45325,2\n", "day numbers"),
        ("a,b\n5%,1\n6%,2\n", "without the unit '%'"),
        ("a,b\n1,1\n2,1\n3,1\nmore,1\nmore,1\n", "text because of 'more' on line 5"),
        ("a,b\nNA,1\nUS,NA\n", "column 'a': 'NA' is a value like any other; missing=['NA']"),
        ("a,b\n07,1\n12,2\n", "numeric=['a'] reads it as numbers"),
        ("a,b\n1,1\nNone,1\n", "'None' read as missing"),
    ],
)
def test_doubtful_readings_are_noted(read, content, note):
    assert note in " ".join(read(content).attrs["notes"])


def test_padded_measurements_can_be_asked_for(column):
    assert listed(column("07", "12", "00", "NA", numeric="x")) == [7, 12, 0, None]


@pytest.mark.parametrize("others", [["2.5"], [f"{i}.25" for i in range(100)]], ids=["few", "many"])
@pytest.mark.parametrize("code", ["-99", "-99.0", -99])
def test_a_missing_code_however_it_is_spelled(column, code, others):
    assert column(*others, "-99", "-99.0", "-99.000", "-9.9e1", missing=[code]).count() == len(others)
    assert listed(column("2,5", "-99,0", separator=";", missing=[code])) == [2.5, None]
    assert listed(column("red", "-99.0", "-99", missing=[code])) == ["red", None, None]


@pytest.mark.parametrize("count", [1, 300])
def test_a_bare_na_is_missing_where_texts_are_quoted(read, count):
    frame = read('"land","n"\n' + '"NA",1\nNA,NA\n"x,NA,y",3\n' * count)
    assert listed(frame["land"]) == ["NA", None, "x,NA,y"] * count
    assert listed(frame["n"]) == [1, None, 3] * count
    assert "bare NA" in frame.attrs["notes"][0]


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.0 to 3.11.4 match such groups wrongly."""
    sources = list(Path(opus.readers.__file__).parent.rglob("*.py"))
    assert sources
    assert not [path.name for path in sources if re.search(r"(?<!\\)\)[*+?]\+", path.read_text("utf-8"))]
