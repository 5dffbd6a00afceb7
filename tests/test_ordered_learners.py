"""What each learner does with an ordered category beyond cutting it."""

import numpy as np
import pandas as pd
import pytest

import opus
from multitree import MultiTreeClassifier
from tests.support.engines import in_duckdb, in_python, in_sqlite

LEVELS = ["none", "low", "mid", "high", "top", "beyond"]
X = pd.DataFrame({"level": pd.Categorical.from_codes(np.arange(140) % 7 - 1, LEVELS, ordered=True)})


@pytest.mark.parametrize("text", ["level = mid", "level != mid", "level > mid"])
def test_one_condition_is_enough(text):
    y = opus.Rule.parse(text).covers(X)
    assert [str(condition) for condition in opus.search(X, y, max_length=1).rules[0].conditions] == [text]


@pytest.mark.parametrize("seed", range(6))
def test_exports_agree_on_a_level_outside_the_order(seed):
    y = np.random.default_rng(seed).choice(list("abc"), 7)[X["level"].cat.codes]
    new = pd.DataFrame({"level": [*LEVELS, "unheard of", None]})
    for model in (
        opus.CoverClassifier().fit(X, y),
        MultiTreeClassifier(random_state=0).fit(X, y).archetype(X),
    ):
        expected = model.predict(new).tolist()
        assert in_python(model.to_python(), new) == in_sqlite(model.to_sql("sqlite"), new) == expected
        assert in_duckdb(model.to_sql("duckdb"), new) == expected
