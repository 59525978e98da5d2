"""The data packed for the likelihood kernels.

A block is a list of persons and some pages that most of them met; a row is one item, or one page's time,
over a block's persons. Loops along a row read contiguous memory, and their cost follows what was observed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import NONE
from irt_rg.engines.native.graph import LANES, IndexPool
from irt_rg.engines.native.hierarchy import Hierarchy
from irt_rg.kernels.cell import IMPOSSIBLE

# Kinds of row.
SCORE, TIME, MIXED_SCORE, MIXED_SCORE_AND_TIME = range(4)

BLOCK_SIZE = 1024  # persons, few enough that their values and gradients stay in the fastest cache
MIN_DENSITY = 0.6  # below this, gathering persons for a new block costs less than computing on empty cells

ABILITY, SPEED, ZETA = range(3)
BLOCK = np.dtype(
    [(name, np.int64) for name in ("size", "n_persons", "first_row", "last_row")]
    + [(name, np.int64, 3) for name in ("source", "gather")]  # by ABILITY, SPEED and ZETA
)
ROW = np.dtype(
    [(name, np.int64) for name in ("kind", "start", "b", "log_a", "logit_pi", "beta", "log_alpha")]
    + [(name, np.float32) for name in ("chance", "log_right", "log_wrong")]
)


class Layout(NamedTuple):
    """Fields named after parameters are their places in the value vector; an absent one is a constant 0."""

    blocks: NDArray
    rows: NDArray
    indices: NDArray[np.uint32]
    sign: NDArray[np.int8]  # by slot: 1 right, -1 wrong, 0 missing
    timed: NDArray[np.int8]
    log_time: NDArray[np.float32]
    within: NDArray[np.float32]  # covariates of guessing x slots
    beta0: int
    log_alpha0: int
    delta: int
    has_zeta: bool
    has_a: bool


class Packer:
    """Builds a `Layout`, and keeps who is in each block."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._model = model = hierarchy.model
        self._zeros = hierarchy.builder.constant(np.zeros(BLOCK_SIZE))
        self._indices = IndexPool()
        self._blocks: list[tuple] = []
        self.block_persons: list[NDArray[np.intp]] = []
        self._rows: list[tuple] = []
        self._n_slots = 0
        self._slots: list[tuple[NDArray, NDArray, NDArray]] = []
        seconds = model.data.seconds if model.settings.times else None
        self._seconds = None if seconds is None else seconds.T
        self._scores = np.ascontiguousarray(model.data.scores.T)
        self._cell_keys = model.cells.person.astype(np.int64) * len(model.test.items) + model.cells.item
        # In order of size, so that the processor foresees where each short loop ends.
        for testlet, persons, pages in sorted(self._page_groups(), key=lambda group: len(group[1])):
            for start in range(0, len(persons), BLOCK_SIZE):
                self._add_block(testlet, persons[start : start + BLOCK_SIZE], pages)

    def layout(self) -> Layout:
        sign, log_time, within = (np.concatenate(part, axis=-1) for part in zip(*self._slots, strict=True))
        return Layout(
            np.array(self._blocks, BLOCK),
            np.array(self._rows, ROW),
            self._indices.array(),
            sign,
            np.isfinite(log_time).astype(np.int8),
            np.nan_to_num(log_time),
            within,
            self._place("beta0"),
            self._place("alpha0"),
            self._place("delta"),
            self._model.guesses_by_person,
            self._model.settings.discrimination,
        )

    def _page_groups(self) -> Iterator[tuple[int, NDArray[np.intp], list[int]]]:
        """Neighbouring pages of one testlet, joined for as long as their persons mostly coincide."""
        test = self._model.test
        page_testlet = test.page_testlet if self._model.settings.testlets else np.full(len(test.pages), NONE)
        for testlet in np.unique(page_testlet):
            pages: list[int] = []
            anyone, filled = np.zeros(self._model.n_persons, bool), 0
            for page in np.flatnonzero(page_testlet == testlet).tolist():
                met = self._met(page)
                if pages and filled + met.sum() < MIN_DENSITY * (len(pages) + 1) * (anyone | met).sum():
                    yield testlet, np.flatnonzero(anyone), pages
                    pages, anyone, filled = [], np.zeros_like(anyone), 0
                pages.append(page)
                anyone, filled = anyone | met, filled + int(met.sum())
            yield testlet, np.flatnonzero(anyone), pages

    def _met(self, page: int) -> NDArray[np.bool_]:
        met = (self._scores[self._model.test.item_page == page] >= 0).any(axis=0)
        return met if self._seconds is None else met | np.isfinite(self._seconds[page])

    def _add_block(self, testlet: int, persons: NDArray[np.intp], pages: list[int]) -> None:
        model = self._model
        size = -(-len(persons) // LANES) * LANES
        places = [
            self._person_places(*pair, testlet, persons) for pair in (("theta", "gamma"), ("tau", "lambda"))
        ]
        places.append(self._person_places("zeta", "", testlet, persons))
        source, gather = zip(*(self._indices.add(each, pad_to=size) for each in places), strict=True)
        first_row = len(self._rows)
        for page in pages:
            items = np.flatnonzero(model.test.item_page == page).tolist()
            if model.guesses and model.timed_items[items[0]]:
                self._add_row(MIXED_SCORE_AND_TIME, items[0], persons, size)
                continue
            for item in items:
                self._add_row(MIXED_SCORE if model.guesses else SCORE, item, persons, size)
            if model.settings.times:
                self._add_row(TIME, items[0], persons, size)
        self.block_persons.append(persons)
        self._blocks.append((size, len(persons), first_row, len(self._rows), source, gather))

    def _person_places(self, trait: str, effect: str, testlet: int, persons: NDArray) -> NDArray[np.intp]:
        hierarchy, model = self._hierarchy, self._model
        if trait not in hierarchy.runs:
            return self._zeros.all()[: len(persons)]
        testlets = model.testlet_effects[effect].testlets if effect in model.testlet_effects else ()
        if testlet != NONE and model.test.testlets[testlet] in testlets:
            member = hierarchy.in_testlet[effect][testlets.index(model.test.testlets[testlet])]
            return member.run.at(np.searchsorted(member.persons, persons))
        return hierarchy.runs[trait].at(persons)

    def _add_row(self, kind: int, item: int, persons: NDArray[np.intp], size: int) -> None:
        model, n = self._model, len(persons)
        page = model.test.item_page[item]
        sign, log_time = np.zeros(size, np.int8), np.full(size, np.nan, np.float32)
        if kind != TIME:
            sign[:n] = np.array([-1, 1, 0])[self._scores[item, persons]]
        if kind in (TIME, MIXED_SCORE_AND_TIME) and self._seconds is not None:
            log_time[:n] = np.log(self._seconds[page, persons])
        within = np.zeros((0, size), np.float32)
        if model.guess_covariates:
            within = np.zeros((len(model.guess_covariates.names), size), np.float32)
            slots = np.flatnonzero((sign != 0) | np.isfinite(log_time)) if kind != TIME else np.arange(0)
            cells = np.searchsorted(self._cell_keys, persons[slots] * len(model.test.items) + item)
            within[:, slots] = (model.guess_covariates.within[cells] @ self._hierarchy.rotations["delta"]).T
        chance = model.test.chance[item] if model.guesses else 0.5
        log_right = np.log(chance) if chance > 0 else IMPOSSIBLE
        by_item = (self._place(name, item) for name in ("b", "a", "pi"))
        by_page = (self._place(name, page) for name in ("beta", "alpha"))
        self._rows.append((kind, self._n_slots, *by_item, *by_page, chance, log_right, np.log1p(-chance)))
        self._slots.append((sign, log_time, within))
        self._n_slots += size

    def _place(self, name: str, index: int = 0) -> int:
        runs = self._hierarchy.runs
        return int(runs[name].at(index)) if name in runs else self._zeros.start
