"""PSIS-LOO by person, with that person's latent variables integrated out.

Errors of integration add up over persons, and noise between draws would pass for uncertainty about the
parameters. So each log likelihood is a sum of two parts: its level under the mean parameters, from many
points, and its change from there to each draw, from a few points that all draws share.

Vehtari, Gelman and Gabry (2017), Statistics and Computing 27; Merkle, Furr and Rabe-Hesketh (2019),
Psychometrika 84, for why the likelihood must be marginal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from irt_rg.config.integration import CompareSettings
from irt_rg.integrate.batch import Batch, Calibration
from irt_rg.integrate.fitting import fit_proposals
from irt_rg.integrate.kernel import LANES
from irt_rg.integrate.proposal import Proposal, log_mean_exp, scramble, subkeys
from irt_rg.model.specification import Model, Values
from irt_rg.results.diagnostics import mcse

_LEVEL_SETS, _LEVEL_POINTS = 4, 256

_ROUGH, _MOST_POINTS = 0.03, 2048  # a person's change is redone if its error is greater, up to so many points

_DRAWS_FOR_A_TAIL = 30
_PRIOR_K, _PRIOR_DRAWS = 0.5, 10

_FEW_PERSONS = 100  # with fewer, the draws lie far from their mean, and the changes need more points
_MANY_PERSONS = 15  # for each parameter; the draws then lie so near it that they can share testlet effects

# Small data sets get more draws, for at most the cost of 2000 persons x 30 items.
_CELLS_TIMES_DRAWS = 18_000_000
_LEAST_DRAWS, _MOST_DRAWS = 300, 1000


@dataclass(frozen=True, eq=False)
class Loo:
    persons: pd.DataFrame  # person, elpd, p_loo, pareto_k, integration_mcse; only those who have data
    draws: Values  # those used: chain x draw x ...
    log_likelihood: NDArray[np.float32]  # chain x draw x person
    draws_mcse: float

    @property
    def elpd(self) -> float:
        return float(self.persons["elpd"].sum())

    @property
    def integration_mcse(self) -> float:
        return float(np.linalg.norm(self.persons["integration_mcse"]))

    @property
    def mcse(self) -> float:
        return float(np.hypot(self.integration_mcse, self.draws_mcse))

    @property
    def n_draws(self) -> int:
        return self.log_likelihood[..., 0].size

    @property
    def k_limit(self) -> float:
        """The greatest Pareto k at which so many draws give a reliable estimate."""
        return float(min(1 - 1 / np.log10(self.n_draws), 0.7))


def standard_error(pointwise: NDArray | pd.Series) -> float:
    """That of a sum over persons, as a sample from their population."""
    return float(np.sqrt(len(pointwise) * np.var(pointwise, ddof=1)))


def loo_by_person(
    model: Model,
    draws: Values,
    settings: CompareSettings,
    advance: Callable[[int], None] = lambda persons: None,
) -> Loo:
    """LOO from some of `draws` (chain x draw x ...). `advance` hears of the persons done."""
    affordable = _CELLS_TIMES_DRAWS // len(model.cells.item)
    draws = _thinned(draws, settings.draws or int(np.clip(affordable, _LEAST_DRAWS, _MOST_DRAWS)))
    chains, length = draws["b"].shape[:2]
    points = LANES * (4 if model.n_persons < _FEW_PERSONS else 1)
    keep = model.n_persons > _MANY_PERSONS * sum(x[0, 0].size for x in draws.values())
    calibration = Calibration(model, {name: x.reshape(-1, *x.shape[2:]) for name, x in draws.items()})
    keys = np.random.SeedSequence(settings.seed).generate_state(3 * model.n_persons, np.uint64).reshape(3, -1)
    log_likelihood = np.zeros((model.n_persons, chains * length), np.float32)
    bias, variance = np.zeros((2, model.n_persons))

    def integrate(batch: Batch) -> int:
        for proposals, effort in fit_proposals(batch, keys[0]):
            for proposal in proposals.pieces(chains * length * points * effort):
                who = proposal.batch.persons
                level, level_variance = _level(proposal, keys[1, who], _LEVEL_POINTS * effort)
                change, bias[who], change_variance = _change(proposal, keys[2, who], points * effort, keep)
                log_likelihood[who], variance[who] = level[:, None] + change, level_variance + change_variance
        return len(batch)

    for done in calibration.map_batches(integrate, settings.workers):
        advance(done)

    has_data = np.zeros(model.n_persons, bool)
    has_data[model.cells.person] = has_data[model.shared_times.person] = True
    log_likelihood = log_likelihood[has_data]
    columns, influence = _smooth(log_likelihood)
    persons = pd.DataFrame({"person": np.array(model.data.persons, object)[has_data], **columns})
    persons["elpd"] -= bias[has_data]
    persons["p_loo"] += bias[has_data]
    persons["integration_mcse"] = np.sqrt(variance[has_data])
    draws_mcse = float(mcse(influence.reshape(chains, length)))
    return Loo(persons, draws, log_likelihood.T.reshape(chains, length, -1), draws_mcse)


def _thinned(draws: Values, total: int) -> Values:
    chains, length = draws["b"].shape[:2]
    kept = min(length, max(-(-total // chains), 10))
    return {name: x[:, np.arange(kept) * length // kept] for name, x in draws.items()}


def _level(proposal: Proposal, keys: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """The log likelihood under the mean parameters, and its variance, from independent sets of points."""
    points = proposal.draw(subkeys(keys, _LEVEL_SETS), count)
    sets = log_mean_exp(proposal.weigh(points, proposal.batch.at_centre(_LEVEL_SETS))[1].log_weight)
    level = log_mean_exp(sets)
    return level, np.exp(sets - level[:, None]).var(axis=1, ddof=1) / _LEVEL_SETS


def _change(proposal: Proposal, keys: NDArray, count: int, keep: bool) -> tuple[NDArray, NDArray, NDArray]:
    """Each draw's log likelihood less that of the mean parameters; the bias and variance that it gives elpd.

    The points are two independent halves. Each has twice the bias and variance of the whole, so long as
    these are small: a person for whom they are not gets more points.
    """
    points = proposal.draw(subkeys(keys, 2)[:, None], count)
    centre = proposal.batch.calibration.centre
    draws = np.tile(np.roll(np.arange(centre + 1), 1), (len(keys), 1))
    log_weight = proposal.weigh(points, draws, keep=keep)[1].log_weight
    by_half = log_mean_exp(log_weight.reshape(*draws.shape, 2, -1)).transpose(2, 0, 1)
    estimates = np.stack([np.logaddexp(*by_half), *by_half])
    changes = estimates[..., 1:] - estimates[..., :1]
    whole, first, second = -log_mean_exp(-changes)
    change, bias, variance = changes[0], (first + second) / 2 - whole, ((first - second) / 2) ** 2
    if count < _MOST_POINTS:
        for k in np.flatnonzero(bias**2 + variance > _ROUGH**2)[:, None]:
            change[k], bias[k], variance[k] = _change(proposal[k], scramble(keys[k] + 2), 4 * count, False)
    return change, bias, variance


def _smooth(log_likelihood: NDArray) -> tuple[dict[str, NDArray], NDArray]:
    """PSIS for persons x draws, and the influence of each draw on the total elpd."""
    elpd, p_loo, pareto_k = np.empty((3, len(log_likelihood)))
    n_draws = log_likelihood.shape[1]
    influence = np.zeros(n_draws)
    for start in range(0, len(log_likelihood), 1000):
        rows = slice(start, start + 1000)
        values = log_likelihood[rows].astype(float)
        log_weight, pareto_k[rows] = _psis(values)
        elpd[rows] = log_mean_exp(log_weight + values) + np.log(n_draws)
        p_loo[rows] = log_mean_exp(values) - elpd[rows]
        influence += n_draws * np.exp(log_weight).sum(axis=0)
    return {"elpd": elpd, "p_loo": p_loo, "pareto_k": pareto_k}, influence


def _psis(log_likelihood: NDArray) -> tuple[NDArray, NDArray]:
    """Normalised log weights and Pareto k. Too few draws for a tail give raw weights and an infinite k.

    ArviZ gives the same, but a person at a time, which took as long as a third of the integration.
    """
    log_weight, n_draws = log_likelihood.min(axis=1, keepdims=True) - log_likelihood, log_likelihood.shape[1]
    if n_draws < _DRAWS_FOR_A_TAIL:
        return log_softmax(log_weight, axis=1), np.full(len(log_weight), np.inf)
    size = int(min(n_draws / 5, 3 * np.sqrt(n_draws)))
    order = log_weight.argsort(axis=1)[:, -size - 1 :]
    top = np.take_along_axis(log_weight, order, axis=1)
    cutoff, tail = np.exp(top[:, :1]), np.exp(top[:, 1:])
    with np.errstate(all="ignore"):  # a flat tail has no fit, and stays as it is
        shape, scale = _fit_pareto(tail - cutoff)
        shape = (size * shape + _PRIOR_DRAWS * _PRIOR_K) / (size + _PRIOR_DRAWS)
        quantiles = np.expm1(-shape * np.log1p(-np.arange(0.5, size) / size)) / shape
        smoothed = np.minimum(np.log(cutoff + scale * quantiles), 0)
    np.put_along_axis(log_weight, order[:, 1:], np.where(np.isnan(shape), top[:, 1:], smoothed), axis=1)
    return log_softmax(log_weight, axis=1), shape[:, 0]


def _fit_pareto(excess: NDArray) -> tuple[NDArray, NDArray]:
    """Each sorted row's generalised Pareto shape and scale, by averaging over a grid of their ratio."""
    size = excess.shape[1]
    steps, quartile = 30 + int(np.sqrt(size)), excess[:, int(size / 4 - 0.5), None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(steps / np.arange(0.5, steps))) / (3 * quartile)
    shapes = np.column_stack([np.log1p(-ratio[:, None] * excess).mean(axis=1) for ratio in grid.T])
    weight = softmax(size * (np.log(-grid / shapes) - shapes), axis=1)
    ratio = (weight * grid).sum(axis=1, keepdims=True)
    shape = np.log1p(-ratio * excess).mean(axis=1, keepdims=True)
    return shape, -shape / ratio
