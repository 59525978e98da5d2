"""Items whose difficulty a linear model can send to infinity, gaining likelihood all the way."""

import numpy as np
from numpy.typing import NDArray

RANK_TOLERANCE = 1e-9


def unit_columns(design: NDArray) -> tuple[NDArray, NDArray]:
    """Columns of length 1, so that no decision on rank depends on a feature's unit; and their lengths."""
    length = np.linalg.norm(design, axis=0)
    length[length == 0] = 1
    return design / length, length


def decompose(matrix: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """An orthonormal basis of the columns, the map from its coefficients to theirs, and their null space."""
    rows, columns = matrix.shape
    left, values, right = np.linalg.svd(matrix, full_matrices=rows < columns)
    rank = int((values > RANK_TOLERANCE).sum())
    return left[:, :rank], right[:rank].T / values[:rank], right[rank:].T


def separated_items(design: NDArray, right: NDArray, answered: NDArray) -> NDArray[np.bool_]:
    """Which items have no finite difficulty under b = design @ eta (Albert & Anderson's separation).

    They are the items, all right or all wrong, that some change of eta makes more so, while it moves no item
    with mixed answers and no other item the wrong way. `design` has columns of length near 1.
    """
    separated = np.zeros(len(design), bool)
    mixed = (right > 0) & (right < answered)
    extreme = (answered > 0) & ~mixed
    free = decompose(design[mixed])[2]
    if not extreme.any() or not free.size:
        return separated
    from scipy.optimize import linprog  # slow to import, and seldom needed

    gain = np.where(right[extreme] == 0, 1, -1)[:, None] * design[extreme] @ free
    gain[np.abs(gain) < RANK_TOLERANCE] = 0
    items, directions = gain.shape
    # Directions add, so the best one makes every item that can gain at all gain at least 1.
    best = linprog(
        np.repeat([0, -1], [directions, items]),
        A_ub=np.hstack([-gain, np.eye(items)]),
        b_ub=np.zeros(items),
        bounds=[(None, None)] * directions + [(0, 1)] * items,
    )
    separated[extreme] = best.x[directions:] > 0.5
    return separated
