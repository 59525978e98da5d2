"""Booklets, found from who met which pages.

Omissions make nearly every pattern of pages unique, and a test-taker who ran out of time must still count
towards the whole booklet. So pages that mostly appear together are joined into blocks, and a booklet is
a set of blocks that many persons met.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from irt_rg.data.dataset import MISSING, NONE, Dataset
from irt_rg.data.names import naturally_sorted
from irt_rg.data.values import cell_text

TOGETHER = (0.7, 0.9, 1.0)  # how often two pages of a block appear together: tried from loose to exact
FEWEST_PERSONS = 10
NEARLY_ALL, SOME = 0.85, 0.05  # a booklet is real if some of its persons met nearly all of its pages
MOST = 0.7  # of a booklet's pages
OWN_SETS = "Own item sets"
FORM = "form_taken"  # the person column that holds the form, where forms have their own means
FEWEST_IN_POOL = 20
GAP = 0.2  # of the range of the persons' places, which separates two pools of items
OWN_PAGES, STRAY = 0.15, 0.02  # a pool has this share of pages that the others meet at most so often
SHORT_FORM = 0.1  # the least share of persons for whom part of another booklet is a form, and not a stop

type Members = tuple[NDArray, NDArray]  # persons, and which pages


@dataclass(frozen=True, eq=False)
class Booklet:
    name: str
    persons: NDArray[np.intp]
    pages: NDArray[np.bool_]  # one row for all its persons, or a row for each where they have their own sets


@dataclass(frozen=True, eq=False)
class Forms:
    """Everyone in exactly one group, by the items that they were given."""

    names: tuple[str, ...]
    index: NDArray[np.intp]
    sure: NDArray[np.bool_]  # False for who fits no form, and was put in the nearest

    @property
    def members(self) -> csr_array:
        """Forms x persons."""
        count = len(self.index)
        return csr_array((np.ones(count), (self.index, np.arange(count))), (len(self.names), count))


def pages_met(data: Dataset) -> NDArray[np.bool_]:
    """Persons x pages: whether a score or a time is on record."""
    shape = (len(data.persons), len(data.test.pages))
    met = np.zeros(shape, bool) if data.seconds is None else np.isfinite(data.seconds)
    person, item = np.nonzero(data.scores != MISSING)
    met[person, data.test.item_page[item]] = True
    return met


def booklet_names(data: Dataset) -> NDArray | None:
    """Each person's booklet as the user named it, with "" where it is blank."""
    if not data.booklet_column:
        return None
    return np.array([cell_text(name) for name in data.person_table[data.booklet_column]], object)


def find_forms(data: Dataset) -> Forms:
    """The named booklets; or those found; or, where most have their own sets, the pools these came from."""
    met, names = _pages_given(data), booklet_names(data)
    anyone = np.flatnonzero(met.any(axis=1))
    groups = {}
    if names is not None or met[anyone].mean(axis=0).min(initial=1) < 0.99:
        booklets = [booklet for booklet in find_booklets(met, names) if booklet.name != OWN_SETS]
        booklets = [booklet for booklet in booklets if len(booklet.persons) >= FEWEST_PERSONS / 2]
        groups = {
            booklet.name: booklet.persons
            for booklet in booklets
            if names is not None or not _stopped_early(booklet, booklets, len(anyone))
        }
        if sum(len(booklet.persons) for booklet in booklets) < 0.75 * len(anyone):
            groups = {f"Form {k}": pool for k, pool in enumerate(_pools(met, anyone), 1)}
    index = np.full(len(met), NONE)
    for k, persons in enumerate(groups.values()):
        index[persons] = k
    sure = index != NONE
    if groups:
        index[~sure] = _nearest(met[~sure], met[sure], index[sure])
    return Forms(tuple(groups), index, sure)


def with_forms(data: Dataset, forms: pd.Categorical) -> Dataset:
    return replace(data, person_table=data.person_table.reindex(range(len(forms))).assign(**{FORM: forms}))


def forms_of_new_persons(data: Dataset, calibration: Dataset) -> pd.Categorical:
    """The form of the calibration's persons with the same booklet name, or else with the most like items."""
    known = calibration.person_table[FORM].astype("category").cat
    index = _nearest(_pages_given(data), _pages_given(calibration), known.codes.to_numpy())
    if (names := booklet_names(data)) is not None and (named := booklet_names(calibration)) is not None:
        by_name = {name: code for name, code in zip(named, known.codes, strict=True) if name}
        index = np.array([by_name.get(name, code) for name, code in zip(names, index, strict=True)])
    return pd.Categorical.from_codes(index, known.categories)


def find_booklets(met: NDArray[np.bool_], names: NDArray | None = None) -> list[Booklet]:
    """The booklets, largest first, then a group of all who fit none. Persons who met nothing are left out.

    `names`, where the user gave them, say who took which.
    """
    left = np.flatnonzero(met.any(axis=1))
    if names is not None:
        distinct = [*naturally_sorted(set(names[left]) - {""}), *({""} & set(names[left]))]
        return [_named(name, left[names[left] == name], met) for name in distinct]
    found: list[Members] = []
    for together in TOGETHER:
        if len(left):
            new = [(left[rows], pages) for rows, pages in _common_sets(met[left], together)]
            left = np.setdiff1d(left, np.concatenate([left[:0], *(persons for persons, _ in new)]))
            found += new
    whole = _merge_unfinished(found)
    for k, (persons, pages) in enumerate(whole):
        joining = _is_most_of(met[left], pages)
        whole[k], left = (np.union1d(persons, left[joining]), pages), left[~joining]
    whole.sort(key=lambda booklet: (-len(booklet[0]), booklet[0].min()))
    booklets = [Booklet(f"Booklet {k}", persons, pages[None]) for k, (persons, pages) in enumerate(whole, 1)]
    return booklets + ([Booklet(OWN_SETS, left, met[left])] if len(left) else [])


