"""Booklets, found from who met which pages.

Omissions make nearly every pattern of pages unique, and a test-taker who ran out of time must still count
towards the whole booklet. So pages that mostly appear together are joined into blocks, and a booklet is
a set of blocks that many persons met.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from irt_rg.data.dataset import MISSING, Dataset

TOGETHER = (0.7, 0.9, 1.0)  # how often two pages of a block appear together: tried from loose to exact
FEWEST_PERSONS = 10
NEARLY_ALL, SOME = 0.85, 0.05  # a booklet is real if some of its persons met nearly all of its pages
MOST = 0.7  # of a booklet's pages
OWN_SETS = "Own item sets"

type Members = tuple[NDArray, NDArray]  # persons, and which pages


@dataclass(frozen=True, eq=False)
class Booklet:
    name: str
    persons: NDArray[np.intp]
    pages: NDArray[np.bool_]  # one row for all its persons, or a row for each where they have their own sets


def pages_met(data: Dataset) -> NDArray[np.bool_]:
    """Persons x pages: whether a score or a time is on record."""
    shape = (len(data.persons), len(data.test.pages))
    met = np.zeros(shape, bool) if data.seconds is None else np.isfinite(data.seconds)
    person, item = np.nonzero(data.scores != MISSING)
    met[person, data.test.item_page[item]] = True
    return met


def find_booklets(met: NDArray[np.bool_]) -> list[Booklet]:
    """The booklets, largest first, then a group of all who fit none. Persons who met nothing are left out."""
    left = np.flatnonzero(met.any(axis=1))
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
    whole.sort(key=lambda booklet: -len(booklet[0]))
    booklets = [Booklet(f"Booklet {k}", persons, pages[None]) for k, (persons, pages) in enumerate(whole, 1)]
    return booklets + ([Booklet(OWN_SETS, left, met[left])] if len(left) else [])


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
