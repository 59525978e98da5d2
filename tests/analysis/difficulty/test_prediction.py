import numpy as np
import pytest
from lltm_data import linear_design
from scipy.special import ndtr

from irt_rg.analysis.difficulty.prediction import extrapolated, predictive


def test_known_parameters_give_the_normal_interval():
    found = predictive(
        np.array([[1.0, 2.0]]), np.tile([0.5, 1.0], (10, 1)), np.ones((1, 1)), np.full((10, 1), 0.4)
    )
    np.testing.assert_allclose(found, [[2.5, 0.4, 2.5 - 0.784, 2.5 + 0.784]], atol=1e-3)


@pytest.mark.parametrize("typical_sd", [1e-3, 0.5])
def test_limits_are_quantiles_of_the_mixture(typical_sd):
    rng = np.random.default_rng(0)
    eta, sd = rng.exponential(size=(500, 2)), typical_sd * rng.lognormal(size=500)
    design = np.tile(linear_design(250), (2, 1))[::-1]  # repeated rows, out of order, in several batches
    mean, spread, lower, upper = predictive(design, eta, np.ones((500, 1)), sd[:, None]).T
    centres = design @ eta.T
    np.testing.assert_allclose(ndtr((lower[:, None] - centres) / sd).mean(axis=1), 0.025, atol=1e-4)
    np.testing.assert_allclose(ndtr((upper[:, None] - centres) / sd).mean(axis=1), 0.975, atol=1e-4)
    np.testing.assert_allclose(spread**2, (centres**2 + sd**2).mean(axis=1) - mean**2)


def test_features_beyond_the_calibration_are_extrapolations():
    new = np.array([[1, 0.2], [1, 1.0], [1, -1.3]])
    assert extrapolated(new, linear_design(9)).tolist() == [False, False, True]
