"""One transition of Hamiltonian Monte Carlo.

The integrator is Omelyan, Mryglod and Folk's of fourth order, with five gradients a step. Among thousands
of person parameters it goes further for each gradient than leapfrog, and its lead grows with their number.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.target import Walker
from irt_rg.engines.native.trajectory import Metric
from irt_rg.engines.native.vectors import sum_of_squares

_KICKS = (0.08398315262876693, 0.6822365335719091)
_DRIFTS = (0.2539785108410595, -0.03230286765269967)
MAX_STEPS = 50
DIVERGENT_ENERGY = 1000.0
# Now and then a trajectory takes short steps, which lead into and out of narrow parts of the posterior.
CAUTIOUS_SHARE, CAUTIOUS_FACTOR = 0.05, 0.35


@dataclass
class Tuning:
    metric: Metric
    step: float
    duration: float  # the mean length of a trajectory


@dataclass(frozen=True)
class Outcome:
    acceptance: float
    accepted: bool
    divergent: bool
    cautious: bool
    gradients: int


def transition(walker: Walker, tuning: Tuning, rng: np.random.Generator) -> Outcome:
    caution, step_jitter, length_jitter, threshold = rng.random(4).tolist()
    cautious = caution < CAUTIOUS_SHARE
    step = tuning.step * (0.8 + 0.4 * step_jitter)
    n_steps = min(max(1, round(tuning.duration * (0.5 + length_jitter) / step)), MAX_STEPS)
    kicks, drifts = _schedule(n_steps)
    step *= CAUTIOUS_FACTOR if cautious else 1.0

    momentum = rng.standard_normal(walker.target.dimension, np.float32)
    energy = 0.5 * sum_of_squares(momentum) - walker.current.log_density
    walker.propose_trajectory(momentum, tuning.metric, kicks * step, drifts * step)
    error = 0.5 * sum_of_squares(momentum) - walker.proposal.log_density - energy

    divergent = not (math.isfinite(error) and error < DIVERGENT_ENERGY)
    acceptance = 0.0 if divergent else math.exp(min(0.0, -error))
    if accepted := threshold < acceptance:
        walker.accept()
    return Outcome(acceptance, accepted, divergent, cautious, len(kicks))


@cache
def _schedule(n_steps: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Kicks and drifts for steps of length 1; one step's last kick is joined to the next one's first."""
    first_half = [*_KICKS, 0.5 - sum(_KICKS)]
    kicks = np.append(np.tile([2 * _KICKS[0], *first_half[1:], *first_half[:0:-1]], n_steps), _KICKS[0])
    kicks[0] = _KICKS[0]
    drifts = np.append(np.tile([*_DRIFTS, 1 - 2 * sum(_DRIFTS), *_DRIFTS[::-1]], n_steps), 0.0)
    return kicks.astype(np.float32), drifts.astype(np.float32)
