"""The figures of a comparison: items and testlets, as in Figure 3 of Jin et al., and persons."""

from itertools import cycle
from pathlib import Path
from string import ascii_lowercase

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from irt_rg.present import figures
from irt_rg.present.figures import figure_style, new_figure, save_figure, short_label

_PANELS = {
    "b": "Difficulty, b",
    "beta": "Time intensity, beta",
    "alpha": "Time discrimination, alpha",
    "a": "Discrimination, a",
    "ratio_gamma": "Testlet effect on accuracy, var_gamma / var_theta",
    "ratio_lambda": "Testlet effect on time, var_lambda / var_tau",
}
_TRAITS = {"theta": "Ability, theta", "tau": "Speed, tau"}
_COLOURS = (figures.BLUE, figures.ORANGE, figures.GREEN, figures.PURPLE, figures.SKY, figures.AMBER)
_MOST_LABELS = 60
_MOST_PERSONS = 5000


def write_comparison_figures(parameters: pd.DataFrame, persons: pd.DataFrame, folder: Path) -> None:
    with figure_style():
        save_figure(item_figure(parameters), folder / "items")
        if figure := person_figure(persons):
            save_figure(figure, folder / "persons")


def item_figure(parameters: pd.DataFrame) -> Figure:
    """A row for each kind of item parameter, and a last one that the testlet effects share."""
    present = [name for name in _PANELS if (parameters["parameter"] == name).any()]
    testlets = [name for name in present if name.startswith("ratio_")]
    layout = [[name, name] for name in present if name not in testlets]
    layout += [[testlets[0], testlets[-1]]] if testlets else []
    figure = new_figure(9, 0.4 + 2.2 * len(layout))
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    looks = zip(parameters["model"].unique(), cycle(_COLOURS), cycle("osD^vP*"), strict=False)
    styles = {model: {"color": colour, "marker": marker} for model, colour, marker in looks}
    for letter, name in zip(ascii_lowercase, present, strict=False):
        _draw_estimates(panels[name], parameters[parameters["parameter"] == name], styles)
        panels[name].set_title(f"({letter}) {_PANELS[name]}")
    handles = [Line2D([], [], linestyle="", **style) for style in styles.values()]  # type: ignore[arg-type]
    labels = [short_label(model, 32) for model in styles]
    figure.legend(
        handles, labels, loc="outside upper center", ncols=4, title="Posterior mean and 95% interval"
    )
    return figure


def person_figure(persons: pd.DataFrame) -> Figure | None:
    """Each fit's estimates against the first fit's. None if they share no person."""
    shared = persons[persons["difference"].notna() & persons["parameter"].isin(_TRAITS)]
    if shared.empty:
        return None
    models, traits = list(shared["model"].unique()), list(shared["parameter"].unique())
    figure = new_figure(3.6 * len(traits), 3.4 * len(models))
    for (model, trait), rows in shared.groupby(["model", "parameter"], sort=False):
        axes = figure.add_subplot(
            len(models), len(traits), models.index(model) * len(traits) + traits.index(trait) + 1
        )
        shown = rows.sample(min(len(rows), _MOST_PERSONS), random_state=0)
        axes.scatter(shown["reference_mean"], shown["mean"], s=6, alpha=0.4, linewidths=0, rasterized=True)
        axes.axline((0, 0), slope=1, color=figures.GREY, linewidth=0.8)
        sample = f" ({len(shown):,} of {len(rows):,} persons)" if len(shown) < len(rows) else ""
        axes.set_title(_TRAITS[str(trait)] + sample)
        axes.set(xlabel=short_label(persons["model"].iloc[0], 40), ylabel=short_label(str(model), 40))
    return figure


def _draw_estimates(axes: Axes, rows: pd.DataFrame, styles: dict[str, dict]) -> None:
    position, labels = pd.factorize(rows["label"])
    size = 4 if len(labels) <= _MOST_LABELS else 2
    for k, (model, style) in enumerate(styles.items()):
        own = (rows["model"] == model).to_numpy()
        x = position[own] + 0.5 * ((k + 0.5) / len(styles) - 0.5)
        axes.vlines(x, rows["q2.5"][own], rows["q97.5"][own], color=style["color"], linewidth=0.6)
        axes.plot(x, rows["mean"][own], linestyle="", markersize=size, **style)
    ticks = range(0, len(labels), -(-len(labels) // _MOST_LABELS))
    axes.set_xticks(ticks, [short_label(labels[tick], 12) for tick in ticks], rotation=90, fontsize=7)
    axes.set_xlim(-0.7, len(labels) - 0.3)
    axes.grid(axis="y")
