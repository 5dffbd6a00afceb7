"""What the estimators that hold a rule set have in common."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import opus
from tests.support.engines import in_duckdb, in_python, in_sqlite

LEARNERS = [
    opus.CoverClassifier(),
    opus.RuleBoostClassifier(max_conditions=6, slopes=True),
    opus.RuleBoostRegressor(max_conditions=6, slopes=True),
]


def customers(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 80, 300), "zip": rng.choice(["01", "02", "03"], 300)})
    return table.assign(churn=1 * ((table.zip == "02") & (table.age > 40) | (rng.random(300) < 0.1)))


TRAIN, NEW = customers(0), customers(1)


@pytest.fixture(scope="module", params=LEARNERS, ids=lambda learner: type(learner).__name__)
def model(request):
    return clone(request.param).fit(TRAIN, "churn")


def numbers(model, table):
    classes = getattr(model, "rule_set_", model).classes
    return model.predict(table) if classes is None else model.predict_proba(table)[:, 1]


def test_text_pickles_and_files_predict_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    copies = opus.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    for copy in (*copies, model.rule_set_, opus.RuleSet.parse(model.to_text())):
        assert copy.predict(NEW).tolist() == model.predict(NEW).tolist()
        assert np.array_equal(numbers(copy, NEW), numbers(model, NEW))


def test_exported_scores_and_probabilities(model):
    output = "probability" if hasattr(model, "classes_") else "score"
    expected = pytest.approx(numbers(model, NEW).tolist(), abs=1e-12)
    assert in_sqlite(model.to_sql("sqlite", output=output), NEW) == expected
    assert in_duckdb(model.to_sql("duckdb", output=output), NEW) == expected
    assert in_python(model.to_python(output=output), NEW) == expected


def test_evaluate_gives_the_score_and_leaves_the_model(model):
    before = str(model)
    assert model.evaluate(NEW).quality == pytest.approx(model.score(NEW, "churn"))
    assert len(model.rule_set_.drop(0)) == len(model.rules_) - 1
    assert str(model) == before


def test_only_the_estimator_asks_for_the_training_columns(model):
    spare = NEW.assign(spare=0)
    assert model.rule_set_.predict(spare).tolist() == model.predict(NEW).tolist()
    with pytest.raises(ValueError, match="spare"):
        model.predict(spare)


def test_a_column_that_changed_its_type_is_refused(model):
    for each in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(TypeError, match="column 'zip': it held text"):
            each.predict(NEW.astype({"zip": int}))
    late = NEW.assign(zip=NEW.zip.where(NEW.index > 200))
    assert model.predict(late)[201:].tolist() == model.predict(NEW)[201:].tolist()
