"""How well guesses are told from solutions, and how far the guessing rate errs."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.maths import logistic
from irt_rg.study.layout import ALL, group_names, page_formats
from irt_rg.study.methods import Estimates
from irt_rg.study.replication import Replication

# Probabilities are kept as counts in bins of 0.1 in the logit, with an edge at one half.
EDGES = logistic(np.arange(-100, 101) / 10)
FLAGGED_FROM = int(np.searchsorted(EDGES, 0.5)) + 1
WRONG_RATE = 0.01  # a stated rate that is further from the truth is wrong
MEASURES = ["true_rate", "estimated_rate", "sensitivity", "specificity", "precision", "auc", "brier"]


def guessing_outcomes(replication: Replication, found: Estimates) -> dict[str, float]:
    """The outcomes of one fit. Those of guesses are shares of the counted answers, so that they add up."""
    assert replication.guessed is not None
    counted, omitted = replication.counted, replication.data.omitted
    guessed = replication.guessed[counted]
    outcomes: dict[str, Any] = {"true_rate": guessed.mean()}
    rate = found.stated.get("rate")
    if found.guessed is not None:
        probability = np.nan_to_num(found.guessed)
        rate, flagged = probability[counted].mean(), probability[counted] > 0.5
        outcomes["wrong_flags"] = (flagged != guessed).mean()
        outcomes["false_flags"] = (flagged & ~guessed).mean()
        outcomes["missed_guesses"] = (~flagged & guessed).mean()
        if omitted is not None and replication.known is None:
            cells = counted.sum() + omitted.sum()
            outcomes["true_skip_rate"] = replication.guessed[omitted].sum() / cells
            outcomes["skip_rate"] = probability[omitted].sum() / cells
    if rate is None:
        return {}
    error = rate - guessed.mean()
    outcomes |= {"rate": rate, "rate_error": error, "rate_abs_error": abs(error)}
    if "verdict" in found.details:
        outcomes["rate_stated"] = "rate" in found.stated
        outcomes["wrong_rate_stated"] = "rate" in found.stated and abs(error) > WRONG_RATE
    # A stated interval is about every answer, and a real test's own guesses are not known.
    if {"rate_lower", "rate_upper"} <= found.stated.keys() and replication.known is None and guessed.any():
        lower, upper = found.stated["rate_lower"], found.stated["rate_upper"]
        outcomes["rate_covered"] = (
            lower - 1e-12 <= guessed.mean() <= upper + 1e-12
        )  # it ends on whole answers
    return {name: float(value) for name, value in outcomes.items()}


def tally_guesses(replication: Replication, probabilities: NDArray) -> pd.DataFrame:
    """The answers of one fit, counted by group, item format and probability of being a guess."""
    assert replication.guessed is not None
    data = replication.data
    person, item = np.nonzero(data.scores != MISSING if replication.known is None else replication.known)
    guessed, probability = replication.guessed[person, item], np.nan_to_num(probabilities[person, item])
    groups = pd.Categorical(names := group_names(data), pd.unique(names))
    formats = pd.Categorical(page_formats(data.test)[data.test.item_page])
    responses = pd.DataFrame(
        {
            "group": groups[person],
            "format": formats[item],
            "bin": np.searchsorted(EDGES, probability),
            "responses": 1,
            "guesses": guessed.astype(int),
            "probability": probability,
            "squared_error": (probability - guessed) ** 2,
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
