"""The difficulty of items that nobody has taken, from their features.

Given the parameters, b_new ~ N(q eta, sd_b^2). The predictive distribution mixes those normals over the
posterior draws, and so holds both what is unknown of the effects and what the features leave unexplained.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from irt_rg.analysis.difficulty.separation import decompose, unit_columns
from irt_rg.results.result import Posterior

MAX_DRAWS = 2000
ITEMS_AT_ONCE = 200
PRECISION = 1e-5  # of an interval's tail probability
MAX_STEPS = 60


def predict_items(posterior: Posterior, items: pd.DataFrame) -> pd.DataFrame:
    """Predicted difficulties with 95% intervals, for a design indexed by item, from a fit with a residual."""
    draws, design = posterior.stacked(), items.to_numpy()
    thinned = slice(None, None, -(-len(draws["sd_b"]) // MAX_DRAWS))
    found = predictive(design, draws["eta"][thinned].astype(float), draws["sd_b"][thinned].astype(float))
    table = pd.DataFrame(found, columns=["b", "sd", "lower", "upper"])
    table.insert(0, "item", list(items.index))
    table["extrapolated"] = extrapolated(design, posterior.model.regressions["b"].design.matrix)
    return table


def predictive(design: NDArray, eta: NDArray, residual_sd: NDArray) -> NDArray:
    """For each row of `design`: the mean, SD, 2.5% and 97.5% points, given draws x features `eta`."""
    distinct, which = np.unique(design, axis=0, return_inverse=True)
    parts = []
    for start in range(0, len(distinct), ITEMS_AT_ONCE):
        centres = distinct[start : start + ITEMS_AT_ONCE] @ eta.T
        mean, sd = centres.mean(axis=1), np.sqrt(centres.var(axis=1) + np.mean(residual_sd**2))
        limits = [_quantile(level, centres, residual_sd, mean, sd) for level in (0.025, 0.975)]
        parts.append(np.column_stack([mean, sd, *limits]))
    return np.vstack(parts)[which]


def extrapolated(design: NDArray, calibration: NDArray) -> NDArray[np.bool_]:
    """Which rows have more leverage than any calibrated item, and so lie outside what the data show."""
    scaled, scale = unit_columns(calibration)
    basis, to_effects, _ = decompose(scaled)
    leverage = ((design / scale @ to_effects) ** 2).sum(axis=1)
    return leverage > (basis**2).sum(axis=1).max() * (1 + 1e-6)


def _quantile(level: float, centres: NDArray, spreads: NDArray, mean: NDArray, sd: NDArray) -> NDArray:
    """Of each row's mixture of normals: Newton's method, bracketed by Cantelli's inequality."""
    low, high = mean - sd * np.sqrt(1 / level), mean + sd * np.sqrt(1 / (1 - level))
    point = mean + ndtri(level) * sd
    for _ in range(MAX_STEPS):
        z = (point[:, None] - centres) / spreads
        excess = ndtr(z).mean(axis=1) - level
        if np.abs(excess).max() < PRECISION:
            break
        low, high = np.where(excess < 0, point, low), np.where(excess < 0, high, point)
        density = (np.exp(-0.5 * z * z) / spreads).mean(axis=1) / np.sqrt(2 * np.pi)
        newton = point - excess / np.maximum(density, 1e-300)
        point = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return point
