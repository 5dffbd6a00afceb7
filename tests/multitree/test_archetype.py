import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from multitree import MultiTreeClassifier, MultiTreeRegressor
from multitree._engine.agreement import Agreement
from opus import RuleSet
from opus.data.frames import as_frame
from tests.multitree import oracles

GROWTHS = pytest.mark.parametrize("growth", ["descents", "openings"])


def fitted(growth, seed, n_rows=120):
    X, y = oracles.random_table(seed, n_rows)
    return MultiTreeClassifier(growth=growth, n_descents=8, n_openings=20).fit(X, y), X


@GROWTHS
@pytest.mark.parametrize("seed", range(6))
def test_dynamic_programming_finds_the_best_of_all_pruned_trees(growth, seed):
    X, y = oracles.random_table(seed, n_rows=16)
    model = MultiTreeClassifier(growth=growth, n_descents=4, n_openings=4, min_samples_split=2).fit(X, y)
    structure, labels = model._model.structure, np.searchsorted(model.classes_, y).astype(np.int32)
    agreeing = {
        node: np.bincount(labels[rows]).max() for node, (_, rows) in oracles.nodes_of(model, X).items()
    }
    trees = oracles.trees_in(structure, pruned=True)
    agreement = Agreement(structure, model._model.schema.encode(X).codes, labels, len(model.classes_), len(y))
    for penalty in (0, 0.5, 1.5):
        _, rows, leaves = agreement.best_tree(penalty)
        assert rows - penalty * leaves == max(
            sum(agreeing[leaf] - penalty for leaf in tree) for tree in trees
        )


@GROWTHS
def test_a_simple_concept_gives_its_own_tree(growth):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(20, 60, 600), "job": random.choice(list("abc"), 600)})
    X["noise"] = random.random(600)
    y = np.where((X["age"] > 40) & (X["job"] == "b"), "yes", "no")
    tree = MultiTreeClassifier(growth=growth).fit(X, y).archetype(X, leaf_penalty=20)
    assert (tree.n_leaves_, tree.fidelity_, tree.score(X, y)) == (3, 1, 1)
    (reason,) = set(tree.explain(X)["reason"][y == "yes"])
    assert set(reason.split(" and ")) == {"age > 40", "job = b"}


@GROWTHS
@pytest.mark.parametrize("max_leaves", [1, 2, 7])
def test_size_and_fidelity_are_as_reported(growth, max_leaves):
    model, X = fitted(growth, 4)
    tree = model.archetype(X, max_leaves=max_leaves)
    assert len(tree.rules_) == tree.n_leaves_ <= max_leaves
    assert tree.fidelity_ == tree.score(X, model.predict(X))
    assert all(rule.pos + rule.neg for rule in tree.rules_)
    assert str(tree) == str(model.archetype(X, max_leaves=max_leaves))


@GROWTHS
@pytest.mark.parametrize("seed", range(5))
def test_rules_sql_and_python_predict_as_the_tree_does(growth, seed):
    model, X = fitted(growth, seed)
    tree, new = model.archetype(X), oracles.strangers(X, seed)
    expected = tree.predict(new).tolist()

    namespace = {}
    exec(tree.to_python(), namespace)
    assert [namespace["predict"](row) for row in new.to_dict("records")] == expected
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("rows", database, index=False)
        assert [
            label for (label,) in database.execute(f"SELECT {tree.to_sql('sqlite')} FROM rows")
        ] == expected

    decided = np.argmax([rule.covers(new) for rule in tree.rules_], axis=0)
    assert [tree.rules_[i].target for i in decided] == expected
    assert decided.tolist() == tree.explain(new)["rule"].tolist()

    first_rule = np.argmax([rule.covers(X) for rule in tree.rules_], axis=0)
    assert [tree.rules_[i].target for i in first_rule] == tree.predict(X).tolist()
    assert [rule.pos + rule.neg for rule in tree.rules_] == np.bincount(
        first_rule, minlength=tree.n_leaves_
    ).tolist()


@GROWTHS
@pytest.mark.parametrize("seed", range(3))
def test_the_rule_set_answers_as_routing_down_the_tree_does(growth, seed):
    model, X = fitted(growth, seed)
    tree, new = model.archetype(X), oracles.strangers(X, seed)
    rules = tree.rule_set_
    assert len(rules) == tree.n_leaves_ - 1
    for rows in new, *(new.assign(**{name: new[name].mask(new.index >= 0)}) for name in new):
        routed = tree._model.probabilities(tree._model.codes(as_frame(rows)), "sum")
        for each in tree, rules, RuleSet.parse(rules.to_text()):
            assert np.array_equal(each.predict_proba(rows), routed)
            assert np.array_equal(each.predict(rows), tree.classes_[routed.argmax(axis=1)])


def test_a_regression_archetype_hands_out_its_rule_set():
    X, y = oracles.random_table(4, 120)
    tree, new = MultiTreeRegressor(n_descents=4).fit(X, y / 3).archetype(X), oracles.strangers(X, 0)
    routed = tree._model.predict(tree._model.codes(as_frame(new)))
    for each in tree, tree.rule_set_, RuleSet.parse(tree.rule_set_.to_text()):
        assert np.array_equal(each.predict(new), routed)


def test_an_archetype_exports_its_probability():
    X, y = oracles.random_table(4, 120, n_classes=2)
    tree, new = MultiTreeClassifier(n_descents=8).fit(X, y).archetype(X), oracles.strangers(X, 0)
    expected, namespace = tree.predict_proba(new)[:, 1], {}
    exec(tree.to_python(output="probability"), namespace)
    np.testing.assert_allclose([namespace["predict"](row) for row in new.to_dict("records")], expected)
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("rows", database, index=False)
        found = database.execute(f"SELECT {tree.to_sql('sqlite', output='probability')} FROM rows").fetchall()
    np.testing.assert_allclose(np.ravel(found), expected)


@GROWTHS
def test_other_rows_than_the_training_rows_will_do(growth):
    model, X = fitted(growth, 4)
    for new in (oracles.strangers(X, 0), X[:1], X.map(lambda v: "unseen" if isinstance(v, str) else v)):
        tree = model.archetype(new)
        assert tree.fidelity_ == tree.score(new, model.predict(new)) > 0.6


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [(0, {}, "no rows"), (9, {"max_leaves": 0}, "max_leaves"), (9, {"leaf_penalty": -1}, "leaf_penalty")],
)
def test_bad_arguments_are_named(rows, options, message):
    model, X = fitted("descents", 0)
    with pytest.raises(ValueError, match=message):
        model.archetype(X[:rows], **options)
