"""Per-row arguments meet their own rows, and the column that one was taken from explains nothing."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone

import multitree
import opus
from opus.data.frames import as_frame, with_outcome

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"age": RNG.integers(18, 70, 200), "plan": RNG.choice(list("abc"), 200)}, np.arange(200) + 70
)
Y = (X["plan"] == "a").rename("churn")
WEIGHTS = (1.0 + Y).rename("weight")
TABLE = X.assign(churn=Y, weight=WEIGHTS)
LEARNERS = [
    opus.CoverClassifier(max_length=1),
    opus.RuleBoostClassifier(max_conditions=2),
    opus.RuleBoostRegressor(max_conditions=2),
    opus.RuleFeatures(1, max_length=1),
    multitree.MultiTreeClassifier(n_descents=2, random_state=0),
    multitree.MultiTreeRegressor(n_descents=2, random_state=0),
]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)


def shuffled(values, seed=0):
    return values.sample(frac=1, random_state=seed)


def paired(table, y):
    with with_outcome(table, y) as (_, y, _):
        return np.ravel(y).tolist()


def use(model, table):
    return (model.predict if hasattr(model, "predict") else model.transform)(table).tolist()


def test_a_search_and_its_rules_align_labels_and_weights():
    y, weights, expected = shuffled(Y), shuffled(WEIGHTS, 1), (2 * Y.sum(), 0)
    result = opus.search(X, y, sample_weight=weights)
    again = result.evaluate(X, y, weights)
    for rule in result.rules[0], again.rules[0], opus.Rule.parse("plan = a").evaluate(X, y, weights):
        assert (rule.pos, rule.neg) == expected


def test_segments_align_the_outcome():
    found = opus.segments(X, shuffled(Y))
    assert found[0].estimate == found.evaluate(X, shuffled(Y, 1))[0].estimate == 1


@each_learner
def test_learners_align_and_leave_out_the_columns_that_they_were_given(learner):
    expected = clone(learner).fit(X, Y.to_numpy(), WEIGHTS.to_numpy())
    model = clone(learner).fit(TABLE, shuffled(Y), shuffled(WEIGHTS, 1))
    assert model.feature_names_in_.tolist() == ["age", "plan"]
    assert use(model, TABLE) == use(model, X) == use(expected, X)
    if hasattr(model, "score"):
        assert model.score(TABLE, shuffled(Y)) == expected.score(X, Y.to_numpy())
    if hasattr(model, "archetype"):
        assert use(model.archetype(TABLE), TABLE) == use(expected.archetype(X), X)


@pytest.mark.parametrize("labels", [X.index, X.index.astype(str), pd.MultiIndex.from_arrays([Y, X.index])])
def test_any_kind_of_label_aligns(labels):
    table, y = X.set_axis(labels), shuffled(Y.set_axis(labels))
    assert paired(table, y) == paired(table, y.to_frame()) == paired(dict(table), y) == Y.tolist()


def test_further_arguments_and_a_dictionarys_columns_align():
    with with_outcome(X, None, groups=shuffled(X["age"])) as (frame, _, _, groups):
        assert groups.equals(X["age"]) and frame.names == ("plan",) and frame.taken == ("age",)
    assert as_frame({"age": X["age"], "plan": shuffled(X["plan"])}).series(1).equals(X["plan"])


def test_labels_that_say_nothing_pair_by_position():
    repeated = np.arange(200) % 7
    assert paired(X, Y.reset_index(drop=True)) == paired(X.reset_index(drop=True), Y) == Y.tolist()
    assert paired(X.set_axis(repeated), Y.set_axis(repeated)) == paired(X, Y.set_axis(-Y.index)) == Y.tolist()


@pytest.mark.parametrize(
    ("table", "y", "weights", "message"),
    [
        (X.reset_index(drop=True), shuffled(Y.reset_index(drop=True)), None, "may have been reset"),
        (shuffled(X.reset_index(drop=True)), Y.reset_index(drop=True), None, "may have been reset"),
        (X.set_axis(X.index // 2), shuffled(Y.set_axis(X.index // 2)), None, "some repeat"),
        (X[:150], Y[50:], None, "only some of the labels"),
        (X.to_numpy(), Y, shuffled(WEIGHTS), "sample_weight has the labels of y's in another order"),
    ],
)
def test_an_ambiguous_index_is_refused(table, y, weights, message):
    with pytest.raises(ValueError, match=f"index of .*{message}.*to_numpy"):
        opus.search(table, y, sample_weight=weights)


def test_dask_columns_align_whatever_their_partitions():
    table = dd.from_pandas(X, 3)
    for y in (
        dd.from_pandas(Y, 3),
        dd.from_pandas(Y, 2),
        dd.from_pandas(shuffled(Y), 3, sort=False),
        shuffled(Y),
    ):
        assert paired(table, y) == paired(X, y) == Y.tolist()


@pytest.mark.parametrize("n_parts", [2, 4])
def test_a_dask_column_with_another_index_is_refused(n_parts):
    table = dd.from_pandas(X, 4).reset_index(drop=True)  # each part starts at 0
    y = dd.from_pandas(Y.reset_index(drop=True), n_parts).clear_divisions()
    with pytest.raises(ValueError, match="another index than the table's"):
        paired(table, y)


@pytest.mark.parametrize(
    ("orders", "expected"), [(["SL", "SML"], ("S", "M", "L")), (["SL", "SM"], None), (["SL", "LS"], None)]
)
def test_partitions_keep_only_an_order_that_one_declares(orders, expected):
    parts = [pd.DataFrame({"c": pd.Categorical(list(order), list(order), True)}) for order in orders]
    with with_outcome(dd.from_map(lambda at: parts[at], [0, 1], enforce_metadata=False), None) as (
        frame,
        _,
        _,
    ):
        assert frame.read(0).order() == expected and frame.series(0).tolist() == list("".join(orders))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda table: dd.from_pandas(table, 2),
        lambda table: table.to_dict("list"),
    ],
)
def test_the_outcome_does_not_explain_itself(convert):
    table = convert(X.assign(churn=Y ^ (np.arange(200) % 9 == 0)).reset_index(drop=True))
    assert opus.search(table, table["churn"], max_length=1).rules[0].conditions[0].column == "plan"


def test_a_matrix_of_keys_is_no_dictionary_of_columns():
    assert paired(sparse.dok_array(np.ones((3, 2))), [0, 1, 1]) == [0, 1, 1]


def test_a_computed_label_hides_no_column():
    assert opus.search(X, X["age"] > 50).rules[0].conditions[0].column == "age"
    assert opus.segments(X, X["age"] > 50)[0].conditions[0].column == "age"
    assert opus.CoverClassifier().fit(X, X["age"] > 50).score(X, X["age"] > 50) == 1


def test_arguments_still_name_and_count_a_column_that_is_left_out():
    table = TABLE[["churn", "age", "plan"]]
    for exclude in ["churn", "plan"], [2]:
        assert opus.search(table, Y, exclude=exclude).rules[0].conditions[0].column == "age"
    with with_outcome(table, Y) as (frame, _, _):
        assert frame.positions(["churn", 1]) == {frame.position("age")}
