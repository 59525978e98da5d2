"""A study's figures, from its tables."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irt_rg.present.figures import GREY, figure_style, new_figure, save_figure, short_label

NOMINAL = 0.95
PANELS_IN_A_ROW = 5
TALLEST = 60  # inches
LINE_STYLES = ("-", "--", ":", "-.")


def write_figures(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir()
    with figure_style():
        if "families" in tables:
            families = tables["families"][tables["families"]["format"] == "all"]
            for measure, title in _FAMILY_TITLES.items():
                if not (rows := families.dropna(subset=measure)).empty:
                    save_figure(_family_figure(rows, measure, title), folder / measure)
        if "recovery" in tables and not (rows := tables["recovery"].dropna(subset="power")).empty:
            save_figure(_power_figure(rows), folder / "power")
        if "outcomes" in tables:
            save_figure(_outcome_figure(tables["outcomes"]), folder / "outcomes")
        if "persons" in tables:
            save_figure(_person_figure(tables["persons"]), folder / "persons")


_FAMILY_TITLES = {
    "bias": "Bias: mean and range",
    "rmse": "RMSE: mean and range",
    "coverage": "Coverage of 95% intervals, with two Monte Carlo errors",
}


def _family_figure(families: pd.DataFrame, measure: str, title: str) -> Figure:
    if measure == "coverage":
        low, high = ((families[measure] + k * families["coverage_mcse"]).clip(0, 1) for k in (-2, 2))
    else:
        low, high = families[f"{measure}_min"], families[f"{measure}_max"]
    rows = families.assign(panel=families["parameter"], value=families[measure], low=low, high=high)
    return _dot_panels(rows, title, NOMINAL if measure == "coverage" else 0.0)


def _power_figure(recovery: pd.DataFrame) -> Figure:
    low, high = ((recovery["power"] + k * recovery["power_mcse"]).clip(0, 1) for k in (-2, 2))
    panel = recovery["parameter"] + ": " + recovery["label"]
    rows = recovery.assign(panel=panel, value=recovery["power"], low=low, high=high)
    return _dot_panels(
        rows, "Share of 95% intervals that exclude 0, with two Monte Carlo errors", 1 - NOMINAL
    )


def _outcome_figure(outcomes: pd.DataFrame) -> Figure:
    low, high = (outcomes["mean"] + k * outcomes["mean_mcse"] for k in (-2, 2))
    rows = outcomes.assign(panel=outcomes["outcome"], value=outcomes["mean"], low=low, high=high)
    return _dot_panels(rows, "Outcomes: the mean, with two Monte Carlo errors", 0.0)


def _dot_panels(rows: pd.DataFrame, title: str, reference: float) -> Figure:
    """A panel for each parameter, with a line in it for each model in each condition."""
    line, cells = pd.factorize(pd.MultiIndex.from_frame(rows[["condition", "model"]]))
    rows = rows.assign(line=line, colour=[f"C{k}" for k in pd.factorize(rows["model"])[0]])
    panels = rows.groupby("panel", sort=False)
    across = min(len(panels), PANELS_IN_A_ROW)
    down = math.ceil(len(panels) / across)
    figure = new_figure(2.5 + 1.8 * across, min(0.4 + down * (0.7 + 0.18 * len(cells)), TALLEST))
    figure.suptitle(f"{title} ({_replications(rows)})")
    names = [f"{short_label(condition, 40)}: {short_label(model)}" for condition, model in cells]
    for index, (name, part) in enumerate(panels):
        axes = figure.add_subplot(down, across, index + 1)
        axes.axvline(reference, color=GREY, linewidth=0.6)
        axes.hlines(part["line"], part["low"], part["high"], part["colour"].tolist())
        axes.scatter(part["value"], part["line"], s=14, c=part["colour"].tolist(), zorder=3)
        axes.set(title=short_label(str(name), 28), ylim=(len(cells) - 0.5, -0.5), yticks=[])
        axes.locator_params(axis="x", nbins=3)
        if index % across == 0:
            axes.set_yticks(range(len(cells)), names)
    return figure


def _person_figure(persons: pd.DataFrame) -> Figure:
    """Correlation, bias and standard error of theta and tau: across groups, or else across conditions."""
    persons = persons[persons["parameter"].isin(["theta", "tau"])]
    if by_group := not persons["pooled"].all():
        persons = persons[~persons["pooled"]]
    series = persons["model"]
    if by_group and persons["condition"].nunique() > 1:
        series = persons["condition"] + ": " + series
    persons = persons.assign(x=persons["group" if by_group else "condition"], series=series)
    traits = persons["parameter"].unique()
    measures = {"correlation": "Correlation with the true", "bias": "Bias of", "se": "Standard error of"}
    figure = new_figure(1 + 3.2 * len(traits), 7.5)
    figure.suptitle(f"Person estimates by {'group' if by_group else 'condition'} ({_replications(persons)})")
    grid = figure.subplots(len(measures), len(traits), sharex=True, squeeze=False)
    for letter, ((row, column), axes) in zip("abcdef", np.ndenumerate(grid), strict=False):
        measure, trait = list(measures)[row], traits[column]
        axes.set_title(f"({letter}) {measures[measure]} {trait}")
        _draw_series(axes, persons, trait, measure)
    names = [short_label(name, 40) for name in persons["series"].unique()]
    figure.legend(grid[0, 0].containers, names, loc="outside lower center", ncols=min(len(names), 3))
    return figure


def _draw_series(axes: Axes, persons: pd.DataFrame, trait: str, measure: str) -> None:
    places = pd.Index(persons["x"].unique())
    for index, (_, series) in enumerate(persons.groupby("series", sort=False)):
        part = series[series["parameter"] == trait]
        style: dict[str, Any] = {
            "color": f"C{index}",
            "linestyle": LINE_STYLES[index // 6 % 4],
            "marker": "o",
            "markersize": 3,
        }
        axes.errorbar(places.get_indexer(part["x"]), part[measure], 2 * part[f"{measure}_mcse"], **style)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, places)) > 30 else {}
    axes.set_xticks(range(len(places)), [short_label(place, 40) for place in places], **slanted)


def _replications(table: pd.DataFrame) -> str:
    fewest, most = table["replications"].min(), table["replications"].max()
    return f"replications: {most}" if fewest == most else f"replications: {fewest} to {most}"
