"""What every model gets from the base: parameters in files, failed fits, warnings and display."""

import pickle
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.inspection import permutation_importance

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor
from opus.modelfile.fields import Fields
from opus.modelfile.migration import migrated
from opus.modelfile.parameters import read_parameters
from tests.modelfiles.samples import ALL_SORTS, fitted, new_rows, table

X, y = table(0, 200)
each_learner = pytest.mark.parametrize("sort", ["cover", "multitree"])


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return opus.load(tmp_path / "model.json")


@pytest.mark.parametrize("objective", [opus.MEstimate(4, 0.25), opus.FBeta(2)])
def test_a_file_keeps_an_objective_that_is_data(objective, tmp_path):
    assert reloaded(opus.CoverClassifier(objective=objective).fit(X, y), tmp_path).objective == objective


@each_learner
def test_a_file_keeps_the_parameters(sort, tmp_path):
    days = np.where(y == "early", date(2020, 1, 1), date(2021, 1, 1))
    model = clone(fitted(sort)).set_params(class_weight={date(2020, 1, 1): 2.5}, categorical=["big"])
    assert reloaded(model.fit(X, days), tmp_path).get_params() == model.get_params()


def test_a_share_of_columns_stays_a_share_and_a_generator_is_left_out(tmp_path):
    model = MultiTreeClassifier(n_descents=1, max_features=1.0, random_state=np.random.RandomState(1))
    loaded = reloaded(model.fit(X, y), tmp_path)
    assert (repr(loaded.max_features), loaded.random_state) == ("1.0", 0)


def test_the_class_weights_of_format_1_are_read():
    old = {"parameters": {"class_weight": [["a", 2]]}, "schema": {"columns": []}}
    parameters = Fields(migrated("multitree", 1, old)["parameters"])
    assert read_parameters(parameters, ["class_weight"]) == {"class_weight": {"a": 2}}


@each_learner
def test_the_record_of_reading_lasts_until_the_next_fit(sort, tmp_path):
    model = clone(fitted(sort)).fit(X, y)
    model._reading = {"decimal": ","}
    assert reloaded(model, tmp_path)._reading == pickle.loads(pickle.dumps(model))._reading == model._reading
    assert model.fit(X, y)._reading is None


@each_learner
def test_a_failed_fit_leaves_the_model_as_it_was(sort):
    model = clone(fitted(sort)).fit(X, y)
    with pytest.raises(ValueError, match="negative"):
        model.fit([[0], [1]], [3, 4], sample_weight=[1, -1])
    assert model.predict(new_rows()).tolist() == fitted(sort).predict(new_rows()).tolist()


@each_learner
def test_a_column_that_is_left_out_gets_a_warning_at_the_call(sort):
    rows = pd.DataFrame({"id": [f"c{i}" for i in range(3000)], "x": np.arange(3000) % 2})
    with pytest.warns(UserWarning, match="'id' was left out") as caught:
        clone(fitted(sort)).fit(rows, rows["x"])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("sort", ALL_SORTS)
def test_display_as_text(sort):
    with sklearn.config_context(display="text"):
        assert fitted(sort)._repr_mimebundle_() == {"text/plain": str(fitted(sort))}


def test_an_archetype_can_be_inspected_but_not_fitted():
    tree = fitted("archetype")
    assert permutation_importance(tree, X, y, n_repeats=1, random_state=0).importances_mean.max() > 0
    with pytest.raises(TypeError, match="fit an ensemble"):
        tree.fit(X, y)


@pytest.mark.parametrize("learner", [opus.CoverClassifier, MultiTreeClassifier, MultiTreeRegressor])
def test_y_and_the_weights_may_name_columns(learner):
    whole = X.assign(y=(y == "early") * 1, w=1 + np.arange(200) % 2)
    named, plain = learner().fit(whole, "y", "w"), learner().fit(X, whole["y"], whole["w"])
    assert str(named) == str(plain)
    assert np.array_equal(named.predict(whole), plain.predict(X))
    assert named.score(whole, "y", "w") == plain.score(X, whole["y"], whole["w"])


def test_a_classifier_that_is_given_a_measurement_says_so():
    model, rows = MultiTreeClassifier(n_descents=1), np.arange(600).reshape(-1, 1) // 2
    with pytest.raises(ValueError, match=r"continuous.*MultiTreeRegressor"):
        model.fit(rows, np.arange(600) / 7)
    for whole_numbers in np.arange(600) // 2, np.arange(600) // 5 * 10:
        with pytest.warns(UserWarning, match="different numbers.*MultiTreeRegressor") as caught:
            model.fit(rows, whole_numbers)
        assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.fit(rows, np.arange(600) // 5)
