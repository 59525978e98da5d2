"""The sufficient statistics of the Rasch family: item totals, and counts by booklet and raw score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING

BLOCK = 1024  # groups worked on at once, so that the arrays of a block stay in the processor's cache
SPARSE_BELOW = 0.06  # the share of filled cells under which sparse products beat dense ones


@dataclass(frozen=True, eq=False)
class Block:
    seen: Any  # groups x items, as a dense or a sparse array of floats
    score: NDArray[np.float64]
    size: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class ScoreGroups:
    """Persons who met the same items and got as many right, and so share one posterior of ability."""

    seen: NDArray  # groups x items: how many responses to the item each member gave
    score: NDArray[np.float64]
    size: NDArray[np.float64]
    person_group: NDArray[np.intp]
    right: NDArray[np.float64]  # for each item, the number of right answers
    answered: NDArray[np.float64]

    @cached_property
    def length(self) -> NDArray[np.intp]:
        return self.seen.sum(axis=1, dtype=np.intp)

    @cached_property
    def longest(self) -> int:
        return int(self.length.max())

    @cached_property
    def blocks(self) -> list[Block]:
        convert: Any = np.asarray
        if np.count_nonzero(self.seen) < SPARSE_BELOW * self.seen.size:
            from scipy.sparse import csr_array as convert  # type: ignore[no-redef]
        rows = [slice(start, start + BLOCK) for start in range(0, len(self.score), BLOCK)]
        return [Block(convert(self.seen[r], dtype=float), self.score[r], self.size[r]) for r in rows]

    def pooled(self) -> "ScoreGroups":
        """The same data as repeated responses to one item, which is all that the null model sees."""
        first, group = _distinct(self.length * (self.longest + 1) + self.score)
        return ScoreGroups(
            self.length[first, None],
            self.score[first],
            np.bincount(group, self.size),
            group[self.person_group],
            self.right.sum(keepdims=True),
            self.answered.sum(keepdims=True),
        )


def group_scores(scores: NDArray[np.int8]) -> ScoreGroups:
    """Reduce persons x items scores (0, 1 or MISSING) to their sufficient statistics."""
    seen, right = scores != MISSING, scores == 1
    score = right.sum(axis=1)
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, booklet = _distinct(packed.view(f"V{packed.shape[1]}").ravel())
    # In order of proportion correct, the groups of a block have their posteriors close together.
    _, standing = _distinct((score + 0.5) / (seen.sum(axis=1) + 1))
    first, group = _distinct(standing * len(scores) + booklet)
    return ScoreGroups(
        seen[first],
        score[first].astype(float),
        np.bincount(group).astype(float),
        group,
        right.sum(axis=0).astype(float),
        seen.sum(axis=0).astype(float),
    )


def _distinct(keys: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each distinct key first stands, and which of them each key is."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse
