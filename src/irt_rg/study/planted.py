"""Guesses planted in a real test, which give real times a known truth."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.errors import InputError
from irt_rg.model.thresholds import nt10, own_times

PERSON_SD, ITEM_SD = 2.0, 0.4  # of the logit of a guess
ITEM_SLOPE, PACE_SD, NOISE_SD = 0.3, 0.3, 0.5  # of a guess's log time


@dataclass(frozen=True, eq=False)
class Planted:
    data: Dataset
    guessed: NDArray[np.bool_]  # persons x items
    counted: NDArray[np.bool_]  # the responses whose truth is known


def plant_guesses(
    data: Dataset, rate: float, seconds: float, rng: np.random.Generator, doubtful_seconds: float = 5.0
) -> Planted:
    """Turn a share `rate` of the answers with a time of their own into guesses of about `seconds`.

    The test's own answers under `doubtful_seconds`, or under NT10's threshold, may be real guesses. They stay
    in the data, and are not counted.
    """
    test, times = data.test, own_times(data)
    eligible = ~np.isnan(times) & (data.scores != MISSING)
    person, item = np.nonzero(eligible)
    if not len(item):
        raise InputError("Guesses are planted in answers with a time of their own, and this test has none.")
    if np.isnan(test.chance[item]).any():
        raise InputError("Planted guesses need the number of options: give `test.options`.")
    known = [column[~np.isnan(column)] for column in times.T]
    usual = np.array([np.median(np.log(column)) if len(column) else np.nan for column in known])
    doubtful = times < np.fmax([nt10(column) for column in known], doubtful_seconds)

    propensity, pace = rng.standard_normal((2, len(data.persons)))
    logit = PERSON_SD * propensity[person] + ITEM_SD * rng.standard_normal(len(known))[item]
    chosen = rng.random(len(item)) < with_mean(logit, rate)
    person, item = person[chosen], item[chosen]
    log_time = np.log(seconds) + ITEM_SLOPE * (usual[item] - np.nanmean(usual)) + PACE_SD * pace[person]

    assert data.seconds is not None
    scores, recorded, guessed = data.scores.copy(), data.seconds.copy(), np.zeros_like(eligible)
    page = test.item_page[item]
    recorded[person, page] = data.clock.record(rng.lognormal(log_time, NOISE_SD), page)
    scores[person, item] = (rng.random(len(item)) < test.chance[item]) * test.max_score[item]
    guessed[person, item] = True
    return Planted(replace(data, scores=scores, seconds=recorded), guessed, guessed | (eligible & ~doubtful))


def with_mean(logit: NDArray, share: float) -> NDArray:
    """The probabilities of `logit`, shifted so that their mean is `share`."""
    if share in (0, 1):
        return np.full(len(logit), float(share))
    return expit(logit + brentq(lambda shift: expit(logit + shift).mean() - share, -100, 100))


def fingerprint(data: Dataset) -> str:
    """A digest of all that a method sees of a real test."""
    test, digest = data.test, hashlib.sha256(repr((data.persons, data.test.items)).encode())
    arrays = [data.scores, data.seconds, data.omitted, test.item_page, test.item_testlet, test.options]
    for array in [*arrays, data.clock.step, data.clock.nearest, data.clock.limits]:
        digest.update(np.nan_to_num(np.asarray(array, np.float32), nan=-1).tobytes())
    for table in (data.item_table, data.person_table, *map(pd.DataFrame, data.response_columns.values())):
        digest.update(table.to_csv(lineterminator="\n").encode())
    return digest.hexdigest()[:12]
