import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import opus

NAN = np.nan


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (-1, 1)])
@pytest.mark.parametrize("form", ["labels", "chances", "matrix"])
def test_classes_however_they_are_predicted(labels, form):
    y, chances = pd.Series([labels[i] for i in (0, 0, 1, 1)] + [None]), np.array([0.2, 0.7, 0.4, 0.9, 0.5])
    forms = {"chances": chances, "matrix": np.c_[1 - chances, chances]}
    prediction = forms.get(form, [labels[int(p > 0.5)] for p in chances])
    expected = {
        "error": [0, 1, 1, 0, NAN],
        "false_positive": [0, 1, NAN, NAN, NAN],
        "false_negative": [NAN, NAN, 1, 0, NAN],
    }
    if form != "labels":
        expected["log_loss"] = -np.log([0.8, 0.3, 0.4, 0.9, NAN])
    if form != "labels" and labels[0] != -1:
        expected["residual"] = [-0.2, -0.7, 0.6, 0.1, NAN]
    for metric, errors in expected.items():
        np.testing.assert_allclose(opus.row_errors(y, prediction, metric), errors, err_msg=metric)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (-1, 1), (1, 2)])
@pytest.mark.parametrize("spell", [str, lambda label: label])
def test_probabilities_are_matched_by_name(labels, spell):
    chances = pd.DataFrame({spell(labels[1]): [0.2, 0.9], spell(labels[0]): [0.8, 0.1]})
    for prediction in chances, pd.DataFrame(chances.to_numpy()[:, ::-1]):
        assert opus.row_errors(labels, prediction, "log_loss") == pytest.approx(-np.log([0.8, 0.9]))


def test_a_class_that_y_declares_may_be_predicted():
    y = pd.Categorical(["a", "b"], ["a", "b", "c"])
    assert opus.row_errors(y, ["a", "c"], "error").tolist() == [0, 1]


def test_means_are_scikit_learns():
    rng = np.random.default_rng(0)
    y, chances, numbers = rng.choice(list("abc"), 50), rng.dirichlet([1, 1, 1], 50), rng.normal(size=(2, 50))
    guesses = np.array(list("abc"))[chances.argmax(axis=1)]
    assert opus.row_errors(y, chances, "log_loss").mean() == pytest.approx(metrics.log_loss(y, chances))
    for prediction in chances, guesses:
        assert opus.row_errors(y, prediction, "error").mean() == pytest.approx(np.mean(y != guesses))
        missed = np.nanmean(opus.row_errors(y, prediction, "false_negative", target="b"))
        assert missed == pytest.approx(1 - metrics.recall_score(y == "b", guesses == "b"))
    assert opus.row_errors(*numbers, "squared_error").mean() == pytest.approx(
        metrics.mean_squared_error(*numbers)
    )
    assert opus.row_errors([3, 5], [1, NAN], "residual").tolist() == pytest.approx([2, NAN], nan_ok=True)
    assert np.isfinite(opus.row_errors([0, 1], [1.0, 0.0], "log_loss")).all()


@pytest.mark.parametrize(
    ("y", "prediction", "metric", "message"),
    [
        ([0, 1], [0, 1], "auc", "unknown metric"),
        ([0, 1], [0], "error", "y has 2 rows, but prediction has 1"),
        ([0, 1], [0.5, 1.5], "log_loss", "from 0 to 1, but has 1.5"),
        (["a", "b"], ["a", "b"], "log_loss", "needs probabilities"),
        (["a", "b"], ["A", "B"], "error", "the classes of y are 'a', 'b'"),
        ([-1, 1], [0, 1], "error", "holds 0, 1, but the classes of y are -1, 1"),
        ([1, 2], [0, 1], "false_positive", "holds 0, 1, but the classes of y are 1, 2"),
        ([0, 1], [-1, 1], "error", "holds -1, 1"),
        (["a", "b"], ["a", "B"], "error", "holds 'B', 'a'"),
        (["a", "b"], pd.DataFrame({"p": [1, 0], "q": [0, 1]}), "error", "name each column by its class"),
        (["a", "b"], pd.DataFrame({"a": [0.9, 0.1]}), "error", "name its class in target="),
        (pd.Series([0, 1], [5, 6]), pd.Series([1, 0], [6, 5]), "error", "index of prediction"),
        (["a", "b", "c"], ["a", "b", "b"], "false_positive", "choose with target="),
        ([0.5, 1.7], [0.4, 1], "error", "needs classes"),
        ([0, 1], np.ones((2, 3)) / 3, "error", "3 columns, but y has 2 classes"),
    ],
)
def test_bad_input(y, prediction, metric, message):
    with pytest.raises(ValueError, match=message):
        opus.row_errors(y, prediction, metric)
