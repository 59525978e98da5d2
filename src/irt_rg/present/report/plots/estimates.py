"""Parameters with their intervals, and their traces."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from irt_rg.present.figures import BLUE, GREY, ORANGE, short_label
from irt_rg.present.report.plots.axes import PERCENT, label_positions, panels

TRACE_POINTS = 400


def item_rates(rows: pd.DataFrame, timed: NDArray[np.bool_]) -> Figure:
    """The paper's Figure 4a, from the summary's rows for pi."""
    figure, (axes,) = panels(1, 3.4)
    position, size = np.arange(1, len(rows) + 1), 4.5 if len(rows) <= 100 else 2.5
    for chosen, colour, face, label in (
        (timed, ORANGE, ORANGE, "From times and responses"),
        (~timed, GREY, "white", "From responses only"),
    ):
        if chosen.any():
            x, part = position[chosen], rows[chosen]
            axes.vlines(x, part["q2.5"], part["q97.5"], color=colour, linewidth=size / 4, alpha=0.5)
            axes.plot(x, part["mean"], "o", color=colour, markerfacecolor=face, markersize=size, label=label)
    label_positions(axes, list(rows["label"]), "Item")
    axes.set(ylabel="pi", ylim=(0, None))
    axes.yaxis.set_major_formatter(PERCENT)
    axes.grid(axis="y")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def forests(groups: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each title, with a line for each of its rows of the summary."""
    longest = max(map(len, groups.values()))
    figure, all_axes = panels(len(groups), 0.8 + 0.19 * longest, columns=2)
    for axes, (title, rows) in zip(all_axes, groups.items(), strict=True):
        position = np.arange(len(rows))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(position, rows["q2.5"], rows["q97.5"], color=BLUE)
        axes.plot(rows["mean"], position, "o", color=BLUE, markersize=4)
        axes.set_yticks(position, [short_label(label, 28) for label in rows["label"]])
        axes.set(title=title, ylim=(longest - 0.4, -0.6))
        axes.grid(axis="x")
    return figure


def traces(draws: Mapping[str, NDArray]) -> Figure:
    """A panel for each title, from chain x draw."""
    figure, all_axes = panels(len(draws), 1.9)
    for axes, (title, chains) in zip(all_axes, draws.items(), strict=True):
        shown = np.arange(0, chains.shape[1], -(-chains.shape[1] // TRACE_POINTS))
        axes.plot(shown + 1, chains[:, shown].T, linewidth=0.5, alpha=0.8)
        axes.set_title(title, size=8)
        axes.margins(x=0)
        axes.locator_params(nbins=4)
    figure.supxlabel("Kept iteration", size=9)
    return figure
