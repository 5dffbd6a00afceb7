"""ARFF, KEEL, Orange and C4.5."""

from datetime import time

import pandas as pd
import pytest

from opus.readers import read_table

ARFF = r"""% a comment
@RELATION 'odd values'
@attribute 'the name' {'a b', "c,d", '?', plain}  % another
@attribute size NUMERIC
@attribute note string
@attribute day date "dd.MM.yyyy"
@data
'a b', 1.5, 'it\'s\n100%', 01.02.2024
"c,d",?,"",?,
% between rows
'?',2,?,03.02.2024 % after a row
?,3,' NA ',04.02.2024
{1 4, 2 'x, }', 3 05.02.2024}
{0 plain,3 ?}
"""
KEEL = """@relation r
@attribute kind{a,b}
@attribute id integer[1,2]
@attribute size real [0.0, 9.0]
@inputs size
@outputs kind
@data
a, 1, 1.234
b, 2, <null>
"""
ORANGE = r"""name|kind|legs|size|w
string|big\ cat dog|d|c|c
meta|class|||weight
Rex|dog|4|?|1
Leo|big cat|3|2.5|2
""".replace("|", "\t")
NAMES = "| a comment\nyes, no. | classes\nid: ignore.\nsize: continuous.\ncolour: red,\n  a\\,b, 1.5.\n"
C45 = "7, 1.5, red, yes.\n| a comment\n8, ?, a\\,b, no\n"


def rows(frame):
    return [[None if pd.isna(value) else value for value in row] for row in frame.itertuples(index=False)]


def test_arff(read):
    frame = read(ARFF, "table.txt")
    days = pd.date_range("2024-02-01", periods=5)
    assert frame.columns.tolist() == ["the name", "size", "note", "day"]
    assert rows(frame) == [
        ["a b", 1.5, "it's\n100%", days[0]],
        ["c,d", None, "", None],
        ["?", 2, None, days[2]],
        [None, 3, " NA ", days[3]],
        ["a b", 4, "x, }", days[4]],
        ["plain", 0, None, None],
    ]
    assert frame["the name"].cat.categories.tolist() == ["a b", "c,d", "?", "plain"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("other,1,x,?", "line 15, column 'the name': 'other' is not among the declared"),
        ("plain,big,x,?", "line 15, column 'size': 'big' is not a number"),
        ("plain,1,x,2024-01-01", "line 15, column 'day'.* is not a date"),
        ("plain,1", "line 15 has 2 values, but 4"),
        ("'plain,1,x,?", "line 15: the quotes"),
        ("{4 1}", "line 15: index 4"),
        ("{1 1", "line 15: a sparse row"),
        ("plain,1,x,?,{2}", "line 15: row weights"),
    ],
)
def test_arff_errors(read, row, message):
    with pytest.raises(ValueError, match=message):
        read(ARFF + row, "table.arff")


SEVERAL_LABELS = {
    "a.arff": "@relation 'r: -C -2'\n@attribute x real\n@attribute p real\n@attribute q real\n@data\n1,2,3\n",
    "b.arff": "@relation 'r: -C 2'\n@attribute p real\n@attribute q real\n@attribute x real\n@data\n2,3,1\n",
    "c.dat": "@relation r\n@attribute p real\n@attribute q real\n@attribute x real\n"
    "@outputs p, q\n@data\n2,3,1\n",
    "d.tab": "q\tp\tx\nc\tc\tc\nclass\tclass\t\n3\t2\t1\n",
}


@pytest.mark.parametrize("name", SEVERAL_LABELS)
def test_one_declared_label_is_never_a_feature_for_another(read, name):
    frame = read(SEVERAL_LABELS[name], name)
    assert (list(frame.iloc[0].items()), frame.attrs["label"]) == ([("x", 1), ("q", 3)], "q")
    assert "left out 'p'" in frame.attrs["notes"][0]
    frame = read(SEVERAL_LABELS[name], name, labels="p")
    assert (list(frame.iloc[0].items()), frame.attrs["label"]) == ([("x", 1), ("p", 2)], "p")
    assert set(read(SEVERAL_LABELS[name], name, labels="all")) == {"p", "q", "x"}


def test_keel_honours_inputs_and_outputs(read):
    frame = read(KEEL, "table.dat")
    assert rows(frame) == [[1.234, "a"], [None, "b"]]
    assert frame.attrs["label"] == "kind"
    assert "'id'" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("content", "name"),
    [(ORANGE, "table.tab"), ("A title\n" + ORANGE, "table.tab"), (ORANGE.replace("\t", ","), "table.csv")],
)
def test_orange_honours_types_and_roles(read, content, name):
    frame = read(content, name)
    assert rows(frame) == [["4", None, 1, "dog"], ["3", 2.5, 2, "big cat"]]
    assert (frame.attrs["label"], frame.attrs["weights"]) == ("kind", "w")


def test_orange_header_rows_may_be_empty(read):
    assert rows(read("a\tb\nd\tc\n\t\n1\t2\n", "table.tab")) == [["1", 2]]
    assert rows(read("a\tb\n\t\nclass\t\n1\t2\n", "table.tab")) == [[2, 1]]


def test_plain_tsv_is_not_taken_for_orange(read):
    assert len(read("a\tb\nc\td\nm\tw\n", "table.tsv")) == 2
    assert len(read("a\tb\nNew York\tbig city\nUlm\ttown\n", "table.tab")) == 2


