"""How well persons are measured, by group."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.study.monte_carlo import ALL

MEASURES = ["correlation", "bias", "rmse", "se", "coverage"]
Z_95 = 1.959964


def person_recovery(persons: pd.DataFrame) -> list[dict]:
    """The measures of one fit, for each person parameter that has true values."""
    rows = []
    groups = list(_groups(persons["group"].to_numpy()))
    for name in (column.removesuffix("_true") for column in persons.columns if column.endswith("_true")):
        values = persons[[f"{name}_true", name, f"{name}_sd"]].to_numpy(float)
        known = np.isfinite(values).all(axis=1)
        for group, pooled, members in groups:
            if (chosen := values[members & known]).size:
                row = {"parameter": name, "group": group, "pooled": pooled}
                rows.append(row | _measures(name, *chosen.T))
    return rows


def _groups(group: NDArray) -> Iterator[tuple[str, bool, NDArray[np.bool_]]]:
    """Each group; the first two together, the first three, and so on; and everyone."""
    index, names = pd.factorize(group)
    if len(names) > 1:
        yield from ((name, False, index == k) for k, name in enumerate(names))
    yield from ((f"{names[0]} to {names[k]}", True, index <= k) for k in range(1, len(names) - 1))
    yield ALL, True, index >= 0


def _measures(name: str, true: NDArray, estimate: NDArray, se: NDArray) -> dict[str, float]:
    error = estimate - true
    both_vary = np.ptp(true) > 1e-6 and np.ptp(estimate) > 0
    return {
        "correlation": np.corrcoef(true, estimate)[0, 1] if both_vary else np.nan,
        "bias": error.mean(),
        "rmse": np.sqrt((error**2).mean()),
        "se": se.mean(),
        # A rate's posterior is too skewed for a normal interval.
        "coverage": (np.abs(error) <= Z_95 * se).mean() if name != "pi" else np.nan,
    }
