import numpy as np
import pytest

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor
from multitree.shrinkage import held_out
from tests.multitree import oracles


@pytest.mark.parametrize("growth", ["descents", "openings"])
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_follow_the_definition_and_survive_a_file(growth, seed, tmp_path):
    X, y = oracles.random_table(seed, 50)
    model = MultiTreeClassifier(growth=growth, n_descents=5, n_openings=5, shrinkage=4).fit(X, y)
    new = oracles.strangers(X, seed)
    expected = oracles.shrunk(model, X, y[:, None] == model.classes_, np.ones(50), new)
    model.save(tmp_path / "model.json")
    for each in model, opus.load(tmp_path / "model.json"):
        np.testing.assert_allclose(each.predict_proba(new), expected, atol=1e-12)


@pytest.mark.parametrize("learner", [MultiTreeClassifier, MultiTreeRegressor])
def test_noise_gets_shrinkage_and_gains_by_it(learner):
    random = np.random.default_rng(0)
    X = random.random((3000, 3))
    clean = (X[:, 0] > 0.5) * 1
    noisy = clean ^ (random.random(3000) < 0.3)
    auto, none = (learner(n_descents=8, **s).fit(X[:1500], noisy[:1500]) for s in ({}, {"shrinkage": 0}))
    assert auto.score(X[1500:], noisy[1500:]) > none.score(X[1500:], noisy[1500:]) + 0.02
    assert auto.shrinkage_ >= 30 > 5 >= learner(n_descents=1, shrinkage="auto").fit(X, clean).shrinkage_


@pytest.mark.parametrize("weights", [[1, 0, 7, 2, 1, 1], [0.5, 0, 7.1, 2, 1, 1]])
def test_the_folds_share_out_all_weight(weights):
    folds = [held_out(np.array(weights, float), np.arange(6)[::-1], fold) for fold in range(4)]
    assert np.sum(folds, axis=0).tolist() == weights and all(fold.any() for fold in folds)


@pytest.mark.parametrize("options", [{"shrinkage": -1}, {"shrinkage": "best"}])
def test_bad_shrinkage_is_named(options):
    with pytest.raises(ValueError, match="shrinkage"):
        MultiTreeClassifier(**options).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("learner", [MultiTreeClassifier, MultiTreeRegressor])
def test_validation_keeps_a_group_on_one_side(learner):
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(600), 6)
    X, y = random.random((600, 4))[customer], random.integers(2, size=600)[customer]
    grouped, apart = (learner(n_descents=1).fit(X, y, groups=g) for g in (customer, np.arange(3600)))
    assert grouped.shrinkage_ >= 80 > 5 >= apart.shrinkage_


def test_the_published_method_and_many_classes_get_none():
    X, y = oracles.random_table(0, 80)
    assert MultiTreeClassifier.as_published(n_openings=1).fit(X, y).shrinkage_ == 0
    assert MultiTreeClassifier(growth="openings", n_openings=1).fit(X, y).shrinkage_ == 0
    assert MultiTreeClassifier(n_descents=1).fit(X, [f"c{i % 40}" for i in range(80)]).shrinkage_ == 0
