"""What the likelihood and its gradient both do with a block: find its persons' values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import CONTIGUOUS
from irt_rg.engines.native.layout import BLOCK_SIZE, Layout
from irt_rg.kernels.compiler import inlined, viewer
from irt_rg.kernels.fastmath import ONE
from irt_rg.kernels.vectors import add_scaled, clear, gather

# Rows of the scratch space. The first three hold gathered values, and the next three their gradients.
SLOPES = 3
OFFSET, ODDS_WRONG, PRIOR_ODDS, TIMED_ODDS, RESULT = range(6, 11)


def block_scratch() -> NDArray[np.float32]:
    return np.zeros((RESULT + 1, BLOCK_SIZE + 48), np.float32)  # rows 4 KiB apart would collide in the cache


@viewer
def read(data: Layout, block: Any, role: int, values: NDArray, scratch: NDArray) -> NDArray:
    """The block's abilities, speeds or zetas."""
    if block.gather[role] == CONTIGUOUS:
        return values[block.source[role] : block.source[role] + block.size]
    gather(scratch[role][: block.size], values, data.indices[block.gather[role] :])
    return scratch[role][: block.size]


@inlined
def place(data: Layout, block: Any, role: int, k: int) -> int:
    """Where the ability, speed or zeta of the block's k-th person lies."""
    if block.gather[role] == CONTIGUOUS:
        return block.source[role] + k
    return np.int64(data.indices[block.gather[role] + k])  # type: ignore[return-value]


@inlined
def rate_varies(data: Layout) -> bool:
    """Whether the prior probability of a guess differs along a row."""
    return data.has_zeta or len(data.within) > 0


@inlined
def add_covariates(data: Layout, row: Any, values: NDArray, zeta: NDArray, out: NDArray) -> None:
    """What each slot adds to the item's logit of guessing."""
    clear(out)
    add_scaled(out, ONE, zeta)
    for c in range(len(data.within)):
        add_scaled(out, values[data.delta + c], data.within[c][row.start :])
