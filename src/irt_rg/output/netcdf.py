"""posterior.nc, in ArviZ's layout, without the second that ArviZ or xarray would take to import."""

import io
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

from irt_rg import __version__
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model, Values
from irt_rg.posterior.result import Posterior

GUESS_FIELDS = ("guess_probability", "timed_guess_probability")


def as_netcdf(posterior: Posterior) -> io.BytesIO:
    """The file in memory, since HDF5 does not recover from a full disk."""
    model, buffer = posterior.model, io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        file.attrs.update(inference_library="irt-rg", inference_library_version=__version__)
        length = posterior.draws["b"].shape[1]
        _write_draws(file.create_group("posterior"), model, posterior.draws, np.arange(length))
        _write_draws(file.create_group("persons"), model, posterior.person_draws, posterior.person_draw_index)
        if model.guesses:
            group = file.create_group("guesses")
            group.dimensions["cell"] = len(model.cells.item)
            columns = {"person_index": model.cells.person, "item_index": model.cells.item}
            for name, column in (columns | {name: getattr(posterior, name) for name in GUESS_FIELDS}).items():
                group.create_variable(name, ("cell",), data=column)
    buffer.seek(0)
    return buffer


def read_netcdf(path: Path, model: Model) -> dict[str, Any]:
    """The fields of a `Posterior` that the file holds. Raises OSError or KeyError if it is damaged."""
    table = parameters(model)
    with h5py.File(path, "r", locking=False) as file:
        return {
            "draws": {n: file["posterior"][n][()] for n, p in table.items() if not p.is_personal},
            "person_draws": {n: file["persons"][n][()] for n, p in table.items() if p.is_personal},
            "person_draw_index": file["persons"]["draw"][()],
            **{name: file["guesses"][name][()] if model.guesses else None for name in GUESS_FIELDS},
        }


def _write_draws(group: h5netcdf.Group, model: Model, draws: Values, index: NDArray) -> None:
    table, labels = parameters(model), coordinates(model)
    axes = {"chain": np.arange(len(next(iter(draws.values())))), "draw": index}
    axes |= {dim: np.array(labels[dim], object) for name in draws for dim in table[name].dims}
    for dim, values in axes.items():
        group.dimensions[dim] = len(values)
        dtype = h5py.string_dtype() if values.dtype == object else values.dtype
        group.create_variable(dim, (dim,), dtype, data=values)
    for name, values in draws.items():
        variable = group.create_variable(name, ("chain", "draw", *table[name].dims), data=values)
        variable.attrs["long_name"] = table[name].meaning