def test_c45_from_either_file(read, tmp_path):
    (tmp_path / "table.names").write_text(NAMES)
    expected = [[1.5, "red", "yes"], [None, "a,b", "no"]]
    assert rows(read(C45, "table.data")) == expected
    assert rows(read_table(tmp_path / "table.names")) == expected
    assert rows(read("yes,7,1.5,red\n", "table.test")) == expected[:1]
    with pytest.raises(ValueError, match="line 1, column 'class': 'maybe'"):
        read("7,1.5,red,maybe\n", "table.data")


def test_c50_names_the_label(read, tmp_path):
    (tmp_path / "table.names").write_text("kind.\nkind: a, b.\nsize: continuous.\n")
    frame = read("a,1\nb,2\n", "table.data")
    assert (frame.attrs["label"], rows(frame)) == ("kind", [[1, "a"], [2, "b"]])


def test_data_beside_prose_is_csv(read, tmp_path):
    (tmp_path / "table.names").write_text("1. Title: Flowers\n2. Sources: a garden\n")
    frame = read("1.5,a\n2.5,b\n3.5,a\n", "table.data")
    assert len(frame) == 3
    assert "not in C4.5's format" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("name", "shape", "n_numeric", "n_missing", "last"),
    [
        ("contact-lenses.arff", (24, 5), 0, 0, "contact-lenses"),
        ("labor.arff", (57, 17), 8, 326, "class"),
        ("breast-cancer.arff", (286, 10), 0, 9, "Class"),
        ("primary.tumor.arff", (339, 18), 0, 225, "class"),
        ("ReutersCorn-test.arff", (604, 2), 0, 0, "class-att"),
        ("airline.arff", (144, 2), 1, 0, "Date"),
        ("medical-train.arff", (333, 1494), 0, 0, "Class-44-786_07"),
        ("car.names", (1728, 7), 0, 0, "class"),
        ("hypothyroid.data", (3163, 26), 7, 5329, "class"),
        ("cleveland.dat", (303, 14), 13, 6, "num"),
        ("post-operative.dat", (87, 9), 0, 0, "Decision"),
        ("lenses.tab", (24, 5), 0, 0, "lenses"),
        ("zoo.tab", (101, 17), 0, 0, "type"),
        ("winequality-red.csv", (1599, 12), 12, 0, "quality"),
    ],
)
def test_published_files(data, name, shape, n_numeric, n_missing, last):
    frame = read_table(data.DATA / "formats" / name)
    found = (frame.shape, frame.select_dtypes("number").shape[1], frame.isna().sum().sum(), frame.columns[-1])
    assert found == (shape, n_numeric, n_missing, last)


def test_transactions_are_refused(data):
    with pytest.raises(ValueError, match=r"transactions.*not a supported format"):
        read_table(data.DATA / "formats" / "chess.dat")


@pytest.mark.parametrize("name", ["adult", "nursery", "shuttle"])
def test_large_files_equal_pandas(data, name):
    path = data.path("large", name)
    pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path, na_values="?", keep_default_na=False))


@pytest.mark.parametrize(
    ("declared", "data", "expected"),
    [
        ('date "dd/MM/yy"', "\n1,01/02/60\n2,01/02/05", ["1960-02-01", "2005-02-01"]),
        ('date "yyyy-MM-dd ss.SSS"', "\n1,'2024-01-01 00.5'", ["2024-01-01 00:00:00.005"]),
        ('date "yyyy-MM-dd HH z"', "\n1,'2024-01-01 09 UTC'", ["2024-01-01 09:00Z"]),
        ('date "dd.MM.yyyy"', "\n{0 1}", ["1970-01-01"]),
        ("{a b 'c d'}", " 1,a\n2\t'c d'\n3 b", ["a", "c d", "b"]),
        ("{a,b} {2}", "\n1,b", ["b"]),
    ],
)
def test_arff_as_weka_reads_it(read, declared, data, expected):
    frame = read(f"@relation r\n@attribute n numeric\n@attribute x {declared}\n@data{data}\n")
    assert frame["x"].tolist() == (list(map(pd.Timestamp, expected)) if "date" in declared else expected)


def test_keel_need_not_list_values(read):
    assert rows(read(KEEL.replace("{a,b}", ""), "table.dat")) == [[1.234, "a"], [None, "b"]]


@pytest.mark.parametrize(
    ("content", "expected", "label"),
    [
        ("sex|size\nf m|big small\n|\nf|big\nm|small\n", [["f", "big"], ["m", "small"]], None),
        ("a|b\nd|c\nid=1|\nup|~\nNA|2\n", [["up", None], [None, 2]], None),
        ("a|b|c\nstring|d|d\n|class|class\nRex|x|y\n", [["x"]], "b"),
        ("mS#name|cD#kind|C#size|n\nRex|1|2|3\nLeo|0|4|5\n", [[2, 3, "1"], [4, 5, "0"]], "kind"),
    ],
)
def test_orange_as_orange_writes_it(read, content, expected, label):
    frame = read(content.replace("|", "\t"), "table.tab")
    assert (rows(frame), frame.attrs["label"]) == (expected, label)


def test_c50s_further_declarations(read, tmp_path):
    names = "y.\nat: time.\nsize: [ordered] very small, big.\ncase weight: continuous.\nid: continuous.\n"
    (tmp_path / "table.names").write_text(names + "y: a, b.\nattributes excluded: id.\n")
    frame = read("at,size,w,id,y\n09:00:00,very   small,2,1,a\n18:00:00,big,1,2,b\n", "table.data")
    assert rows(frame) == [[time(9), "very small", 2, "a"], [time(18), "big", 1, "b"]]
    assert frame.attrs["weights"] == "case weight"
    assert frame["size"].max() == "big"
    assert "line 1: it holds column names" in frame.attrs["notes"][0]
