"""The observations in long form, so that costs follow what was observed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, Dataset


@dataclass(frozen=True, eq=False)
class Cells:
    """Each meeting of a person and an item that left a score, a time of the item's own, or both.

    Ordered by person, then item. A cell is the unit that is a guess or is not.
    """

    person: NDArray[np.int32]
    item: NDArray[np.int32]
    score: NDArray[np.int8]  # MISSING where only the time is known
    log_time: NDArray[np.float64]  # NaN where unknown, shared with other items, or not modelled


@dataclass(frozen=True, eq=False)
class PageTimes:
    """Log times, each with its person and page."""

    person: NDArray[np.int32]
    page: NDArray[np.int32]
    log_time: NDArray[np.float64]


def list_cells(data: Dataset, use_times: bool) -> Cells:
    test = data.test
    seconds = data.seconds if use_times else None
    observed = data.scores != MISSING
    if seconds is not None:
        observed |= np.isfinite(seconds)[:, test.item_page] & test.has_own_page
    person, item = np.nonzero(observed)
    log_time = np.full(len(person), np.nan)
    if seconds is not None:
        np.log(seconds[person, test.item_page[item]], out=log_time, where=test.has_own_page[item])
    return Cells(person.astype(np.int32), item.astype(np.int32), data.scores[person, item], log_time)


def list_shared_times(data: Dataset, use_times: bool) -> PageTimes:
    """The observed times of pages of several items, which are never guesses."""
    if not use_times or data.seconds is None:
        return PageTimes(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    person, page = np.nonzero(np.isfinite(data.seconds) & (data.test.page_size > 1))
    return PageTimes(person.astype(np.int32), page.astype(np.int32), np.log(data.seconds[person, page]))
