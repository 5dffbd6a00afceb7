import numpy as np
import pytest
from scipy import stats

from opus._inference.estimates import SampleEstimate, SampleMean, p_value


def estimate(*parts, weights=None, is_rate=False):
    return SampleEstimate(tuple(SampleMean.of(np.asarray(y, float), weights, is_rate) for y in parts))


@pytest.mark.parametrize("spread", [3, 0.2])
def test_the_test_is_welchs_or_more_cautious(spread):
    rng = np.random.default_rng(0)
    few, many = rng.normal(0.8, spread, 40), rng.normal(0, 1, 400)
    p = p_value(estimate(few).z_above(estimate(many)))
    welch = stats.ttest_ind(few, many, equal_var=False, alternative="greater").pvalue
    assert p == pytest.approx(welch) if spread > 1 else welch < p < 0.001
    assert p_value(estimate(many).z_above(estimate(few))) == 1


@pytest.mark.parametrize(("hits", "size"), [(0, 30), (3, 40), (12, 60), (30, 100)])
def test_rates_get_about_fishers_p_value(hits, size):
    p = p_value(
        estimate(np.arange(size) < hits, is_rate=True).z_above(estimate(np.arange(900) < 90, is_rate=True))
    )
    fisher = stats.fisher_exact([[hits, size - hits], [90, 810]], alternative="greater").pvalue
    assert (p < 0.05) == (fisher < 0.05)


def test_a_difference_of_rates_has_newcombes_interval():
    # Example (a) of Newcombe (1998): 56/70 less 48/80.
    interval = estimate(np.arange(80) < 48, np.arange(70) < 56, is_rate=True).interval(0.95)
    assert interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("kind", ["normal", "lognormal", "weighted", "rate weighted by class"])
def test_intervals_cover(kind):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        y, weights, truth = rng.normal(size=80), rng.exponential(size=80) if kind == "weighted" else None, 0
        if kind == "lognormal":
            y, truth = np.exp(y), np.exp(0.5)
        if is_rate := kind.startswith("rate"):
            y, weights, truth = y > 0, np.where(y > 0, 1, 9), 0.1
        low, high = estimate(y, weights=weights, is_rate=is_rate).interval(0.95)
        covered += low <= truth <= high
    assert 930 <= covered <= 975
