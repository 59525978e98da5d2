"""Figures with a point for each person."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from irt_rg.present.figures import BLUE, GREY, LIGHT_GREY, ORANGE
from irt_rg.present.report.plots.axes import PERCENT, panels

MOST_POINTS = 4000


def guess_shares(share: NDArray, theta: NDArray, label: str) -> Figure:
    figure, (left, right) = panels(2, 2.9)
    known = share[np.isfinite(share)]
    left.stairs(*np.histogram(known, 25, (0, max(known.max(), 0.01))), fill=True, color=ORANGE)
    left.set(xlabel=label, ylabel="Persons")
    left.xaxis.set_major_formatter(PERCENT)
    right.plot(*_thinned(theta, share), color=ORANGE, **_dots(len(theta)))
    right.set(xlabel="Ability (theta)", ylabel=label)
    right.yaxis.set_major_formatter(PERCENT)
    return figure


def score_shifts(theta: NDArray, shift: NDArray, share: NDArray, label: str) -> Figure:
    figure, (left, right) = panels(2, 2.9)
    for axes, x, name in ((left, share, label), (right, theta, "The model's score (theta)")):
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(*_thinned(x, shift), color=BLUE, **_dots(len(shift)))
        axes.set(xlabel=name, ylabel="Shift in theta (logits)")
    left.xaxis.set_major_formatter(PERCENT)
    return figure


def standard_errors(traits: Mapping[str, tuple[NDArray, NDArray]], apart: NDArray, label: str) -> Figure:
    """Each trait's posterior SD against its mean; the persons set `apart` get the other colour."""
    figure, all_axes = panels(len(traits), 2.8)
    for axes, (name, (estimate, error)) in zip(all_axes, traits.items(), strict=True):
        x, y, marked = _thinned(estimate, error, apart)
        axes.plot(x[~marked], y[~marked], color=BLUE, **_dots(len(x)))
        axes.plot(x[marked], y[marked], color=ORANGE, **_dots(len(x)))
        axes.set(xlabel=name, ylabel="Standard error", ylim=(0, 1.08 * y.max()))
    if apart.any():
        for colour, name in ((ORANGE, label), (BLUE, "Others")):
            all_axes[0].plot([], [], "o", markersize=4, color=colour, label=name)
        figure.legend(loc="outside upper right", ncols=2)
    return figure


def p_values(columns: Mapping[str, NDArray], level: float) -> Figure:
    figure, all_axes = panels(len(columns), 2.2)
    edges = np.arange(0, 1 + level / 2, level)
    for axes, (name, p) in zip(all_axes, columns.items(), strict=True):
        counts = np.histogram(p[np.isfinite(p)], edges)[0]
        axes.stairs(counts, edges, fill=True, color=LIGHT_GREY)
        axes.stairs(counts[:1], edges[:2], fill=True, color=ORANGE)
        axes.set(xlabel=name, ylabel="Persons", xlim=(0, 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _thinned(*columns: NDArray) -> list[NDArray]:
    """The same random sample of each column, where there are too many points to see."""
    rows = np.random.default_rng(0).permutation(len(columns[0]))[:MOST_POINTS]
    return [column[rows] for column in columns]


def _dots(count: int) -> dict[str, Any]:
    """Rasterised, to keep the page small."""
    opacity = float(np.clip(400 / count, 0.3, 0.8))
    return {"marker": "o", "linestyle": "", "markersize": 3, "mew": 0, "alpha": opacity, "rasterized": True}
