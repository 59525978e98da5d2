"""One transition of Hamiltonian Monte Carlo.

The integrator is Omelyan, Mryglod and Folk's of fourth order, with five gradients a step. Among thousands
of person parameters it goes further for each gradient than leapfrog, and its lead grows with their number.

A trajectory that fails badly has met a narrow part of the posterior, and is tried again with shorter steps.
This is delayed rejection (Modi, Barnett and Carpenter): the retry stands only if the way back would have
been retried too.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.target import Point, Walker
from irt_rg.engines.native.trajectory import Metric
from irt_rg.kernels.vectors import sum_of_squares

_KICKS = (0.08398315262876693, 0.6822365335719091)
_DRIFTS = (0.2539785108410595, -0.03230286765269967)
MAX_STEPS = 50
RETRY_ENERGY = 3.0
RETRY_DIVISION = 4
DIVERGENT_ENERGY = 1000.0


@dataclass
class Tuning:
    metric: Metric
    step: float
    duration: float  # the mean length of a trajectory


@dataclass(frozen=True)
class Outcome:
    acceptance: float  # the probability, at the first attempt
    accepted: bool  # at the first attempt
    divergent: bool  # even with short steps
    gradients: int
    energy: float  # with the new momentum


def transition(walker: Walker, tuning: Tuning, rng: np.random.Generator) -> Outcome:
    step_jitter, length_jitter, threshold, retry_threshold = rng.random(4).tolist()
    step = tuning.step * (0.8 + 0.4 * step_jitter)
    n_steps = min(max(1, round(tuning.duration * (0.5 + length_jitter) / step)), MAX_STEPS)
    gradients = 0

    def energy_error(start: Point, end: Point, momentum: NDArray, division: int = 1) -> float:
        nonlocal gradients
        kicks, drifts = _schedule(n_steps * division)
        gradients += len(kicks)
        energy = 0.5 * sum_of_squares(momentum) - start.log_density
        walker.travel(
            start, end, momentum, tuning.metric, kicks * (step / division), drifts * (step / division)
        )
        error = 0.5 * sum_of_squares(momentum) - end.log_density - energy
        return error if math.isfinite(error) else math.inf

    momentum = rng.standard_normal(walker.target.dimension, np.float32)
    energy = 0.5 * sum_of_squares(momentum) - walker.current.log_density
    error = energy_error(walker.current, walker.proposal, momentum.copy())
    acceptance = math.exp(min(0.0, -error))
    accepted, divergent = threshold < acceptance, False
    if accepted:
        walker.accept()
    elif error > RETRY_ENERGY:
        second_error = energy_error(walker.current, walker.proposal, momentum, RETRY_DIVISION)
        divergent = second_error > DIVERGENT_ENERGY
        if not divergent:
            reverse_error = energy_error(walker.proposal, walker.spare, -momentum)
            odds = _retry_probability(reverse_error) / _retry_probability(error)
            if retry_threshold < odds * math.exp(min(1.0, -second_error)):
                walker.accept()
    return Outcome(acceptance, accepted, divergent, gradients, energy)


def _retry_probability(error: float) -> float:
    return -math.expm1(-error) if error > RETRY_ENERGY else 0.0


@cache
def _schedule(n_steps: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Kicks and drifts for steps of length 1; one step's last kick is joined to the next one's first."""
    first_half = [*_KICKS, 0.5 - sum(_KICKS)]
    kicks = np.append(np.tile([2 * _KICKS[0], *first_half[1:], *first_half[:0:-1]], n_steps), _KICKS[0])
    kicks[0] = _KICKS[0]
    drifts = np.append(np.tile([*_DRIFTS, 1 - 2 * sum(_DRIFTS), *_DRIFTS[::-1]], n_steps), 0.0)
    return kicks.astype(np.float32), drifts.astype(np.float32)
