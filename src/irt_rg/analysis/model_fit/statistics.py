"""Statistics of raw scores and times, which use no parameter, for the predictive checks."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE, Dataset
from irt_rg.model.grouped import group_mean
from irt_rg.model.specification import Model

SCORE_BINS = 10
TIME_QUANTILES = {"fast_times": 0.05, "median_times": 0.5, "slow_times": 0.95}
TOTAL_QUANTILES = {"median": 0.5, "90th percentile": 0.9}
SPEED_EDGES = ("1/16", "1/8", "1/4", "1/2", "1", "2", "4")  # times, as multiples of the item's median
LOG_SPEED_EDGES = np.log(2.0) * np.arange(-4, 3)
FAST = np.log(1 / 4)
FEWEST_IN_BIN = 20


class DataStatistics:
    """Called on any data in the cells of `model`, it gives each statistic by name."""

    def __init__(self, model: Model) -> None:
        test, cells = model.test, model.cells
        self.test, self.n_persons, self.cells = test, model.n_persons, cells
        self.timed = np.nonzero(np.isfinite(np.asarray(model.data.seconds))) if model.settings.times else None
        edges = [f"{100 * k // SCORE_BINS}" for k in range(SCORE_BINS + 1)]
        speeds = (f"< {SPEED_EDGES[0]}", *map("-".join, pairwise(SPEED_EDGES)), f"> {SPEED_EDGES[-1]}")
        self.labels: dict[str, tuple[str, ...]] = {
            **dict.fromkeys(("accuracy", "discrimination"), test.items),
            **dict.fromkeys(TIME_QUANTILES, test.pages),
            **dict.fromkeys(("score_dependence", "time_dependence"), test.testlets),
            "score_distribution": tuple(f"{low}-{high}" for low, high in pairwise(edges)),
            "accuracy_by_speed": speeds,
            "total_time": tuple(TOTAL_QUANTILES),
            "fast_persons": ("SD over persons",),
        }

    def __call__(self, data: Dataset) -> dict[str, NDArray]:
        with np.errstate(invalid="ignore", divide="ignore"):  # a statistic with no data is NaN
            return self._of_scores(data) | (self._of_times(data) if self.timed else {})

    def _credit(self, data: Dataset, among: NDArray | bool = True) -> tuple[NDArray, NDArray, NDArray]:
        """The person, the item and the share of full credit, for each cell with a score."""
        person, item = self.cells.person, self.cells.item
        score = data.scores[person, item]
        given = (score != MISSING) & among
        return person[given], item[given], score[given] / self.test.max_score[item[given]]

    def _of_scores(self, data: Dataset) -> dict[str, NDArray]:
        test, (person, item, score) = self.test, self._credit(data)
        accuracy = group_mean(item, score, len(test.items))
        centred = score - accuracy[item]
        share = group_mean(person, score, self.n_persons)
        bins = np.minimum(share[np.isfinite(share)] * SCORE_BINS + 1e-9, SCORE_BINS - 1).astype(int)
        return {
            "accuracy": accuracy,
            "discrimination": rest_correlation(centred, person, item, len(test.items)),
            "score_distribution": np.bincount(bins, minlength=SCORE_BINS) / len(bins),
            "score_dependence": dependence(centred, person, test.item_testlet[item], len(test.testlets)),
        }

    def _of_times(self, data: Dataset) -> dict[str, NDArray]:
        assert self.timed is not None and data.seconds is not None
        (person, page), test = self.timed, self.test
        log_time = np.log(data.seconds[person, page])
        quantiles = group_quantiles(page, log_time, len(test.pages), list(TIME_QUANTILES.values()))
        centred = log_time - group_mean(page, log_time, len(test.pages))[page]
        found = dict(zip(TIME_QUANTILES, np.exp(quantiles), strict=True))
        found["time_dependence"] = dependence(centred, person, test.page_testlet[page], len(test.testlets))

        totals = np.bincount(person, data.seconds[person, page])
        found["total_time"] = np.quantile(totals[totals > 0], list(TOTAL_QUANTILES.values())) / 60

        person, item, score = self._credit(data, self.cells.timed)
        if len(item):
            page = test.item_page[item]
            relative = np.log(data.seconds[person, page]) - quantiles[1][page]
            speed, size = np.searchsorted(LOG_SPEED_EDGES, relative), len(SPEED_EDGES) + 1
            accuracy = group_mean(speed, score, size)
            enough = np.bincount(speed, minlength=size) >= FEWEST_IN_BIN
            found["accuracy_by_speed"] = np.where(enough, accuracy, np.nan)
            found["fast_persons"] = np.nanstd(group_mean(person, relative < FAST, self.n_persons))[None]
        return found


def rest_correlation(centred: NDArray, person: NDArray, item: NDArray, n_items: int) -> NDArray:
    """For each item, the correlation of its centred scores with the mean of the person's other ones."""
    others = np.maximum(np.bincount(person) - 1, 1)[person]
    rest = (np.bincount(person, centred)[person] - centred) / others
    rest = rest - group_mean(item, rest, n_items)[item]
    product, own, other = (np.bincount(item, x, n_items) for x in (centred * rest, centred**2, rest**2))
    return product / np.sqrt(own * other)


def dependence(centred: NDArray, person: NDArray, testlet: NDArray, n_testlets: int) -> NDArray:
    """For each testlet, the pooled correlation between its members once each person's mean is taken out."""
    if not n_testlets:
        return np.empty(0)
    inside = testlet != NONE
    residual = (centred - group_mean(person, centred)[person])[inside]
    slot, size = person[inside] * n_testlets + testlet[inside], (person.max(initial=0) + 1) * n_testlets
    count, total, squares = (
        np.bincount(slot, x, size).reshape(-1, n_testlets) for x in (None, residual, residual**2)
    )
    # With the whole test in one testlet the residuals sum to 0, and say nothing.
    informative = (count > 1) & (count < np.bincount(person, minlength=len(count))[:, None])
    return ((total**2 - squares) * informative).sum(axis=0) / ((count - 1) * squares * informative).sum(
        axis=0
    )


def group_quantiles(group: NDArray, values: NDArray, size: int, levels: list[float]) -> NDArray:
    """Levels x groups: the nearest order statistics, from one sort of everything."""
    count = np.bincount(group, minlength=size)
    if not len(values):
        return np.full((len(levels), size), np.nan)
    gap = np.ptp(values) + 1
    ordered = np.sort(values + gap * group)
    position = np.cumsum(count) - count + np.outer(levels, count - 1).round().astype(int)
    return np.where(count > 0, ordered[position.clip(0, len(values) - 1)] - gap * np.arange(size), np.nan)
