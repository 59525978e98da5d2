"""A move between the two readings of a run of fast times: a very fast solver, or someone who guesses.

The speeds between those readings fit neither, so trajectories seldom cross. Here the speed of one person,
over the whole test or in one testlet, jumps by about as much as their times are fast, and their zeta jumps
the other way. Who is tried, and how far, depends on the data alone, so the proposal is symmetric.
"""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.priors import BetaPrior
from irt_rg.engines.native.jump_kernels import WHOLE_TEST, JumpPrior, Lists, People, try_jumps
from irt_rg.engines.native.target import Target, Walker
from irt_rg.model.start import row_quantile

PERSONS_PER_TRY = 20  # keeps the move's cost near a tenth of a trajectory's
MIN_TRIES = 10
MAX_ZETA_JUMP = 10.0  # from hardly ever guessing to nearly always
SUSPECT_SCORE = 1.5  # in SDs of the persons' mean log times


class SpeedJumps:
    def __init__(self, target: Target) -> None:
        self._target = target
        model, hierarchy = target.model, target.hierarchy
        testlets = hierarchy.in_testlet.get("lambda", [])
        slots = [
            (persons, np.full(len(persons), b), np.arange(len(persons)))
            for b, persons in enumerate(target.block_persons)
        ]
        speeds = [
            (
                testlet.persons,
                testlet.run.all(),
                np.full(testlet.run.size, hierarchy.runs["var_lambda"].start + d),
            )
            for d, testlet in enumerate(testlets)
        ]
        self._people = People(_by_person(slots, model.n_persons), _by_person(speeds, model.n_persons))
        self._prior = _jump_prior(target)

        assert model.data.seconds is not None
        log_times = np.log(model.data.seconds)
        lead = np.where(model.test.page_size == 1, row_quantile(log_times.T, 0.65, 0.0) - log_times, np.nan)
        groups = [_suspects(lead, np.arange(model.n_persons), np.full(model.n_persons, WHOLE_TEST))]
        for d, testlet in enumerate(testlets):
            pages = model.testlet_effects["lambda"].page_column == d
            groups.append(_suspects(lead[:, pages][testlet.persons], testlet.persons, testlet.run.all()))
        self._person, self._speed, self._distance, weight = map(np.concatenate, zip(*groups, strict=True))
        self._cumulative = np.cumsum(weight)
        self._tries = max(model.n_persons // PERSONS_PER_TRY, MIN_TRIES)

    def __call__(self, walker: Walker, rng: np.random.Generator) -> None:
        if not len(self._cumulative):
            return
        uniforms = rng.random((6, self._tries))
        tried = np.searchsorted(self._cumulative, uniforms[0] * self._cumulative[-1])
        jump = np.where(uniforms[1] < 0.5, -1, 1) * self._distance[tried] * (0.3 + 0.9 * uniforms[2])
        # tau takes most of a jump over the whole test, and a little of one in a testlet.
        tau_share = np.where(self._speed[tried] == WHOLE_TEST, 1 - 0.5 * uniforms[3], 0.4 * uniforms[3])
        by_zeta = -np.sign(jump) * tau_share * MAX_ZETA_JUMP * uniforms[4]
        moves = np.array([jump, jump * tau_share, by_zeta, np.log1p(-uniforms[5])])
        point = walker.current
        point.log_likelihood += try_jumps(
            self._target.data,
            self._people,
            self._prior,
            point.state,
            self._person[tried],
            self._speed[tried],
            moves,
        )
        walker.relink(point)


def _suspects(lead: NDArray, persons: NDArray, speeds: NDArray) -> tuple[NDArray, ...]:
    """Those whose mean `lead` over the usual log time is large: person, speed, that mean, and a weight."""
    n_known = np.isfinite(lead).sum(axis=1)
    mean = np.nansum(lead, axis=1) / np.maximum(n_known, 1)
    slow, usual = np.quantile(mean[n_known > 0], [0.05, 0.35]) if n_known.any() else (0.0, 0.0)
    score = (mean - usual) / max((usual - slow) / 1.26, 0.01)  # a normal's SD, from its slow side
    kept = (score > SUSPECT_SCORE) & (n_known > 1)
    return persons[kept], speeds[kept], (mean - usual)[kept], np.minimum(score[kept] - SUSPECT_SCORE, 6) ** 2


def _by_person(parts: list[tuple[NDArray, NDArray, NDArray]], n_persons: int) -> Lists:
    person, first, second = np.concatenate([np.zeros((3, 0), int), *parts], axis=1)
    order = np.argsort(person, kind="stable")
    return Lists(np.searchsorted(person[order], np.arange(n_persons + 1)), first[order], second[order])


def _jump_prior(target: Target) -> JumpPrior:
    model = target.model
    runs = target.hierarchy.runs
    prior = JumpPrior(runs["tau"].start, target.position_of(runs["tau"]).start, runs["trait_sd"].start + 1)
    if not model.guesses_by_person:
        return prior
    prior = prior._replace(zeta=runs["zeta"].start, zeta_deviation=target.position_of(runs["zeta"]).start)
    if isinstance(model.priors.pi, BetaPrior):
        return prior._replace(guessing=float(model.priors.pi.beta[0]), solving=float(model.priors.pi.beta[1]))
    if model.settings.guessing == "person":
        return prior._replace(zeta_log_sd=runs["sd_pi"].start)
    return prior._replace(zeta_log_sd=runs["trait_sd"].start + 2, zeta_on_tau=runs["trait_slope"].start + 2)
