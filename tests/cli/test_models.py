"""fit, predict, show and evaluate."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import opus as library
from opus.readers import source
from opus.readers.values import assemble

pytestmark = pytest.mark.usefixtures("people")
LEARNERS = ["cover", "boost", "multitree", "archetype"]


def table(run):
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out), keep_default_na=False, dtype={"zone": str})


@pytest.mark.parametrize("learner", LEARNERS)
def test_fit_show_predict(opus, people, learner, monkeypatch):
    fitted = opus(f"fit people.csv --learner {learner} -o m.json")
    model = library.load("m.json")
    assert fitted.status == 0
    assert opus("show m.json").out == f"{model}\n"
    monkeypatch.setattr(source, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(assemble, "CHUNK_SIZE", 1)
    scored = table(opus("predict m.json people.csv --proba --copy zone"))
    X = people.iloc[:, :-1]
    assert scored.columns.tolist() == ["zone", "prediction", "p(no)", "p(yes)"]
    assert scored["zone"].tolist() == people["zone"].tolist()
    assert scored["prediction"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(scored.iloc[:, 2:], model.predict_proba(X), atol=1e-6)
    assert (scored["prediction"] == people["buys"]).mean() > 0.95


def test_predict_aligns_by_name_and_reads_with_the_model_s_types(opus, refusal, people):
    people.replace({"zone": {"007": "12", "12": "007"}}).to_csv("swapped.csv", index=False)
    opus("fit swapped.csv --exclude visits,spend -o m.json")
    Path("new.csv").write_text("note;ZONE;age\na;12;60\nb;12;20\nc;13;NA\n")
    run = opus("predict m.json new.csv")
    assert table(run)["prediction"].tolist() == ["yes", "no", "no"]
    assert "not seen in training" not in run.err  # the model keeps only the values that it names
    Path("new.csv").write_text("zone,other\n12,60\n")
    assert "there is no column 'age'" in refusal("predict m.json new.csv")


def test_a_late_error_leaves_the_output_file_alone(opus, refusal, people):
    opus("fit people.csv -o m.json")
    assert "Wrote 200 predictions" in opus("predict m.json people.csv -o out.csv").err
    before = Path("out.csv").read_text()
    Path("bad.csv").write_text(pd.concat([people] * 3).to_csv(index=False) + "old,12,1,2,no\n")
    assert "line 602, column 'age': 'old' is not a number" in refusal("predict m.json bad.csv -o out.csv")
    assert Path("out.csv").read_text() == before


def test_predict_with_models_from_python(opus):
    X = pd.DataFrame({"job": [" clerk", "?", " cook"] * 9})
    y = ["=1+1", "b,c", "d"] * 9
    library.CoverClassifier().fit(X, y).save("m.json")
    X.to_csv("new.csv", index=False)
    assert table(opus("predict m.json new.csv"))["prediction"].tolist()[:3] == ["'=1+1", "b,c", "d"]
    library.CoverClassifier().fit(np.arange(40).reshape(20, 2), [0] * 10 + [1] * 10).save("m.json")
    Path("new.csv").write_text("a,b\n0,1\n38,39\n")
    run = opus("predict m.json new.csv")
    assert table(run)["prediction"].tolist() == [0, 1]
    assert "by position" in run.err


def test_learner_flags_reach_the_model(opus):
    opus("fit people.csv --max-rules 1 --set condition_cost=0.5 --set ordered=false -o m.json")
    parameters = library.load("m.json").get_params()
    assert [parameters[name] for name in ("max_rules", "condition_cost", "ordered")] == [1, 0.5, False]
    opus("fit people.csv --learner multitree --published --set n_openings=3 -o m.json")
    assert library.load("m.json").n_openings_ == 3
    opus("fit people.csv --learner archetype --max-leaves 2 -o m.json")
    assert library.load("m.json").n_leaves_ <= 2


def test_two_fractions_are_classes(opus, people):
    people.replace({"buys": {"no": "0.5", "yes": "1.5"}}).to_csv("halves.csv", index=False)
    opus("fit halves.csv -o m.json")
    assert set(table(opus("predict m.json halves.csv"))["prediction"]) == {0.5, 1.5}


def test_show_formats(opus, refusal):
    opus("fit people.csv --model cover -o m.json")
    assert "--format sql needs --dialect" in refusal("show m.json --format sql")
    assert "`age` > 40" in opus("show m.json --format sql --dialect mysql").out
    assert "def predict(" in opus("show m.json --format python --plot m.svg").out
    assert "<svg" in Path("m.svg").read_text()
    assert "only text, rules, sql, python" in refusal("show m.json --format dot")
    opus("fit people.csv --learner multitree -o m.json")
    assert opus("show m.json --format dot").out.startswith("digraph")
    assert "--learner archetype" in refusal("show m.json --format sql")


@pytest.mark.parametrize("learner", LEARNERS)
def test_evaluate(opus, people, learner):
    run = opus(f"evaluate people.csv --learner {learner} --folds 3")
    matrix = np.array(re.findall(r"^(?:no|yes) +(\d+) +(\d+)", run.out, re.MULTILINE), int)
    assert matrix.sum(axis=1).tolist() == people["buys"].value_counts().sort_index().tolist()
    assert f"Accuracy: {matrix.trace() / 200:.1%}" in run.out
    assert matrix.trace() > 180
    assert re.search(r"Mean model size: [\d.,]+ (rules|nodes|leaves)", run.out)
    assert opus(f"evaluate people.csv --learner {learner} --folds 3 --n-jobs 2") == run


@pytest.mark.parametrize(
    "flags", ["", "--slopes", "--learner multitree", "--learner archetype --shrinkage 3"]
)
def test_a_numeric_label(opus, people, flags):
    opus(f"fit people.csv --label spend {flags} -o m.json")
    expected = library.load("m.json").predict(people.drop(columns="spend"))
    np.testing.assert_allclose(table(opus("predict m.json people.csv"))["prediction"], expected)
    out = opus(f"evaluate people.csv --label spend {flags} --folds 2").out
    r2, error, plain, root = (
        float(figure) for figure in re.findall(r"^[^:]+: (-?[\d.]+)", out, re.MULTILINE)[:4]
    )
    assert r2 == pytest.approx(1 - root**2 / people["spend"].var(ddof=0), abs=2e-3)
    assert 2 < error < root < 4 and plain == pytest.approx(
        (people["spend"] - people["spend"].mean()).abs().mean(), 1e-3
    )


def test_auc_and_log_loss(opus):
    Path("t.csv").write_text("x,y\n" + "0,a\n" * 800 + "1,a\n" * 200 + "0,b\n" * 200 + "1,b\n" * 800)
    out = opus("evaluate t.csv --learner boost --folds 2").out
    figures = [float(re.search(rf"{name}: ([\d.]+)", out)[1]) for name in ("AUC", "Log-loss")]
    assert figures == pytest.approx([0.8, -0.8 * np.log(0.8) - 0.2 * np.log(0.2)], abs=0.015)


@pytest.mark.parametrize("weights", ["""'{"1":9}'""", "{1:9}", "balanced"])
def test_a_rare_class_that_is_a_number(opus, weights):
    Path("t.csv").write_text("a,y\n" + "1,0\n" * 360 + "0,0\n" * 28 + "0,1\n" * 12)
    assert "(--target, --class-weight)" in opus("fit t.csv --learner cover -o m.json").out
    assert (
        "Finds 100.0% of the 12 rows"
        in opus(f"fit t.csv --target 1 --set class_weight={weights} -o m.json").out
    )


def test_the_default_is_a_scorecard_unless_a_flag_is_cover_s_own(opus):
    for flags, kind in (("", "RuleBoostClassifier"), ("--max-rules 2", "CoverClassifier")):
        opus(f"fit people.csv {flags} -o m.json")
        assert type(library.load("m.json")).__name__ == kind
    Path("t.csv").write_text("a,y\n" + "1,0\n" * 360 + "0,0\n" * 28 + "0,1\n" * 12)
    assert "Finds 100.0% of the 12 rows" in opus("fit t.csv --target 1 -o m.json").out


@pytest.mark.parametrize("command", ["fit -o m.json", "evaluate", "search", "segments"])
def test_an_ambiguous_target_is_refused(opus, command):
    Path("t.csv").write_text("x,y\n" + "1,Yes\n2,yes\n3,no\n" * 30)
    run = opus(f"{command} t.csv --target YES")
    assert run.status == 2 and "'YES'" in run.err and "'yes'" in run.err


def test_evaluate_holds_out_whole_groups(opus):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 4)).round(2), columns=list("abcd"))
    table = table.assign(patient=range(120), y=rng.choice(["no", "yes"], 120))
    table.iloc[np.repeat(range(120), 6)].to_csv("t.csv", index=False)

    def accuracy(flags):
        out = opus(f"evaluate t.csv --learner multitree --n-descents 5 --folds 3 {flags}").out
        return float(re.search(r"Accuracy: ([\d.]+)%", out)[1])

    assert max(map(accuracy, ["", "--groups patient", "--exclude patient"])) < 65 < accuracy("--groups none")


def test_a_model_file_holds_nothing_of_unused_columns(opus, people):
    people.assign(spend=people["visits"].astype(str) + " kg").to_csv("t.csv", index=False)
    opus("fit t.csv --learner cover -o m.json")
    assert not re.search('"kg"|"NA"', Path("m.json").read_text())


def test_evaluate_scores_rows_that_the_model_has_not_seen(opus, people):
    people.assign(buys=np.random.default_rng(1).choice(["a", "b"], 200)).to_csv("noise.csv", index=False)
    out = opus("evaluate noise.csv --learner multitree --folds 4 --weights visits").out
    assert float(re.search(r"Accuracy: ([\d.]+)%", out)[1]) < 62


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit people.csv", "-o/--output"),
        ("fit people.csv -o people.csv", "also an input"),
        ("fit people.csv -o nowhere/m.json", "no folder"),
        (
            "fit people.csv -o m.json --label spend --learner cover",
            "measurement, but cover is for predicting",
        ),
        ("fit people.csv -o m.json --label spend --class-weight balanced", "but --class-weight is for"),
        ("fit people.csv -o m.json --learner boost --published", "boost does not"),
        ("fit people.csv -o m.json --target maybe", "'maybe' does not occur in the label 'buys'"),
        ("fit people.csv -o m.json --learner boost --target yes", "--target goes with --learner cover"),
        ("fit people.csv -o m.json --groups buys", "other than the label"),
        ("evaluate people.csv --groups zone", "more than the number of groups, 3"),
        ("show m.json --dialect mysql", "goes with --format sql"),
        ("fit people.csv -o m.json --max-leaves 3", "--max-leaves goes with --learner archetype"),
        ("fit people.csv -o m.json --set speed=3", "no parameter 'speed'"),
        ("evaluate people.csv --folds 1", "--folds"),
        ("evaluate people.csv --folds 201", "--folds 201 is more than"),
        ("predict people.csv people.csv", "not a model file"),
        ("show absent.json", "absent.json: No such file"),
    ],
)
def test_mistakes(refusal, line, words):
    assert words in refusal(line)


def test_alerts(opus, refusal, people):
    fitted = opus("fit people.csv --model alerts --budget 0.1 --amount visits --target yes -o m.json")
    assert "of the amount" in fitted.out and opus("show m.json").out == fitted.out
    flagged = (table(opus("predict m.json people.csv"))["prediction"] == "yes").mean()
    assert 0.05 < flagged <= 0.1 and f"Flagged: {flagged:.1%}" in opus("evaluate m.json people.csv").out
    assert "--budget must be a share" in refusal("fit people.csv --budget 2 -o m.json")
    assert "--amount cannot be the label" in refusal("fit people.csv --amount buys -o m.json")


def test_scorecard_flags(opus):
    flags = "--points 600 50 20 --monotonic-cst age=1 --initial-rules 'age < 30' --max-conditions 5"
    fitted = opus(f"fit people.csv {flags} -o m.json")
    assert fitted.status == 0, fitted.err
    model = library.load("m.json")
    assert model.monotonic_cst == {"age": 1} and model.initial_rules == ["age < 30"]
    assert tuple(model.points) == (600, 50, 20)
