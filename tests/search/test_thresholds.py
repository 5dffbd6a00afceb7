"""By default each threshold of the best rule is the best of all values, given the other conditions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import opus
from tests.support import oracle


def people(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 80, n), "pay": rng.lognormal(10, 2, n)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), unit="D")
    X["at"] = (pd.Timestamp(0) + pd.to_timedelta(rng.integers(0, 1440, n), unit="min")).time
    X["serial"] = 2**62 + rng.integers(0, 200, n)
    X["job"] = rng.choice(list("abc"), n)
    return X


@pytest.mark.parametrize(
    "text",
    [
        "age > 47",
        "age <= 49 and job = a",
        "46 < age <= 48",
        "day > 2024-05-17",
        "at <= 09:41:00",
        f"serial > {2**62 + 77}",
    ],
)
def test_a_label_that_is_a_rule_gives_that_rule(text):
    X, rule = people(20_000), opus.Rule.parse(text)
    (found,) = opus.search(X, rule.covers(X)).rules
    assert set(found.conditions) == set(rule.conditions)
    assert (found.precision, found.recall) == (1, 1)


def test_a_number_of_cuts_is_kept_to():
    X = people()
    result = opus.search(X, X["age"] > 47, max_bins=4)
    assert not result.refined and result.rules[0].precision * result.rules[0].recall < 1


@pytest.mark.parametrize("seed", range(12))
def test_no_single_threshold_can_do_better(seed):
    rng = np.random.default_rng(seed)
    X = people(1500, seed)[["age", "pay"]].assign(z=rng.normal(size=1500))
    X.loc[rng.random(1500) < 0.1, "z"] = [np.nan, np.inf][seed % 2]
    signal = (X["age"] > 41) & (X["pay"] < 5e4) & (X["z"] > -0.7)
    weights = [None, rng.integers(0, 3, 1500) * 1.0, rng.lognormal(0, 1, 1500)][seed % 3]
    objective = ["wracc", "binomial", "laplace", "mean_shift"][seed % 4]
    if objective == "mean_shift":
        y = signal.to_numpy() + rng.normal(size=1500)
        score = oracle.shift_score(y, 0.5, 1, weights)
    else:
        y = rng.random(1500) < np.where(signal, 0.7, 0.2)
        score = oracle.class_score(objective, y, weights)
    options = {"objective": objective, "sample_weight": weights, "max_length": 3, "min_support": 40}
    result = opus.search(X, y, **options)
    (rule,) = result.rules
    assert rule.value == pytest.approx(score(rule.covers(X), 0)) and result.upper_bound == rule.value
    assert rule.value >= opus.search(X, y, max_bins=32, **options).rules[0].value
    for moved in rule.conditions:
        others = replace(rule, conditions=tuple(set(rule.conditions) - {moved})).covers(X)
        values = X[moved.column].to_numpy()
        for cut in np.unique(values[others & np.isfinite(values)]) if moved.value is not None else ():
            cover = others & (values <= cut if moved.operator == "<=" else values > cut)
            if (cover.sum() if weights is None else weights[cover].sum()) >= 40:
                assert score(cover, 0) <= rule.value + 1e-9
    order = rng.permutation(1500)
    options["sample_weight"] = None if weights is None else weights[order]
    assert opus.search(X.iloc[order], y[order], **options).rules[0].conditions == rule.conditions


def test_constraints_still_hold():
    X = people()
    y = (X["age"] > 47) & (X["pay"] > 9000)
    rules = opus.search(X, y, require="pay > 100", top_k=3, max_overlap=0.5, max_length=3).rules
    covers = [rule.covers(X) for rule in rules]
    assert all(rule.conditions[0] == opus.Condition("pay", ">", 100) for rule in rules)
    assert [rule.pos for rule in rules] == [(cover & y).sum() for cover in covers]
    assert all((a & b).sum() <= 0.5 * (a | b).sum() for i, a in enumerate(covers) for b in covers[:i])
    assert len(rules) == 3 and opus.Condition("age", ">", 47) in rules[0].conditions
