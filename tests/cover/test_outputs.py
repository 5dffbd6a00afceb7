"""Text, exports, pictures and model files of a Cover model."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import opus
from opus import CoverClassifier, modelfile
from tests.cover.tables import mixed
from tests.support import engines


@pytest.fixture(scope="module")
def model():
    return CoverClassifier().fit(*mixed(0))


def test_text_lists_each_rule_with_the_rows_that_it_decides():
    X = pd.DataFrame({"age": [*range(20, 30)] * 2, "name": ["a"] * 10 + ["b"] * 10})
    y = np.where((X.age > 24) & (X.name == "a"), "yes", "no")
    assert str(CoverClassifier().fit(X, y)).splitlines() == [
        "An ordered list of 1 rule with 2 conditions. The first rule that covers a row decides it.",
        "",
        "#  class  rows   right  rule",
        "1  yes       5  100.0%  age > 24 and name = a",
        "   no       15  100.0%  otherwise",
        "",
        "Right on 100.0% of the 20 training rows.",
        "Proved optimal in their round: 1 of 1 rule.",
    ]


def test_notebooks_show_escaped_rules_once_fitted():
    model = CoverClassifier()
    assert str(model) == "CoverClassifier()"
    assert "CoverClassifier" in model._repr_mimebundle_()["text/html"]
    model.fit(pd.DataFrame({"<b>": ["<i>", "x"] * 5}), ["<u>", "no"] * 5)
    page = model._repr_html_()
    assert model._repr_mimebundle_() == {"text/plain": str(model), "text/html": page}
    assert "&lt;b&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))


def test_the_frame_counts_the_rows_that_each_rule_decides(model):
    X, y = mixed(0)
    frame, explained = model.to_frame(), model.explain(X)
    positions = range(len(model.rules_))
    assert frame.decided.tolist() == [(explained.rule == i).sum() for i in positions]
    assert frame.right.tolist() == [
        ((explained.rule == i) & (explained.prediction == y)).sum() for i in positions
    ]


@pytest.mark.parametrize("make", [CoverClassifier, lambda: CoverClassifier.as_published(max_length=2)])
def test_sql_and_python_predict_as_the_model_does(make):
    names = {"age": "o'clock", "size": 'kg "net"', "colour": "class"}
    (X, y), (new, _) = mixed(0), mixed(1)
    model, new = make().fit(X.rename(columns=names), y), new.rename(columns=names)
    new.loc[::9, "class"] = "unseen"
    expected = model.predict(new).tolist()
    assert engines.in_sqlite(model.to_sql("sqlite"), new) == expected
    assert engines.in_duckdb(model.to_sql("duckdb"), new) == expected
    assert engines.in_python(model.to_python("classify"), new, "classify") == expected


@pytest.mark.parametrize("condition_cost", [0.2, None])
def test_the_bars_share_out_the_training_rows(condition_cost):
    X, y = mixed(0, noise=0.6)
    model = CoverClassifier(condition_cost=condition_cost, max_length=3).fit(X, y)
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert model.plot(ax) is ax
    right, wrong = (bars.datavalues for bars in ax.containers)
    assert len(right) == (30 if condition_cost is None else len(model.rules_) + 1)
    assert (right.sum(), wrong.sum()) == ((model.predict(X) == y).sum(), (model.predict(X) != y).sum())


@pytest.mark.parametrize("method", ["to_sql", "to_python", "to_frame", "plot"])
def test_outputs_need_a_fit(method):
    with pytest.raises(NotFittedError):
        getattr(CoverClassifier(), method)(*["sqlite"] * (method == "to_sql"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ordered": False, "categorical": ["age"], "class_weight": {"a": 2.5}, "max_rules": np.int64(4)},
        {"objective": "laplace", "class_weight": "balanced", "min_positives": 500},
    ],
    ids=str,
)
def test_a_saved_model_comes_back_whole(settings, tmp_path):
    X, y = mixed(0)
    model = CoverClassifier(**settings).fit(X, y)
    model.save(tmp_path / "model.json")
    for again in (opus.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (again.rules_, str(again), again.get_params()) == (
            model.rules_,
            str(model),
            model.get_params(),
        )
        assert (again.predict_proba(X) == model.predict_proba(X)).all()
        assert again.predict(X).dtype == model.predict(X).dtype
        assert again.feature_names_in_.tolist() == list(X)


def test_an_objective_that_is_code_is_left_out_of_the_file(tmp_path):
    model = CoverClassifier(objective=lambda pos, neg: pos - neg, max_length=1).fit(*mixed(0))
    model.save(tmp_path / "model.json")
    again = opus.load(tmp_path / "model.json")
    assert (again.objective, again.rules_) == (None, model.rules_)


def first_rule(payload):
    return payload["rule_set"]["rules"][0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: p.update(target=3), "target"),
        (lambda p: p.update(ordered=1), "ordered"),
        (lambda p: p["rule_set"].update(counts=None), "their counts"),
        (lambda p: p["rule_set"]["rules"].pop(), "values"),
        (lambda p: p["rule_set"].update(probabilities=p["rule_set"]["probabilities"][:, ::-1]), "likeliest"),
        (lambda p: p["parameters"].update(max_rules=-1), "max_rules"),
        (lambda p: p["nominal"].append({"column": "nope", "text": True}), "nominal"),
        (lambda p: first_rule(p).update(pos=-1), "pos"),
        (lambda p: first_rule(p)["conditions"][0].update(column="nope"), "the model's columns"),
    ],
)
def test_an_inconsistent_payload_is_refused(model, damage, message):
    payload = copy.deepcopy(modelfile.for_pickle(model._to_payload()))
    CoverClassifier._from_payload(payload)
    damage(payload)
    with pytest.raises(ValueError, match=message):
        CoverClassifier._from_payload(payload)
