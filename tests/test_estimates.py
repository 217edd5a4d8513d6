import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binomtest, norm

from replicalab.estimates import Estimate, batch_mean, binomial


def test_batch_means_give_the_error_of_a_correlated_series():
    noise = np.random.default_rng(0).normal(size=(200, 4000))
    errors = [batch_mean(series).error for series in lfilter([1], [1, -0.8], noise)]
    assert np.mean(errors) == pytest.approx(1 / (1 - 0.8) / np.sqrt(4000), rel=0.08)


@pytest.mark.parametrize("successes", [0, 7, 50])
def test_a_frequency_has_wilsons_interval(successes):
    low, high = binomtest(successes, 50).proportion_ci(2 * norm.cdf(1) - 1, "wilson")
    assert binomial(successes, 50).error == pytest.approx((high - low) / 2)


def test_a_difference_has_the_scatter_of_independent_draws():
    one, other = np.random.default_rng(0).normal([[5], [2]], [[0.3], [0.1]], (2, 40_000))
    difference = Estimate(5, 0.3) - Estimate(2, 0.1)
    assert difference.value == 3 and difference.error == pytest.approx((one - other).std(), rel=0.015)


def test_an_estimate_prints_two_digits_of_its_error():
    assert str(Estimate(9.46512, 0.00234)) == "9.4651 ± 0.0023"
    assert str(Estimate(11.25, 0)) == "11.25"
