"""Tables laid out as statistical offices, R and data repositories publish them."""

import pytest


def lines(template, count=30):
    return "".join(template.format(i=i, n=100 + 7 * i, y="ab"[i % 2]) + "\n" for i in range(count))


WORLD_BANK = '"Data Source","Indicators",\n\n"Last Updated Date","2020-01-01",\n\n'
LAYOUTS = {
    "World Bank": (
        WORLD_BANK
        + '"Country","Code","1960","1961","1962","1963",\n'
        + lines('"C{i}","K{i}","","{n}","{i}","",'),
        ["Country", "Code", "1960", "1961", "1962", "1963"],
    ),
    "narrow, below titles": (WORLD_BANK + "Country,GDP\n" + lines("C{i},{n}"), ["Country", "GDP"]),
    "DataBank": (
        "Name,2018 [YR2018],2019 [YR2019]\n" + lines("C{i},..,{n}") + ",,\n,,\nData from database: WDI,,\n",
        ["Name", "2018 [YR2018]", "2019 [YR2019]"],
    ),
    "Eurostat": (
        "freq,unit,geo\\TIME\t2020 \t2015 \t2010 \n" + lines("A,PC,G{i}\t{n}.5 \t: \t{i} "),
        ["freq,unit,geo\\TIME", "2020", "2015", "2010"],
    ),
    "a series below its details": (
        "Title,Prices\nCDID,D7G7\nPreUnit,\nUnit,%\nRelease date,20-03-2024\n" + lines("19{i:02} Q1,{n}"),
        ["Title", "Prices"],
    ),
    "two rows of names": (
        "Region,Sales,,Cost,\n,Q1,Q2,Q1,Q2\n" + lines("R{i},{n},{i},{n},{i}"),
        ["Region", "Sales Q1", "Sales Q2", "Cost Q1", "Cost Q2"],
    ),
    "one group of names": (
        "Region,Head,Sales,\n,,Q1,Q2\n" + lines("R{i},H{i},{n},{i}"),
        ["Region", "Head", "Sales Q1", "Sales Q2"],
    ),
    "numbered names above names": (
        ",X1,Y\nID,limit,default\n" + lines("{n},{i},{y}"),
        ["ID", "limit", "default"],
    ),
    "dates as names": ("Place,1/22/20,1/23/20\n" + lines("P{i},{n},{i}"), ["Place", "1/22/20", "1/23/20"]),
    "texts below a title": (
        "Report,spring\n\nwho,what,kind\n" + lines("P{i},Q{i},{y}"),
        ["who", "what", "kind"],
    ),
    "named rows": ('"mpg" "name"\n' + lines('"car {i}" {n} "{y}"'), ["column_1", "mpg", "name"]),
    "no header": (
        "Exported,2024-01-01\n" + lines(" {n}.5, {i}, {y}, {y}"),
        [f"column_{i}" for i in (1, 2, 3, 4)],
    ),
    "a title as wide as the texts": ("Report,spring\n,\nkind,y\n" + lines("k{y},{y}"), ["kind", "y"]),
    "questions below the names": ("q1,q2\nWhy?,Happy?\n" + lines("k{y},{y}"), ["q1", "q2"]),
    "a title above two whole numbers": ("Report\nn,i\n" + lines("{n},{i}"), ["n", "i"]),
    "a wide remark": ("n,i\n" + lines("{n},{i}") + "\n____\n* estimated,by us\n", ["n", "i"]),
    "comments above texts": ("# Codes\n#\n# By us\n#\n#id\tname\n" + lines("C{i}\tN{i}"), ["#id", "name"]),
    "NumPy's header": ("# n i y\n" + lines("{n}.5 {i} 1"), ["n", "i", "y"]),
    "prose above spaces": ("Estimates are marked thus\n  n  i\n" + lines("  {n}.5  {i}"), ["n", "i"]),
    "pandas' two levels": (",a,a\n,min,max\nkey,,\n" + lines("k{i},{i},{n}"), ["key", "a min", "a max"]),
    "whole numbers and spaces": (lines("{n} {i} 1"), ["column_1", "column_2", "column_3"]),
    "rows without their last cell": ("a;b;note\n1;2;shut\n" + lines("{i};{n}", 29), ["a", "b", "note"]),
}


@pytest.mark.parametrize(("content", "names"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_table_is_found(read, content, names):
    frame = read(content)
    assert (frame.columns.tolist(), len(frame)) == (names, 30)


@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("last", ["C9,,", "\n,7,", "Re: a,,", "C9,NA,"])
def test_a_last_row_with_gaps_is_data(read, last, count):
    assert len(read("name,n,y\n" + lines("Re: C{i},{n},{y}", count) + last)) == count + 1


def test_notes_below_a_long_table(read):
    frame = read("name,n,y\n" + lines("C{i},{n},{y}", 1000) + ",,\n" + "A remark,,\n" * 40 + ",,\n" * 500)
    assert len(frame) == 1000
    assert frame.attrs["notes"] == ("left out what is below the table, from line 1003 ('A remark')",)


def test_spaces_never_pad_a_row(read):
    with pytest.raises(ValueError, match=r"line 2 .* has 2 values for 3 columns"):
        read("net weight  n\n" + lines("{n}.5  {i}"))


def test_a_bare_nan_among_single_quotes_is_missing(read):
    assert read(lines("'{i}-9','{y}'") + "'1-9',nan\n", header=False)["column_2"].count() == 30


@pytest.mark.parametrize("text", ["p,n\n£1,€2\n£3,€4\n", "é;à\nÉté;1\nçà;2\n", "a,b\n½,°\n±,µ\n"])
def test_western_text_with_few_plain_letters(read, text):
    assert read(text.encode("cp1252")).equals(read(text))


@pytest.mark.parametrize("start", ["Жили".encode("cp1251"), "Köln".encode() + b"\xe9"])
def test_what_windows_1252_would_garble_is_refused(read, start):
    with pytest.raises(ValueError, match="line 2 is not UTF-8"):
        read(b"name,n,y\n" + start + lines("C{i},{n},{y}").encode())


def test_a_slip_in_the_first_row_is_no_header(read):
    with pytest.raises(ValueError, match="line 2, column 'n': 'unknown' is not a number"):
        read("name,n\nBob,unknown\n" + lines("C{i},{n}"))


@pytest.mark.parametrize(
    ("content", "message", "options", "shape"),
    [
        ("a,b,y\n" + lines("{i},{n},{y}") + "1,2\n", "line 32 .*pad_rows=True", {"pad_rows": True}, (31, 3)),
        ("item,price\n" + lines("C{i},{n},5"), "one name too few.*header=True", {"header": True}, (30, 3)),
        ("full name\n" + lines("Ann B{i}"), "one column.*separator='space'", {"separator": "space"}, (30, 2)),
        ("full name\n" + lines("Ann B{i}"), "separator='comma'", {"separator": "comma"}, (30, 1)),
    ],
)
def test_an_ambiguous_layout_names_an_option_that_works(read, content, message, options, shape):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options).shape == shape