def _named(name: str, persons: NDArray, met: NDArray[np.bool_]) -> Booklet:
    pages = met[persons].mean(axis=0) >= SOME
    shared = name and np.mean(met[persons].sum(axis=1) >= NEARLY_ALL * pages.sum()) >= SOME
    return Booklet(name or OWN_SETS, persons, pages[None] if shared else met[persons])


def _pages_given(data: Dataset) -> NDArray[np.bool_]:
    given = pages_met(data)
    for marked in (data.omitted, data.not_reached):
        if marked is not None:
            person, item = np.nonzero(marked)
            given[person, data.test.item_page[item]] = True
    return given


def _stopped_early(booklet: Booklet, booklets: list[Booklet], persons: int) -> bool:
    return len(booklet.persons) < SHORT_FORM * persons and any(
        len(other.persons) > len(booklet.persons) and not (booklet.pages & ~other.pages).any()
        for other in booklets
    )


def _pools(met: NDArray[np.bool_], persons: NDArray) -> list[NDArray]:
    """Split persons where their items leave a gap. Those of an adaptive test shade into each other.

    A person's place is that on the first axis of a correspondence analysis, found by reciprocal averaging.
    """
    if len(persons) < 2 * FEWEST_IN_POOL:
        return [persons]
    meetings = csr_array(met[persons], dtype=float)
    length, takers = meetings.sum(axis=1), np.maximum(meetings.sum(axis=0), 1)
    place = np.random.default_rng(0).normal(size=len(persons))
    for _ in range(100):
        place = meetings @ (place @ meetings / takers) / length
        place -= np.average(place, weights=length)
        if (size := np.abs(place).max()) < 1e-9:
            return [persons]
        place /= size
    order, stray = np.argsort(place), max(len(persons) // 200, 1)
    inner = place[order][FEWEST_IN_POOL - 1 : len(persons) - FEWEST_IN_POOL + 1]
    if len(inner) <= stray or (gaps := inner[stray:] - inner[:-stray]).max() <= GAP * np.ptp(inner) + 1e-9:
        return [persons]
    start = int(gaps.argmax())
    cut = FEWEST_IN_POOL + start + int(np.diff(inner[start : start + stray + 1]).argmax())
    parts = sorted((np.sort(persons[order[:cut]]), np.sort(persons[order[cut:]])), key=lambda part: part[0])
    rates = np.array([met[part].mean(axis=0) for part in parts])
    if (rates.sum(axis=1, where=rates[::-1] < STRAY * rates) < OWN_PAGES * rates.sum(axis=1)).any():
        return [persons]
    return [pool for part in parts for pool in _pools(met, part)]


def _nearest(met: NDArray[np.bool_], known: NDArray[np.bool_], form: NDArray) -> NDArray[np.intp]:
    """The likeliest form for each row of `met`. A page too many says more than one that is absent."""
    share = np.array([known[form == k].mean(axis=0) for k in range(form.max() + 1)]).clip(1e-3, 0.8)
    return np.argmax(csr_array(met) @ np.log(share / (1 - share)).T + np.log1p(-share).sum(axis=1), axis=1)


def _merge_unfinished(found: list[Members]) -> list[Members]:
    """Persons who met most of a longer booklet, and nothing else, did not reach its end."""
    whole: list[Members] = []
    for persons, pages in sorted(found, key=lambda members: -members[1].sum()):
        for k, (others, longer) in enumerate(whole):
            if _is_most_of(pages, longer):
                whole[k] = np.union1d(others, persons), longer
                break
        else:
            whole.append((persons, pages))
    return whole


def _is_most_of(met: NDArray[np.bool_], pages: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return ~(met & ~pages).any(axis=-1) & (met.sum(axis=-1) >= MOST * pages.sum())


def _common_sets(met: NDArray[np.bool_], together: float) -> list[Members]:
    """The rows and pages of each set of blocks that enough persons met."""
    meetings = csr_array(met, dtype=np.int32)
    both = (meetings.T @ meetings).toarray()
    seen = np.diag(both)
    _, block = connected_components((both >= together * np.maximum.outer(seen, seen)) & (both > 0))
    person, page = np.nonzero(met)
    blocks_met = np.zeros((len(met), block.max() + 1), bool)
    blocks_met[person, block[page]] = True
    _, group, sizes = np.unique(
        np.packbits(blocks_met, axis=1), axis=0, return_inverse=True, return_counts=True
    )
    sets = []
    for common in np.flatnonzero(sizes >= FEWEST_PERSONS):
        rows = np.flatnonzero(group == common)
        pages = met[rows].any(axis=0)
        if np.mean(met[rows].sum(axis=1) >= NEARLY_ALL * pages.sum()) >= SOME:
            sets.append((rows, pages))
    return sets
