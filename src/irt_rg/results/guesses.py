"""The table of guess probabilities."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import Model

PROBABILITY_FORMAT = "%.4f"  # finer than the Monte Carlo error


def guess_table(model: Model, probability: NDArray | None) -> pd.DataFrame:
    """guesses.csv: a row for each observed response.

    A model without guessing gives no rows, since a column of zeros would read as a finding.
    """
    cells = model.cells
    rows = (cells.score != MISSING) & (probability is not None)
    return pd.DataFrame(
        {
            "person": pd.Categorical.from_codes(cells.person[rows], pd.Index(model.data.persons)),
            "item": pd.Categorical.from_codes(cells.item[rows], pd.Index(model.test.items)),
            "probability": np.zeros(0, np.float32) if probability is None else probability[rows],
        }
    )
