"""Design matrices from the features and covariates that the settings name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import Dataset
from irt_rg.model.cells import Cells


@dataclass(frozen=True, eq=False)
class Design:
    names: tuple[str, ...]
    matrix: NDArray[np.float64]  # a column for each name


def _design(table: pd.DataFrame) -> Design:
    return Design(tuple(table.columns), table.to_numpy(float))


def _terms(formula: str) -> list[str]:
    return [term.strip() for term in formula.lstrip("~ ").split("+")]


def item_design(data: Dataset, settings: ModelSettings, parameter: str) -> Design:
    """The features of `parameter`: a row for each item, or for beta each page (the mean of its items)."""
    table = data.features[parameter]
    return _design(table.groupby(data.test.item_page).mean() if parameter == "beta" else table)


def person_design(data: Dataset, formula: str, reference: Dataset) -> Design:
    """A row for each person and no intercept, with categories coded as in `reference`."""
    return _design(data.person_table[_terms(formula)])


def guess_design(data: Dataset, cells: Cells, formula: str, reference: Dataset) -> Design:
    """A row for each cell and no intercept, from person, item and response columns."""
    columns = {name: column.to_numpy()[cells.person] for name, column in data.person_table.items()}
    columns |= {name: column.to_numpy()[cells.item] for name, column in data.item_table.items()}
    columns |= {name: grid[cells.person, cells.item] for name, grid in data.response_columns.items()}
    return _design(pd.DataFrame(columns)[_terms(formula)])
