"""The scatterplot of Rasch against LLTM difficulties."""

import numpy as np
from matplotlib.figure import Figure

from irt_rg.analysis.difficulty.analysis import Z95, Analysis
from irt_rg.present.figures import BLUE, GREY, LIGHT_GREY, figure_style, new_figure, short_label

NAMED_ITEMS = 5  # those that the features predict worst
MAX_ERROR_BARS = 100


def difficulty_scatter(analysis: Analysis) -> Figure:
    items = analysis.items.dropna(subset=["b_rasch", "b_lltm"])
    x, y = items["b_lltm"].to_numpy(), items["b_rasch"].to_numpy()
    few = len(items) <= MAX_ERROR_BARS
    margin = Z95 * items["se_rasch"].to_numpy() * few
    low, high = min(x.min(), (y - margin).min()), max(x.max(), (y + margin).max())
    limits = (low - 0.1 - 0.05 * (high - low), high + 0.1 + 0.05 * (high - low))
    with figure_style():
        figure = new_figure(5, 5)
        axes = figure.subplots()
        axes.plot(limits, limits, color=GREY, linewidth=0.8, linestyle="--")
        axes.vlines(x, y - margin, y + margin, color=LIGHT_GREY, linewidth=1.5)
        axes.scatter(x, y, s=18 if few else 8, color=BLUE, linewidth=0, zorder=3)
        for row in np.argsort(-np.abs(y - x))[:NAMED_ITEMS]:
            # A name points away from the diagonal, and so from the other items, unless the edge is near.
            along = (x[row] - limits[0]) / (limits[1] - limits[0])
            to_left = along > 0.75 or (along > 0.25 and y[row] > x[row])
            axes.annotate(
                short_label(items["item"].iloc[row], 18),
                (x[row], y[row]),
                xytext=(-4 if to_left else 4, 0),
                textcoords="offset points",
                ha="right" if to_left else "left",
                va="center",
                fontsize=7,
            )
        axes.set(xlim=limits, ylim=limits, title=_title(analysis, len(items)))
        axes.set_xlabel("LLTM difficulty, from the features (higher is harder)")
        axes.set_ylabel("Rasch difficulty" + (", with 95% interval" if few else ""))
    return figure


def _title(analysis: Analysis, shown: int) -> str:
    title = f"{shown} items" + ("" if np.isnan(analysis.correlation) else f", r = {analysis.correlation:.3f}")
    left_out = len(analysis.items) - shown
    return title + (f"; {left_out} with no finite estimate not shown" if left_out else "")
