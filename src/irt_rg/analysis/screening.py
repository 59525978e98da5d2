"""What the raw data say before any model is fitted: tables by item, person and threshold method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from irt_rg.analysis.model_fit.statistics import rest_correlation
from irt_rg.config.model import LOW_EFFORT
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.structure import structure_table
from irt_rg.model import thresholds
from irt_rg.model.grouped import ratio

TIME_QUANTILES = {"time_min": 0, "time_q5": 0.05, "time_median": 0.5, "time_q95": 0.95, "time_max": 1}


@dataclass(frozen=True, eq=False)
class Screening:
    items: pd.DataFrame  # responses, accuracy, times and, by method, fidelity
    persons: pd.DataFrame  # the same for persons, with response-time effort
    thresholds: pd.DataFrame  # a row for each item and method; empty without times
    methods: pd.DataFrame  # a row for each method; empty without times


def screen(data: Dataset, fixed: float = thresholds.FIXED_SECONDS) -> Screening:
    items, persons = _item_table(data), _person_table(data)
    if data.seconds is None:
        return Screening(items, persons, pd.DataFrame(), pd.DataFrame())
    times = thresholds.own_times(data)
    by_item, summaries = [], []
    for method, found in thresholds.find_thresholds(data, fixed).items():
        flags = thresholds.rapid_flags(times, found.seconds)
        items[f"threshold_{method}"] = found.seconds
        items[f"fidelity_{method}"] = fidelity = thresholds.fidelity(flags)
        persons[f"effort_{method}"] = effort = thresholds.effort(flags)
        rapid = flags == 1
        scored = (rapid & (data.scores != MISSING)).sum(axis=0)
        right = (rapid & (data.scores == data.test.max_score)).sum(axis=0)
        by_item.append(
            pd.DataFrame(
                {
                    "item": data.test.items,
                    "method": method,
                    "threshold": found.seconds,
                    "fidelity": fidelity,
                    "rapid": rapid.sum(axis=0),
                    "rapid_correct": ratio(right, scored),
                    "chance": data.test.chance,
                    "note": [f"no threshold: {reason}" if reason else "" for reason in found.reasons],
                }
            )
        )
        summaries.append(
            {
                "method": method,
                "items": int(np.isfinite(found.seconds).sum()),
                "median_threshold": pd.Series(found.seconds).dropna().median(),
                "rapid_share": float(ratio(rapid.sum(), (flags != thresholds.UNKNOWN).sum())),
                "rapid_scored": int(scored.sum()),
                "rapid_correct": float(ratio(right.sum(), scored.sum())),
                "chance": float(ratio(scored[scored > 0] @ data.test.chance[scored > 0], scored.sum())),
                "low_effort": int((effort < LOW_EFFORT).sum()),
            }
        )
    return Screening(items, persons, pd.concat(by_item, ignore_index=True), pd.DataFrame(summaries))


def item_statistics(data: Dataset) -> pd.DataFrame:
    """`correct` is the mean score, as a share of full credit."""
    test = data.test
    person, item = np.nonzero(data.scores != MISSING)
    answered = np.bincount(item, minlength=len(test.items))
    credit = data.scores[person, item] / test.max_score[item]
    accuracy = ratio(np.bincount(item, credit, len(test.items)), answered)
    with np.errstate(invalid="ignore", divide="ignore"):  # an item that does not vary has no correlation
        item_rest = rest_correlation(credit - accuracy[item], person, item, len(test.items))
    table = structure_table(test).rename(columns={"time": "page"})
    return table.assign(
        responses=answered, missing=1 - answered / len(data.persons), correct=accuracy, item_rest=item_rest
    )


def _item_table(data: Dataset) -> pd.DataFrame:
    table, test = item_statistics(data), data.test
    if data.seconds is not None:
        known = [column[~np.isnan(column)] for column in data.seconds.T]
        levels = list(TIME_QUANTILES.values())
        quantiles = np.array([np.quantile(times if len(times) else [np.nan], levels) for times in known])
        table["times"] = np.array(list(map(len, known)))[test.item_page]
        table[list(TIME_QUANTILES)] = quantiles[test.item_page]
    return table


def _person_table(data: Dataset) -> pd.DataFrame:
    answered = (data.scores != MISSING).sum(axis=1)
    possible = np.einsum("pi,i->p", data.scores != MISSING, data.test.max_score)
    accuracy = ratio(np.maximum(data.scores, 0).sum(axis=1), possible)
    table = pd.DataFrame({"person": data.persons, "responses": answered, "correct": accuracy})
    if data.seconds is not None:
        table["times"] = timed = np.isfinite(data.seconds).sum(axis=1)
        table["total_time"] = np.where(timed > 0, np.nansum(data.seconds, axis=1), np.nan)
    return table
