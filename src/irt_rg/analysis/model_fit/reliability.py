"""How precisely the test measures."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.booklets import pages_met
from irt_rg.results.result import Posterior


def empirical_reliability(estimate: NDArray, error: NDArray) -> float:
    """The share of true variance in posterior means: var(mean) / (var(mean) + mean(SD^2))."""
    return float(np.var(estimate) / (np.var(estimate) + np.mean(np.square(error))))


def reliability_table(posterior: Posterior) -> pd.DataFrame:
    """A row for ability and one for speed, over the persons who have any data."""
    persons = posterior.persons[pages_met(posterior.model.data).any(axis=1)]
    rows = []
    for trait in ("theta", "tau"):
        if trait in posterior.model.traits:
            estimate, error = persons[trait].to_numpy(), persons[f"{trait}_sd"].to_numpy()
            rows.append((trait, empirical_reliability(estimate, error), np.sqrt(np.mean(error**2))))
    return pd.DataFrame(rows, columns=["trait", "reliability", "standard_error"])
