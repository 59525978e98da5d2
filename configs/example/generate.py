"""Writes the simulated example beside this file: 300 persons and 12 items, from the MTM-RG."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import NONE, Dataset, Structure
from irt_rg.data.spreadsheet import write_csv
from irt_rg.model.generate import draw_data
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.population import draw_persons
from irt_rg.model.specification import Model, Values, build_model

PERSONS = tuple(f"{number:04}" for number in range(1, 301))
NAMES = [f"q{number:02}" for number in range(1, 13)]
ITEMS = pd.DataFrame(
    {
        "item": NAMES,
        "testlet": [""] * 4 + ["passage"] * 4 + ["chart"] * 4,
        "time": NAMES[:8] + ["chart"] * 4,  # the chart's items share a page, and so one time
        "options": 4,
        "steps": [1, 2, 3, 2, 1, 3, 2, 3, 1, 2, 3, 1],
        "format": ["text", "figure", "text", "text"] + ["text", "text", "figure", "figure"] * 2,
    }
)


def blank_model() -> Model:
    item_page, pages = pd.factorize(ITEMS["time"])
    item_testlet = np.repeat([NONE, 0, 1], 4)
    test = Structure(
        tuple(NAMES), tuple(pages), ("passage", "chart"), item_page, item_testlet, np.full(12, 4.0)
    )
    scores, seconds = np.zeros((len(PERSONS), 12), np.int8), np.ones((len(PERSONS), len(pages)))
    return build_model(Dataset(PERSONS, test, scores, seconds), ModelSettings(name="mtm-rg"))


def population(rng: np.random.Generator) -> Values:
    """Each step adds 0.7 to an item's difficulty, and a figure 0.4."""
    explained = -1.8 + 0.7 * ITEMS["steps"] + 0.4 * (ITEMS["format"] == "figure")
    values = {
        "b": rng.normal(explained, 0.2),
        "pi": np.repeat([0.08, 0.15, 0.12], 4),
        "beta": np.append(rng.normal(3.2 + 0.2 * ITEMS["steps"][:8], 0.1), 4.8),
        "alpha": rng.uniform(1.8, 2.4, 9),
        **{"beta0": 0.9, "alpha0": 2.0, "var_gamma": [0.8, 0.8], "var_lambda": [0.08]},
        **{"var_theta": 1.0, "var_tau": 0.12, "rho": -0.2},
    }
    return {name: np.round(value, 3) for name, value in values.items()}


def truth_table(model: Model, values: Values) -> pd.DataFrame:
    table, labels = parameters(model), coordinates(model)
    rows = [
        (name, label, true)
        for name, value in values.items()
        for label, true in zip(
            labels[table[name].dims[0]] if value.ndim else [""], value.ravel(), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["parameter", "label", "true"])


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    model = blank_model()
    values = population(rng)
    persons = draw_persons(model, values, rng)
    data, _ = draw_data(model, values | persons, rng)
    # Covariates for the examples in the docs: group B tends to be abler, and age is unrelated to anything.
    group = np.where(0.5 * persons["theta"] + rng.logistic(size=len(PERSONS)) > 0, "B", "A")
    tables = {
        "responses": pd.DataFrame(data.scores, columns=NAMES),
        "times": pd.DataFrame(np.round(data.seconds, 1), columns=model.test.pages),
        "persons": pd.DataFrame({"group": group, "age": rng.integers(15, 20, len(PERSONS))}),
    }
    for name, table in tables.items():
        table.insert(0, "id", PERSONS)
        write_csv(table, folder / f"{name}.csv")
    write_csv(ITEMS, folder / "items.csv")
    features = {"intercept": 1, "steps": ITEMS["steps"], "figure": (ITEMS["format"] == "figure").astype(int)}
    write_csv(pd.DataFrame({"item": NAMES, **features}), folder / "features.csv")
    write_csv(truth_table(model, values), folder / "truth.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
