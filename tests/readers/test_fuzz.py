"""Seeded random files: sound ones come back as written, damaged ones are read or refused cleanly."""

import io
import os
import random

import pandas as pd
import pyarrow as pa
import pytest

from opus.readers import read_table, source
from opus.readers.formats.delimited import RowSplitter
from opus.readers.values import assemble, casts, conventions
from tests.readers.test_declared_formats import ARFF, C45, KEEL, NAMES, ORANGE, rows
from tests.readers.test_delimited import SAME_TABLE

ROUNDS = int(os.environ.get("OPUS_FUZZ_ROUNDS", 120))
SCRAPS = [
    *b"""\n\r\t ,;:.|'"\\%?{}@-0e\0\xff""".decode("latin-1"),
    "9" * 30,
    "1e999",
    "1/2/2024",
    "NA",
    "class",
]
VALUES = 'a;b;c;d\n"1.234,5";31.01.2024 10:30;TRUE;$5\n(7);1 Feb 2024 1:05 PM +01:00;false;$6\n2;?;;$7\n'
SEEDS = {
    "table.arff": ARFF,
    "table.dat": KEEL,
    "table.tab": ORANGE,
    "table.data": C45,
    "table.names": NAMES,
    "table.csv": "Title\n" + SAME_TABLE["totals"],
    "values.csv": VALUES,
}


def damage(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        copied = text[rng.randrange(len(text) + 1) :][:12]
        end = start + rng.choice([0, 0, 0, 1, 1, 5, 40, len(text)])
        text = text[:start] + rng.choice([rng.choice(SCRAPS), rng.choice(SCRAPS), "", copied]) + text[end:]
    return text


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files_are_read_or_refused_in_one_line(read, tmp_path, name):
    (tmp_path / "table.names").write_text(NAMES)
    (tmp_path / "table.data").write_text(C45)
    rng = random.Random(name)
    outcomes = set()
    for _ in range(ROUNDS):
        try:
            outcomes.add(type(read(damage(SEEDS[name], rng).encode("latin-1"), name)))
        except ValueError as error:
            assert "\n" not in str(error)
            outcomes.add(ValueError)
    assert outcomes == {pd.DataFrame, ValueError}


def test_the_quick_splitter_agrees_with_the_csv_module():
    rng = random.Random(0)
    cells = [
        "",
        "a",
        "é漢",
        '"a,b"',
        '""',
        "12345678",
        "123456789",
        "x" * 17,
        "x" * 16 + "y",
        '"q"',
        "NA",
        '"NA"',
        '"a""b"',
        ' "q"',
    ]
    accepted = 0
    for _ in range(5 * ROUNDS):
        width = rng.randint(2, 4)
        block = "".join(",".join(rng.choices(cells, k=width)) + "\n" for _ in range(rng.randint(1, 6)))
        for _ in range(rng.randrange(3)):
            cut = rng.randrange(len(block))
            block = block[:cut] + rng.choice('",\n') + block[cut:]
        bare_na = rng.random() < 0.5
        if batch := RowSplitter(",", bare_na=bare_na).batch(block):
            columns = [map(str.lstrip, texts.fill_null("?").to_pylist()) for texts in batch.texts]
            quick = list(zip(batch.lines, map(list, zip(*columns, strict=True)), strict=True))
            assert quick == RowSplitter(",", bare_na=bare_na).records(block)
            accepted += 1
    assert accepted > ROUNDS


@pytest.mark.parametrize("template", ["{}", "{}.25", " {}", "k{}z", "2024-01-02 03:04:05.{}", "2{:03}-01-02"])
def test_arrows_casts_agree_with_the_general_path(monkeypatch, template):
    cells = "|?|1.5|-2.25|1.234|7|007|1e-3|.5|5.|1.2.3|-|e|1 000|1e|1-2|+-1|1e999|+2.5|0x1F|nan|NA|inf|00"
    cells += "| a |e\u0301|" + "9" * 20
    cells += "|2024-02-30|2024-01-02T03:04|2024-01-02 03:04Z|2024-01-02 03:04:05.123456789|9999-12-31"

    def outcome(text):
        try:
            frame = read_table(io.StringIO(text), header=True)
        except ValueError as error:
            return str(error)
        return rows(frame), frame.attrs, frame.dtypes.tolist()

    start = "x;y\n" + "".join(template.format(i) + ";k\n" for i in range(200))
    texts = [f"{start}{cell};k\n" for cell in cells.split("|")]
    monkeypatch.setattr(casts, "MOST_CATEGORIES", 100)
    monkeypatch.setattr(conventions, "MOST_CATEGORIES", 100)
    assert casts.cast_column(pa.chunked_array([list(map(template.format, range(200)))]), set())
    quick = list(map(outcome, texts))
    monkeypatch.setattr(assemble, "cast_column", lambda *_: None)
    assert quick == list(map(outcome, texts))


def random_words(rng, count, alphabet):
    return ["a" + "".join(rng.choices(alphabet, k=rng.randrange(6))) + "z" for _ in range(count)]


@pytest.mark.parametrize("seed", range(8))
def test_csv_comes_back_as_written(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(source, "BLOCK_BYTES", rng.choice([301, 2000]))
    words = random_words(rng, 900, ["xé ,;", 'xé ,;"\n\t'][seed % 2])
    frame = pd.DataFrame({"word": words, "x": [rng.gauss(0, 1e3) for _ in words], "n": range(len(words))})
    separator = rng.choice(",;\t")
    text = frame.to_csv(index=False, sep=separator, decimal=rng.choice(".,"), quoting=rng.choice([0, 1]))
    pd.testing.assert_frame_equal(read_table(io.StringIO(text)), frame, check_exact=True)


@pytest.mark.parametrize("template", ["{},{}", "{{0 {}, 1 {}}}"])
def test_arff_comes_back_as_written(read, template):
    words = random_words(random.Random(1), 200, "x ,'\"\\%?{}\n\t")
    quoted = list(map(repr, words))
    header = f"@attribute a {{{','.join(quoted)}}}\n@attribute b string\n@data\n"
    frame = read(header + "\n".join(template.format(word, word) for word in quoted))
    assert rows(frame) == [[word, word] for word in words]
