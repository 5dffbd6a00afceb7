import numpy as np

import opus
from opus._solve.permutation import DEFAULT_JOBS


def test_on_noise_it_rejects_at_about_its_nominal_rate():
    p_values = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X, y = rng.random((120, 3)), rng.random(120) < 0.4
        result = opus.search(
            X, y, objective="chi_square", max_length=2, max_bins=6, permutations=9, random_state=seed
        )
        p_values.append(result.rules[0].p_value)
    # Three standard deviations of a binomial around 10% and 50%.
    assert 4 <= sum(p <= 0.1 for p in p_values) <= 26
    assert 57 <= sum(p <= 0.5 for p in p_values) <= 93


def test_a_real_effect_stands_out_whatever_the_workers_and_row_order():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (300, 4))
    y = rng.normal(size=300) + 2 * (X[:, 0] == 3)
    n = DEFAULT_JOBS + 9
    shared = {"objective": "mean_shift", "max_length": 2, "top_k": 6, "max_overlap": 0.1, "permutations": n}
    p_values = [rule.p_value for rule in opus.search(X, y, **shared).rules]
    assert p_values[0] == 1 / (n + 1) and p_values[-1] > 0.2 and p_values == sorted(p_values)
    assert [rule.p_value for rule in opus.search(X[::-1], y[::-1], n_jobs=2, **shared).rules] == p_values


def test_a_limit_can_only_raise_a_p_value():
    rng = np.random.default_rng(1)
    X, y = rng.random((200, 5)), rng.random(200) < 0.5
    exact, limited = (opus.search(X, y, permutations=19, max_states=n).rules[0].p_value for n in (None, 400))
    assert exact <= limited == 1
