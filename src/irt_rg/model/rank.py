"""Linear dependence among the columns of a design."""

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-6  # relative to a column's length: features typed to six digits hide no dependence


def dependence(matrix: NDArray) -> list[tuple[int, list[int]]]:
    """Each column that earlier columns determine, with those columns; none for a column of zeros."""
    length = np.linalg.norm(matrix, axis=0)
    columns = np.linalg.qr(matrix / np.where(length > 0, length, 1), mode="r")  # as short as it is wide
    basis = np.empty((len(columns), 0))
    kept: list[int] = []
    dependent = []
    for position, column in enumerate(columns.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > TOLERANCE:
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
    scaled = matrix / np.linalg.norm(matrix, axis=0)
    return bool(np.abs(scaled @ np.linalg.lstsq(scaled, ones)[0] - ones).max() < 100 * TOLERANCE)
