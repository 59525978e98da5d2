"""How well guesses are told from solutions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.model.likelihood import logistic
from irt_rg.model.specification import Model
from irt_rg.study.layout import group_names, page_formats
from irt_rg.study.monte_carlo import ALL

# Probabilities are kept as counts in bins of 0.1 in the logit, with an edge at one half.
EDGES = logistic(np.arange(-100, 101) / 10)
FLAGGED_FROM = int(np.searchsorted(EDGES, 0.5)) + 1
MEASURES = ["true_rate", "estimated_rate", "sensitivity", "specificity", "precision", "auc", "brier"]


def tally_guesses(model: Model, guessed: NDArray[np.bool_], probability: NDArray) -> pd.DataFrame:
    """The responses of one fit, counted by group, item format and probability of being a guess."""
    cells = model.cells
    groups = pd.Categorical(names := group_names(model.data), pd.unique(names))
    formats = pd.Categorical(page_formats(model.test)[model.test.item_page])
    responses = pd.DataFrame(
        {
            "group": groups[cells.person],
            "format": formats[cells.item],
            "bin": np.searchsorted(EDGES, probability),
            "responses": 1,
            "guesses": guessed.astype(int),
            "probability": probability.astype(float),
            "squared_error": (probability.astype(float) - guessed) ** 2,
        }
    )
    return responses.groupby(["group", "format", "bin"], observed=True).sum().reset_index()


def classification(tally: pd.DataFrame) -> list[dict]:
    """The measures of one fit: over everything, by item format and by group."""
    bins = tally["bin"].to_numpy()
    counts = tally[["responses", "guesses", "probability", "squared_error"]].to_numpy(float)
    rows = [{"group": ALL, "format": ALL, **_measures(bins, counts)}]
    for key in ("format", "group"):
        names = tally[key].to_numpy()
        if len(levels := pd.unique(names)) > 1:
            for level in levels:
                measures = _measures(bins[names == level], counts[names == level])
                rows.append({"group": ALL, "format": ALL, key: level, **measures})
    return rows


def _measures(bins: NDArray, counts: NDArray) -> dict[str, float]:
    responses, guesses, probability, squared_error = (
        np.bincount(bins, column, len(EDGES) + 1) for column in counts.T
    )
    solutions, flagged = responses - guesses, slice(FLAGGED_FROM, None)
    outranked = np.cumsum(solutions) - solutions / 2  # ties count half
    with np.errstate(invalid="ignore"):  # with no guesses there is no sensitivity
        values = [
            guesses.sum() / responses.sum(),
            probability.sum() / responses.sum(),
            guesses[flagged].sum() / guesses.sum(),
            1 - solutions[flagged].sum() / solutions.sum(),
            guesses[flagged].sum() / responses[flagged].sum(),
            guesses @ outranked / (guesses.sum() * solutions.sum()),
            squared_error.sum() / responses.sum(),
        ]
    return dict(zip(MEASURES, values, strict=True))
