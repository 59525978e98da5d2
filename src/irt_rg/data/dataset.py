"""Cleaned data, in the one form that models take."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MISSING = -1  # a score that was not observed
NONE = -1  # the index of a testlet that does not exist


@dataclass(frozen=True, eq=False)
class Structure:
    """A test's items, pages and testlets. A page is the set of items that share one recorded time."""

    items: tuple[str, ...]
    pages: tuple[str, ...]
    testlets: tuple[str, ...]
    item_page: NDArray[np.intp]
    item_testlet: NDArray[np.intp]  # NONE for an independent item; a page lies within one testlet
    options: NDArray[np.float64]  # inf for an open item, NaN where not given
    steps: NDArray[np.intp] | None = None  # each item's full credit, where any is more than 1
    name: str = ""

    @cached_property
    def max_score(self) -> NDArray[np.intp]:
        return np.ones(len(self.items), np.intp) if self.steps is None else self.steps

    @cached_property
    def chance(self) -> NDArray[np.float64]:
        return 1 / self.options

    @cached_property
    def page_size(self) -> NDArray[np.intp]:
        return np.bincount(self.item_page, minlength=len(self.pages))

    @cached_property
    def page_testlet(self) -> NDArray[np.intp]:
        testlet = np.full(len(self.pages), NONE)
        testlet[self.item_page] = self.item_testlet
        return testlet

    @cached_property
    def has_own_page(self) -> NDArray[np.bool_]:
        """For each item, whether it is a page of one."""
        return self.page_size[self.item_page] == 1


@dataclass(frozen=True, eq=False)
class Clock:
    """How times were recorded. By default they are exact."""

    step: float = 0.0  # seconds; 1 for whole seconds
    nearest: bool = False  # whether times were rounded to the nearest step, and not cut
    limits: NDArray[np.float64] | None = None  # for each page, the seconds at which it timed out, or inf

    @property
    def zero(self) -> float:
        """What stands in `Dataset.seconds` for a recorded 0: the middle of its interval."""
        return self.step / (4 if self.nearest else 2)

    def bounds(self, seconds: NDArray, page: NDArray) -> tuple[NDArray, NDArray]:
        """The seconds between which each recorded time truly lies; they are equal for an exact one."""
        lower = upper = seconds
        if self.step:
            start = np.where(seconds < self.step, 0, seconds) - self.step / 2 * self.nearest
            lower, upper = np.maximum(start, 0), start + self.step
        if self.limits is None:
            return lower, upper
        timed_out = seconds >= self.limits[page]
        return np.where(timed_out, self.limits[page], lower), np.where(timed_out, np.inf, upper)

    def record(self, seconds: NDArray, page: NDArray) -> NDArray:
        """What this clock would show of exact times."""
        if self.step:
            steps = np.floor(seconds / self.step + self.nearest / 2)
            seconds = np.where(steps == 0, self.zero, steps * self.step)
        return seconds if self.limits is None else np.minimum(seconds, self.limits[page])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scores and times of persons on a test, with whatever else is known of them."""

    persons: tuple[str, ...]
    test: Structure
    scores: NDArray[np.int8]  # persons x items: from 0 to `test.max_score`, or MISSING
    seconds: NDArray[np.float64] | None = None  # persons x pages: positive, or NaN
    # Columns that formulas may use, with rows in the order of `test.items` and `persons`.
    item_table: pd.DataFrame = field(default_factory=pd.DataFrame)
    person_table: pd.DataFrame = field(default_factory=pd.DataFrame)
    response_columns: dict[str, NDArray] = field(default_factory=dict)  # each persons x items
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)  # levels, where their order is given
    # Feature matrices, by the parameter they explain ("b", "beta", "a"), in the order of `test.items`.
    features: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the user should know of how the files were read
    files: tuple[str, ...] = ()  # a line on each file: its format, rows and layout
    input_hashes: dict[str, str] = field(default_factory=dict)
    # The `data:` and `test:` settings that read the user's own files, so that new persons' are read alike.
    reading: dict[str, Any] = field(default_factory=dict)
    # Persons x items, where there are any; their scores are MISSING. An item not reached has no time either.
    omitted: NDArray[np.bool_] | None = None
    not_reached: NDArray[np.bool_] | None = None
    clock: Clock = field(default_factory=Clock)
    booklet_column: str = ""  # of `person_table`: the user's own names of the booklets
    position_column: str = ""  # of `response_columns` or `item_table`

    @property
    def positions(self) -> NDArray[np.float64] | None:
        """Persons x items: where in the test each item stood, or NaN. None if the data do not say."""
        if self.position_column in self.item_table:
            return np.broadcast_to(self.item_table[self.position_column].to_numpy(float), self.scores.shape)
        return self.response_columns.get(self.position_column)

    @property
    def timed_pages(self) -> NDArray[np.bool_]:
        """The pages with any time on record."""
        if self.seconds is None:
            return np.zeros(len(self.test.pages), bool)
        return np.isfinite(self.seconds).any(axis=0)
