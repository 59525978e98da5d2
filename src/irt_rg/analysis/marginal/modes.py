"""The two chief modes of each person's traits: fast answers may be a fast solver's or a steady guesser's."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.marginal.batch import Batch
from irt_rg.analysis.marginal.kernel import LANES
from irt_rg.analysis.marginal.prior import Normals

_STEPS = 8
_LONGEST_STEP = 1.5
_DISTINCT = 3.0  # SDs between two modes
_NEGLIGIBLE = 10.0  # log of the ratio of their masses


def find_modes(batch: Batch) -> tuple[Normals, NDArray]:
    """Normal approximations at two modes (persons x 2), and the share of the mass at each.

    Where there is one mode, the second is a wider copy, which adaptation turns into its skew.
    """
    prior = batch.prior(batch.at_centre())[:, 0]
    prior_precision = prior.inverse_root.mT @ prior.inverse_root
    traits = _starts(batch, prior)
    for _ in range(_STEPS):
        slope, information = batch.slopes(traits)
        curvature = information + np.linalg.diagonal(prior_precision)[..., None]
        for k in range(traits.shape[1]):
            pull = np.einsum("pj,pjm->pm", prior_precision[:, k], traits - prior.mean)
            traits[:, k] += ((slope[:, k] - pull) / curvature[:, k]).clip(-_LONGEST_STEP, _LONGEST_STEP)

    no_noise = np.zeros((len(batch), 1, 2 * batch.testlets, LANES))
    log_width = 0.5 * np.log(curvature).sum(axis=1)
    mass = batch.weigh(batch.at_centre(), traits[:, None], log_width[:, None], no_noise)[0][:, 0]
    person, best = np.arange(len(batch)), mass.argmax(axis=1)
    mass -= mass[person, best, None]
    distance = ((traits - traits[person, :, best, None]) ** 2 * curvature[person, :, best, None]).sum(axis=1)
    rival_mass = np.where(distance > _DISTINCT**2, mass, -np.inf)
    has_rival = rival_mass.max(axis=1) > -_NEGLIGIBLE
    chosen = np.column_stack([best, np.where(has_rival, rival_mass.argmax(axis=1), best)])

    identity = np.eye(traits.shape[1])
    covariance = np.linalg.inv(
        prior_precision[:, None] + information[person[:, None], :, chosen, None] * identity
    )
    covariance[~has_rival, 1] *= 2
    rival_share = np.where(has_rival, 1 / (1 + np.exp(-mass[person, chosen[:, 1]])), 0.3).clip(0.2)
    modes = Normals.from_moments(traits[person[:, None], :, chosen, None], covariance)
    return modes, np.column_stack([1 - rival_share, rival_share])


def _starts(batch: Batch, prior: Normals) -> NDArray:
    """Speeds across all that the person's times imply, each with the other traits low and with them high."""
    calibration, entries = batch.calibration, batch.entries
    sd = np.sqrt(np.linalg.diagonal(prior.covariance))[..., None]
    traits = (prior.mean + np.minimum(1.5 * sd, 3) * np.resize([-1, 1], LANES)).astype(np.float32)
    if "tau" in calibration.prior.names:
        grid, real = batch.entry_grid()
        speed = calibration.items.beta[calibration.centre, entries.page[grid]] - entries.log_time[grid]
        speed = np.column_stack([np.where(real & entries.timed[grid], speed, np.nan), prior.mean[:, 1]])
        spaced = np.linspace(np.nanmin(speed, axis=1), np.nanmax(speed, axis=1), LANES // 2 - 1, axis=1)
        traits[:, 1] = np.column_stack([prior.mean[:, 1], spaced]).repeat(2, axis=1)
    return traits
