import bz2
import gzip
import io
import lzma
import re
import tarfile

import pandas as pd
import pytest

from opus.readers import read_table, source

CLEAN = "town,size,share,class\nKöln,12,0.5,yes\nUlm,7,1.25,no\nKöln,3,-2.5,yes\nUlm,40,8.75,no\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
EXPECTED = pd.DataFrame(
    {
        "town": ["Köln", "Ulm", "Köln", "Ulm"],
        "size": [12, 7, 3, 40],
        "share": [0.5, 1.25, -2.5, 8.75],
        "class": ["yes", "no", "yes", "no"],
    }
)
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-01\n# by, for, with\n" + CLEAN,
    "group names": "Place,Figures,,\n" + CLEAN,
    "units": HEADER + ",kg,(%),\n" + "".join(ROWS),
    "totals": CLEAN + "Total,62,8,\n,,,\n",
    "empty rows": "\n\n" + HEADER + "\n" + ROWS[0] + ",,,\n  \n" + "".join(ROWS[1:]) + "\n,,,\n",
    "joined files": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "padded cells": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "quotes": QUOTED,
    "padded quotes": QUOTED.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "row numbers": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "separator hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "runs of spaces": CLEAN.replace(",", "  "),
    "single spaces": CLEAN.replace(",", " "),
    "spaces and a tab": re.sub(",(yes|no|class)", r'\t"\1"', CLEAN).replace(",", "   "),
    "doubled tabs": CLEAN.replace(",", "\t").replace("\t7", "\t\t7"),
    "spaces below comments": "# towns, by size\n# from us\n" + CLEAN.replace(",", "  "),
    "single quotes": QUOTED.replace('"', "'"),
    "titles of two cells": '"Source","Us",\n\n"Updated","2024-01-01",\n\n' + QUOTED.replace("\n", ",\n"),
    "a title as wide as the table": "Towns,by size,and share,2024\n\n" + CLEAN,
    "repeated group names": "Place,Figures,Figures,Place\n" + CLEAN,
    "descriptions": HEADER + "Where is it?,How large?,What share?,Is it one?\n" + "".join(ROWS),
    "a source line": CLEAN + "Source: us\n",
    "notes": CLEAN + "Total,62,8,\n,,,\nKey,,,\np,provisional,,\n" + "See the notes,,,\n" * 20,
    "a footnote": CLEAN + "* provisional,,,\n",
    "R's row names": QUOTED.split()[0] + "\n" + "".join(f'"{i + 1}",{row}' for i, row in enumerate(ROWS)),
    "R's write.table": (HEADER + "".join(f"{i + 1},{row}" for i, row in enumerate(ROWS))).replace(",", " "),
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_files_as_people_save_them(read, content):
    pd.testing.assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(
    ("variant", "note"),
    [
        ("title", "starts on line 3"),
        ("units", "line 2"),
        ("totals", "line 6"),
        ("Windows-1252", "cp1252, as in 'Köln'"),
        ("notes", "from line 8"),
        ("descriptions", "line 2"),
        ("single spaces", "by spaces"),
        ("R's row names", "one name too few"),
    ],
)
def test_what_was_assumed_is_noted(read, variant, note):
    assert note in " ".join(read(SAME_TABLE[variant]).attrs["notes"])
    assert read(CLEAN).attrs["notes"] == ()


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN + "Confidential\n", "line 6 .* 1 value for 4 columns.*skip_footer", {"skip_footer": 1}),
        (CLEAN.encode("cp850").replace(b"\x94", b"\x81"), "line 2 is not CP1252.*encoding=", None),
        (CLEAN + "Ulm,1,2,no,extra\n", "line 6 .* 5 values for 4 columns", None),
        (CLEAN + 'Ulm,1,2,"no\nUlm,1,2,no\n', "line 6: a quoted value is not closed", None),
        (CLEAN + '"a\nb",1,2,no\nUlm,1\n', "line 8", None),
        (CLEAN.replace("share", "size"), "2 columns are called 'size'", None),
        (HEADER, "no rows", None),
        ("", "empty", None),
        ("\n \n", "empty", None),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short", None),
        ('[{"a": 1}]', "JSON", None),
        (b"\xd0\xcf\x11\xe0rest", r"\.xls\)", None),
        (bytes(range(256)) * 4, "binary", None),
    ],
)
def test_errors_name_the_file_and_the_cause(read, content, message, options):
    with pytest.raises(ValueError, match="table.csv: .*" + message):
        read(content)
    if options:
        pd.testing.assert_frame_equal(read(content, **options), EXPECTED)


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
@pytest.mark.parametrize("layout", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_is_refused(read, mode, layout):
    member = tarfile.TarInfo("städte.csv")
    member.size = len(CLEAN.encode())
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode, format=layout) as archive:
        archive.addfile(member, io.BytesIO(CLEAN.encode()))
    for file_format in (None, "csv"):
        with pytest.raises(ValueError, match="tar archive; unpack it"):
            read(packed.getvalue(), file_format=file_format)


