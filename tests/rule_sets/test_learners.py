"""Every learner's rule set answers as the learner does, after any way of storing it."""

import pickle

import pandas as pd
import pytest

import multitree
import opus
from tests.rule_sets.cases import NEW, TRAIN, answers
from tests.support.engines import in_duckdb, in_python, in_sqlite

COLUMNS = ["age", "plan", "size"]
X, UNSEEN = TRAIN[COLUMNS], NEW[COLUMNS].assign(plan=NEW.plan.replace("yearly", "weekly"))
LEARNERS = {
    "cover": lambda: opus.CoverClassifier().fit(X, TRAIN.risk),
    "softmax": lambda: opus.RuleBoostClassifier(max_conditions=6, slopes=True).fit(X, TRAIN.risk),
    "least squares": lambda: opus.RuleBoostRegressor(max_conditions=4).fit(X, TRAIN.spend),
    "archetype": lambda: multitree.MultiTreeClassifier(random_state=0).fit(X, TRAIN.risk).archetype(X),
    "regression tree": lambda: multitree.MultiTreeRegressor(random_state=0).fit(X, TRAIN.spend).archetype(X),
    "segments": lambda: opus.segments(X, TRAIN.spend),
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_round_trips(learner, tmp_path):
    model = LEARNERS[learner]()
    rules, predict = (
        (model.rule_set, model.assign) if learner == "segments" else (model.rule_set_, model.predict)
    )
    assert len(rules) > 0
    assert rules.predict(UNSEEN).tolist() == predict(UNSEEN).tolist()
    rules.save(tmp_path / "rules.json")
    stored = opus.load(tmp_path / "rules.json"), pickle.loads(pickle.dumps(rules))
    for copy in (*stored, opus.RuleSet.parse(rules.to_text())):
        assert answers(copy, UNSEEN) == answers(rules, UNSEEN)


@pytest.mark.parametrize(
    "text", ["t < 2020-01-02", "t >= 2020-01-02 12:00", "2020-01-02 <= t <= 2020-01-02 12:00:00.5"]
)
def test_typed_cuts_on_dates_are_exported(text):
    moments = ["01 23:59:59.999999", "02", "02 11:59:59", "02 12:00", "02 12:00:00.5", "03"]
    table = pd.DataFrame({"t": pd.to_datetime([*(f"2020-01-{t}" for t in moments), None], format="ISO8601")})
    rules = opus.RuleSet.parse(f"any: y = 1\n{text}")
    expected = rules.predict(table).tolist()
    assert set(expected) == {0, 1}
    assert in_sqlite(rules.to_sql("sqlite"), table) == expected
    assert in_duckdb(rules.to_sql("duckdb"), table) == expected
    assert in_python(rules.to_python(), table) == expected
