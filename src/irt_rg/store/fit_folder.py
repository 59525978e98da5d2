"""A fit's folder: written from a `Posterior`, and read back into one."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from irt_rg.config.fit import FitConfig
from irt_rg.config.load import load_config
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.yaml_file import read_yaml
from irt_rg.data.export import write_dataset
from irt_rg.data.load import load_dataset
from irt_rg.data.spreadsheet import read_csv, write_csv
from irt_rg.engines.jags.render import render_model
from irt_rg.engines.sampling.state import State, named, part, read_state, write_state
from irt_rg.errors import InputError
from irt_rg.model.fingerprint import data_fingerprint
from irt_rg.model.specification import build_model
from irt_rg.results.result import Posterior
from irt_rg.results.summary import summarise
from irt_rg.results.tables import PROBABILITY_FORMAT, guess_table, item_table
from irt_rg.store.migrations import FORMAT, current_chain, current_run, refuse_newer
from irt_rg.store.netcdf import read_netcdf, write_netcdf

READ_BACK = ("summary.csv", "persons.csv", "posterior.nc")  # run.json holds their hashes
CHAINS = "chains.npz"  # needed only to extend the fit


def write_fit(posterior: Posterior, sampler: SamplerSettings, folder: Path) -> None:
    model = posterior.model
    write_dataset(model.recorded, model.settings, sampler, folder)
    (folder / "model.jags").write_text(render_model(model), encoding="utf-8")
    write_csv(posterior.summary, folder / "summary.csv")
    write_csv(item_table(posterior), folder / "items.csv", "%.6g")
    write_csv(posterior.persons, folder / "persons.csv")
    write_csv(guess_table(model, posterior.guess_probability), folder / "guesses.csv", PROBABILITY_FORMAT)
    write_netcdf(posterior, folder / "posterior.nc")
    if posterior.chain_states:
        chains = [named(str(k), state) for k, state in enumerate(posterior.chain_states)]
        write_state({key: array for chain in chains for key, array in chain.items()}, folder / CHAINS)
    run = {"format": FORMAT} | posterior.run
    run["config"] = read_yaml(folder / "config.yaml")  # so that the user may edit that file for a rerun
    run["fingerprint"] = data_fingerprint(model)
    hashed = [name for name in (*READ_BACK, CHAINS) if (folder / name).exists()]
    run["output_hashes"] = {name: _hash(folder / name) for name in hashed}
    text = json.dumps(run, indent=2, ensure_ascii=False)
    (folder / "run.json").write_text(text + "\n", encoding="utf-8")


def read_fit(folder: Path) -> tuple[Posterior, FitConfig]:
    written = _read_run(folder)
    with _reading(folder, "run.json"):
        run = current_run(written)
        settings, known_data, hashes = dict(run["config"]), run["fingerprint"], dict(run["output_hashes"])
        states = _read_chains(folder / CHAINS, written)
    with _reading(folder, "data"):
        config = load_config(settings, folder=folder)
        model = build_model(load_dataset(config), config.model)
        if data_fingerprint(model) != known_data:
            raise ValueError("these are not the data that were fitted")
    for name in READ_BACK:
        with _reading(folder, name):
            if _hash(folder / name) != hashes[name]:
                raise ValueError("it has changed since the fit wrote it")
    with _reading(folder, "posterior.nc"):
        saved = read_netcdf(folder / "posterior.nc", model)
    summary = read_csv(folder / "summary.csv", ["parameter", "label"])
    if list(summary["parameter"].unique()) != list(saved["draws"]):  # another version derived others
        summary = summarise(model, saved["draws"])
    persons = read_csv(folder / "persons.csv", ["person"])
    return Posterior(model, summary=summary, persons=persons, run=run, chain_states=states, **saved), config


def _read_run(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the --out folder of `irt-rg fit`.")
    if not (folder / "run.json").is_file():
        inner = sorted(str(path.parent) for path in folder.glob("[!.]*/run.json"))
        advice = (
            f"Name one inside it: {', '.join(inner)}" if inner else "Name the --out folder of `irt-rg fit`"
        )
        raise InputError(f"{folder} is not a fit: it has no run.json. {advice}.")
    with _reading(folder, "run.json"):
        run: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
        found = int(run["format"])
    refuse_newer(folder, found)
    if "dic" not in run:
        raise InputError(f"{folder} is not a fit: its run.json is not one that `irt-rg fit` wrote.")
    return run


def _read_chains(path: Path, run: dict[str, Any]) -> tuple[State, ...]:
    if not path.is_file() or _hash(path) != run["output_hashes"].get(CHAINS):
        return ()
    states = read_state(path)
    return tuple(current_chain(part(states, str(k)), run) for k in range(run["chains"]))


@contextmanager
def _reading(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else getattr(error, "strerror", None)
        raise InputError(
            f"{folder / name} is damaged: {str(reason or error).rstrip('.')}. "
            "Restore it from a copy, or run the fit again."
        ) from error


def _hash(path: Path) -> str:
    """Blind to line ends, which git and some copying tools change."""
    content = path.read_bytes()
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if path.suffix == ".csv" else content).hexdigest()
