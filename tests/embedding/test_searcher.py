import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opus
from examples.hitting_set import fewest_columns, minimum_hitting_set
from tests.support import oracle


def random_covers(seed, n_conditions=9):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([5, 63, 64, 65, 129, 700]))
    return rng, rng.random((n_conditions, n_rows)) < rng.uniform(0.3, 0.9, (n_conditions, 1))


def assert_best(found, covers, score, expected):
    assert found.optimal
    assert found.values == pytest.approx([rule.value for rule in expected])
    assert found.values == pytest.approx([score(covers[ops].all(0), len(ops)) for ops in found.indices])


@pytest.mark.parametrize("objective", ["wracc", "laplace", "max_consistent", "chi_square"])
@pytest.mark.parametrize(("top_k", "max_length"), [(1, 3), (1, None), (4, 3)])
def test_one_searcher_serves_other_positives_rows_and_weights(objective, top_k, max_length):
    for seed in range(5):
        rng, covers = random_covers(seed, 7)
        n = covers.shape[1]
        searcher = opus.Searcher(
            opus.BitMatrix.from_bool(covers), objective=objective, max_length=max_length, top_k=top_k
        )
        for rows, weights in itertools.product([None, rng.random(n) < 0.8], [None, rng.random(n)]):
            positive = rng.random(n) < 0.5
            w = np.ones(n) * (1 if rows is None else rows) * (1 if weights is None else weights)
            score = oracle.class_score(objective, positive, w)
            expected = oracle.all_rules(covers, score, max_length, "productive", weights=w)[:top_k]
            assert_best(searcher.run(positive, rows, weights), covers, score, expected)


@pytest.mark.parametrize("keep", ["productive", "distinct", "all"])
@pytest.mark.parametrize(("top_k", "min_support"), [(1, 1), (5, 1), (3, 4), (1, 0.3)])
def test_signed_sums_and_boosting_gains(keep, top_k, min_support):
    for seed in range(8):
        rng, covers = random_covers(seed)
        n = covers.shape[1]
        g, h, rows = rng.normal(size=n), rng.random(n) + 0.01, rng.random(n) < 0.9
        options = {"max_length": 3, "top_k": top_k, "keep": keep, "min_support": min_support, "l2": seed % 2}
        searcher = opus.Searcher(opus.BitMatrix.from_bool(covers), **options)

        def total(cover, _, g=g, rows=rows):
            return g[cover & rows].sum()

        def gain(cover, _, h=h, rows=rows, l2=seed % 2, total=total):
            return total(cover, 0) ** 2 / (h[cover & rows].sum() + l2 + 1e-300)

        for score, hessians in ((total, None), (gain, h)):
            w = rows * (1.0 if hessians is None else h)
            support = {1: 0, 4: 4, 0.3: 0.3 * w.sum()}[min_support]
            expected = oracle.all_rules(covers, score, 3, keep, weights=w, min_support=support)[:top_k]
            for positive in (None, g > 0):
                assert_best(searcher.run(positive, rows, g, hessians=hessians), covers, score, expected)


def test_hessians_of_zero():
    _, covers = random_covers(0)
    g = np.random.default_rng(0).normal(size=covers.shape[1])
    found = opus.Searcher(opus.BitMatrix.from_bool(covers), max_length=2).run(
        weights=g, hessians=np.zeros_like(g)
    )

    def score(cover, _):
        return g[cover].sum() ** 2

    assert_best(found, covers, score, oracle.all_rules(covers, score, 2)[:1])


def test_packed_words_are_not_copied_and_their_padding_is_ignored():
    rng = np.random.default_rng(0)
    words = rng.integers(0, 2**64, (70, 2), dtype=np.uint64)
    words.flags.writeable = False
    covers = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")[:, :100].astype(bool)
    matrix, positive = opus.BitMatrix(words, 100), rng.random(100) < 0.5
    assert np.shares_memory(matrix.words, words) and (matrix.n_conditions, matrix.n_rows) == (70, 100)
    score = oracle.class_score("wracc", positive)
    found = opus.Searcher(matrix, max_length=2).run(positive)
    assert_best(found, covers, score, oracle.all_rules(covers, score, 2)[:1])
    assert pickle.loads(pickle.dumps(found)).indices == found.indices


