"""The observations in long form, so that costs follow what was observed."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, Dataset

# An interval narrower than this, in log seconds, counts as its midpoint: for whole seconds, from 10 s up.
# That changes its probability by about 0.3% where log times have an SD of 0.4.
NARROW = 0.1
ENDLESS = 1e4  # log seconds; it stands for an interval's missing end


@dataclass(frozen=True, eq=False)
class PageTimes:
    """Log times, each with its person and page. A time is a point, or lies between two bounds."""

    person: NDArray[np.int32]
    page: NDArray[np.int32]
    log_time: NDArray[np.float64]  # NaN where there is none; for an interval, a point in it
    bounds: NDArray[np.float64] | None  # times x 2, with NaN for a point; None if all are points

    @property
    def timed(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.log_time)

    @property
    def is_interval(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.person), bool) if self.bounds is None else ~np.isnan(self.bounds[:, 0])

    def __getitem__(self, chosen: NDArray | slice) -> Self:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: array[chosen] for name, array in arrays.items() if array is not None})


@dataclass(frozen=True, eq=False)
class Cells(PageTimes):
    """Each meeting of a person and an item that left a score, an omission or a time of the item's own.

    Ordered by person, then item. A cell is the unit that has one behaviour.
    """

    item: NDArray[np.int32]
    score: NDArray[np.int8]  # MISSING where there is none; 0 for an omission that is scored wrong
    omitted: NDArray[np.bool_]

    @property
    def answered(self) -> NDArray[np.bool_]:
        return (self.score != MISSING) & ~self.omitted


def list_cells(data: Dataset, use_times: bool, intervals: bool, omitted_wrong: bool) -> Cells:
    test = data.test
    observed = data.scores != MISSING
    if use_times and data.seconds is not None:
        observed |= np.isfinite(data.seconds)[:, test.item_page] & test.has_own_page
    if data.omitted is not None and omitted_wrong:
        observed |= data.omitted
    person, item = (index.astype(np.int32) for index in np.nonzero(observed))
    page, score = test.item_page.astype(np.int32)[item], data.scores[person, item]
    omitted = np.zeros(len(item), bool) if data.omitted is None else data.omitted[person, item]
    score[omitted & omitted_wrong] = 0
    seconds = np.full(len(item), np.nan)
    if use_times and data.seconds is not None:
        np.copyto(seconds, data.seconds[person, page], where=test.has_own_page[item])
    return Cells(person, page, *_log_times(data, seconds, page, intervals), item, score, omitted)


def list_shared_times(data: Dataset, use_times: bool, intervals: bool) -> PageTimes:
    """The observed times of pages of several items, which are always a solution's."""
    seconds = data.seconds if use_times and data.seconds is not None else np.empty((0, len(data.test.pages)))
    person, page = (k.astype(np.int32) for k in np.nonzero(np.isfinite(seconds) & (data.test.page_size > 1)))
    return PageTimes(person, page, *_log_times(data, seconds[person, page], page, intervals))


def _log_times(
    data: Dataset, seconds: NDArray, page: NDArray, intervals: bool
) -> tuple[NDArray, NDArray | None]:
    if not intervals or (not data.clock.step and data.clock.limits is None):
        return np.log(seconds), None
    lower, upper = data.clock.bounds(seconds, page)
    with np.errstate(divide="ignore"):
        bounds = np.log(np.column_stack([lower, upper])).clip(-ENDLESS, ENDLESS)
    wide = bounds[:, 1] - bounds[:, 0] > NARROW
    bounds[~wide] = np.nan
    return np.log(np.where(np.isinf(upper), lower, (lower + upper) / 2)), bounds if wide.any() else None
