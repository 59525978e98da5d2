"""What the likelihood and its gradient both do with a block: find its persons' values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import BLOCK_SIZE, CONTIGUOUS
from irt_rg.engines.native.layout import ABILITY, ROLES, SPEED, XI, ZETA, Layout
from irt_rg.kernels.compiler import inlined, viewer
from irt_rg.kernels.vectors import add_scaled, clear, gather, scatter_add
from irt_rg.model.maths import ONE

# Rows of the scratch space, after those that hold gathered values and their gradients.
SOLUTION, RAPID, QUICK, QUICK_PRIOR, OFFSET, PRIOR_ODDS, ODDS_WRONG = range(2 * ROLES, 2 * ROLES + 7)
OF_SOLUTION, OF_GUESS, INTERVAL_SPEED, INTERVAL_VALUE = range(ODDS_WRONG + 1, ODDS_WRONG + 5)
NORMALISER, SURVIVAL, EXCESS, ONES = range(INTERVAL_VALUE + 1, INTERVAL_VALUE + 5)


class Persons(NamedTuple):
    """A block's values, and where their gradients gather."""

    ability: NDArray
    speed: NDArray
    zeta: NDArray
    xi: NDArray
    by_ability: NDArray
    by_speed: NDArray
    by_zeta: NDArray
    by_xi: NDArray


def block_scratch() -> NDArray[np.float32]:
    return np.ones((ONES + 1, BLOCK_SIZE + 48), np.float32)  # rows 4 KiB apart would collide in the cache


@viewer
def open_block(data: Layout, block: Any, values: NDArray, slopes: NDArray, scratch: NDArray) -> Persons:
    for role in range(ROLES):
        if block.gather[role] != CONTIGUOUS:
            gather(scratch[role][: block.size], values, data.indices[block.gather[role] :])
            clear(scratch[ROLES + role][: block.size])
    return Persons(
        _view(block, ABILITY, values, scratch[ABILITY]),
        _view(block, SPEED, values, scratch[SPEED]),
        _view(block, ZETA, values, scratch[ZETA]),
        _view(block, XI, values, scratch[XI]),
        _view(block, ABILITY, slopes, scratch[ROLES + ABILITY]),
        _view(block, SPEED, slopes, scratch[ROLES + SPEED]),
        _view(block, ZETA, slopes, scratch[ROLES + ZETA]),
        _view(block, XI, slopes, scratch[ROLES + XI]),
    )


@inlined
def close_block(data: Layout, block: Any, slopes: NDArray, scratch: NDArray) -> None:
    for role in range(ROLES):
        if block.gather[role] != CONTIGUOUS:
            gathered = scratch[ROLES + role][: block.n_persons]
            scatter_add(slopes, data.indices[block.gather[role] :], ONE, gathered)


@viewer
def guess_offset(data: Layout, row: Any, values: NDArray, zeta: NDArray, scratch: NDArray) -> NDArray:
    """What each slot adds to the item's logit of guessing."""
    if not len(data.within):
        return zeta
    _add_covariates(data, row, values, zeta, scratch[OFFSET][: len(zeta)])
    return scratch[OFFSET][: len(zeta)]


@inlined
def _add_covariates(data: Layout, row: Any, values: NDArray, zeta: NDArray, out: NDArray) -> None:
    clear(out)
    add_scaled(out, ONE, zeta)
    for c in range(len(data.within)):
        add_scaled(out, values[data.delta + c], data.within[c][row.start :])


@viewer
def _view(block: Any, role: int, vector: NDArray, gathered: NDArray) -> NDArray:
    if block.gather[role] == CONTIGUOUS:
        return vector[block.source[role] : block.source[role] + block.size]
    return gathered[: block.size]
