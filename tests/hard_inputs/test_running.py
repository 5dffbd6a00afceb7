"""Limits, interrupts and processes. Unchecked, each long job here would run far past its margin."""

import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone

import opus
from multitree import MultiTreeClassifier
from tests.support.interrupts import ctrl_c_in_search
from tests.support.learners import CLASSIFIERS, each_classifier, fit, noise

MARGIN = 4  # seconds; a busy machine stretches the promised one
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def test_a_time_limit_gives_the_best_so_far():
    X, y = noise()
    start = time.monotonic()
    result = opus.search(X, y, 1, max_length=None, time_limit=1)
    assert time.monotonic() - start < 1 + MARGIN
    assert (result.optimal, result.stop_reason) == (False, "time_limit")
    best = result.rules[0]
    assert not best.optimal and 0 < best.value <= result.upper_bound
    assert best.pos == y[best.covers(X)].sum()


@pytest.mark.parametrize("growth", ["descents", "openings"])
def test_a_time_limit_ends_growth(growth):
    X, y = noise()
    start = time.monotonic()
    model = MultiTreeClassifier(growth=growth, n_descents=None, n_openings=None, time_limit=0.3).fit(X, y)
    assert time.monotonic() - start < 0.3 + MARGIN
    assert model.stop_reason_ == "time_limit" and model.score(X, y) > 0.6


def test_a_state_budget_marks_cover_unproven():
    model = opus.CoverClassifier(max_length=None, max_states=2000, max_bins=4, condition_cost=None)
    model.fit(*noise(300))
    assert not all(rule.optimal for rule in model.rules_)


@contextmanager
def interrupted():
    """Expects the block to end soon after a SIGINT to this process."""
    ended, sent = threading.Event(), []

    def interrupt():
        # CPU time, so that the work has begun however busy the machine is.
        due = time.process_time() + 0.25
        while not ended.wait(0.01):
            if time.process_time() > due:
                sent.append(time.monotonic())
                os.kill(os.getpid(), signal.SIGINT)
                return

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # One full collection can take all of that time.
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        ended.set()
        gc.enable()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - sent[0] < MARGIN


@pytest.mark.parametrize("options", [{"n_jobs": 1}, {"n_jobs": 2}, {"strategy": "best_first"}], ids=str)
def test_an_interrupted_search(options):
    X, y = noise()
    expected = opus.search(X, y, 1, max_length=1, **options).rules
    with ctrl_c_in_search() as caught:
        opus.search(X, y, 1, max_length=None, time_limit=30, **options)
    result = caught.value.result
    assert result.stop_reason == "interrupted" and not result.optimal
    assert result.upper_bound > result.rules[0].value
    assert opus.search(X, y, 1, max_length=1, **options).rules == expected


ENDLESS = {
    "cover": {"max_length": None, "max_states": 10**9},
    "multitree": {"n_descents": None, "time_limit": 30},
    "multitree-published": {"n_openings": None, "time_limit": 30},
}


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", ENDLESS)
def test_an_interrupted_fit(name, n_jobs):
    model = clone(CLASSIFIERS[name]).set_params(n_jobs=n_jobs, **ENDLESS[name])
    X, y = small()
    expected = fit(name, X, y).predict_proba(X)
    with interrupted():
        model.fit(*noise())
    model.set_params(**CLASSIFIERS[name].get_params()).fit(X, y)
    assert np.array_equal(model.predict_proba(X), expected)


def small():
    X = np.random.default_rng(0).integers(0, 4, (200, 4))
    return X, (X[:, 0] + X[:, 1] + (X[:, 2] == 1)) % 3


def threaded_answers():
    X, y = small()
    threaded = [model for model in CLASSIFIERS.values() if "n_jobs" in model.get_params()]
    models = [clone(model).set_params(n_jobs=2).fit(X, y) for model in threaded]
    rules = opus.search(*noise(300, 10), 1, max_length=3, top_k=3, n_jobs=2).rules
    return [str(rules), *(model.predict_proba(X).tolist() for model in models)]


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_then_fork_then_threads():
    expected = threaded_answers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_answers).get(timeout=60) == expected


@each_classifier
def test_copies_predict_alike(name):
    X, y = small()
    model = fit(name, X, y)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict_proba(X), model.predict_proba(X)) and str(other) == str(model)


LOAD = """
import pickle, sys, opus
X, rule, models, paths = pickle.load(sys.stdin.buffer)
models += [opus.load(path) for path in paths]
answers = [rule.covers(X), *(model.predict_proba(X) for model in models)]
pickle.dump([answer.tolist() for answer in answers], sys.stdout.buffer)
"""


def test_a_new_process_predicts_alike(tmp_path):
    X, y = small()
    rule, models = opus.search(X, y, 1).rules[0], [fit(name, X, y) for name in CLASSIFIERS]
    paths = [tmp_path / f"{name}.json" for name in CLASSIFIERS]
    for model, path in zip(models, paths, strict=True):
        model.save(path)
    output = subprocess.check_output(
        [sys.executable, "-c", LOAD], input=pickle.dumps((X, rule, models, paths))
    )
    expected = [model.predict_proba(X).tolist() for model in models]
    assert pickle.loads(output) == [rule.covers(X).tolist(), *expected, *expected]
