"""How much disengagement there is: in the test, and by item, person and position.

A share is that of the responses in this sample. Its mean is from the probabilities that the run averaged,
and its variance from joint draws: that of the expected share, plus that of the indicators given a draw.
Its interval is that of the beta distribution with these moments, to the nearest whole response.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from irt_rg.analysis.draws import joint_draws, on_cells, once_per_fit
from irt_rg.model.grouped import ratio
from irt_rg.model.likelihood import cell_log_likelihood
from irt_rg.model.specification import Model
from irt_rg.results.result import Posterior
from irt_rg.results.tables import counted_cells

DRAWS = 120
NEGLIGIBLE = 1e-6  # a cell with a lower probability adds nothing to a variance
MOST_POSITIONS = 20

type Grouping = tuple[NDArray, NDArray, pd.Index]  # each cell's group, whether it counts, and their names


@dataclass(frozen=True, eq=False)
class Extent:
    """Each table has `responses`, and the `share` of them with its `lower` and `upper` ends; NaN with none.

    A person's and an item's shares are of all their responses. The others are of `rated_cells`.
    """

    test: pd.DataFrame  # "guesses", any "skips", their sum "disengaged", and any "quick_solutions"
    items: pd.DataFrame
    persons: pd.DataFrame
    positions: pd.DataFrame  # empty where the order of the items is not known

    @property
    def by_person(self) -> NDArray:
        return self.persons["share"].to_numpy()


def rated_cells(model: Model) -> NDArray[np.bool_]:
    """The responses to items with their own time, or all responses where no item has one."""
    counted = counted_cells(model)
    timed = counted & model.informed_items[model.cells.item]
    return timed if timed.any() else counted


@once_per_fit
def guess_extent(posterior: Posterior) -> Extent:
    model, probability = posterior.model, posterior.guess_probability
    assert probability is not None
    cells, counted, rated = model.cells, counted_cells(model), rated_cells(model)
    position, places = _positions(model)
    groupings: list[Grouping] = [
        ((cells.score < 0).astype(np.intp), rated, pd.Index(["guesses", "skips"])),
        (np.zeros_like(cells.item), rated, pd.Index(["disengaged"])),
        (cells.item, counted, pd.Index(model.test.items)),
        (cells.person, counted, pd.Index(model.data.persons)),
        (position.clip(0), rated & (position >= 0), places),
    ]
    active = counted & (probability > NEGLIGIBLE)
    part, draws = on_cells(model, active), 0
    moments = [np.zeros((3, len(names))) for *_, names in groupings]
    members = [(group[active][chosen[active]], chosen[active]) for group, chosen, _ in groupings]
    for values in joint_draws(posterior, DRAWS):
        drawn, draws = cell_log_likelihood(part, values)[1], draws + 1
        for sums, (group, chosen) in zip(moments, members, strict=True):
            own = np.asarray(drawn)[chosen]
            expected = np.bincount(group, own, sums.shape[1])
            sums += expected, expected**2, np.bincount(group, own * (1 - own), sums.shape[1])

    tables = []
    for (first, second, within), (group, chosen, names) in zip(moments, groupings, strict=True):
        variance = (second - first**2 / draws) / max(draws - 1, 1) + within / draws
        count, total = (np.bincount(group[chosen], x, len(names)) for x in (None, probability[chosen]))
        tables.append(_shares(total, variance, count if tables else np.full(2, rated.sum())).set_axis(names))
    return Extent(pd.concat(tables[:2]).drop("skips"), *tables[2:])


def _shares(total: NDArray, variance: NDArray, count: NDArray) -> pd.DataFrame:
    """From the mean and variance of a number of responses, out of `count`."""
    share = ratio(total, count)
    mean = share.clip(1e-9, 1 - 1e-9)
    size = np.maximum(ratio(mean * (1 - mean) * count**2.0, np.maximum(variance, 1e-6)) - 1, 1e-3)
    lower, upper = (
        ratio(np.round(count * betaincinv(mean * size, (1 - mean) * size, end)), count)
        for end in (0.025, 0.975)
    )
    ends = {"lower": np.minimum(lower, share), "upper": np.maximum(upper, share)}
    return pd.DataFrame({"responses": count, "share": share} | ends)


def _positions(model: Model) -> tuple[NDArray, pd.Index]:
    """Each cell's group of positions, or -1, and their names."""
    cells, known = model.cells, model.data.positions
    position = np.full(len(cells.item), np.nan) if known is None else known[cells.person, cells.item]
    distinct = np.unique(position[np.isfinite(position)])
    width = max(-(-len(distinct) // MOST_POSITIONS), 1)
    ends = (distinct[k : k + width][[0, -1]] for k in range(0, len(distinct), width))
    names = [f"{first:.4g}" if first == last else f"{first:.4g}-{last:.4g}" for first, last in ends]
    return np.where(np.isfinite(position), np.searchsorted(distinct, position) // width, -1), pd.Index(names)
