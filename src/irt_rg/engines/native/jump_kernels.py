"""Metropolis steps for one person's speeds and zeta, given everything else."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph_kernels import State
from irt_rg.engines.native.layout import Layout
from irt_rg.engines.native.likelihood_kernels import person_log_likelihood
from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.fastmath import exp, softplus

WHOLE_TEST = ABSENT = -1
# Rows of the moves: the changes to the speeds, to tau and to zeta, and the log of a uniform draw.
_SPEED, _TAU, _ZETA, _THRESHOLD = range(4)


class Lists(NamedTuple):
    """Pairs for each person: those of person i run from `starts[i]` to `starts[i + 1]`."""

    starts: NDArray[np.intp]
    first: NDArray[np.intp]
    second: NDArray[np.intp]


class People(NamedTuple):
    slots: Lists  # a block, and the person's place in it
    speeds: Lists  # where tau + lambda lies, and where its log SD does


class JumpPrior(NamedTuple):
    """Where the parts of the prior of tau and zeta lie, or else the two parameters of pi's Beta prior."""

    tau: int
    tau_deviation: int
    tau_log_sd: int
    zeta: int = ABSENT
    zeta_deviation: int = ABSENT
    zeta_log_sd: int = ABSENT
    zeta_on_tau: int = ABSENT
    guessing: float = 0.0
    solving: float = 0.0


@kernel
def try_jumps(
    data: Layout,
    people: People,
    prior: JumpPrior,
    state: State,
    persons: NDArray,
    speeds: NDArray,
    moves: NDArray,
) -> float:
    """Give the change in the log likelihood. The position is left for the caller to renew."""
    change = 0.0
    for t in range(len(persons)):
        likelihood, density = _log_densities(data, people, prior, state, persons[t])
        _shift(people, prior, state, persons[t], speeds[t], moves[:, t], 1.0)
        new_likelihood, new_density = _log_densities(data, people, prior, state, persons[t])
        if moves[_THRESHOLD, t] < new_density - density:
            change += new_likelihood - likelihood
        else:
            _shift(people, prior, state, persons[t], speeds[t], moves[:, t], -1.0)
    return change


@inlined
def _shift(
    people: People, prior: JumpPrior, state: State, person: int, speed: int, move: NDArray, sign: float
) -> None:
    values, deviations = state.values, state.deviations
    first, last = people.speeds.starts[person], people.speeds.starts[person + 1]
    for k in range(first, last):
        if speed == WHOLE_TEST or speed == people.speeds.first[k]:
            values[people.speeds.first[k]] += sign * move[_SPEED]
    by_tau = sign * move[_TAU if last > first else _SPEED]
    values[prior.tau + person] += by_tau
    deviations[prior.tau_deviation + person] += by_tau
    if prior.zeta != ABSENT:
        values[prior.zeta + person] += sign * move[_ZETA]
        expected = by_tau * values[prior.zeta_on_tau] if prior.zeta_on_tau != ABSENT else 0.0
        deviations[prior.zeta_deviation + person] += sign * move[_ZETA] - expected


@inlined
def _log_densities(
    data: Layout, people: People, prior: JumpPrior, state: State, person: int
) -> tuple[float, float]:
    """The person's log likelihood, and that plus their log prior."""
    values, slots, speeds = state.values, people.slots, people.speeds
    likelihood = 0.0
    for k in range(slots.starts[person], slots.starts[person + 1]):
        likelihood += person_log_likelihood(data, data.blocks[slots.first[k]], slots.second[k], values)
    squares = (state.deviations[prior.tau_deviation + person] * exp(-values[prior.tau_log_sd])) ** 2
    for k in range(speeds.starts[person], speeds.starts[person + 1]):
        squares += (
            (values[speeds.first[k]] - values[prior.tau + person]) * exp(-values[speeds.second[k]])
        ) ** 2
    density = likelihood - 0.5 * squares
    if prior.zeta_log_sd != ABSENT:
        density -= (
            0.5 * (state.deviations[prior.zeta_deviation + person] * exp(-values[prior.zeta_log_sd])) ** 2
        )
    elif prior.zeta != ABSENT:
        zeta = values[prior.zeta + person]
        density -= prior.guessing * softplus(-zeta) + prior.solving * softplus(zeta)
    return likelihood, density
