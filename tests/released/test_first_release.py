"""Pickles made by the first release open in every later one. Never write these files again."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import opus
from tests.modelfiles.samples import SORTS, lasting_lines, new_rows, table
from tests.support.engines import in_duckdb

FOLDER = Path(__file__).parents[1] / "modelfiles" / "version1"
EXPECTED = json.loads((FOLDER / "pickles.json").read_text())
TEXTS = json.loads((FOLDER / "texts.json").read_text())  # as the second release printed them


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("sort", SORTS)
def test_a_model_predicts_prints_and_saves(sort, tmp_path):
    model = unpickled(sort)
    model.save(tmp_path / "model.json")
    for each in model, copy.deepcopy(model), opus.load(tmp_path / "model.json"):
        assert each.predict(new_rows()).tolist() == EXPECTED[sort]["predict"]
        np.testing.assert_allclose(each.predict_proba(new_rows()), EXPECTED[sort]["predict_proba"], atol=1e-6)
        assert lasting_lines(str(each)) == lasting_lines(TEXTS[sort])
        assert "<" in each._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("sort", [sort for sort in SORTS if sort != "archetype"])
def test_a_model_can_be_fitted_again(sort):
    model, (X, y) = unpickled(sort), table(0, 200)
    assert model.get_params().keys() == type(model)().get_params().keys()
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(("name", "more"), [("warm-descents", "n_descents"), ("warm-openings", "n_openings")])
def test_a_multitree_grows_on(name, more):
    """A fresh start would accept fewer trees, and would heed the new seed."""
    model = unpickled(name)
    made = getattr(model, f"{more}_")
    with pytest.raises(ValueError, match=f"at least the {made} already made"):
        model.set_params(**{more: made - 1}).fit(*table(0, 200))
    model.set_params(**{more: 8}, random_state=99).fit(*table(0, 200))
    assert getattr(model, f"{more}_") == 8
    assert model.predict(new_rows()).tolist() == EXPECTED[name]


def test_rule_features_transform():
    features = unpickled("features")
    assert features.transform(new_rows()).sum(axis=0).tolist() == EXPECTED["features"]
    assert features.get_params().keys() == opus.RuleFeatures().get_params().keys()


@pytest.mark.parametrize("name", ["result", "result-mean"])
def test_a_search_result_is_whole(name):
    result = unpickled(name)
    assert in_duckdb(result.to_sql("duckdb"), new_rows()) == in_duckdb(EXPECTED[name]["sql"], new_rows())
    assert [str(rule) for rule in result.rules] == EXPECTED[name]["rules"]
    assert [int(rule.covers(new_rows()).sum()) for rule in result.rules] == EXPECTED[name]["covered"]
    assert "Proved optimal" in str(result)
    assert len(result.to_frame()) == len(json.loads(result.to_json())["rules"]) == len(result.rules)


def test_the_parts_of_an_embedded_search_are_whole():
    matrix, positive, objective, found = unpickled("embedded")
    again = opus.Searcher(matrix, objective=objective, top_k=2).run(positive)
    assert (again.indices, again.values, again.optimal) == (found.indices, found.values, found.optimal)


@pytest.mark.parametrize("sort", ["multitree", "multitree-published"])
def test_a_multitree_keeps_the_shrinkage_that_it_had(sort):
    for model in unpickled(sort), opus.load(FOLDER / f"{sort}.json"):
        assert model.get_params()["shrinkage"] == model.shrinkage_ == 0
