"""Between the sampler's position and the model's values: the map, the log prior and their gradient.

A normal node is partly centred (Papaspiliopoulos, Roberts and Skold; Gorinova, Moore and Hoffman):

    value = mean + stretch * (position - centring.mean * mean)
    stretch = (centring.power * (exp(centring.log_sd) / sd)^2 + 1 - centring.power)^(-1/2)

(1, 0) is the centred form, best where the data say much of each element, and (0, 1) the non-centred one.
In between, the stretch follows sd^power near the usual SD and the SD itself near 0, so that there is no
funnel. Any choice has the same posterior.

A bounded node, such as beta0, is a soft minimum of its position and its bound, so that it neither hits a
wall near the bound nor depends on the bound when far from it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import (
    BELOW_LEAST,
    CONTIGUOUS,
    LINEAR,
    LOG_POSITIVE_NORMAL,
    LOG_SD_INVERSE_GAMMA,
    NORMAL,
    Graph,
)
from irt_rg.kernels.compiler import inlined, kernel, viewer
from irt_rg.kernels.fastmath import exp
from irt_rg.kernels.vectors import add_scaled, clear, dot, gather, scatter_add, sum_of_squares
from irt_rg.model.maths import ONE, TWO, ZERO, Real, logistic, softplus

SOFTNESS = 0.5  # of a bound, in log seconds
OUTSIDE_SUPPORT = -1e300


class State(NamedTuple):
    """One point, in both coordinates."""

    position: NDArray[np.float32]
    values: NDArray[np.float32]
    deviations: NDArray[np.float32]  # of normal nodes from their means, laid out like `position`


@kernel
def link(graph: Graph, centring: NDArray, state: State, scratch: NDArray, from_position: bool) -> float:
    """Derive the values from the position, or the position from the values; give the log Jacobian."""
    values = state.values
    log_jacobian = 0.0
    for n in range(len(graph.nodes)):
        node = graph.nodes[n]
        value = values[node.start : node.start + node.size]
        position = state.position[node.position : node.position + node.size]
        if node.kind == LINEAR:
            _sum_terms(graph, node, values, value, scratch)
        elif node.kind == NORMAL:
            deviation = state.deviations[node.position : node.position + node.size]
            _sum_terms(graph, node, values, deviation, scratch)
            stretch, _ = _stretch(centring[n], values[node.log_sd])
            log_jacobian += node.size * math.log(np.float64(stretch))
            _link_normal(value, position, deviation, centring[n].mean, stretch, from_position)
        elif node.kind == BELOW_LEAST:
            bound = values[_least_source(graph, node, values)]
            if not from_position:
                gap = max(np.float64(bound - value[0]), 1e-7) / SOFTNESS
                position[0] = bound - SOFTNESS * (gap + math.log(-math.expm1(-gap)))
            excess = softplus(np.float32((position[0] - bound) / SOFTNESS))
            if from_position:
                value[0] = min(np.float32(position[0] - SOFTNESS * excess), bound)
            log_jacobian -= excess
        else:
            source, target = (position, value) if from_position else (value, position)
            for k in range(node.size):
                target[k] = source[k]
    return log_jacobian


@kernel
def log_prior(graph: Graph, state: State) -> float:
    """The log density of the values, up to a constant."""
    values = state.values
    total = 0.0
    for n in range(len(graph.nodes)):
        node = graph.nodes[n]
        if node.kind == NORMAL:
            squares = sum_of_squares(state.deviations[node.position : node.position + node.size])
            log_sd = np.float64(values[node.log_sd])
            total -= 0.5 * squares * math.exp(-2 * log_sd) + node.size * log_sd
        elif node.kind == BELOW_LEAST:
            bound = values[_least_source(graph, node, values)]
            if values[node.start] > bound:
                return OUTSIDE_SUPPORT
            total -= 0.5 * ((values[node.start] - node.first) / node.second) ** 2
            total -= math.log(_mass_below(node, bound))
        elif node.kind != LINEAR:
            for k in range(node.start, node.start + node.size):
                total += _fixed_prior(node, values[k])[0]
    return total


@inlined
def pull_back(
    graph: Graph, centring: NDArray, state: State, by_value: NDArray, by_position: NDArray, scratch: NDArray
) -> None:
    """From the likelihood's gradient in the values, which is used up, to the posterior's in the position."""
    values = state.values
    for n in range(len(graph.nodes) - 1, -1, -1):
        node = graph.nodes[n]
        slope = by_value[node.start : node.start + node.size]
        out = by_position[node.position : node.position + node.size]
        if node.kind == NORMAL:
            deviation = state.deviations[node.position : node.position + node.size]
            by_value[node.log_sd] += _pull_back_normal(
                slope, out, deviation, centring[n], values[node.log_sd]
            )
        if node.kind == NORMAL or node.kind == LINEAR:
            _pull_back_terms(graph, node, values, slope, by_value, scratch)
        elif node.kind == BELOW_LEAST:
            least = _least_source(graph, node, values)
            pressed = logistic(np.float32((state.position[node.position] - values[least]) / SOFTNESS))
            total = slope[0] - (values[node.start] - node.first) / node.second**2
            out[0] = total * (1 - pressed) - pressed / SOFTNESS
            density = math.exp(-0.5 * ((values[least] - node.first) / node.second) ** 2)
            hazard = density / (node.second * math.sqrt(2 * math.pi) * _mass_below(node, values[least]))
            by_value[least] += total * pressed + pressed / SOFTNESS - hazard
        else:
            for k in range(node.size):
                out[k] = slope[k] + _fixed_prior(node, values[node.start + k])[1]


@inlined
def _stretch(centring: Any, log_sd: Real) -> tuple[Real, Real]:
    """The stretch, and the derivative of its log in the log SD."""
    from_prior = centring.power * exp(TWO * (centring.log_sd - log_sd))
    precision = from_prior + (ONE - centring.power)
    return ONE / np.sqrt(precision), from_prior / precision


@inlined
def _link_normal(
    value: NDArray, position: NDArray, deviation: NDArray, share: Real, stretch: Real, from_position: bool
) -> None:
    """`deviation` arrives holding the mean."""
    if from_position:
        for k in range(len(value)):
            mean = deviation[k]
            deviation[k] = stretch * (position[k] - share * mean)
            value[k] = mean + deviation[k]
    else:
        for k in range(len(value)):
            mean = deviation[k]
            deviation[k] = value[k] - mean
            position[k] = deviation[k] / stretch + share * mean


@inlined
def _pull_back_normal(slope: NDArray, out: NDArray, deviation: NDArray, centring: Any, log_sd: Real) -> Real:
    """Turn `slope` into the gradient in the mean, and give the gradient in the log SD."""
    precision = exp(-TWO * log_sd)
    share = centring.mean
    stretch, power = _stretch(centring, log_sd)
    by_log_sd = ZERO
    for k in range(len(slope)):
        pull = deviation[k] * precision
        by_deviation = slope[k] - pull
        by_log_sd += deviation[k] * (power * by_deviation + pull) + (power - ONE)
        out[k] = by_deviation * stretch
        slope[k] -= share * out[k]
    return by_log_sd


@inlined
def _sum_terms(graph: Graph, node: Any, values: NDArray, out: NDArray, scratch: NDArray) -> None:
    clear(out)
    for t in range(node.first_term, node.last_term):
        term = graph.terms[t]
        add_scaled(out, values[term.coefficient], _source(graph, term, values, scratch))


@inlined
def _pull_back_terms(
    graph: Graph, node: Any, values: NDArray, slope: NDArray, by_value: NDArray, scratch: NDArray
) -> None:
    for t in range(node.first_term, node.last_term):
        term = graph.terms[t]
        factor = values[term.coefficient]
        if term.coefficient != 0:  # the first value is the constant 1
            by_value[term.coefficient] += dot(slope, _source(graph, term, values, scratch))
        if term.gather == CONTIGUOUS:
            add_scaled(by_value[term.source : term.source + term.size], factor, slope)
        else:
            scatter_add(by_value, graph.indices[term.gather :], factor, slope)


@viewer
def _source(graph: Graph, term: Any, values: NDArray, scratch: NDArray) -> NDArray:
    if term.gather == CONTIGUOUS:
        return values[term.source : term.source + term.size]
    gather(scratch[: term.size], values, graph.indices[term.gather :])
    return scratch[: term.size]


@inlined
def _least_source(graph: Graph, node: Any, values: NDArray) -> int:
    term = graph.terms[node.first_term]
    least = term.source
    for k in range(term.size):
        place = term.source + k if term.gather == CONTIGUOUS else np.int64(graph.indices[term.gather + k])
        if values[place] < values[least]:
            least = place
    return least


@inlined
def _mass_below(node: Any, bound: Real) -> float:
    return 0.5 * math.erfc((node.first - bound) / (node.second * math.sqrt(2.0)))


@inlined
def _fixed_prior(node: Any, x: Real) -> tuple[float, float]:
    """The log density of one element on the scale that it is sampled on, and its derivative."""
    if node.kind == LOG_POSITIVE_NORMAL:
        positive = exp(x)
        score = (positive - node.first) / node.second
        return x - 0.5 * score * score, 1 - score * positive / node.second
    if node.kind == LOG_SD_INVERSE_GAMMA:
        scaled = node.second * exp(-TWO * x)
        return -2 * node.first * x - scaled, 2 * (scaled - node.first)
    both = node.first + node.second
    return node.first * x - both * softplus(x), node.first - both * logistic(x)