def test_nothing_to_find():
    searcher = opus.Searcher(opus.BitMatrix.from_bool([[1, 0, 1]]))
    assert searcher.run([False] * 3).indices == []
    assert searcher.run([1, 0, 0], rows=[0, 0, 0]).indices == []
    assert searcher.run(weights=[-1, -2, 0]).indices == []
    assert opus.Searcher(opus.BitMatrix.from_bool(np.zeros((0, 3), bool))).run(
        weights=[1, 1, -1]
    ).indices == [[]]


def test_a_limit_leaves_a_valid_bound():
    rng = np.random.default_rng(0)
    matrix, g = opus.BitMatrix.from_bool(rng.random((40, 300)) < 0.7), rng.normal(size=300)
    best = opus.Searcher(matrix).run(weights=g, hessians=np.ones(300))
    for max_states in (1, 50, 2000):
        found = opus.Searcher(matrix, max_states=max_states).run(weights=g, hessians=np.ones(300))
        assert not found.optimal and found.states <= max_states and found.upper_bound >= best.values[0]


def test_separate_searchers_share_a_matrix_between_threads():
    rng = np.random.default_rng(0)
    matrix, labels = opus.BitMatrix.from_bool(rng.random((40, 2000)) < 0.6), rng.random((24, 2000)) < 0.5

    def work(_):
        searcher = opus.Searcher(matrix, max_length=3)
        return [searcher.run(positive).indices for positive in labels]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [work(0)] * 4


def test_one_searcher_refuses_a_second_thread():
    armed, inside, leave = threading.Event(), threading.Event(), threading.Event()

    def objective(pos, neg):
        if armed.is_set():
            inside.set()
            leave.wait(30)
        return pos - neg

    searcher = opus.Searcher(opus.BitMatrix.from_bool([[1, 0]]), objective=objective)
    armed.set()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(searcher.run, [1, 0])
        inside.wait(30)
        with pytest.raises(RuntimeError, match="give each thread its own"):
            searcher.run([1, 0])
        leave.set()
        assert first.result().indices == [[0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs positive, or weights"),
        ({"positive": [True]}, "one entry for each of the 3 rows"),
        ({"positive": [1, 0, 1], "rows": [0, 1, 2]}, "rows must hold only True and False"),
        ({"weights": [1, np.nan, 1]}, "weights is not finite.* row 1"),
        ({"positive": [1, 1, 0], "weights": [1, -1, 1]}, "match their signs.* row 1"),
        ({"weights": [1, -1, 1], "hessians": [1, 1, -1]}, "hessians is negative.* row 2"),
    ],
)
def test_bad_runs_name_the_cause_and_leave_the_searcher_usable(arguments, message):
    searcher = opus.Searcher(opus.BitMatrix.from_bool([[1, 0, 1]]))
    with pytest.raises(ValueError, match=message):
        searcher.run(**arguments)
    assert searcher.run([1, 0, 1]).indices == [[0]]


def test_bad_matrices():
    with pytest.raises(TypeError, match="from_bool"):
        opus.BitMatrix(np.ones((2, 1), bool), 3)
    with pytest.raises(ValueError, match=r"shape \(conditions, 2\)"):
        opus.BitMatrix(np.ones((2, 1), np.uint64), 65)
    with pytest.raises(ValueError, match="C-contiguous"):
        opus.BitMatrix(np.ones((2, 4), np.uint64)[:, ::2], 65)
    with pytest.raises(TypeError, match=r"opus\.BitMatrix"):
        opus.Searcher(np.ones((2, 3), bool))


def smallest(n_items, is_enough):
    subsets = (list(s) for size in range(n_items + 1) for s in itertools.combinations(range(n_items), size))
    return len(next(filter(is_enough, subsets)))


def test_minimum_hitting_set_equals_brute_force():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        members = rng.random((seed, 9)) < rng.choice([0.1, 0.3])
        members[np.arange(seed), rng.integers(0, 9, seed)] = True
        chosen = minimum_hitting_set(members)
        assert members[:, chosen].any(1).all()
        assert len(chosen) == smallest(9, lambda subset, members=members: members[:, subset].any(1).all())
    assert minimum_hitting_set(np.eye(700, dtype=bool)) == list(range(700))


def test_fewest_columns_equals_brute_force():
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = np.unique(rng.integers(0, 3, (25, 7)), axis=0)
        y = rng.integers(0, 3, len(X))

        def is_consistent(columns, X=X, y=y):
            return len(set(map(tuple, X[:, columns]))) == len(set(map(tuple, np.c_[X[:, columns], y])))

        chosen = fewest_columns(X, y)
        assert is_consistent(chosen) and len(chosen) == smallest(7, is_consistent)
