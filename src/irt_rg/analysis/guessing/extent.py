"""How much disengagement there is: in the test, and by item, person and position.

A share is that of the responses in this sample. Its mean is from the probabilities that the run averaged,
and its variance from joint draws: that of the expected share, plus that of the indicators given a draw.
Its interval is that of the beta distribution with these moments, to the nearest whole response.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from irt_rg.analysis.draws import joint_draws, once_per_fit
from irt_rg.data.dataset import NONE
from irt_rg.model.behaviours import GUESS, QUICK
from irt_rg.model.grouped import ratio
from irt_rg.model.likelihood import behaviour_probabilities
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior
from irt_rg.results.tables import counted_cells, scored_cells

DRAWS = 120
NEGLIGIBLE = 1e-6  # a cell with a lower probability adds nothing to a variance
MOST_POSITIONS = 20
ONE_FORM = 0.8  # persons who met this share of all items took the same form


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
    model, guess, quick = posterior.model, posterior.guess_probability, posterior.quick_probability
    assert guess is not None
    cells, counted, rated = model.cells, counted_cells(model), rated_cells(model)
    position, places = _positions(model)

    def overall(name: str, probability: NDArray, behaviour: str, among: NDArray) -> _Tally:
        return _Tally(np.where(rated, 0, NONE), [name], probability, behaviour, among)

    test = [overall("guesses", guess, GUESS.name, scored_cells(model))]
    test += [overall("skips", guess, GUESS.name, ~scored_cells(model))] * model.has_skips
    test += [overall("disengaged", guess, GUESS.name, rated)]
    test += [] if quick is None else [overall("quick_solutions", quick, QUICK.name, rated)]
    by = [
        _Tally(np.where(chosen, group, NONE), names, guess, GUESS.name, chosen)
        for group, names, chosen in (
            (cells.item, model.test.items, counted),
            (cells.person, model.data.persons, counted),
            (position, places, rated),
        )
    ]
    active = np.flatnonzero(counted & (guess + (0 if quick is None else quick) > NEGLIGIBLE))
    part = model.on_cells(active)
    for values in joint_draws(posterior, DRAWS):
        probabilities = behaviour_probabilities(part, values)
        for tally in test + by:
            tally.add(active, probabilities)
    return Extent(pd.concat([tally.table() for tally in test]), *(tally.table() for tally in by))


def share_table(total: NDArray, variance: NDArray, count: NDArray) -> pd.DataFrame:
    """Shares with their intervals, from the mean and the variance of a number of responses out of `count`."""
    share = ratio(total, count)
    mean = share.clip(1e-9, 1 - 1e-9)
    size = np.maximum(mean * (1 - mean) * count**2.0 / np.maximum(variance, 1e-6) - 1, 1e-3)
    ends = betaincinv(mean * size, (1 - mean) * size, [[0.025], [0.975]])
    lower, upper = np.round(count * ends) / np.maximum(count, 1)
    columns = {"share": share, "lower": np.minimum(lower, share), "upper": np.maximum(upper, share)}
    return pd.DataFrame({"responses": count} | columns)


def add_effort_interval(persons: pd.DataFrame, disengaged: pd.DataFrame) -> None:
    """From the `share_table` of the persons' disengaged responses."""
    persons["effort_lower"] = np.fmin(1 - disengaged["upper"].to_numpy(), persons["effort"])
    persons["effort_upper"] = np.fmax(1 - disengaged["lower"].to_numpy(), persons["effort"])


class _Tally:
    """How many of each group's cells are `among` some and have a behaviour: its moments over draws."""

    def __init__(
        self, group: NDArray, names: Sequence[str], probability: NDArray, behaviour: str, among: NDArray
    ) -> None:
        self.slot, self.names, self.behaviour, self.among = group - NONE, names, behaviour, among
        self.count, self.mean = (self._sums(x, slice(None)) for x in (None, probability * among))
        self.draws, self.moments = 0, np.zeros((3, len(names)))

    def add(self, cells: NDArray, probabilities: Values) -> None:
        own = probabilities[self.behaviour] * self.among[cells]
        expected = self._sums(own, cells)
        self.moments += expected, expected**2, self._sums(own * (1 - own), cells)
        self.draws += 1

    def table(self) -> pd.DataFrame:
        first, second, within = self.moments / self.draws
        variance = (second - first**2) * self.draws / max(self.draws - 1, 1) + within
        return share_table(self.mean, variance, self.count).set_axis(pd.Index(self.names))

    def _sums(self, weights: NDArray | None, cells: NDArray | slice) -> NDArray:
        return np.bincount(self.slot[cells], weights, len(self.names) + 1)[1:]


def _positions(model: Model) -> tuple[NDArray, list[str]]:
    """Each cell's group of positions, or NONE, and their names. On one form, the items' order will serve."""
    cells, known = model.cells, model.data.positions
    listed = cells.item + (1.0 if len(cells.item) > ONE_FORM * model.data.scores.size else np.nan)
    position = listed if known is None else known[cells.person, cells.item]
    distinct = np.unique(position[np.isfinite(position)])
    width = max(-(-len(distinct) // MOST_POSITIONS), 1)
    ends = (distinct[k : k + width][[0, -1]] for k in range(0, len(distinct), width))
    names = [f"{first:.4g}" if first == last else f"{first:.4g}-{last:.4g}" for first, last in ends]
    return np.where(np.isfinite(position), np.searchsorted(distinct, position) // width, NONE), names
