"""`predict`, `evaluate` and `show` take any saved model or result, and rule text."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from opus import load

RULES = "sum, logistic: buys = yes\n-2 base\n+4 age >= 45 and zone = 007\n+0.5 zone = 12\n"


def predicted(opus, model, flags=""):
    status, out, err = opus(f"predict {model} people.csv {flags}")
    assert status == 0, err
    return pd.read_csv(io.StringIO(out))


def test_rule_text(opus, people):
    Path("rules.txt").write_text(RULES)
    found = predicted(opus, "rules.txt", "--proba")
    assert found["prediction"].tolist() == people["buys"].tolist()
    assert set(found["p(yes)"][people["zone"] == "12"]) == {0.182426}
    assert "Accuracy: 100.0%\n" in opus("evaluate rules.txt people.csv").out
    query = opus("show rules.txt --format sql --dialect sqlite --output score").out
    with closing(sqlite3.connect(":memory:")) as database:
        people.to_sql("people", database)
        assert {score for (score,) in database.execute(f"SELECT {query} FROM people")} == {-2, -1.5, 2}
    space = {}
    exec(opus("show rules.txt --format python --output probability --target NO").out, space)
    assert space["predict"]({"age": 1, "zone": "12"}) == pytest.approx(1 - 0.182426, abs=1e-6)


@pytest.mark.parametrize(
    "command",
    ["fit", "fit --learner cover", "fit --learner archetype", "search --target yes --top-k 1", "segments"],
)
def test_what_is_saved_predicts_as_its_text_does(opus, people, command):
    assert opus(f"{command} people.csv -o saved.json").status == 0
    Path("rules.txt").write_text(opus("show saved.json --format rules").out)
    expected = load("rules.txt").predict(people).tolist()
    assert len(set(expected)) > 1
    for model in "saved.json", "rules.txt":
        assert predicted(opus, model)["prediction"].tolist() == expected
    status, out, err = opus("evaluate saved.json people.csv")
    assert status == 0 and "200 rows" in out, err
    if command != "segments":  # whose text gives their numbers, not the label
        assert "Accuracy: " in opus("evaluate rules.txt people.csv").out


@pytest.mark.parametrize("learner", ["cover", "multitree"])
def test_a_saved_model_is_scored_on_the_file(opus, people, learner):
    opus(f"fit people.csv --learner {learner} --exclude spend -o m.json")
    people.loc[:19, "buys"] = people["buys"][:20].map({"yes": "no", "no": "yes"})
    people.assign(n=[0] * 20 + [1] * 180).rename(columns={"buys": "y"}).to_csv("new.csv", index=False)
    assert "Accuracy: 90.0%\n" in opus("evaluate m.json --label y new.csv").out
    assert "Accuracy: 100.0%\n" in opus("evaluate m.json new.csv --label y --weights n").out


def test_numbers_and_a_class_without_its_other(opus, people):
    Path("mean.txt").write_text("sum: spend\n20 base")
    error = (people["spend"] - 20).abs().mean()
    assert f"Mean absolute error: {error:.4g}\n" in opus("evaluate mean.txt people.csv").out
    Path("any.txt").write_text("any: zone = 007\nbuys = yes")
    share = ((people["zone"] == "007") == (people["buys"] == "yes")).mean()
    assert f"Accuracy: {share:.1%}\n" in opus("evaluate any.txt people.csv").out


@pytest.mark.parametrize(
    ("text", "command", "message"),
    [
        (
            RULES.replace("age", "aeg"),
            "predict",
            "line 3, character 4: people.csv: there is no column 'aeg' (",
        ),
        (RULES.replace(">=", "=>"), "predict", "line 3, character 4: cannot read"),
        (RULES, "evaluate --folds 3", "--folds is for cross-validation"),
        (RULES, "evaluate --max-rules 3", "--max-rules is for cross-validation"),
        ("sum\n1 base", "evaluate", "name that with --label"),
        ("any: buys = yes\nage > 1", "predict --proba", "state none"),
    ],
)
def test_mistakes(refusal, people, text, command, message):
    Path("rules.txt").write_text(text)
    assert message in refusal(f"{command} rules.txt people.csv")
