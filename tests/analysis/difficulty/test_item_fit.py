import numpy as np
import pytest
from lltm_data import linear_design, rasch_scores
from scipy.special import expit

from irt_rg.analysis.difficulty.estimation import fit_three_models
from irt_rg.analysis.difficulty.item_fit import FIT_RANGE, item_fit
from irt_rg.data.dataset import MISSING


def fitted_statistics(scores):
    fits = fit_three_models(scores, linear_design(scores.shape[1]))
    return item_fit(scores, fits.rasch.b, np.zeros(len(scores)), fits.rasch.sd)


def test_statistics_match_their_definition():
    b = np.array([-1.0, 0.0, 0.4, 2.0])
    scores = rasch_scores(b, 60, 1.5, missing=0.2)
    theta = np.linspace(-14, 14, 1401)
    curves = expit(theta - b[:, None])
    factors = np.select([scores[..., None] == 1, scores[..., None] == 0], [curves, 1 - curves], 1)
    prior, who = np.exp(-0.5 * (theta / 1.5) ** 2), scores[:, 0] != MISSING
    rest, whole = (factors[who, first:].prod(axis=1) * prior for first in (1, 0))
    y, p = scores[who, 0], rest @ curves[0] / rest.sum(axis=1)

    found = item_fit(scores, b, np.zeros(60), 1.5)
    assert found.outfit[0] == pytest.approx(np.mean((y - p) ** 2 / (p * (1 - p))))
    assert found.infit[0] == pytest.approx(np.sum((y - p) ** 2) / np.sum(p * (1 - p)))
    assert found.point_biserial[0] == pytest.approx(np.corrcoef(y, whole @ theta / whole.sum(axis=1))[0, 1])


@pytest.mark.parametrize("items", [5, 12, 40])
def test_rasch_items_are_not_flagged_at_any_test_length(items):
    runs = 60
    found = [fitted_statistics(rasch_scores(np.linspace(-2, 2, items), 1000, seed=s)) for s in range(runs)]
    for name in ("infit", "outfit"):
        mean_squares = np.array([getattr(run, name) for run in found])
        t = np.array([getattr(run, f"{name}_t") for run in found])
        assert mean_squares.mean() == pytest.approx(1, abs=0.01)
        assert np.mean((mean_squares < FIT_RANGE[0]) | (mean_squares > FIT_RANGE[1])) < 0.01
        assert np.mean(np.abs(t) > 1.96) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / t.size)


def test_flat_and_steep_items_stand_out():
    slopes = np.array([0, 4, *[1] * 28])
    found = fitted_statistics(rasch_scores(np.zeros(30), 2000, sd=1.5, slopes=slopes))
    assert min(found.infit[0], found.outfit[0]) > FIT_RANGE[1]
    assert max(found.infit[1], found.outfit[1]) < FIT_RANGE[0]
    assert found.infit_t[0] > 5 > -5 > found.infit_t[1]
    assert found.point_biserial.argmin() == 0
