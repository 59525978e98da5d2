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
class Dataset:
    """Scores and times of persons on a test, with whatever else is known of them."""

    persons: tuple[str, ...]
    test: Structure
    scores: NDArray[np.int8]  # persons x items: 0, 1 or MISSING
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

    @property
    def timed_pages(self) -> NDArray[np.bool_]:
        """The pages with any time on record."""
        if self.seconds is None:
            return np.zeros(len(self.test.pages), bool)
        return np.isfinite(self.seconds).any(axis=0)
