"""A move between the two readings of a run of fast times: a very fast solver, or someone who guesses.

The speeds between those readings fit neither, so trajectories seldom cross. Here the speed of each suspect,
over the whole test or in one testlet, jumps by about as much as their times are fast, and their zeta jumps
the other way. Who is tried, and how far, depends on the data alone, so the proposal is symmetric. Persons are
independent given the rest, so all jump at once and each is accepted or refused alone.
"""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.priors import BetaPrior
from irt_rg.engines.native.graph import NORMAL
from irt_rg.engines.native.layout import Packer
from irt_rg.engines.native.likelihood_kernels import log_likelihood
from irt_rg.engines.native.target import Point, Target, Walker
from irt_rg.model.maths import softplus
from irt_rg.model.start import row_quantile

WHOLE_TEST = -1
MAX_ZETA_JUMP = 10.0  # from hardly ever guessing to nearly always
SUSPECT_SCORE = 2.0  # in SDs of the persons' mean log times


class SpeedJumps:
    """Arrays run over the suspects' candidate jumps, or over the suspects' parameters."""

    def __init__(self, target: Target) -> None:
        self._target = target
        model, hierarchy = target.model, target.hierarchy
        testlets = hierarchy.in_testlet.get("lambda", [])
        assert model.data.seconds is not None
        log_times = np.log(model.data.seconds)
        lead = np.where(model.test.page_size == 1, row_quantile(log_times.T, 0.65, 0.0) - log_times, np.nan)
        groups = [_suspects(lead, WHOLE_TEST)]
        for d in range(len(testlets)):
            groups.append(_suspects(lead[:, model.testlet_effects["lambda"].page_column == d], d))
        person, scope, distance = map(np.concatenate, zip(*groups, strict=True))
        order = np.argsort(person, kind="stable")
        self._scope, self._distance = scope[order], distance[order]
        suspects, self._first, self._count = np.unique(person[order], return_index=True, return_counts=True)
        if not len(suspects):
            return
        rank = np.full(model.n_persons + 1, len(suspects))  # the others, and empty slots, come last
        rank[suspects] = np.arange(len(suspects))
        packer = Packer(hierarchy, rank[:-1] < len(suspects))
        self._data, self._slot_owner = packer.layout(), rank[packer.slot_person]

        # The parameters that move, or whose prior does: a kind for each testlet's speed, then tau and zeta.
        runs = [(testlet.run, testlet.persons) for testlet in testlets]
        runs += [
            (hierarchy.runs[t], np.arange(model.n_persons)) for t in ("tau", "zeta") if t in hierarchy.runs
        ]
        parts = []
        for kind, (run, persons) in enumerate(runs):
            own, node = np.flatnonzero(rank[persons] < len(suspects)), target.node_of(run)
            fixed = np.broadcast_to([[kind], [node["log_sd"]], [node["kind"] == NORMAL]], (3, len(own)))
            parts.append([run.at(own), node["position"] + own, rank[persons[own]], *fixed])
        self._place, self._position, self._owner, kinds, self._log_sd, normal = np.concatenate(parts, axis=1)
        self._kind, self._is_normal = kinds, normal.astype(bool)
        self._role = np.maximum(kinds - len(testlets) + 1, 0)
        self._has_testlets = np.bincount(self._owner, self._role == 0) > 0

    def __call__(self, walker: Walker, rng: np.random.Generator) -> None:
        if not len(self._first):
            return
        pick, way, length, to_tau, to_zeta, threshold = rng.random((6, len(self._first)))
        tried = self._first + (pick * self._count).astype(np.intp)
        scope, sign = self._scope[tried], np.where(way < 0.5, -1, 1)
        jump = sign * self._distance[tried] * (0.3 + 0.9 * length)
        # tau takes most of a jump over the whole test, and a little of one in a testlet.
        share = np.where(scope == WHOLE_TEST, 1 - 0.5 * to_tau * self._has_testlets, 0.4 * to_tau)
        moves = np.array([jump, jump * share, -sign * share * MAX_ZETA_JUMP * to_zeta], np.float32)
        scope = scope[self._owner]
        in_scope = (self._role > 0) | (scope == WHOLE_TEST) | (scope == self._kind)
        moved = moves[self._role, self._owner] * in_scope

        current = walker.current
        walker.propose_values()[self._place] += moved
        walker.relink(walker.proposal)
        before, after = (self._log_densities(walker, point) for point in (current, walker.proposal))
        likelihood, prior = after - before
        accepted = np.log1p(-threshold) < likelihood + prior
        if accepted.any():
            current.values[self._place] += moved * accepted[self._owner]
            current.log_likelihood += likelihood[accepted].sum()
            walker.relink(current)

    def _log_densities(self, walker: Walker, point: Point) -> NDArray:
        """Each suspect's log likelihood, and the part of their log prior that a jump changes."""
        by_slot, values = np.empty(len(self._slot_owner)), point.values
        log_likelihood(self._data, values, walker.work.for_blocks, by_slot)
        prior = -0.5 * (point.state.deviations[self._position] * np.exp(-values[self._log_sd])) ** 2
        if isinstance(beta := self._target.model.priors.pi, BetaPrior):
            zeta = values[self._place]
            prior = np.where(self._is_normal, prior, beta.beta[0] * zeta - sum(beta.beta) * softplus(zeta))
        likelihood = np.bincount(self._slot_owner, by_slot)[: len(self._first)]
        return np.array([likelihood, np.bincount(self._owner, prior)])


def _suspects(lead: NDArray, scope: int) -> tuple[NDArray, NDArray, NDArray]:
    """Those whose mean `lead` over the usual log time is large, with the scope and that mean."""
    n_known = np.isfinite(lead).sum(axis=1)
    mean = np.nansum(lead, axis=1) / np.maximum(n_known, 1)
    slow, usual = np.quantile(mean[n_known > 0], [0.05, 0.35]) if n_known.any() else (0.0, 0.0)
    score = (mean - usual) / max((usual - slow) / 1.26, 0.01)  # a normal's SD, from its slow side
    persons = np.flatnonzero((score > SUSPECT_SCORE) & (n_known > 1))
    return persons, np.full(len(persons), scope), (mean - usual)[persons]
