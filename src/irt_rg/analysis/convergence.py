"""Chains that have settled in different places, as they do when a posterior has several modes."""

from dataclasses import dataclass

import numpy as np

from irt_rg.results.result import Posterior
from irt_rg.results.summary import as_columns

SEPARATION = 3.0  # the gap between two groups' means, in SDs within a chain


@dataclass(frozen=True)
class Disagreement:
    groups: tuple[tuple[int, ...], tuple[int, ...]]  # chains, counted from 0
    rows: tuple[int, ...]  # of the summary, on which the groups are apart: the farthest first
    means: tuple[tuple[float, float], ...]  # of each group, on each of those rows


def find_disagreement(posterior: Posterior) -> Disagreement | None:
    """The clearest split of the chains in two, or None where they overlap, however slowly they mix."""
    columns = as_columns(posterior.draws)
    means = columns.mean(axis=1)
    spread = np.sqrt(columns.var(axis=1, ddof=1).mean(axis=0))
    gaps = np.diff(np.sort(means, axis=0), axis=0)
    separation = gaps.max(axis=0) / np.maximum(spread, 1e-9)
    apart = np.flatnonzero(separation > SEPARATION)
    if not len(apart):
        return None
    clearest = apart[separation[apart].argmax()]
    order, cut = means[:, clearest].argsort().tolist(), gaps[:, clearest].argmax() + 1
    first, second = sorted([sorted(order[:cut]), sorted(order[cut:])])
    centres = np.array([means[first].mean(axis=0), means[second].mean(axis=0)])
    distance = np.abs(centres[0] - centres[1]) / np.maximum(spread, 1e-9)
    rows = sorted(apart[distance[apart] > SEPARATION].tolist(), key=lambda row: -distance[row])
    return Disagreement(
        (tuple(first), tuple(second)), tuple(rows), tuple((centres[0, k], centres[1, k]) for k in rows)
    )
