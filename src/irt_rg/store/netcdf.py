"""posterior.nc, in ArviZ's layout.

NetCDF-4 is HDF5 with dimension scales, and h5py writes it in a tenth of the time that xarray would take.
"""

import io
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from irt_rg import __version__
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

GUESS_FIELDS = ("guess_probability", "timed_guess_probability")


def as_netcdf(posterior: Posterior) -> io.BytesIO:
    """The file in memory, since HDF5 does not recover from a full disk."""
    model, buffer = posterior.model, io.BytesIO()
    with h5py.File(buffer, "w", track_order=True) as file:
        file.attrs.update(inference_library="irt-rg", inference_library_version=__version__)
        length = posterior.draws["b"].shape[1]
        _write_draws(file, "posterior", model, posterior.draws, np.arange(length))
        _write_draws(file, "persons", model, posterior.person_draws, posterior.person_draw_index)
        if model.guesses:
            group = file.create_group("guesses", track_order=True)
            _add_dimension(group, "cell", np.arange(len(model.cells.item), dtype=np.int32))
            columns = {"person_index": model.cells.person, "item_index": model.cells.item}
            for name, column in (columns | {name: getattr(posterior, name) for name in GUESS_FIELDS}).items():
                _add_variable(group, name, ("cell",), column)
    buffer.seek(0)
    return buffer


def read_netcdf(path: Path, model: Model) -> dict[str, Any]:
    """The fields of a `Posterior` that the file holds. Raises OSError or KeyError if it is damaged."""
    table = parameters(model)
    # Through a stream, HDF5 takes no lock, and does not clash with ArviZ's handle on the same file.
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        return {
            "draws": {n: file["posterior"][n][()] for n, p in table.items() if not p.is_personal},
            "person_draws": {n: file["persons"][n][()] for n, p in table.items() if p.is_personal},
            "person_draw_index": file["persons"]["draw"][()],
            **{name: file["guesses"][name][()] if model.guesses else None for name in GUESS_FIELDS},
        }


def _write_draws(file: h5py.File, group_name: str, model: Model, draws: Values, index: NDArray) -> None:
    group, table, labels = (
        file.create_group(group_name, track_order=True),
        parameters(model),
        coordinates(model),
    )
    axes = {"chain": np.arange(len(next(iter(draws.values())))), "draw": index}
    axes |= {dim: np.array(labels[dim], h5py.string_dtype()) for name in draws for dim in table[name].dims}
    for dim, values in axes.items():
        _add_dimension(group, dim, values)
    for name, values in draws.items():
        _add_variable(group, name, ("chain", "draw", *table[name].dims), values)
        group[name].attrs["long_name"] = table[name].meaning


def _add_dimension(group: h5py.Group, name: str, coordinate: NDArray) -> None:
    group.create_dataset(name, data=coordinate, track_order=True).make_scale(name)


def _add_variable(group: h5py.Group, name: str, dims: tuple[str, ...], values: NDArray) -> None:
    variable = group.create_dataset(name, data=values, track_order=True)
    for axis, dim in enumerate(dims):
        variable.dims[axis].attach_scale(group[dim])
