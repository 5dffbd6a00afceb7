"""`opus predict` reads a file as `opus fit` did, and messages about files speak of flags."""

from datetime import time
from pathlib import Path

import pandas as pd
import pytest

import opus as library


def fit(opus, template, values, flags="", head="x,y\n", encoding="utf-8"):
    """Learn that y is `hi` in the second half of the values."""
    rows = [template.format(x, "hi" if 2 * i >= len(values) else "lo") for i, x in enumerate(values)]
    Path("t.csv").write_text(head + "\n".join(rows * 20), encoding)
    run = opus(f"fit t.csv {flags} -o m.json")
    assert run.status == 0, run.err


def predict(opus, text, flags="", encoding="utf-8"):
    Path("new.csv").write_text(text, encoding)
    run = opus(f"predict m.json new.csv {flags}")
    assert run.status == 0, run.err
    return run.out.split()[1:], run.err


def test_missing_codes(opus):
    fit(opus, "{},{}", [1, 2, 3, -99, 8, 9], "--missing=-99")
    predictions, notes = predict(opus, "x\n-99.0\n1\n")
    assert predictions == ["hi", "lo"] and "--missing=-99" in notes


def test_the_decimal_mark_unless_the_file_shows_its_own(opus):
    fit(opus, "{};{}", ["1,5", "2,5", "1.500,5", "2.500,5"], head="x;y\n")
    predictions, notes = predict(opus, "x;z\n2.400;a\n")
    assert predictions == ["hi"] and "a decimal comma, as in training" in notes
    assert predict(opus, "x;z\n2.400;a\n2.5;a\n")[0] == ["lo", "lo"]
    assert predict(opus, "x;z\n2.400;a\n", "--decimal .")[0] == ["lo"]


def test_the_order_of_dates(opus):
    fit(opus, "{},{}", ["20/01/2024", "20/02/2024", "20/10/2024", "20/11/2024"])
    assert predict(opus, "x\n01/11/2024\n11/01/2024\n")[0] == ["hi", "lo"]


def test_the_century(opus):
    fit(opus, "{},{}", ["20/01/45", "20/01/55", "20/01/85", "20/01/05"], "--first-year 1930")
    assert predict(opus, "x\n20/01/50\n20/01/99\n")[0] == ["lo", "hi"]


def test_accounting_zeros_and_sparks_quotes(opus):
    fit(opus, "{},{}", ["- $220.00", "$ (5.00)", " $-   ", "$7.50"])
    assert predict(opus, 'x,z\n $-   ,"10\\" screen"\n$ (220.00),a\n')[0] == ["hi", "lo"]


def test_the_encoding(opus):
    fit(opus, "{},{}", ["Жили", "люди"], "--encoding cp1251", encoding="cp1251")
    for encoding in ("cp1251", "utf-8"):
        assert predict(opus, "\n".join(["x", "люди", "Жили"]), encoding=encoding)[0] == ["hi", "lo"]


def test_no_header(opus):
    fit(opus, "{},{}", ["a", "b"], "--no-header", head="")
    assert predict(opus, "b\na\n")[0] == ["hi", "lo"]


def test_lines_skipped_in_training_cost_another_file_no_rows(opus):
    fit(opus, "{},{}", [1, 9], "--skip-rows 1 --skip-footer 1", head="Title\nx,y\n")
    predictions, notes = predict(opus, "x\n9\n1\n")
    assert predictions == ["hi", "lo"] and "--skip-footer 1" in notes


@pytest.mark.parametrize(
    ("trained", "given", "note"),
    [
        (["7%", "58%"], "58%\n7%", ""),
        ([0.07, 0.58], "58%\n7%", "7% is read as 0.07"),
        (["7 kg", "58 kg"], "58\n7", "had the unit 'kg' in training"),
    ],
)
def test_units(opus, trained, given, note):
    fit(opus, "{},{}", trained)
    predictions, notes = predict(opus, f"x\n{given}\n")
    assert note in notes and bool(note) == bool(notes)
    assert predictions == ["hi", "lo"]


@pytest.mark.parametrize(("unit", "given"), [("%", "0.58\n0.07"), ("kg", "58 lb\n7 lb")])
def test_another_unit_is_refused(opus, refusal, unit, given):
    fit(opus, "{},{}", [f"7 {unit}", f"58 {unit}"])
    Path("new.csv").write_text(f"x\n{given}\n")
    assert f"had the unit {unit!r} in training" in refusal("predict m.json new.csv")


@pytest.mark.parametrize(
    "values",
    [
        [time(9), time(18, 30)],
        pd.to_timedelta([1, 90], "h"),
        pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        pd.to_datetime(["2024-01-01", "2024-06-01"], utc=True),
    ],
)
def test_parquet_types_from_fit_to_predict(opus, values):
    frame = pd.concat([pd.DataFrame({"x": values, "y": ["lo", "hi"]})] * 9, ignore_index=True)
    frame.to_parquet("t.parquet")
    library.CoverClassifier().fit(frame[["x"]], frame["y"]).save("python.json")
    opus("fit t.parquet -o m.json")
    for model in ("m.json", "python.json"):
        assert opus(f"predict {model} t.parquet")[1:] == ("prediction\n" + "lo\nhi\n" * 9, "")


@pytest.mark.parametrize("reading", [{"missing": 5}, {"units": []}, {"encoding": 3}, {"decimal": []}])
def test_a_damaged_record_of_reading_is_refused(opus, refusal, reading):
    fit(opus, "{},{}", ["é", "b"])
    model = library.load("m.json")
    model._reading = reading
    model.save("m.json")
    assert "m.json: its record" in refusal("predict m.json t.csv")


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("a,b,y\n" + "1,2,p\n3,4,q\n" * 4 + "5,p\n", "--pad-rows"),
        ("x,y\n01/02/2024,p\n03/02/2024,q\n", "--date-order dmy"),
        ("x,y\n" + "".join(f"{i}.5,p\n" for i in range(9)) + "no idea,q\n", "--missing 'no idea'"),
        ("x,y\n" + "".join(f"{i}.5,p\n" for i in range(9)) + "no idea,q\n", "--categorical x"),
    ],
)
def test_the_flag_that_a_message_names_works(opus, refusal, text, flag):
    Path("t.csv").write_text(text)
    assert flag in refusal("search t.csv")
    assert opus(f"search t.csv --drop-unlabelled {flag}").status == 0
