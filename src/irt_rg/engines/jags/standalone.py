"""A model as the files that the stand-alone `jags` program, or R, reads."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.spreadsheet import write_csv
from irt_rg.engines.jags.nodes import RNG_NAME, initial_nodes, monitored_nodes
from irt_rg.engines.jags.render import render_program, templates
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model

VALUES_PER_LINE = 20


def write_standalone(
    model: Model, folder: Path, seeds: list[np.random.SeedSequence], burn_in: int, iterations: int
) -> None:
    """Write model.jags, data.R, inits1.R and so on, run.jags and key.csv."""
    program, table = render_program(model), parameters(model)
    files = {"model.jags": program.code, "data.R": r_dump(program.data)}
    for chain, seed in enumerate(seeds, start=1):
        files[f"inits{chain}.R"] = (
            r_dump(initial_nodes(model, program, seed)) + f'`.RNG.name` <- "{RNG_NAME}"\n'
        )
    files["run.jags"] = (
        templates()
        .get_template("run.jags.j2")
        .render(
            chains=len(seeds),
            burn_in=burn_in,
            iterations=iterations,
            monitored=[table[name] for name in monitored_nodes(model)],
        )
    )
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    write_csv(node_key(model), folder / "key.csv")


def r_dump(arrays: Mapping[str, NDArray]) -> str:
    """Assignments that both JAGS and R's `source` read, with every digit."""
    return "".join(f"`{name}` <- {_r_value(values)}\n" for name, values in arrays.items())


def node_key(model: Model) -> pd.DataFrame:
    """Each monitored node as JAGS prints it, with its item, page, testlet, feature or person."""
    table, labels = parameters(model), coordinates(model)
    rows = []
    for name in monitored_nodes(model):
        dims = table[name].dims
        effect = model.testlet_effects.get(name)
        present = effect.observed if effect else np.ones([len(labels[dim]) for dim in dims], bool)
        places = np.argwhere(present).tolist()
        for number, place in enumerate(places, start=1):
            names = {dim: labels[dim][index] for dim, index in zip(dims, place, strict=True)}
            person = names.pop("person", "")
            rows.append(
                (f"{name}[{number}]" if len(places) > 1 else name, name, "".join(names.values()), person)
            )
    return pd.DataFrame(rows, columns=["node", "parameter", "label", "person"])


def _r_value(values: NDArray) -> str:
    words = [repr(value).removesuffix(".0").replace("nan", "NA") for value in values.ravel("F").tolist()]
    if values.shape == (1,):
        return words[0]
    lines = (", ".join(words[at : at + VALUES_PER_LINE]) for at in range(0, len(words), VALUES_PER_LINE))
    vector = "c(" + ",\n  ".join(lines) + ")"
    return vector if values.ndim == 1 else f"structure({vector}, .Dim = c{values.shape})"
