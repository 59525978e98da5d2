"""A fit for ArviZ: its draws, and two groups that are computed when they are first used."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.core import indexing

from irt_rg.config.integration import CompareSettings
from irt_rg.data.dataset import Dataset
from irt_rg.model.generate import draw_data
from irt_rg.model.population import draw_persons
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior
from irt_rg.store.netcdf import as_datatree

LOO_DRAWS, REPLICATES = 200, 40  # of each chain


def full_datatree(posterior: Posterior) -> xr.DataTree:
    model, tree = posterior.model, as_datatree(posterior).copy(deep=True)
    has_data = np.union1d(model.cells.person, model.shared_times.person)
    persons = np.array(model.data.persons)[has_data]
    observed = _by_person(model, model.data, has_data)

    def on_demand(names: list[str], most: int, compute: Callable[[Values], Values]) -> xr.Dataset:
        chains, length = posterior.draws["b"].shape[:2]
        used = np.linspace(0, length - 1, min(most, length)).astype(int)
        computed = cache(lambda: compute({name: x[:, used] for name, x in posterior.draws.items()}))
        shape, axes = (
            (chains, len(used), len(persons)),
            {"chain": range(chains), "draw": used, "person": persons},
        )
        arrays = {name: indexing.LazilyIndexedArray(_Lazy(computed, name, shape)) for name in names}
        return xr.Dataset({name: xr.Variable(list(axes), array) for name, array in arrays.items()}, axes)

    tree["log_likelihood"] = on_demand(["data"], LOO_DRAWS, partial(_log_likelihood, model))
    tree["posterior_predictive"] = on_demand(
        list(observed), REPLICATES, partial(_replicates, model, has_data)
    )
    tree["observed_data"] = xr.Dataset(
        {name: ("person", x) for name, x in observed.items()}, {"person": persons}
    )
    return tree


class _Lazy(xr.backends.BackendArray):
    def __init__(self, computed: Callable[[], Values], name: str, shape: tuple[int, ...]) -> None:
        self.computed, self.name, self.shape, self.dtype = computed, name, shape, np.dtype(float)

    def __getitem__(self, key: Any) -> NDArray:
        values = np.asarray(self.computed()[self.name], float).reshape(self.shape)
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, values.__getitem__
        )


def _log_likelihood(model: Model, draws: Values) -> Values:
    from irt_rg.analysis.loo import loo_by_person

    every_draw = CompareSettings(draws=len(draws["b"]) * LOO_DRAWS)
    return {"data": loo_by_person(model, draws, every_draw).log_likelihood}


def _replicates(model: Model, who: NDArray, draws: Values) -> Values:
    """Of new persons from the fitted population, who meet the items that the real ones did."""
    rng, replicates = np.random.default_rng(0), []
    for at in np.ndindex(draws["b"].shape[:2]):
        values = {name: np.asarray(x[at]) for name, x in draws.items()}
        data = draw_data(model, values | draw_persons(model, values, rng), rng)[0]
        replicates.append(_by_person(model, data, who))
    return {name: np.array([each[name] for each in replicates]) for name in replicates[0]}


def _by_person(model: Model, data: Dataset, who: NDArray) -> Values:
    totals = {"total_score": np.maximum(data.scores[who], 0).sum(axis=1, dtype=float)}
    if model.settings.times and data.seconds is not None:
        totals["total_minutes"] = np.nansum(data.seconds[who], axis=1) / 60
    return totals
