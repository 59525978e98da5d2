"""The deviance information criterion (Spiegelhalter, Best, Carlin and van der Linde, 2002)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.likelihood import log_likelihood
from irt_rg.model.specification import Model, Values
from irt_rg.results.diagnostics import mcse

DEFINITION = (
    "-2 log density of the scores and log seconds, given the item and person parameters (testlet effects "
    "included), with the guess indicators summed out; p_d = mean_deviance - deviance at the posterior means; "
    "dic_v has the penalty p_v = var(deviance) / 2 in its place"
)


def deviance_information(model: Model, deviance: NDArray, means: Values) -> dict[str, Any]:
    """DIC from chain x draw deviances and the posterior means of every parameter."""
    mean = float(deviance.mean())
    at_means = -2 * float(log_likelihood(model, means))
    p_v = float(deviance.var(ddof=1)) / 2
    return {
        "dic": 2 * mean - at_means,
        "mcse": _error(2 * deviance),
        "p_d": mean - at_means,
        "dic_v": mean + p_v,
        "dic_v_mcse": _error(deviance + (deviance - mean) ** 2 / 2),
        "p_v": p_v,
        "mean_deviance": mean,
        "mean_deviance_by_chain": deviance.mean(axis=1).tolist(),
        "deviance": DEFINITION,
    }


def _error(terms: NDArray) -> float | None:
    error = float(mcse(terms))
    return error if np.isfinite(error) else None
