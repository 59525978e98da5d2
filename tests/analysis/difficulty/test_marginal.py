import numpy as np
import pytest
from lltm_data import rasch_scores
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from irt_rg.analysis.difficulty import marginal
from irt_rg.analysis.difficulty.marginal import group_scores, marginal_derivatives
from irt_rg.data.dataset import MISSING


def integrated(scores, b, sd):
    """One person's log likelihood by adaptive quadrature, with no use of sufficient statistics."""
    seen = scores != MISSING

    def log_joint(z):
        return log_expit((2 * scores[seen] - 1) * (sd * z - b[seen])).sum() - z * z / 2

    mode = minimize_scalar(lambda z: -log_joint(z)).x
    peak = log_joint(mode)
    breaks = mode + np.array([-1, -0.1, 0, 0.1, 1])
    area, _ = quad(lambda z: np.exp(log_joint(z) - peak), mode - 10, mode + 10, points=breaks, epsrel=1e-11)
    return peak + np.log(area / np.sqrt(2 * np.pi))


@pytest.mark.parametrize(
    ("items", "sd", "centre"),
    [(200, 1, 0), (200, 5, 0), (200, 0.2, 0), (200, 0.3, 6), (2, 10, 0), (12, 3, -4), (12, 0, 0)],
)
def test_quadrature_matches_brute_force(items, sd, centre):
    b = centre + np.random.default_rng(1).normal(0, 0.7, items)
    scores = rasch_scores(b - centre, 8, sd, missing=0.1)
    scores[0], scores[1] = 1, 0  # their posteriors lie furthest out
    expected = sum(integrated(row, b, sd) for row in scores)
    assert marginal_derivatives(group_scores(scores), b, sd).log_likelihood == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("sd", [0.0, 0.4, 2.5])
@pytest.mark.parametrize("pooled", [False, True])
def test_derivatives_match_finite_differences(sd, pooled):
    b = np.array([-1.5, 0.3, 0.3, 0.30005, 0.3002, 1.0, 4.0])  # tied, nearly tied and far apart
    groups = group_scores(rasch_scores(b, 150, missing=0.3))
    groups, point = (groups.pooled(), np.array([0.2, sd])) if pooled else (groups, np.append(b, sd))

    def at(x):
        return marginal_derivatives(groups, x[:-1], x[-1])

    pairs = [(at(point + step), at(point - step)) for step in 1e-4 * np.eye(len(point))]
    slopes = [(up.log_likelihood - down.log_likelihood) / 2e-4 for up, down in pairs]
    curvatures = [(down.gradient - up.gradient) / 2e-4 for up, down in pairs]
    np.testing.assert_allclose(at(point).gradient, slopes, atol=1e-4)
    np.testing.assert_allclose(at(point).information, curvatures, atol=1e-4)


def test_pooling_items_keeps_the_likelihood_of_equal_difficulties():
    groups = group_scores(rasch_scores(np.linspace(-1, 1, 9), 200, missing=0.4))
    whole = marginal_derivatives(groups, np.full(9, 0.3), 1.2)
    pooled = marginal_derivatives(groups.pooled(), np.array([0.3]), 1.2)
    assert pooled.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-8)


def test_sparse_blocks_give_the_dense_result(monkeypatch):
    b = np.linspace(-1, 1, 30).round(1)
    scores = rasch_scores(b, 300, missing=0.7)
    dense = marginal_derivatives(group_scores(scores), b, 1.1)
    monkeypatch.setattr(marginal, "SPARSE_BELOW", 1.0)
    monkeypatch.setattr(marginal, "BLOCK", 64)
    sparse = marginal_derivatives(group_scores(scores), b, 1.1)
    assert sparse.log_likelihood == pytest.approx(dense.log_likelihood, abs=1e-8)
    np.testing.assert_allclose(sparse.gradient, dense.gradient, atol=1e-8)
    np.testing.assert_allclose(sparse.information, dense.information, atol=1e-8)


def test_complete_data_reduce_to_raw_scores():
    assert len(group_scores(rasch_scores(np.zeros(10), 5000)).score) == 11
