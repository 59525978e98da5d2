"""One transition of Hamiltonian Monte Carlo.

The integrator is the three-stage one of Blanes, Casas and Sanz-Serna. Its energy error on near-normal
targets is so small that the step need hardly shrink as persons are added, where leapfrog's must.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.target import Walker
from irt_rg.engines.native.vectors import sum_of_squares

OUTER_KICK, OUTER_DRIFT = 0.11888010966548, 0.29619504261126
MAX_STEPS = 80
DIVERGENT_ENERGY = 1000.0
# Now and then a trajectory takes short steps, which lead into and out of narrow parts of the posterior.
CAUTIOUS_SHARE, CAUTIOUS_FACTOR = 0.05, 0.35


@dataclass
class Tuning:
    scale: NDArray[np.float32]  # the square root of the inverse mass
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

    momentum = rng.standard_normal(len(tuning.scale), np.float32)
    energy = 0.5 * sum_of_squares(momentum) - walker.current.log_density
    walker.propose_trajectory(momentum, tuning.scale, kicks * step, drifts * step)
    error = 0.5 * sum_of_squares(momentum) - walker.proposal.log_density - energy

    divergent = not (math.isfinite(error) and error < DIVERGENT_ENERGY)
    acceptance = 0.0 if divergent else math.exp(min(0.0, -error))
    if accepted := threshold < acceptance:
        walker.accept()
    return Outcome(acceptance, accepted, divergent, cautious, len(kicks))


@cache
def _schedule(n_steps: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Kicks and drifts for steps of length 1; one step's last kick is joined to the next one's first."""
    kicks = np.append(np.tile([2 * OUTER_KICK, 0.5 - OUTER_KICK, 0.5 - OUTER_KICK], n_steps), OUTER_KICK)
    kicks[0] = OUTER_KICK
    drifts = np.append(np.tile([OUTER_DRIFT, 1 - 2 * OUTER_DRIFT, OUTER_DRIFT], n_steps), 0.0)
    return kicks.astype(np.float32), drifts.astype(np.float32)
