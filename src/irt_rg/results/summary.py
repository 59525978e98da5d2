"""The table of item and population parameters."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model, Values
from irt_rg.results import diagnostics

DIAGNOSTICS = {
    "psrf": diagnostics.psrf,
    "ess_bulk": diagnostics.ess_bulk,
    "ess_tail": diagnostics.ess_tail,
    "mcse": diagnostics.mcse,
    "psrf_classic": diagnostics.classic_psrf,
}


def as_columns(draws: Values) -> NDArray:
    """Chain x draw x row of the summary."""
    return np.concatenate([value.reshape(*value.shape[:2], -1) for value in draws.values()], axis=2)


def is_fixed(model: Model, draws: Values) -> NDArray[np.bool_]:
    """For each row, whether the design makes it a constant, as for an item whose features are all 0.

    Such a row has no diagnostics and is not judged. A sampled parameter that never moves is not fixed.
    """
    implied = {name for name, parameter in parameters(model).items() if parameter.derive}
    implied |= {name for name, regression in model.regressions.items() if not regression.residual_sd}
    still = {name: np.ptp(value, axis=(0, 1)).ravel() < 1e-12 for name, value in draws.items()}
    return np.concatenate([rows & (name in implied) for name, rows in still.items()])


def summarise(model: Model, draws: Values) -> pd.DataFrame:
    """summary.csv."""
    table, labels = parameters(model), coordinates(model)
    rows = [
        (name, label)
        for name in draws
        for label in (labels[table[name].dims[0]] if table[name].dims else ("",))
    ]
    columns = as_columns(draws)
    pooled = columns.reshape(-1, len(rows))
    lower, upper = np.quantile(pooled, [0.025, 0.975], axis=0)
    fixed = is_fixed(model, draws)
    return pd.DataFrame(
        {
            "parameter": [name for name, _ in rows],
            "label": [label for _, label in rows],
            "mean": pooled.mean(axis=0),
            "sd": pooled.std(axis=0, ddof=1),
            "q2.5": lower,
            "q97.5": upper,
            **{name: np.where(fixed, np.nan, compute(columns)) for name, compute in DIAGNOSTICS.items()},
        }
    )
