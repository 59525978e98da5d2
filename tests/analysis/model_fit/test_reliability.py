import numpy as np
import pytest

from irt_rg.analysis.model_fit.reliability import empirical_reliability


def test_it_is_the_squared_correlation_with_the_truth():
    rng = np.random.default_rng(0)
    theta, noise = rng.normal(size=40_000), rng.uniform(0.1, 1.5, 40_000)
    estimate = (theta + rng.normal(0, np.sqrt(noise))) / (1 + noise)
    found = empirical_reliability(estimate, np.sqrt(noise / (1 + noise)))
    assert found == pytest.approx(np.corrcoef(theta, estimate)[0, 1] ** 2, abs=4 * 0.7 / np.sqrt(40_000))
