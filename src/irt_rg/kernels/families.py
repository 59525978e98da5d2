"""The model's time families inside kernels. A kernel is compiled for the family whose tuple it is given."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, overload_method, register_jitable

from irt_rg.kernels.compiler import SHARED_OPTIONS, inlined
from irt_rg.kernels.fastmath import exp
from irt_rg.model.maths import Real
from irt_rg.model.times import TIME_FAMILIES, Slopes, TimeFamily, log_between

register_jitable(**SHARED_OPTIONS)(log_between)


def _offer(name: str, example: Callable) -> None:
    @overload_method(types.BaseNamedTuple, name, jit_options=SHARED_OPTIONS, strict=False)  # type: ignore[call-arg]
    @wraps(example)  # for its signature
    def own_method(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, name)


for _name, _method in {k: v for family in TIME_FAMILIES.values() for k, v in vars(family).items()}.items():
    if callable(_method) and not _name.startswith("_"):
        _offer(_name, _method)


def blank_family(family: type[TimeFamily]) -> TimeFamily:
    """What tells a kernel the family."""
    return family(*np.zeros(len(family._fields), np.float32))


def shaped(blank: TimeFamily, shape: Any) -> TimeFamily:
    """That family, with the first values of the array `shape`."""
    return type(blank)(*shape[: len(blank)])


@overload(shaped, jit_options=SHARED_OPTIONS, strict=False)
def _shaped(blank: Any, shape: Any) -> Any:
    family = blank.instance_class
    return (
        lambda blank, shape: family(shape[0]),
        lambda blank, shape: family(shape[0], shape[1]),
    )[len(family._fields) - 1]


@inlined
def interval_slopes(family: TimeFamily, lower: Real, upper: Real) -> tuple[Real, Real, Slopes]:
    """Of `log_between`: in a shift of both bounds, in the log of their scale, and in the shape."""
    total = log_between(family, lower, upper)
    first, last = exp(family.log_density(lower) - total), exp(family.log_density(upper) - total)
    start = family.cdf_slopes(lower, first, exp(family.log_tail(lower) - total))
    end = family.cdf_slopes(upper, last, exp(family.log_tail(upper) - total))
    return (
        last - first,
        last * upper - first * lower,
        (end[0] - start[0], end[1] - start[1]),
    )