def as_spark(value):
    if not re.search('[",;\t\n]', value):
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def as_standard(value):
    return '"' + value.replace('"', '""') + '"'


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("write", "values"),
    [
        (as_spark, ['10" screen', "cable"]),
        (as_spark, ['10"', "cable"]),
        (as_spark, ['say "hi", then', "C:\\new\\", "D:\\a,b\\", '"a"\nb', '{"a": "b\\"c", "d": ""}']),
        (as_standard, ["C:\\new\\", "\\\\host\\share\\"]),
        (as_standard, ["C:\\", 'a "b"', '{"a": "b\\"c"}']),
        (str, ['a "b\\"c"', "cable"]),
    ],
)
def test_backslashes_before_quotes(read, monkeypatch, write, values, separator):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1001)
    for items in (values * 100, ["plain"] * 300 + values[:1]):
        rows = [separator.join([str(n), write(item), "1\n"]) for n, item in enumerate(items)]
        assert read(separator.join(["n", "item", "sold\n"]) + "".join(rows))["item"].tolist() == items


def test_a_late_backslash_quote_does_not_leave_earlier_values_wrong(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1001)
    with pytest.raises(ValueError, match="two backslashes"):
        read("n,item\n" + '1,"a,\\\\b"\n' * 300 + '2,"10\\" screen"\n')


def test_another_script_is_not_guessed(read):
    content = "город,n\n\u041f\u0441\u043a\u043e\u0432,1\n".encode("cp1251")
    with pytest.raises(ValueError, match="encoding="):
        read(content)
    assert read(content, encoding="cp1251")["город"].tolist() == ["Псков"]


def test_skip_rows_counts_lines_whatever_they_hold(read):
    pd.testing.assert_frame_equal(read('a,b,c,d\n"\n\n' + CLEAN, skip_rows=2), EXPECTED)


def test_no_header(read):
    frame = read("".join(ROWS))
    assert frame.columns.tolist() == ["column_1", "column_2", "column_3", "column_4"]
    assert frame.to_numpy().tolist() == EXPECTED.to_numpy().tolist()
    assert "header=True" in frame.attrs["notes"][0]


def test_a_first_row_that_could_be_either(read):
    content = "0,1,2\n5,7,1\n4,4,0\n"
    with pytest.raises(ValueError, match=r"line 1 could be column names or data.*header=False"):
        read(content)
    assert read(content, header=True).shape == (2, 3)
    assert read(content, header=False).shape == (3, 3)


@pytest.mark.parametrize(
    "names",
    [["2019", "2020", "class"], ["a=b", "2nd", "kg (net)"], ["größe", "o'clock", '"x"'], ["#", "x", "y"]],
)
def test_names_are_opaque(read, names):
    frame = pd.DataFrame([[5, 7, "u"], [3, 9, "v"]] * 2, columns=names)
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False)), frame)


def test_names_that_also_occur_as_values(read):
    assert read("a,b,kind\n" + "a,b,u\nb,a,v\nb,b,v\n" * 10).columns.tolist() == ["a", "b", "kind"]
    assert read("0,1,2\n0.5,1.5,2\n1,0.5,1\n").columns.tolist() == ["0", "1", "2"]


def test_a_value_called_total_is_data(read):
    assert len(read("kind,n\ntotal,1\npart,2\ntotal,3\n")) == 3
    assert len(read("n,loss\n1,part\n2,part\n3,total\n")) == 3


def test_one_column(read):
    assert read("x\n1,5\n2,25\n")["x"].tolist() == [1.5, 2.25]
    assert read("name\nAnn Lee\nBo\n")["name"].tolist() == ["Ann Lee", "Bo"]


def test_open_files_and_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(SAME_TABLE["gzip"]))))
    for file in (io.StringIO(CLEAN), io.BytesIO(SAME_TABLE["UTF-16"]), "-"):
        pd.testing.assert_frame_equal(read_table(file), EXPECTED)


def test_the_end_of_a_long_file_counts(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    body = "code,note,n\n" + "".join(f"{i},plain,{i}\n" for i in range(3000))
    frame = read((body + '007,"Köln\nUlm",1\nTotal,,9\n').encode("cp1252"))
    assert len(frame) == 3001
    assert frame.iloc[-1].tolist() == ["007", "Köln\nUlm", 1]
    assert frame["code"][5] == "5"
    with pytest.raises(ValueError, match="line 1502, column 'n': 'x'"):
        read(body.replace("plain,1500", "plain,x"))
    with pytest.raises(ValueError, match=r"line 1502 .* 2 values"):
        read(body.replace("plain,1500", "plain"))


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"separator": "ab"},
        {"encoding": "no"},
        {"skip_rows": -1},
        {"file_format": "pdf"},
        {"sheet": "a"},
    ],
)
def test_bad_options(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CLEAN, **options)


@pytest.mark.parametrize("word", ["é", "±", "£5", "°C", "ÅÄÖ", "Жили были", "哥侯", "👩\u200d🔧 ✅"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_is_never_taken_for_another_encoding(read, word, encoding):
    for count in (1, 50):
        frame = read(("a,b\n" + f"x{word},1\n" * count).encode(encoding))
        assert (frame["a"].tolist(), frame.attrs["notes"]) == ([f"x{word}"] * count, ())


def test_a_block_may_end_inside_a_character(read, monkeypatch):
    for size in range(40, 44):
        monkeypatch.setattr(source, "BLOCK_BYTES", size)
        assert set(read("a,b\n" + "é€é,1\n" * 30)["a"]) == {"é€é"}


def test_text_is_not_decoded_again_and_a_suffix_does_not_decompress(read):
    pd.testing.assert_frame_equal(read_table(io.StringIO(CLEAN), encoding="cp1252"), EXPECTED)
    pd.testing.assert_frame_equal(read(CLEAN, "table.csv.gz"), EXPECTED)
