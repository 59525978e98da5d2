"""Simulated data altered so that they break the model that made them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, polygamma

from irt_rg.config.study_design import Departures
from irt_rg.data.dataset import MISSING, Clock, Dataset
from irt_rg.errors import InputError
from irt_rg.model.likelihood import solution_times
from irt_rg.model.specification import Model, Values
from irt_rg.study.values import Seeds

RAPID_SD = 0.5  # of the log time of a glance, a skip, or a guess that the model does not describe

type Flags = NDArray[np.bool_]


def depart(
    how: Departures, model: Model, truth: Values, data: Dataset, guessed: Flags, seeds: Seeds
) -> tuple[Dataset, Flags, Flags]:
    """The altered data; which cells are guesses or skips; and which of those the departures added."""
    if how == Departures():
        return data, guessed, np.zeros_like(guessed)
    if data.seconds is None:
        raise InputError("`departures` need a generating model with times.")
    test, scores, seconds = data.test, data.scores.copy(), data.seconds.copy()
    own, first_item = test.page_size == 1, np.unique(test.item_page, return_index=True)[1]
    answered = scores != MISSING
    # Persons x pages. A page of several items has a solution's time, whatever was guessed on it.
    solved = np.isfinite(seconds) & ~(own & (guessed | ~answered)[:, first_item])

    if shape := how.skewed_times:
        if model.time_shape or model.has_quick_solutions:
            raise InputError(
                "`skewed_times` replaces log-normal solution times: generate from `mtm-rg`, say."
            )
        person, page = np.nonzero(solved)
        log_gamma = np.log(seeds.stream("skew").gamma(shape, size=len(page)))
        residual = (log_gamma - digamma(shape)) / np.sqrt(polygamma(1, shape)) / truth["alpha"][page]
        seconds[solved] = np.exp(solution_times(model, truth, person, page).location + residual)
    rng = seeds.stream("breaks")
    paused = solved & (rng.random(solved.shape) < how.breaks)
    seconds[paused] += rng.uniform(min(how.break_seconds), max(how.break_seconds), paused.sum())
    rng = seeds.stream("return visits")
    revisited = solved & (rng.random(solved.shape) < how.return_visits)
    seconds[revisited] = rng.lognormal(np.log(how.rapid_seconds), RAPID_SD, revisited.sum())

    rng = seeds.stream("giving up")
    kind, turning_point = rng.random((2, len(scores), 1))
    late = data.response_columns["position"][:, first_item] > turning_point
    given_up = np.isfinite(seconds) & (
        (kind < how.whole_test_guessers) | (late & (kind >= 1 - how.giving_up))
    )
    usual: tuple[Any, Any] = (
        truth.get("beta0", np.log(how.rapid_seconds)),
        1 / truth.get("alpha0", 1 / RAPID_SD),
    )
    by_page = np.add.reduceat(rng.lognormal(*usual, scores.shape), first_item, axis=1)
    seconds[given_up] = by_page[given_up]
    certain = given_up[:, test.item_page] & answered
    guessed = guessed | certain
    redrawn = certain if how.guess_accuracy is None else guessed
    accuracy = test.chance if how.guess_accuracy is None else how.guess_accuracy
    if np.isnan(accuracy).any() and redrawn.any():
        raise InputError("Guessing needs the number of options: give `test.options`.")
    scores[redrawn] = ((seeds.stream("luck").random(scores.shape) < accuracy) * test.max_score)[redrawn]

    rng = seeds.stream("skips")
    skipped = answered & test.has_own_page & (rng.random(scores.shape) < how.rapid_skips)
    person, item = np.nonzero(skipped)
    seconds[person, test.item_page[item]] = rng.lognormal(np.log(how.rapid_seconds), RAPID_SD, len(item))
    scores[skipped] = MISSING
    if skipped.any():
        data = replace(data, omitted=skipped if data.omitted is None else skipped | data.omitted)

    clock = Clock(how.rounding, limits=np.full(len(test.pages), how.time_limit) if how.time_limit else None)
    seconds = clock.record(seconds, np.arange(len(test.pages)))
    return replace(data, scores=scores, seconds=seconds, clock=clock), guessed | skipped, certain | skipped
