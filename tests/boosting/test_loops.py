"""The compiled loops against dense algebra and brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

from opus._boosting.design import best_gap
from opus._boosting.fitting import logistic, refit, softmax
from opus._boosting.moves import ConditionScan, Selection
from opus._boosting.rows import CodedSlope, Term, distinct_rows
from opus.data.frames import as_frame
from opus.data.table import fit_table


def problem(n_rows, n_classes=2):
    """DistinctRows, random terms, and their matrix."""
    rng = np.random.default_rng(n_rows)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.choice([*"pqr", None], n_rows)})
    X["c"] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(0, 9, n_rows))
    y = rng.integers(0, n_classes, n_rows)
    rows = distinct_rows(fit_table(X, max_bins=300), y, None, None, as_frame(X))
    draws = (sorted(rng.choice(len(rows.operators), 1 + i % 2, False).tolist()) for i in range(12))
    terms = [Term(), *(Term(tuple(ops)) for ops in draws)]
    terms += [Term((), CodedSlope(2, 3, False)), Term(terms[1].ops, CodedSlope(0, 5, True))]
    matrix = np.array([np.all(list(map(rows.mask, (None, *term.ops))), axis=0) for term in terms], float).T
    for j, (column, cut, rises) in ((j, term.slope) for j, term in enumerate(terms) if term.slope):
        span = rows.sloped[column]
        distance = (rows.numbers[span.slot] - span.knots[cut]) * (1 if rises else -1)
        matrix[:, j] *= distance.clip(0) * span.scale * (rows.table.codes[column] > 0)
    return rng, rows, terms, matrix


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("n_rows", [40, 64, 1100])
def test_design_and_scan(n_rows, width):
    rng, rows, terms, matrix = problem(n_rows)
    design, weights = rows.design(terms), rng.normal(size=(len(terms), width))
    g, h = rng.normal(size=(n_rows, width)), rng.random((n_rows, width))
    assert np.allclose(design.scores(weights), matrix @ weights)
    assert np.allclose(design.sums(g), matrix.T @ g)
    assert np.allclose(design.gram(h), np.einsum("ri,rj,rk->kij", matrix, matrix, h))
    plain = matrix[:, :-2]
    assert np.array_equal(rows.design(terms[:-2]).gram(np.full_like(h, 0.5)), [plain.T @ plain / 2] * width)

    offsets = np.cumsum([0, *(column.n_codes + 1 for column in rows.table.schema.columns)], dtype=np.int32)
    arrays = np.ascontiguousarray(rows.table.codes.T), offsets, g, h
    known, scan = {}, ConditionScan(rows.operators, offsets)
    covers = np.array([rows.mask(op) for op in range(len(rows.operators))])
    for j, values in enumerate(matrix.T):
        sums = known[j] = design.histogram(j, *arrays, known)
        G, H = covers * values @ g, covers * values**2 @ h
        G_all, H_all = values @ g, values**2 @ h + 1e-100
        expected = ((G - G_all * H / H_all) ** 2 / (H * (1 - H / H_all) + 2)).sum(axis=1)
        gains, ops, _, _ = scan.best(sums, sums[offsets[1] - 1], 2)
        assert gains.max() == pytest.approx(expected.max(), abs=1e-9)
        assert np.allclose(expected[ops][gains > 0], gains[gains > 0])


@pytest.mark.parametrize("seed", range(8))
def test_no_single_move_improves_a_selection(seed):
    rng, budget, price = np.random.default_rng(seed), 3 + seed, 0.3
    matrix = rng.normal(size=(2, 30, 12)) + rng.normal(size=(2, 30, 1))
    gram, right = matrix.transpose(0, 2, 1) @ matrix + np.eye(12), 9 * rng.normal(size=(2, 12))
    costs = np.array([0, *rng.integers(1, 4, 11)], np.int32)

    def solved(chosen):
        weights = np.linalg.solve(gram[:, chosen][:, :, chosen], right[:, chosen, None])[..., 0]
        return weights.T, (weights * right[:, chosen]).sum() - price * costs[chosen].sum()

    chosen, weights = Selection(gram.copy(), right.copy(), costs, 4, price).run(budget, 1000)
    assert chosen[0] == 0 and costs[chosen].sum() <= budget
    assert np.allclose(weights, solved(chosen)[0])
    for out, into in itertools.product(chosen, range(12)):
        other = sorted({*chosen} - {out} | {0, into})
        assert costs[other].sum() > budget or solved(other)[1] <= solved(chosen)[1] + 1e-3


@pytest.mark.parametrize(("n_classes", "n_terms"), [(2, 15), (4, 15), (4, 13)])  # 13 have no slopes.
def test_weights_are_those_of_logistic_regression(n_classes, n_terms):
    from sklearn.linear_model import LogisticRegression

    _, rows, terms, matrix = problem(300, n_classes)
    terms, matrix = terms[:n_terms], matrix[:, :n_terms]
    loss, width = (logistic, 1) if n_classes == 2 else (softmax, n_classes)
    fit = refit(rows, loss, 2.0, terms, np.zeros((len(terms), width)), 0)
    halves = np.full(len(rows.y), 0.5)  # the same as a ridge of 2
    peer = LogisticRegression(tol=1e-10, max_iter=1000).fit(matrix[:, 1:], rows.y, halves)
    assert np.allclose(fit.points[1:], peer.coef_.T, atol=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_gap_is_the_nearest_of_those_with_the_least_loss(sign):
    for rng in map(np.random.default_rng, range(200)):
        values, covered, costs = rng.integers(0, 6, 12), rng.random(12) < 0.6, rng.integers(-1, 2, 12) * 1.0
        order, cut = values.argsort(), rng.integers(-1, 6)
        sides = [covered & (values <= each) for each in (cut, *np.unique(values[covered])[:-1])]
        now, *gaps = (
            (sign * costs[side].sum(), abs(side.sum() - sides[0].sum()), side.sum()) for side in sides
        )
        found = best_gap(
            order, values[order].astype(np.int32), covered.view(np.uint8), costs, now[2], sign, 1e-9
        )
        if not gaps or now[0] < min(gaps)[0]:
            assert found is None
        else:
            below, above, is_same = found
            assert (
                (covered & (values <= values[below])).sum()
                == min(gaps)[2]
                == (covered & (values < values[above])).sum()
            )
            assert is_same == (min(gaps) == now)
