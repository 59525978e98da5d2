import numpy as np
import pytest
from factories import ALL_KINDS, EVERYTHING, simulate
from known_posterior import known_posterior

from irt_rg.analysis.timing.densities import time_densities


@pytest.mark.parametrize(
    "settings",
    [
        {"truth": {"var_lambda": 0.6}},
        {"name": "tm-rt"},
        {"guessing": "person"},
        EVERYTHING,
        ALL_KINDS | {"clock": (1.0, 1e6)},
    ],
)
def test_the_fitted_mixture_follows_the_histogram(settings):
    simulated = simulate(5000, missing=0.1, **settings)
    fitted = time_densities(known_posterior(simulated.model, simulated.truth))
    share = fitted.rapid_share[:, None]
    mixture = (1 - share) * fitted.solution + share * fitted.rapid
    assert not share[simulated.model.test.page_size > 1].any()
    for observed, density, count in zip(fitted.observed, mixture, fitted.count, strict=True):
        below = np.cumsum((density[1:] + density[:-1]) / 2 * np.diff(fitted.grid))
        expected = np.interp(fitted.edges[1:], fitted.grid[1:], below)
        distance = np.abs(np.cumsum(observed * np.diff(fitted.edges)) - expected).max()
        assert distance < 2.3 / np.sqrt(count)  # Kolmogorov's bound for a chance of 1 in 20,000
