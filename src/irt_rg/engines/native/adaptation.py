"""Tuning during burn-in: the metric, the centring, the step and the trajectory's length.

The metric is sqrt(var(position) / var(gradient)) for each coordinate, which is exact for a normal after a
handful of draws, and lies midway between the marginal and the conditional variance otherwise.
"""

import math

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import NORMAL
from irt_rg.engines.native.hmc import Outcome, Tuning
from irt_rg.engines.native.target import Walker

TARGET_ACCEPTANCE = 0.8
# Shares of the burn-in at which the metric is renewed. The centring is too, but not at the last of them,
# so that the final metric is measured in the final coordinates.
WINDOW_ENDS = (0.06, 0.14, 0.26, 0.45, 0.85)
DURATION = 1.5  # in marginal SDs of the slowest reported parameter; a quarter turn would be pi / 2
MAX_DURATION = 12.0


def initial_tuning(walker: Walker) -> Tuning:
    precision = walker.target.rough_precision
    _recentre(walker, precision, walker.current.values[walker.target.graph.nodes["log_sd"]])
    return Tuning((precision**-0.5).astype(np.float32), step=0.3, duration=1.5)


class Adaptation:
    """Its whole state is the arrays in `memory`."""

    def __init__(self, walker: Walker, burn_in: int) -> None:
        self._walker = walker
        self._burn_in = burn_in
        self._window_ends = [round(share * burn_in) for share in WINDOW_ENDS]
        self.memory = {
            "counts": np.zeros(3),  # iterations in all, iterations in this window, and draws in it
            "moments": np.zeros((2, 2, walker.target.dimension)),  # (position, gradient) x (sum, of squares)
            "log_sds": np.zeros(len(walker.centring)),
            "log_steps": np.zeros(1),
        }

    def learn(self, outcome: Outcome, tuning: Tuning) -> None:
        """Call straight after each transition, while the gradient is that of the current point."""
        walker, memory = self._walker, self.memory
        memory["counts"] += (1, 1, outcome.accepted)
        iteration, in_window, n_draws = memory["counts"]
        if not outcome.cautious:
            gain = 1.5 / math.sqrt(1 + iteration / 4 + in_window)
            tuning.step = min(tuning.step * math.exp(gain * (outcome.acceptance - TARGET_ACCEPTANCE)), 3.0)
        memory["log_steps"] += math.log(tuning.step)
        if outcome.accepted:
            for sums, x in zip(
                memory["moments"], (walker.current.state.position, walker.work.gradient), strict=True
            ):
                sums[0] += x
                sums[1] += np.square(x, dtype=float)
            memory["log_sds"] += walker.current.values[walker.target.graph.nodes["log_sd"]]
        if iteration == self._burn_in:
            tuning.step = math.exp(memory["log_steps"][0] / in_window)
        elif iteration in self._window_ends and n_draws >= 5:
            self._end_window(tuning, n_draws, recentre=iteration < self._window_ends[-1])

    def _end_window(self, tuning: Tuning, n_draws: float, recentre: bool) -> None:
        memory = self.memory
        means = memory["moments"] / n_draws
        spread, curvature = np.maximum(means[:, 1] - means[:, 0] ** 2, 1e-20)
        trust = n_draws / (n_draws + 2)
        tuning.scale = (tuning.scale ** (1 - trust) * (spread / curvature) ** (trust / 4)).astype(np.float32)
        slowest = np.max(np.sqrt(spread) / tuning.scale, where=~self._walker.target.is_personal, initial=1.0)
        tuning.duration = min(DURATION * float(slowest), MAX_DURATION)
        if recentre:
            _recentre(self._walker, curvature, memory["log_sds"] / n_draws)
        memory["counts"][1:] = 0
        for name in ("moments", "log_sds", "log_steps"):
            memory[name][:] = 0


def _recentre(walker: Walker, precision: NDArray, log_sds: NDArray) -> None:
    """Choose each node's centring so that its mean and SD are as free to move as they can be.

    With k the ratio of an element's information from below to its prior precision, the curvature in the
    mean is least at a centring of k / (1 + k), and that in the log SD at a power of 2 / (2 + k).
    """
    for n, node in enumerate(walker.target.graph.nodes):
        if node["kind"] == NORMAL and node["size"]:
            own = precision[node["position"] : node["position"] + node["size"]]
            k = max(own.mean() * math.exp(2 * log_sds[n]) - 1, 0.0)
            walker.centring[n] = (k / (1 + k), 2 / (2 + k), log_sds[n])
    walker.relink(walker.current)
