"""Labels whose plain form is another value come back as they came."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

import opus
from multitree import MultiTreeClassifier
from opus.data.values import plain_value

X = pd.DataFrame({"k": np.arange(40) % 2})


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([time(9), time(18, 30)]),
        pd.Series(pd.to_timedelta([1, 2], "h")),
        np.array([1, 2], "timedelta64[s]"),
        np.array([timedelta(1), timedelta(2)]),
        pd.Series([b"a", b"b"]),
        pd.Series(pd.date_range("2024", periods=2), dtype="category"),
        pd.Series(pd.period_range("2024", periods=2, freq="M")),
    ],
)
def test_labels_come_back(labels, tmp_path):
    y = labels.take(X["k"])
    for label in (labels[1], plain_value(labels[1])):
        assert opus.search(X, y, target=label).rules[0].pos == 20
    for model in (opus.CoverClassifier(), MultiTreeClassifier(random_state=0)):
        assert list(model.fit(X, y).predict(X)) == list(y)
        model.save(tmp_path / "m.json")
        assert list(opus.load(tmp_path / "m.json").predict(X)) == list(map(plain_value, y))
