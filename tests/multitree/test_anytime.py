import os
import pickle
import signal
import threading
from contextlib import nullcontext

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from multitree import MultiTreeClassifier, ensemble, parameters
from multitree._engine.suspended import SELECTIONS
from tests.multitree import oracles

X, y = oracles.random_table(4, n_rows=200)
GROWTHS = pytest.mark.parametrize("growth", ["descents", "openings"])


def sized(n, **settings):
    return MultiTreeClassifier(**{f"n_{settings.get('growth', 'descents')}": n}, **settings)


def made(model):
    return model.n_descents_ + model.n_openings_


@pytest.mark.parametrize(
    "settings", [{}, *({"growth": "openings", "selection": s} for s in SELECTIONS)], ids=str
)
def test_a_warm_start_grows_only_the_new_trees_even_after_pickling(settings, monkeypatch):
    stepwise = pickle.loads(pickle.dumps(sized(5, warm_start=True, **settings).fit(X, y)))
    assert stepwise.n_bytes_ == sized(5, **settings).fit(X, y).n_bytes_
    with monkeypatch.context() as patch:
        grown = oracles.trees_grown(patch)
        stepwise.set_params(n_descents=17, n_openings=17).fit(X, y)
    assert grown == [12]
    whole = sized(17, **settings).fit(X, y)
    assert oracles.same_structure(stepwise, whole)
    assert (made(stepwise), stepwise.n_suspended_) == (17, whole.n_suspended_)
    assert np.array_equal(stepwise.feature_importances_, whole.feature_importances_)


@GROWTHS
def test_a_warm_start_finds_the_moved_cuts_again(growth):
    numbers = np.random.default_rng(0).random((300, 3))
    labels = (numbers[:, 0] > 0.37) ^ (np.arange(300) % 10 == 0)
    settings = {"growth": growth, "max_bins": 4, "warm_start": True}
    model = pickle.loads(pickle.dumps(sized(2, **settings).fit(numbers, labels)))
    assert model._growth.first_fit.best_cuts
    model.set_params(n_descents=6, n_openings=6).fit(numbers, labels)
    assert oracles.same_structure(model, sized(6, **settings).fit(numbers, labels))


@pytest.mark.parametrize(
    ("change", "labels", "message"),
    [
        ({}, y[::-1], "same rows"),
        ({}, np.arange(200), "same rows"),
        ({}, y + 10, "same rows"),
        ({"max_bins": 1}, y, "same rows"),
        ({"growth": "openings"}, y, "cannot change growth"),
        ({"n_descents": 2}, y, "at least the 5"),
    ],
)
@pytest.mark.filterwarnings("ignore:y holds")
def test_a_refused_warm_start_leaves_the_model_as_it_was(change, labels, message):
    model = sized(5, warm_start=True).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, labels)
    assert np.array_equal(model.predict(X), before)


@GROWTHS
def test_a_memory_limit_keeps_whole_trees_and_can_be_raised(growth):
    limit = sized(10, growth=growth).fit(X, y).n_bytes_ + 100
    model = sized(None, growth=growth, memory_limit=limit, warm_start=True).fit(X, y)
    assert model.stop_reason_ == "memory_limit"
    assert 0.8 * limit < model.n_bytes_ <= limit
    assert oracles.same_structure(model, sized(made(model), growth=growth).fit(X, y))
    model.set_params(memory_limit=None, n_descents=30, n_openings=30).fit(X, y)
    assert model.stop_reason_ is None
    assert oracles.same_structure(model, sized(30, growth=growth).fit(X, y))


@GROWTHS
def test_too_little_memory_for_one_tree_is_an_error(growth):
    model = MultiTreeClassifier(growth=growth, memory_limit=100)
    with pytest.raises(ValueError, match="raise memory_limit"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_default_memory_limit_warns_when_it_strikes(monkeypatch):
    monkeypatch.setattr(parameters, "default_limit", lambda: 150_000)
    with pytest.warns(UserWarning, match="set memory_limit"):
        assert MultiTreeClassifier().fit(X, y).n_bytes_ <= 50_000


@GROWTHS
@pytest.mark.parametrize("seconds", [1e-9, 0.05])
def test_a_time_limit_ends_with_a_usable_model(growth, seconds):
    model = sized(None, growth=growth, forgetting="none", time_limit=seconds).fit(X, y)
    assert model.stop_reason_ == "time_limit"
    assert oracles.same_structure(model, sized(made(model), growth=growth, forgetting="none").fit(X, y))


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize(("growth", "n_jobs"), [("descents", 1), ("descents", 2), ("openings", 1)])
def test_ctrl_c_keeps_the_finished_trees(growth, n_jobs, monkeypatch):
    def interrupt_after_two(n_trees):
        if n_trees >= 2 and not sent.is_set():
            sent.set()
            os.kill(os.getpid(), signal.SIGINT)

    sent = threading.Event()
    monkeypatch.setattr(ensemble, "count_bar", lambda *_, **__: nullcontext(interrupt_after_two))
    model = sized(10**9, growth=growth, forgetting="none", n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.stop_reason_ == "interrupted"
    assert oracles.same_structure(model, sized(made(model), growth=growth, forgetting="none").fit(X, y))


def test_the_bar_goes_to_stderr_only_when_asked(capsys):
    sized(3).fit(X, y)
    assert capsys.readouterr() == ("", "")
    sized(3, progress=True).fit(X, y)
    assert "0/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("growth", "boost"),
        ("selection", "best"),
        ("forgetting", None),
        ("fusion", ["mean"]),
        ("n_descents", 0),
        ("n_descents", None),
        ("n_descents", 2.5),
        ("n_openings", -1),
        ("max_features", "half"),
        ("max_features", 0),
        ("random_splits", 2),
        ("min_samples_split", True),
        ("min_weight_fraction_leaf", 0.6),
        ("max_depth", 0),
        ("max_bins", 0),
        ("time_limit", float("nan")),
        ("memory_limit", "much"),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        MultiTreeClassifier(**{name: value}).fit(X, y)
