"""Groups' disengagement and means."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from irt_rg.present.figures import AMBER, BLUE, GREY, ORANGE, new_figure, short_label

MOST_DRAWN = 60


def groups_figure(table: pd.DataFrame, by: str, scaled: bool) -> Figure:
    """A row for each group, or for the largest ones. Lines are 95% intervals."""
    title = short_label(by, 40) + (f" (the {MOST_DRAWN} largest groups)" if len(table) > MOST_DRAWN else "")
    table = table.nlargest(MOST_DRAWN, "persons").sort_index()
    rows, has_shares = np.arange(len(table)), bool(table["disengaged"].notna().any())
    figure = new_figure(7.5, 1.5 + 0.24 * max(len(table), 3))
    all_axes = figure.subplots(1, 1 + has_shares, sharey=True, squeeze=False)[0]
    first, means = all_axes[0], all_axes[-1]
    if has_shares:
        first.barh(rows, table["guessing"], 0.6, color=ORANGE, label="Rapid guesses")
        if table["skips"].notna().any():
            first.barh(rows, table["skips"], 0.6, table["guessing"], color=AMBER, label="Rapid skips")
        first.errorbar(table["disengaged"], rows, xerr=1.96 * table["disengaged_se"], fmt="none", color=GREY)
        first.set(xlabel="Share of responses", xlim=(0, None))
        first.xaxis.set_major_formatter(PercentFormatter(1))
    series = [("unadjusted", "Unadjusted mean", GREY, 0.15)]
    if table["adjustment"].notna().any():
        series.insert(0, ("mean", "Allowing for disengagement", BLUE, -0.15))
    for name, label, colour, offset in series:
        means.hlines(rows + offset, table[f"{name}_lower"], table[f"{name}_upper"], color=colour)
        means.plot(table[name], rows + offset, "o", markersize=4, color=colour, label=label)
    means.set_xlabel(f"Mean {'score' if scaled else 'ability (logits)'}, with its 95% interval")
    means.grid(axis="x")
    first.set_yticks(rows, map(short_label, table["group"]))
    first.set(ylim=(len(table) - 0.4, -0.6), title=title)
    figure.legend(loc="outside upper right", ncols=4)
    return figure
