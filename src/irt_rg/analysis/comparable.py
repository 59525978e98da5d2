"""Whether two fits are of the same observations, which ranking them needs."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import Model
from irt_rg.text import counted, listing

_SAME_TIME = 1e-6  # relative: leaves room for a change of unit, or for a file saved in single precision


def why_not_comparable(first: Model, second: Model) -> str | None:
    """The first difference in what the two model; None if there is none, in any order of rows and columns."""
    scores = _scores(first), _scores(second)
    if difference := _difference(*scores, "item", "score"):
        return f"they are fits of different data ({difference})"
    if first.settings.times != second.settings.times:
        return "one models the times and the other does not, so their likelihoods are of different things"
    if first.settings.times and (difference := _difference(_times(first), _times(second), "page", "time")):
        return f"they are fits of different data ({difference})"
    return None


def _scores(model: Model) -> pd.DataFrame:
    scores = model.data.scores
    return _observed(np.where(scores == MISSING, np.float32("nan"), scores), model, model.test.items)


def _times(model: Model) -> pd.DataFrame:
    """A page goes by its items, since its own name is only that of a column."""
    test = model.test
    members = pd.Series(test.items).groupby(test.item_page).agg(lambda items: " + ".join(sorted(items)))
    return _observed(np.asarray(model.data.seconds), model, tuple(members))


def _observed(grid: NDArray, model: Model, columns: tuple[str, ...]) -> pd.DataFrame:
    table = pd.DataFrame(grid, index=pd.Index(model.data.persons), columns=pd.Index(columns))
    return table.dropna(how="all").dropna(how="all", axis=1)


def _difference(first: pd.DataFrame, second: pd.DataFrame, column: str, cell: str) -> str | None:
    for noun, one, other in ((column, first.columns, second.columns), ("person", first.index, second.index)):
        if len(unshared := one.symmetric_difference(other)):
            return f"only one has {cell}s for {counted(len(unshared), noun)}: {listing(unshared, 3)}"
    unequal = ~np.isclose(first, second.reindex_like(first), rtol=_SAME_TIME, atol=0, equal_nan=True)
    if not unequal.any():
        return None
    person = first.index[unequal.any(axis=1)]
    return f"they differ in {counted(int(unequal.sum()), cell)}, of {listing(person, 3)}"
