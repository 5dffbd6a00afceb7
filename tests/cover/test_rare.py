"""A class to describe, and counts that class weights leave alone."""

import numpy as np
import pytest

import opus
from opus import CoverClassifier
from tests.cover.tables import mixed

X = np.repeat([0, 1, 1, 0], [85, 5, 6, 4])[:, None]
Y = np.repeat(["no", "yes"], [90, 10])


def test_counts_are_rows_and_probabilities_are_weighted():
    model = CoverClassifier(target="yes", class_weight="balanced").fit(X, Y)
    (rule,) = model.rules_
    assert (rule.target, rule.pos, rule.neg, model.to_frame()["decided"][0]) == ("yes", 6, 5, 11)
    assert "Right on 91.0% of the 100 training rows." in str(model)
    assert "Finds 60.0% of the 10 rows of class yes, and is right on 54.5%" in str(model)
    assert model.predict_proba([[1]])[0, 1] > 0.85
    assert "200 training rows, counted by their weights" in str(model.fit(X, Y, 2))


@pytest.mark.parametrize("target", "abc")
def test_only_the_target_gets_rules(target, tmp_path):
    table, y = mixed(0)
    model = CoverClassifier(target=target, class_weight="balanced").fit(table, y)
    assert {rule.target for rule in model.rules_} == {target} != {model.default_class_}
    model.save(tmp_path / "m.json")
    assert (str(opus.load(tmp_path / "m.json")), opus.load(tmp_path / "m.json").target) == (
        str(model),
        target,
    )


def test_hints():
    assert "Class yes is rare" in str(CoverClassifier().fit(X * 0, Y))
    assert "No rule did better than chance" in str(CoverClassifier(class_weight="balanced").fit(X * 0, Y))
    assert "make it the target" in str(CoverClassifier(class_weight={"yes": 12}).fit(X, Y))
    with pytest.raises(ValueError, match="one of the classes 'no', 'yes', not 1"):
        CoverClassifier(target=1).fit(X, Y)
