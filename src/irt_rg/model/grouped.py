"""Means within persons, items or any other groups of cells."""

import numpy as np
from numpy.typing import NDArray


def group_mean(group: NDArray, values: NDArray, size: int = 0) -> NDArray[np.float64]:
    """The mean of `values` in each of at least `size` groups, and NaN in an empty one."""
    return ratio(np.bincount(group, values, size), np.bincount(group, minlength=size))


def ratio(top: NDArray, bottom: NDArray) -> NDArray[np.float64]:
    """`top / bottom`, and NaN where `bottom` is not positive."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)
