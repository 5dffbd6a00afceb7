"""The estimators keep scikit-learn's conventions."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import opus
from tests.support.learners import CLASSIFIERS, each_classifier, fit

ESTIMATORS = [*CLASSIFIERS.values(), opus.RuleFeatures(), opus.AlertClassifier()]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=[*CLASSIFIERS, "features", "alerts"])
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_feature_names_and_output(check):
    check("RuleFeatures", opus.RuleFeatures(2, max_length=2))


@pytest.fixture(scope="module")
def games():
    return opus.datasets.tic_tac_toe()


@each_classifier
def test_cross_validation_on_text_columns(name, games):
    assert cross_val_score(CLASSIFIERS[name], *games, cv=FOLDS, scoring="roc_auc").mean() > 0.85


@each_classifier
def test_grid_search_over_a_pipeline(name, games):
    pipeline = Pipeline([("same", FunctionTransformer()), ("model", clone(CLASSIFIERS[name]))])
    X, y = games
    lopsided = {y[0]: 0.0}
    search = GridSearchCV(pipeline, {"model__class_weight": [lopsided, None]}, cv=FOLDS, error_score="raise")
    assert search.fit(X, y).best_params_ == {"model__class_weight": None}
    assert np.array_equal(search.predict(X), fit(name, X, y).predict(X))


def test_rule_features_help_a_linear_model(games):
    pipeline = Pipeline([("rules", opus.RuleFeatures(objective="laplace")), ("linear", LogisticRegression())])
    search = GridSearchCV(pipeline, {"rules__max_length": [1, 3]}, cv=FOLDS, error_score="raise").fit(*games)
    assert search.best_params_ == {"rules__max_length": 3} and search.best_score_ > 0.9


@each_classifier
def test_class_weights_equal_sample_weights(name):
    X = np.random.default_rng(0).integers(0, 3, (60, 3))
    y = np.repeat(["common", "rare"], [45, 15])
    for class_weight, weights in (({"rare": 3}, [1, 3]), ("balanced", [60 / 90, 60 / 30])):
        model = clone(CLASSIFIERS[name]).set_params(class_weight=class_weight).fit(X, y)
        expected = fit(name, X, y, np.repeat(weights, [45, 15]))
        assert np.array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("even", "must be None"),
        ({"c": 2}, "names 'c'"),
        ({"a": -1}, "at least 0"),
        ({"a": 0, "b": 0}, "zero"),
    ],
)
def test_bad_class_weights(class_weight, message):
    with pytest.raises(ValueError, match=f"class_weight.* {message}"):
        opus.CoverClassifier(class_weight=class_weight).fit([[0], [1]], ["a", "b"])
