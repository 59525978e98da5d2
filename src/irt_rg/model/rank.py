"""Linear dependence among the columns of a design."""

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-6  # relative to a column's spread: features typed to six digits hide no dependence
ROUNDING = 1e-9  # relative to a column's length


def dependence(matrix: NDArray) -> list[tuple[int, list[int]]]:
    """Each column that earlier columns determine, with those columns; none for a column of zeros."""
    scaled = unit_columns(matrix)[0]
    # A year or a date is far from 0, and no less a feature for that.
    spread = scaled.std(axis=0) * np.sqrt(len(scaled))
    least = np.where(spread < 10 * ROUNDING, TOLERANCE, np.maximum(TOLERANCE * spread, 10 * ROUNDING))
    columns = np.linalg.qr(scaled, mode="r")  # as short as it is wide
    basis = np.empty((len(columns), 0))
    kept: list[int] = []
    dependent = []
    for position, column in enumerate(columns.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > least[position]:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(position)
        else:
            weights = np.linalg.lstsq(columns[:, kept], column)[0]
            dependent.append(
                (position, [k for k, weight in zip(kept, weights, strict=True) if abs(weight) > 1e-4])
            )
    return dependent


def spans_constant(matrix: NDArray) -> bool:
    ones = np.ones(len(matrix))
    scaled = unit_columns(matrix)[0]
    return bool(np.abs(scaled @ np.linalg.lstsq(scaled, ones)[0] - ones).max() < 100 * TOLERANCE)


def spans_groups(matrix: NDArray, group: NDArray) -> bool:
    """Whether the columns and a constant can give each group, numbered from 0, a mean of its own."""
    count, fixed = group.max() + 1, np.column_stack([np.ones(len(matrix)), matrix])
    if count > fixed.shape[1]:
        return False
    both = np.column_stack([fixed, group[:, None] == np.arange(count)])
    return len(dependence(both)) == len(dependence(fixed)) + count


def unit_columns(design: NDArray) -> tuple[NDArray, NDArray]:
    """Columns of length 1, so that no decision on rank depends on a feature's unit; and their lengths."""
    length = np.linalg.norm(design, axis=0)
    length[length == 0] = 1
    return design / length, length


def decompose(matrix: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """An orthonormal basis of the columns, the map from its coefficients to theirs, and their null space."""
    rows, columns = matrix.shape
    left, values, right = np.linalg.svd(matrix, full_matrices=rows < columns)
    rank = int((values > ROUNDING).sum())
    return left[:, :rank], right[:rank].T / values[:rank], right[rank:].T
