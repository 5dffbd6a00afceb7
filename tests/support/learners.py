"""The search and both classifiers behind one interface, so that a test can face them all."""

import numpy as np
import pytest
from sklearn.base import clone

import opus
from multitree import MultiTreeClassifier


class BestRule:
    """Predicts class 1 where the best rule holds, else class 0."""

    def fit(self, X, y, sample_weight=None):
        self.rules_ = opus.search(X, y, 1, sample_weight=sample_weight).rules
        return self

    def predict(self, X):
        return self.rules_[0].covers(X).astype(int)

    def __str__(self):
        return "\n".join(map(str, self.rules_))


CLASSIFIERS = {
    "cover": opus.CoverClassifier(),
    "cover-published": opus.CoverClassifier.as_published(),
    "boost": opus.RuleBoostClassifier(max_conditions=16),
    "multitree": MultiTreeClassifier(),
    "multitree-published": MultiTreeClassifier.as_published(),
}
# Published Cover takes every column as nominal, so it knows nothing of cuts.
WITH_CUTS = ["search", "cover", "boost", "multitree", "multitree-published"]

each_classifier = pytest.mark.parametrize("name", list(CLASSIFIERS))
each_learner = pytest.mark.parametrize("name", ["search", *CLASSIFIERS])
each_learner_with_cuts = pytest.mark.parametrize("name", WITH_CUTS)


def fit(name, X, y, sample_weight=None):
    learner = BestRule() if name == "search" else clone(CLASSIFIERS[name])
    return learner.fit(X, y, sample_weight=sample_weight)


def scores(model, X):
    """The finest output that a learner has."""
    return np.asarray(getattr(model, "predict_proba", model.predict)(X))


def noise(n_rows=1000, n_columns=40):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_columns)), rng.integers(0, 2, n_rows)
