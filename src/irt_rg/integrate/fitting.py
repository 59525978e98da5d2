"""Fitting each person's proposal under the mean parameters: a search for modes, then importance sampling.

There may be several modes, since fast answers may be a solver's, a guesser's, or some of each.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from irt_rg.integrate.batch import Batch, Normals
from irt_rg.integrate.kernel import LANES, UNTIMED
from irt_rg.integrate.proposal import PRIOR_SHARE, Proposal, subkeys

_MODES = 3
# Each column is a kind of start; the last, a steady quick solver's, is for a model that has them.
_START_ABILITIES = (-1.5, 1.5, 0.0, 0.0)  # in SDs
_START_LOGITS = {"zeta": (-4.0, 0.0, 3.0, 3.0), "xi": (-2.0, -2.0, -3.0, 2.0)}
_STEPS = 8
_LONGEST_STEP = 1.5
_DISTINCT = 3.0  # SDs between two modes
_RIVAL, _NEGLIGIBLE = 4.0, 10.0  # logs of the ratio of their masses
_LEAST_SHARE = 0.2  # of the chief mode's, since these masses are rough

_OLD_FIT_WORTH = 4.0  # in points; it keeps a component that few points fell on
# Each stage refits the proposals with a multiple of the usual number of points. A person leaves, with that
# multiple, at the first stage where the effective share of the points reaches its limit.
_STAGES = ((1, 0.7), (1, 0.5), (2, 0.35), (4, 0.15), (16, 0.0))
_EFFORT_FOR_RIVAL_MODES = 4  # ridges between modes hide from a few points, and flatter their efficiency


def fit_proposals(batch: Batch, keys: NDArray, points: int = 256) -> Iterator[tuple[Proposal, int]]:
    """Proposals for all of `batch` in groups, each with the factor by which it needs more points.

    `keys` has one for every person of the model, and `points` is the usual number for a refit.
    """
    modes, shares, has_rival = find_modes(batch)
    proposal = _with_prior(batch, modes, shares)
    for stage, (effort, limit) in enumerate(_STAGES):
        stage_keys = subkeys(keys[proposal.batch.persons], stage + 1)[:, stage:]
        proposal, efficiency = _refit(proposal, stage_keys, points * effort)
        hard = (efficiency < limit) | (has_rival & (effort < _EFFORT_FOR_RIVAL_MODES))
        if not hard.all():
            yield proposal[~hard], effort
        if not hard.any():
            return
        proposal, has_rival = proposal[hard], has_rival[hard]


def _refit(proposal: Proposal, keys: NDArray, count: int) -> tuple[Proposal, NDArray]:
    """One step of weighted EM for the modes, and the effective share of the points that it rested on."""
    batch, points = proposal.batch, proposal.draw(keys, count)
    log_weight = batch.log_prior(batch.prior(batch.at_centre()), points.traits) - points.log_density
    log_weight = batch.weigh(batch.at_centre(), points.traits, log_weight, points.noise).log_weight
    weight, traits = softmax(log_weight, axis=-1), points.traits
    effective = 1 / (weight**2).sum(axis=-1, keepdims=True)
    density = points.densities[:, 0, :-1]
    worth = (effective * weight * density / density.sum(axis=1, keepdims=True))[:, :, None]

    old = proposal.components[:, :-1]
    total = worth.sum(axis=-1, keepdims=True) + _OLD_FIT_WORTH
    deviation = traits - old.mean
    weighted = worth * deviation
    step = weighted.sum(axis=-1, keepdims=True, dtype=float) / total
    covariance = (weighted @ deviation.mT + _OLD_FIT_WORTH * old.covariance) / total - step * step.mT
    modes = Normals.from_moments(old.mean + step, covariance)
    shares = total[..., 0, 0] / total.sum(axis=1)[..., 0]
    return _with_prior(batch, modes, shares), effective[:, 0, 0] / count


def _with_prior(batch: Batch, modes: Normals, shares: NDArray) -> Proposal:
    components = Normals.joined([modes, batch.prior(batch.at_centre())], axis=1)
    shares = np.column_stack([shares * (1 - PRIOR_SHARE), np.full(len(batch), PRIOR_SHARE)])
    return Proposal(batch, components, shares.astype(np.float32))


def find_modes(batch: Batch) -> tuple[Normals, NDArray, NDArray]:
    """Normal approximations at the modes (persons x modes), their shares, and who has a rival to the chief.

    Modes that a person lacks are wider copies of the chief one, which adaptation turns into its skew.
    The last has the population's zeta: where a few fast answers may all be solutions, the likelihood levels
    off at low rates, and that plateau has mass but no peak.
    """
    prior = batch.prior(batch.at_centre())[:, 0]
    traits, precision = _climb(batch, prior)
    curvature = np.linalg.diagonal(precision).mT
    no_noise = np.zeros((len(batch), 1, 2 * batch.testlets, LANES))
    log_weight = batch.log_prior(prior, traits) - 0.5 * np.log(curvature).sum(axis=1)
    mass = batch.weigh(batch.at_centre(), traits[:, None], log_weight[:, None], no_noise).log_weight[:, 0]
    mass -= mass.max(axis=1, keepdims=True)

    person, chief = np.arange(len(batch)), mass.argmax(axis=1)
    lanes, masses = [], []
    for _ in range(_MODES):
        masses.append(mass.max(axis=1))
        lanes.append(np.where(masses[-1] > -_NEGLIGIBLE, mass.argmax(axis=1), chief))
        sharper = np.maximum(curvature, curvature[person, :, lanes[-1], None])
        distance = ((traits - traits[person, :, lanes[-1], None]) ** 2 * sharper).sum(axis=1)
        mass = np.where(distance > _DISTINCT**2, mass, -np.inf)

    chosen, log_share = np.column_stack(lanes), np.column_stack(masses)
    widening = np.where(log_share > -_NEGLIGIBLE, 1, 1 + np.arange(_MODES) / 2)[..., None, None]
    covariance = widening * np.linalg.inv(precision[person[:, None], chosen])
    shares = np.maximum(np.exp(log_share), _LEAST_SHARE)
    mean = traits[person[:, None], :, chosen, None]
    if "zeta" in batch.calibration.names:
        k, spare = batch.calibration.names.index("zeta"), log_share[:, -1] <= -_NEGLIGIBLE
        covariance[spare, -1, k, :] = covariance[spare, -1, :, k] = 0
        mean[spare, -1, k], covariance[spare, -1, k, k] = prior.mean[spare, k], prior.covariance[spare, k, k]
    modes = Normals.from_moments(mean, covariance)
    return modes, shares / shares.sum(axis=1, keepdims=True), log_share[:, 1] > -_RIVAL


def _climb(batch: Batch, prior: Normals) -> tuple[NDArray, NDArray]:
    """Newton steps, a trait at a time. Their ends (persons x traits x LANES), and the precision at each."""
    prior_precision = prior.inverse_root.mT @ prior.inverse_root
    traits, unused = _starts(batch, prior), np.zeros((len(batch), 1, 1, LANES), np.float32)
    for _ in range(_STEPS):
        found = batch.weigh(batch.at_centre(), traits[:, None], unused[:, 0], unused, newton=True).newton
        slope, information = found.swapaxes(0, 1)
        for k in range(traits.shape[1]):
            pull = np.einsum("pj,pjm->pm", prior_precision[:, k], traits - prior.mean)
            step = (slope[:, k] - pull) / (information[:, k] + prior_precision[:, k, k, None])
            traits[:, k] += step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    return traits, prior_precision[:, None] + information.mT[..., None] * np.eye(traits.shape[1])


def _starts(batch: Batch, prior: Normals) -> NDArray:
    """Speeds across all that the person's times imply, as a solver's, a guesser's and one's who is both.

    The rates of guessing ignore the prior: however rare steady guessers are, one's data can outweigh it.
    """
    calibration, entries = batch.calibration, batch.entries
    names, kinds = calibration.names, len(_START_ABILITIES) - ("xi" not in calibration.names)
    traits = np.repeat(prior.mean, LANES, axis=-1)
    traits[:, 0] += prior.root[:, 0, :1] * np.resize(_START_ABILITIES[:kinds], LANES)
    for k, name in enumerate(names):
        if name in _START_LOGITS:
            traits[:, k] = np.resize(_START_LOGITS[name][:kinds], LANES) + calibration.origin[-1, k]
    if "tau" in names:
        grid, real = batch.entry_grid()
        speed = calibration.tables.times[-1, entries.page[grid], 0] - entries.log_time[grid, 0]
        speed = np.where(real & (entries.timing[grid] != UNTIMED), speed, np.nan)
        speed = np.column_stack([speed, prior.mean[:, 1]])
        # Each kind of start is also tried at the population's speed.
        traits[:, 1, kinds:] = np.linspace(
            np.nanmin(speed, axis=1), np.nanmax(speed, axis=1), LANES - kinds
        ).T
    return traits
