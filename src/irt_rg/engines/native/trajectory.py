"""Hamiltonian dynamics."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import Centring, Graph
from irt_rg.engines.native.graph_kernels import State, link, pull_back
from irt_rg.engines.native.layout import Layout
from irt_rg.engines.native.likelihood_kernels import add_gradient
from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.vectors import add_scaled, clear, dot
from irt_rg.model.maths import ZERO, Real

_FROM_POSITION: Any = np.True_  # a literal True would compile `link` a second time


class Metric(NamedTuple):
    """The square root of the inverse mass: diag(scale) (I + the sum of gain u u'), for orthonormal u.

    The directions u run over the item and population parameters, which lead the position.
    """

    scale: NDArray[np.float32]
    directions: NDArray[np.float32]
    gains: NDArray[np.float32]


class Workspace(NamedTuple):
    by_value: NDArray[np.float32]
    gradient: NDArray[np.float32]  # in the position, as the last trajectory left it
    for_graph: NDArray[np.float32]
    for_blocks: NDArray[np.float32]


@kernel
def integrate(
    graph: Graph,
    data: Layout,
    centring: Centring,
    state: State,
    momentum: NDArray,
    metric: Metric,
    kicks: NDArray,
    drifts: NDArray,
    work: Workspace,
) -> None:
    """Alternate the given kicks and drifts, in place.

    Momenta are standard normal: the metric multiplies both updates.
    """
    for stage in range(len(kicks)):
        link(graph, centring, state, work.for_graph, _FROM_POSITION)
        clear(work.by_value)
        add_gradient(data, state.values, work.by_value, work.for_blocks)
        pull_back(graph, centring, state, work.by_value, work.gradient, work.for_graph)
        _kick_and_drift(state.position, momentum, work.gradient, metric, kicks[stage], drifts[stage])


@inlined
def _kick_and_drift(
    position: NDArray, momentum: NDArray, gradient: NDArray, metric: Metric, kick: Real, drift: Real
) -> None:
    scale, n_shared = metric.scale, metric.directions.shape[1]
    for d in range(len(metric.gains)):
        direction, along = metric.directions[d], ZERO
        for k in range(n_shared):
            along += direction[k] * scale[k] * gradient[k]
        add_scaled(momentum[:n_shared], kick * metric.gains[d] * along, direction)
    for k in range(len(position)):
        momentum[k] += kick * scale[k] * gradient[k]
        position[k] += drift * scale[k] * momentum[k]
    for d in range(len(metric.gains)):
        direction = metric.directions[d]
        along = drift * metric.gains[d] * dot(direction, momentum)
        for k in range(n_shared):
            position[k] += along * scale[k] * direction[k]
