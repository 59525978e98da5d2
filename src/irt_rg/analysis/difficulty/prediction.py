"""What a Bayesian fit with an item residual says of the features, and of items that nobody has taken.

Given the parameters, a new item's difficulty is normal: about its features' prediction, plus the effects of
those of its families that were calibrated, with the variance of the residual and of its new families. The
predictive distribution mixes those normals over the posterior draws.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from irt_rg.data.dataset import NONE
from irt_rg.model.designs import Design
from irt_rg.model.rank import decompose, unit_columns
from irt_rg.results.result import Posterior

COLUMNS = {"mean": "estimate", "sd": "se", "q2.5": "lower", "q97.5": "upper"}
MAX_DRAWS = 2000
ITEMS_AT_ONCE = 200
PRECISION = 1e-5  # of an interval's tail probability
MAX_STEPS = 60


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """Posterior means, SDs and 95% intervals."""

    effects: pd.DataFrame
    sd: dict[str, float]  # of the residual
    family_sd: dict[str, dict[str, float]]  # of each random effect, by its column
    explained: dict[str, float]  # the features' share of the variance of difficulty
    converged: bool


def residual_model(posterior: Posterior) -> ResidualModel:
    summary = posterior.summary.rename(columns=COLUMNS | {"label": "feature"})

    def rows(name: str) -> pd.DataFrame:
        return summary.loc[summary["parameter"] == name, ["feature", *COLUMNS.values()]].reset_index(
            drop=True
        )

    def numbers(name: str) -> dict:
        return rows(name).set_index("feature").to_dict("index")

    (sd,), (explained,) = numbers("sd_b").values(), numbers("explained_b").values()
    return ResidualModel(rows("eta"), sd, numbers("sd_group_b"), explained, posterior.converged)


def predict_items(posterior: Posterior, items: pd.Index, design: Design) -> pd.DataFrame:
    """Predicted difficulties with 95% intervals, from a fit with a residual."""
    draws = posterior.stacked()
    thinned = slice(None, None, -(-len(draws["sd_b"]) // MAX_DRAWS))
    rows, effects = [design.matrix], [draws["eta"][thinned]]
    sds, applies = [draws["sd_b"][thinned, None]], [np.ones(len(items), bool)]
    if design.groupings:
        rows += [grouping.index[:, None] == np.arange(len(grouping.levels)) for grouping in design.groupings]
        applies += [grouping.index == NONE for grouping in design.groupings]
        effects.append(draws["group_b"][thinned])
        sds.append(draws["sd_group_b"][thinned])
    found = predictive(np.hstack(rows), np.hstack(effects), np.column_stack(applies), np.hstack(sds))
    table = pd.DataFrame(found, columns=["b", "sd", "lower", "upper"])
    table.insert(0, "item", list(items))
    table["extrapolated"] = extrapolated(design.matrix, posterior.model.regressions["b"].design.matrix)
    return table.assign(**{f"new_{each.column}": each.index == NONE for each in design.groupings})


def predictive(design: NDArray, effects: NDArray, applies: NDArray, sds: NDArray) -> NDArray:
    """For each row of `design`: the mean, SD, 2.5% and 97.5% points.

    `effects` and `sds` have a row for each draw; `applies` says which of the SDs add to each row's.
    """
    distinct, which = np.unique(np.hstack([design, applies]), axis=0, return_inverse=True)
    parts = []
    for start in range(0, len(distinct), ITEMS_AT_ONCE):
        rows, chosen = np.hsplit(distinct[start : start + ITEMS_AT_ONCE], [design.shape[1]])
        centres, spreads = rows @ effects.T, np.sqrt(chosen @ sds.T**2)
        mean, sd = centres.mean(axis=1), np.sqrt(centres.var(axis=1) + np.mean(spreads**2, axis=1))
        limits = [_quantile(level, centres, spreads, mean, sd) for level in (0.025, 0.975)]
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
