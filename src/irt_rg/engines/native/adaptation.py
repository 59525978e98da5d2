"""Tuning during burn-in: the metric, the centring, the step and the trajectory's length."""

import math

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.graph import LOG_SPREAD, NORMAL
from irt_rg.engines.native.graph_kernels import add_evidence, log_spread_slope
from irt_rg.engines.native.hmc import Outcome, Tuning
from irt_rg.engines.native.metric import diagonal_scale, low_rank_correction
from irt_rg.engines.native.target import Target, Walker
from irt_rg.engines.native.trajectory import Metric

TARGET_ACCEPTANCE = 0.82
# Shares of the burn-in at which the metric is renewed. The centring is too, but not at the last of them,
# so that the final metric is measured in the final coordinates.
WINDOW_ENDS = (0.05, 0.12, 0.22, 0.4, 0.85)
DURATION = 2.5  # of a trajectory, in marginal SDs of the slowest item or population parameter
MAX_DURATION = 12.0
MAX_STEP = 2.0
DAMPING = 0.55


def initial_tuning(walker: Walker) -> Tuning:
    target = walker.target
    nodes, precision = target.graph.nodes, target.rough_precision.copy()
    walker.relink(walker.current)  # for the SDs that others determine
    start = np.zeros((5, target.dimension))
    add_evidence(target.graph, walker.centring, walker.current.state, walker.work.gradient, start)
    information = np.maximum(precision - 1, 0)
    _recentre(walker, information, information * start[0], walker.current.values[nodes["log_sd"]])
    for node in nodes[nodes["kind"] == LOG_SPREAD]:
        for k in range(node["position"], node["position"] + node["size"]):
            precision[k] *= log_spread_slope(walker.current.state.position[k]) ** 2
    metric = _metric(precision**-0.5, np.zeros((0, target.hierarchy.n_shared)), np.zeros(0))
    return Tuning(metric, step=0.5, duration=1.5)


class Adaptation:
    """Its whole state is the arrays in `memory`, where pairs are (position, gradient)."""

    def __init__(self, walker: Walker, burn_in: int) -> None:
        self._walker = walker
        self._burn_in = burn_in
        self._damping = _damping(walker.target)
        self._window_ends = [round(share * burn_in) for share in WINDOW_ENDS]
        self.memory: dict[str, NDArray] = {
            "counts": np.zeros(3, np.int64),  # iterations in all, iterations in this window, and draws in it
            "moments": np.zeros((2, 2, walker.target.dimension)),  # sums, and sums of squares
            "shared": np.zeros((2, burn_in, walker.target.hierarchy.n_shared), np.float32),
            "evidence": np.zeros((5, walker.target.dimension)),
            "log_sds": np.zeros(len(walker.target.graph.nodes)),
            "log_steps": np.zeros(1),
        }

    def learn(self, outcome: Outcome, tuning: Tuning) -> None:
        """Call straight after each transition, while the gradient is that of the current point."""
        memory = self.memory
        memory["counts"] += (1, 1, outcome.accepted)
        iteration, in_window, n_draws = memory["counts"].tolist()
        gain = 1.5 / math.sqrt(1 + iteration / 4 + in_window)
        tuning.step = min(tuning.step * math.exp(gain * (outcome.acceptance - TARGET_ACCEPTANCE)), MAX_STEP)
        memory["log_steps"] += math.log(tuning.step)
        if outcome.accepted:
            self._record(n_draws - 1)
        if iteration == self._burn_in:
            tuning.step = math.exp(memory["log_steps"][0] / in_window)
        elif iteration in self._window_ends and n_draws >= 5:
            self._end_window(tuning, n_draws, is_last=iteration == self._window_ends[-1])

    def still_needed(self) -> dict[str, NDArray]:
        """The part of `memory` that a saved chain must carry."""
        counts = self.memory["counts"]
        return self.memory if counts[0] < self._burn_in else {"counts": counts}

    def _record(self, draw: int) -> None:
        walker, memory = self._walker, self.memory
        for k, vector in enumerate((walker.current.state.position, walker.work.gradient)):
            memory["moments"][k, 0] += vector
            memory["moments"][k, 1] += np.square(vector, dtype=float)
            memory["shared"][k, draw] = vector[: memory["shared"].shape[-1]]
        add_evidence(
            walker.target.graph,
            walker.centring,
            walker.current.state,
            walker.work.gradient,
            memory["evidence"],
        )
        memory["log_sds"] += walker.current.values[walker.target.graph.nodes["log_sd"]]

    def _end_window(self, tuning: Tuning, n_draws: int, is_last: bool) -> None:
        memory = self.memory
        means = memory["moments"] / n_draws
        spread, curvature = np.maximum(means[:, 1] - means[:, 0] ** 2, 1e-20)
        trust = n_draws / (n_draws + 2)
        before = tuning.metric.scale / self._damping
        scale = before ** (1 - trust) * diagonal_scale(spread, curvature) ** trust
        # Along a straight tail the gradient does not vary, and the estimate would be boundless.
        scale = np.minimum(scale, np.maximum(2 * before, np.sqrt(spread)))

        shared = memory["shared"][:, :n_draws].astype(float)
        draws, gradients = shared - shared.mean(axis=1, keepdims=True)
        shared_scale = scale[: draws.shape[1]]
        correction = low_rank_correction(draws / shared_scale, gradients * shared_scale)
        slowest = max(1.0, (draws / shared_scale).std(axis=0).max())
        tuning.duration = min(DURATION * float(slowest), MAX_DURATION)

        if not is_last:
            likelihoods = _normal_likelihoods(memory["evidence"] / n_draws)
            scale = scale * _recentre(self._walker, *likelihoods, memory["log_sds"] / n_draws)
        tuning.metric = _metric(scale * self._damping, *correction)
        memory["counts"][1:] = 0
        for name in ("moments", "evidence", "log_sds", "log_steps"):
            memory[name][:] = 0


