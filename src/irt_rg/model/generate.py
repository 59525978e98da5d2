"""Simulated scores and times from known parameters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.model import likelihood
from irt_rg.model.maths import logistic
from irt_rg.model.specification import Model, Values

LONGEST = 25.0  # log seconds; a heavy tail must not overflow


def draw_data(model: Model, values: Values, rng: np.random.Generator) -> tuple[Dataset, NDArray[np.bool_]]:
    """New data in the places where `model.data` has any, and which of `model.cells` were guesses or skips."""
    cells, data = model.cells, model.data
    count = len(cells.item)
    taken, guessed, chosen = np.zeros(count, bool), np.zeros(count, bool), {}
    for behaviour in model.behaviours:
        odds = likelihood.propensity(model, values, behaviour)
        chosen[behaviour] = ~taken & (rng.random(count) < logistic(odds))
        taken |= chosen[behaviour]
        guessed |= chosen[behaviour] & (not behaviour.solves)

    share = 1 - rng.random(count)
    score = likelihood.solution_scores(model, values).quantile(share)
    if model.guesses:
        score = np.where(guessed, likelihood.chance_scores(model).quantile(share), score)
    given = cells.answered
    if model.has_skips:
        skip, omit = (likelihood.omission_rate(model, values, solves) for solves in (False, True))
        rate = np.where(guessed, skip, omit * ((score == 0) | (model.settings.omissions == "missing")))
        omitted, shown = np.zeros(data.scores.shape, bool), cells.answered | cells.omitted
        omitted[cells.person, cells.item] = blank = shown & (rng.random(count) < rate)
        data, given = replace(data, omitted=omitted), shown & ~blank
    scores = np.full_like(data.scores, MISSING)
    scores[cells.person, cells.item] = np.where(given, score, MISSING)

    seconds = None
    if model.settings.times and data.seconds is not None:
        log_time = np.full(data.seconds.shape, np.nan)
        person, page = np.nonzero(np.isfinite(data.seconds))
        times = likelihood.solution_times(model, values, person, page)
        log_time[person, page] = times.from_normal(rng.standard_normal(len(page)))
        for behaviour in model.behaviours if model.has_guess_times else ():
            rapid = cells[chosen[behaviour] & cells.timed]
            times = likelihood.rapid_times(behaviour, values)
            log_time[rapid.person, rapid.page] = times.from_normal(rng.standard_normal(len(rapid.page)))
        seconds = np.exp(log_time.clip(-LONGEST, LONGEST))
        if model.settings.intervals:
            seconds = data.clock.record(seconds, np.arange(seconds.shape[1]))
    return replace(data, scores=scores, seconds=seconds), guessed
