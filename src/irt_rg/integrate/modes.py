"""The chief modes of each person's traits: fast answers may be a solver's, a guesser's, or some of each."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.integrate.batch import Batch, Normals
from irt_rg.integrate.kernel import LANES, UNTIMED

_MODES = 3
# Each column is a kind of start; the last, a steady quick solver's, is for a model that has them.
_START_ABILITIES = (-1.5, 1.5, 0.0, 0.0)  # in SDs
_START_LOGITS = {"zeta": (-4.0, 0.0, 3.0, 3.0), "xi": (-2.0, -2.0, -3.0, 2.0)}
_STEPS = 8
_LONGEST_STEP = 1.5
_DISTINCT = 3.0  # SDs between two modes
_RIVAL, _NEGLIGIBLE = 4.0, 10.0  # logs of the ratio of their masses
_LEAST_SHARE = 0.2  # of the chief mode's, since these masses are rough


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