def _damping(target: Target) -> NDArray[np.float32]:
    """Slower moves for the speeds in testlets, where times are skewed.

    The curvature of such a density jumps at its mode, and a speed that rests on a few times would have to
    cross that jump in short steps, which would hold back everything else.
    """
    damping = np.ones(target.dimension, np.float32)
    for testlet in target.hierarchy.in_testlet.get("lambda", []) if target.model.time_shape else ():
        damping[target.node_of(testlet.run)["position"] :][: testlet.run.size] = DAMPING
    return damping


def _metric(*parts: NDArray) -> Metric:
    return Metric(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _normal_likelihoods(means: NDArray) -> tuple[NDArray, NDArray]:
    """For each element, the curvature, and the slope at 0, of a normal likelihood like what it is told.

    Regressing the slope on the place finds a normal one exactly from a few draws. Where others' moves blur
    that, the slope's variance, which is at most the curvature, gives a floor.
    """
    x, slope, x_square, product, slope_square = means
    regressed = (x * slope - product) / np.maximum(x_square - x * x, 1e-12)
    information = np.maximum(regressed, np.maximum(slope_square - slope * slope, 0) / 3)
    return information, slope + information * x


def _recentre(walker: Walker, information: NDArray, slope_at_zero: NDArray, log_sds: NDArray) -> NDArray:
    """Gives the factor by which this widens each coordinate, as the usual SDs set the positions' unit."""
    centring, widening = walker.centring, np.ones(len(information))
    for node, before, log_sd in zip(walker.target.graph.nodes, centring.log_sd, log_sds, strict=True):
        if node["kind"] == NORMAL:
            own, prior = slice(node["position"], node["position"] + node["size"]), math.exp(-2 * log_sd)
            widening[own] = (1 + centring.power[own] * math.expm1(2 * (before - log_sd))) ** -0.5
            variance = 1 / (prior + information[own])
            centring.power[own], centring.offset[own] = prior * variance, slope_at_zero[own] * variance
    centring.log_sd[:] = log_sds
    walker.relink(walker.current)
    return widening
