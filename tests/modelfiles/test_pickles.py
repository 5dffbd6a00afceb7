"""A pickle holds the fit as a payload, and everything else as usual."""

import copy
import functools
import io
import pickle
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import opus
from multitree import MultiTreeClassifier
from opus import modelfile
from tests.modelfiles.samples import ALL_SORTS, fitted, new_rows, table

X, y = table(0, 200)
OTHERS = {
    "features": lambda: opus.RuleFeatures(2, max_length=2).fit(X, y),
    "result": lambda: opus.search(X, y, target="late", top_k=2, max_length=2),
    "rule": lambda: made("result").rules[0],
    "rule set": lambda: fitted("rule-boost").rule_set_,
    "segments": lambda: opus.segments(X, y == "late", between=("member", False, True), max_length=1),
    "segment": lambda: made("segments").rest,
}
ESTIMATORS = [
    opus.CoverClassifier(max_rules=2),
    opus.RuleBoostClassifier(max_conditions=3),
    opus.RuleFeatures(1, max_length=1),
    MultiTreeClassifier(n_descents=2),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)


@functools.cache
def made(sort):
    return OTHERS[sort]() if sort in OTHERS else fitted(sort)


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def answer(model, rows):
    return (model.transform if hasattr(model, "transform") else model.predict)(rows).tolist()


def our_names_in(content):
    names = set()

    class Lister(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Lister(io.BytesIO(content)).load()
    return {name for name in names if name.startswith(("opus", "multitree"))}


def precision(pos, neg, total_pos, total_neg):
    return pos / (pos + neg + 1)


class MyCover(opus.CoverClassifier):
    def fit(self, X, y):
        self.seen_ = len(X)
        return super().fit(X, y)


class MyRules(opus.RuleSet):
    pass


@pytest.mark.parametrize("sort", [*ALL_SORTS, *OTHERS])
def test_a_pickle_names_only_what_users_call_and_hold(sort):
    names = our_names_in(pickle.dumps(made(sort)))
    assert names
    for name in names - {"opus.modelfile.restore"}:
        assert re.fullmatch(r"(opus|multitree)(\.[a-z]\w+)?\.[A-Z]\w+", name)
        assert not name.startswith(("multitree.model", "multitree.growth"))
    assert str(again(made(sort))) == str(made(sort))


@pytest.mark.parametrize("sort", ["features", "result", "rule set", "segments"])
def test_all_that_is_saved_loads(sort, tmp_path):
    made(sort).save(tmp_path / "saved.json")
    loaded = opus.load(tmp_path / "saved.json")
    assert type(loaded) is type(made(sort))
    assert str(getattr(loaded, "rules_", loaded)) == str(getattr(made(sort), "rules_", made(sort)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_rule_text_loads(encoding, tmp_path):
    path, rules = tmp_path / "rules.txt", made("rule set")
    path.write_text(rules.to_text(), encoding=encoding)
    np.testing.assert_array_equal(opus.load(path).predict_proba(X), rules.predict_proba(X))
    path.write_text("sum, logistic: churn = yes\n-1.2  base\n+0.8  age >\n", encoding=encoding)
    with pytest.raises(ValueError, match=r"rules\.txt: .*line 3"):
        opus.load(path)


@each_estimator
def test_an_unfitted_estimator_pickles(estimator):
    assert vars(again(estimator)) == vars(estimator)


@each_estimator
def test_the_name_of_the_outcome_is_kept(estimator, tmp_path):
    named = X.assign(label=y)
    model = clone(estimator).fit(named, "label")
    model.save(tmp_path / "model.json")
    for each in again(model), copy.deepcopy(model), opus.load(tmp_path / "model.json"):
        assert answer(each, named) == answer(model, X)
        assert vars(each).keys() >= {name for name in vars(model) if name.endswith("_")}


@each_estimator
def test_a_failed_fit_changes_nothing(estimator):
    model = clone(estimator).fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="rows"):
        model.fit(X[["member"]], y[:5])
    assert pickle.dumps(model) == before


@each_estimator
@pytest.mark.parametrize("labels", [pd.cut(X["day"].dt.day, 2), pd.to_timedelta(X["member"] * 1, "s")])
def test_labels_that_a_file_makes_plain_stay_objects(estimator, labels):
    model = clone(estimator).fit(X, labels)
    assert answer(again(model), X) == answer(model, X)
    assert str(again(model)) == str(model)


def test_parameters_pickle_as_usual():
    trees = again(MultiTreeClassifier(n_descents=2, random_state=np.random.RandomState(1)).fit(X, y))
    assert isinstance(trees.random_state, np.random.RandomState)
    cover = opus.CoverClassifier(max_rules=1).fit(X, y).set_params(objective=precision, max_length="wrong")
    assert (again(cover).objective, again(cover).max_length) == (precision, "wrong")


def test_a_subclass_keeps_its_class_and_attributes():
    model = MyCover(max_rules=2).fit(X, y)
    assert (type(again(model)), again(model).seen_) == (MyCover, 200)
    assert answer(again(model), new_rows()) == answer(model, new_rows())

    rules = MyRules(**{field.name: getattr(model.rule_set_, field.name) for field in fields(opus.RuleSet)})
    vars(rules)["author"] = "me"
    assert (type(again(rules)), again(rules).author) == (MyRules, "me")


@pytest.mark.parametrize("sort", ["cover", "rule set"])
def test_a_pickle_of_a_newer_format_says_so(sort, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "VERSION", modelfile.VERSION + 1)
        content = pickle.dumps(made(sort))
    with pytest.raises(ValueError, match=r"newer .* upgrade"):
        pickle.loads(content)
