"""The draws in ArviZ's layout, as posterior.nc holds them."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from irt_rg import __version__
from irt_rg.model.parameters import coordinates, parameters, with_derived
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

# Of a `Posterior`, for each of `model.cells`.
CELL_FIELDS = ("guess_probability", "timed_guess_probability", "quick_probability")


def as_datatree(posterior: Posterior) -> xr.DataTree:
    model, every_draw = posterior.model, np.arange(posterior.draws["b"].shape[1])
    groups = {
        "/": xr.Dataset(attrs={"inference_library": "irt-rg", "inference_library_version": __version__}),
        "posterior": _draws(model, posterior.draws, every_draw),
        "persons": _draws(model, posterior.person_draws, posterior.person_draw_index),
    }
    if posterior.sample_stats:
        series = {name: (("chain", "draw"), values) for name, values in posterior.sample_stats.items()}
        groups["sample_stats"] = xr.Dataset(
            series, {dim: groups["posterior"][dim] for dim in ("chain", "draw")}
        )
    columns = {name: column for name in CELL_FIELDS if (column := getattr(posterior, name)) is not None}
    if columns:
        columns = {"person_index": model.cells.person, "item_index": model.cells.item} | columns
        cells = {"cell": np.arange(len(model.cells.item), dtype=np.int32)}
        groups["guesses"] = xr.Dataset({name: ("cell", column) for name, column in columns.items()}, cells)
    return xr.DataTree.from_dict(groups)


def write_netcdf(posterior: Posterior, path: Path) -> None:
    """By way of memory, since HDF5 does not recover from a full disk."""
    path.write_bytes(as_datatree(posterior).to_netcdf(engine="h5netcdf"))


def read_netcdf(path: Path, model: Model) -> dict[str, Any]:
    """The fields of a `Posterior` that the file holds, with any derived parameter that is newer than it."""
    # Through a stream, HDF5 takes no lock, and does not clash with ArviZ's handle on the same file.
    with path.open("rb") as stream, xr.open_datatree(stream, engine="h5netcdf") as tree:
        saved = {key: {str(n): v.values for n, v in group.variables.items()} for key, group in tree.items()}
    table, draws = parameters(model), with_derived(model, saved["posterior"]) | saved["posterior"]
    return {
        "draws": {name: draws[name] for name, p in table.items() if not p.is_personal},
        "person_draws": {name: saved["persons"][name] for name, p in table.items() if p.is_personal},
        "person_draw_index": saved["persons"]["draw"],
        "sample_stats": {name: v for name, v in saved.get("sample_stats", {}).items() if v.ndim == 2},
        **{name: saved.get("guesses", {}).get(name) for name in CELL_FIELDS},
    }


def _draws(model: Model, draws: Values, index: NDArray) -> xr.Dataset:
    table, labels = parameters(model), coordinates(model)
    axes = {"chain": np.arange(len(next(iter(draws.values())))), "draw": index}
    axes |= {dim: np.array(labels[dim], str) for name in draws for dim in table[name].dims}
    return xr.Dataset(
        {
            n: (("chain", "draw", *table[n].dims), v, {"long_name": table[n].meaning})
            for n, v in draws.items()
        },
        axes,
    )
