"""Brute force: every conjunction, scored by the textbook formula."""

import itertools
import math
from typing import NamedTuple

import numpy as np


def _entropy(pos, neg):
    return -sum(n * math.log2(n / (pos + neg)) for n in (pos, neg) if n > 1e-12)


def _if_enriched(formula):
    return lambda p, n, P, N: formula(p, n, P, N) if p * N - n * P > 1e-9 else 0.0


FORMULAS = {
    "max_consistent": lambda p, n, P, N: -n if n > 0 else p,
    "laplace": lambda p, n, P, N: (p + 1) / (p + n + 2),
    "wracc": lambda p, n, P, N: (p - (p + n) * P / (P + N)) / (P + N),
    "m_estimate": lambda p, n, P, N: (p + 16 * P / (P + N)) / (p + n + 16),
    "precision": lambda p, n, P, N: p / (p + n) if p else 0.0,
    "lift": lambda p, n, P, N: p / (p + n) * (P + N) / P if p else 0.0,
    "f_beta": lambda p, n, P, N: 2 * p / (p + n + P),
    "binomial": _if_enriched(lambda p, n, P, N: math.sqrt(p + n) * (p / (p + n) - P / (P + N))),
    "chi_square": _if_enriched(
        lambda p, n, P, N: (P + N) * (p * (N - n) - n * (P - p)) ** 2 / (P * N * (p + n) * (P + N - p - n))
    ),
    "information_gain": _if_enriched(
        lambda p, n, P, N: (_entropy(P, N) - _entropy(p, n) - _entropy(P - p, N - n)) / (P + N)
    ),
}
EPSILON = 1e-9


def class_score(name, positive, weights=None):
    """A function of (cover, length)."""
    w = np.ones(len(positive)) if weights is None else weights
    totals = w[positive].sum(), w[~positive].sum()
    return lambda cover, length: FORMULAS[name](
        w[cover & positive].sum(), w[cover & ~positive].sum(), *totals
    )


def shift_score(y, a, sign, weights=None):
    w = np.ones(len(y)) if weights is None else weights

    def score(cover, length):
        size = w[cover].sum()
        return sign * size**a * (w[cover] @ y[cover] / size - w @ y / w.sum()) if size else 0.0

    return score


class Candidate(NamedTuple):
    ops: tuple
    value: float
    cover: np.ndarray


def all_rules(covers, score, max_length, keep="all", groups=None, weights=None, min_support=0, start=None):
    """The rules that beat the empty cover, best first. `covers` is conditions by rows."""
    n_ops, n_rows = covers.shape
    w = np.ones(n_rows) if weights is None else weights
    start = np.ones(n_rows, bool) if start is None else start
    least = score(np.zeros(n_rows, bool), 0) + EPSILON
    best_below, seen, rules = {}, set(), []
    for length in range(min(n_ops, n_ops if max_length is None else max_length) + 1):
        for ops in itertools.combinations(range(n_ops), length):
            if groups is not None and len({groups[op] for op in ops}) < length:
                continue
            cover = start & covers[list(ops)].all(0) & (w > 0)
            value = score(cover, length)
            rival = max((best_below[ops[:i] + ops[i + 1 :]] for i in range(length)), default=-math.inf)
            best_below[ops] = max(value, rival)
            is_new = cover.tobytes() not in seen
            seen.add(cover.tobytes())
            wanted = {"all": True, "distinct": is_new, "productive": value > rival + EPSILON}[keep]
            if wanted and value > least and w[cover].sum() >= min_support:
                rules.append(Candidate(ops, value, cover))
    return sorted(rules, key=lambda rule: -rule.value)
