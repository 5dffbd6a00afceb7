import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris

import opus

X, y = load_iris(return_X_y=True, as_frame=True)


def test_features_are_the_covers_of_each_class_s_top_rules():
    features = opus.RuleFeatures(3, max_length=2).fit(X, y)
    expected = [
        rule
        for label in range(3)
        for rule in opus.search(X, y, label, top_k=3, max_length=2, max_overlap=0.5).rules
    ]
    assert features.rules_ == expected
    assert np.array_equal(features.transform(X).T, [rule.covers(X) for rule in expected])


def test_one_target():
    assert {rule.target for rule in opus.RuleFeatures(target=2, max_length=2).fit(X, y).rules_} == {2}


def test_a_numeric_target_needs_a_numeric_objective():
    width = X["petal width (cm)"]
    features = opus.RuleFeatures(2, objective="mean_shift", max_length=1).fit(X.iloc[:, :3], width)
    assert width[features.transform(X.iloc[:, :3])[:, 0] == 1].mean() == pytest.approx(
        features.rules_[0].mean
    )
    with pytest.raises(ValueError, match="continuous"):
        opus.RuleFeatures().fit(X, width)


def test_columns_are_named_by_their_rules():
    rows, labels = [[1], [2], [3], [4]], [0, 1, 1, 0]
    features = opus.RuleFeatures(1, target=1).set_output(transform="pandas")
    assert features.fit_transform(rows, labels).to_dict("list") == {"1 < x0 <= 3": labels}
    assert features.get_feature_names_out(["age"]).tolist() == ["1 < age <= 3"]


def test_what_was_left_out_or_not_found_is_said():
    ids = {"id": [f"row {row}" for row in range(60)]}
    with pytest.warns(UserWarning) as caught:
        assert opus.RuleFeatures().fit_transform(ids, np.arange(60) % 2).shape == (60, 0)
    first, second = (str(warning.message) for warning in caught)
    assert "'id' was left out" in first and "no rule" in second


def test_a_failed_fit_keeps_the_rules():
    features = opus.RuleFeatures(2, max_length=1).fit(X, y)
    before = features.transform(X)
    with pytest.raises(ValueError, match="rows"):
        features.fit(X.iloc[:, :2], y[:10])
    assert np.array_equal(features.transform(X), before)


@pytest.mark.parametrize("objective", ["wracc", "mean_shift"])
def test_files_and_pickles(objective, tmp_path):
    table = X.assign(kind=y)
    features = opus.RuleFeatures(2, objective=objective, max_length=2).fit(table, "kind")
    features.save(tmp_path / "features.json")
    for copy in (opus.load(tmp_path / "features.json"), pickle.loads(pickle.dumps(features))):
        assert (copy.rules_, copy.get_params()) == (features.rules_, features.get_params())
        assert np.array_equal(copy.transform(table), features.transform(table))
