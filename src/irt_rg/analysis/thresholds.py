"""The field's time thresholds for rapid guesses, as baselines for the mixture models.

A response is rapid if its time is below its item's threshold. A method may have no threshold for an item; it
then says why, and that item is left out of the method's effort and fidelity.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.thresholds_mixture import mixture_thresholds
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.model.grouped import ratio

METHODS = {
    "fixed": "fixed threshold",
    "nt10": "NT10",
    "cump": "cumulative proportion correct",
    "mixture": "log-normal mixture",
}
FIXED_SECONDS = 3.0
NT10_CAP = 10.0
CUMP_LEAST = 10  # fewer answers than this are at chance too often by luck
UNKNOWN = -1  # the flag of a response with no time, or on an item with no threshold

type Threshold = tuple[float, str]  # seconds and "", or NaN and the reason


@dataclass(frozen=True, eq=False)
class Thresholds:
    """One method's thresholds, for each item."""

    seconds: NDArray[np.float64]  # NaN where the method has none
    reasons: tuple[str, ...]  # why it has none, or ""


def find_thresholds(data: Dataset, fixed: float = FIXED_SECONDS) -> dict[str, Thresholds]:
    """The thresholds of each of METHODS. An item that shares its page has none: the time is not its own."""
    test, times = data.test, own_times(data)
    known = [column[~np.isnan(column)] for column in times.T]
    by_method: dict[str, list[Threshold]] = {
        "fixed": [(fixed, "")] * len(known),
        "nt10": [(nt10(column), "") for column in known],
        "cump": [cump(*item) for item in zip(times.T, data.scores.T, test.chance, strict=True)],
        "mixture": mixture_thresholds(known),
    }
    untimed = [
        "" if len(column) else "no times" if own else "no time of its own"
        for column, own in zip(known, test.has_own_page, strict=True)
    ]
    found = {}
    for method, results in by_method.items():
        seconds, reasons = zip(
            *((np.nan, why) if why else result for why, result in zip(untimed, results, strict=True)),
            strict=True,
        )
        found[method] = Thresholds(np.array(seconds), reasons)
    return found


def own_times(data: Dataset) -> NDArray[np.float64]:
    """Persons x items: seconds, with NaN where unknown or shared with other items."""
    times = np.full(data.scores.shape, np.nan, order="F")
    if data.seconds is not None:
        own = data.test.has_own_page
        times[:, own] = data.seconds[:, data.test.item_page[own]]
    return times


def nt10(times: NDArray) -> float:
    """The normative threshold of Wise and Ma (2012): a tenth of the mean time, and at most 10 s.

    >>> nt10(np.array([20.0, 40.0]))
    3.0
    """
    return min(float(times.mean()) / 10, NT10_CAP) if len(times) else np.nan


def cump(times: NDArray, scores: NDArray, chance: float) -> Threshold:
    """The cumulative proportion method of Guo et al. (2016).

    With P(t) the proportion correct among the answers that took at most t, the threshold is the least
    observed time from which P stays above `chance`.
    """
    if np.isnan(chance):
        return np.nan, "number of options not given"
    both = ~np.isnan(times) & (scores != MISSING)
    distinct, position = np.unique(times[both], return_inverse=True)
    answers, right = np.bincount(position).cumsum(), np.bincount(position, scores[both]).cumsum()
    at_chance = np.flatnonzero(right <= chance * answers + 1e-9)
    if not len(at_chance):
        return np.nan, "the fastest answers are above chance" if len(distinct) else "no timed answers"
    last = at_chance[-1]
    if answers[last] > answers[-1] / 2:
        return np.nan, "accuracy is still at chance at the median time"
    if answers[last] < CUMP_LEAST:
        return np.nan, f"fewer than {CUMP_LEAST} fast answers at chance"
    return float(distinct[last + 1]), ""


def rapid_flags(times: NDArray, thresholds: NDArray) -> NDArray[np.int8]:
    """Persons x items: 1 for a rapid response, 0 for another, or UNKNOWN. `times` are `own_times`."""
    flags = (times < thresholds).astype(np.int8)
    flags[np.isnan(times) | np.isnan(thresholds)] = UNKNOWN
    return flags


def effort(flags: NDArray) -> NDArray[np.float64]:
    """Response-time effort (Wise & Kong, 2005): each person's share of responses that are not rapid."""
    return _share_not_rapid(flags, axis=1)


def fidelity(flags: NDArray) -> NDArray[np.float64]:
    """Response-time fidelity (Wise, 2006): each item's share of responses that are not rapid."""
    return _share_not_rapid(flags, axis=0)


def _share_not_rapid(flags: NDArray, axis: int) -> NDArray[np.float64]:
    return ratio((flags == 0).sum(axis=axis), (flags != UNKNOWN).sum(axis=axis))
