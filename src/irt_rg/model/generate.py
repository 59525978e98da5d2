"""Simulated scores and times from known parameters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.model import likelihood
from irt_rg.model.behaviours import QUICK
from irt_rg.model.maths import logistic
from irt_rg.model.specification import Model, Values

LONGEST = 25.0  # log seconds; a heavy tail must not overflow


def draw_data(model: Model, values: Values, rng: np.random.Generator) -> tuple[Dataset, NDArray[np.bool_]]:
    """New data in the places where `model.data` has any, and which of `model.cells` were guesses or skips."""
    cells, data = model.cells, model.data
    count = len(cells.item)
    rapid = guessed = np.zeros(count, bool)
    if model.guesses:
        rapid = guessed = rng.random(count) < logistic(likelihood.propensity(model, values))
    if model.has_quick_solutions:
        guessed = rapid & (rng.random(count) >= logistic(likelihood.propensity(model, values, QUICK)))

    share = 1 - rng.random(count)
    score = likelihood.solution_scores(model, values).quantile(share)
    if model.guesses:
        score = np.where(guessed, likelihood.chance_scores(model).quantile(share), score)
    given = cells.answered
    if model.has_skips:
        skip, omit = (likelihood.omission_rate(model, values, is_rapid) for is_rapid in (True, False))
        rate = np.where(rapid, skip, omit * ((score == 0) | (model.settings.omissions == "missing")))
        blank = np.where(model.may_be_skipped, rng.random(count) < rate, cells.omitted)
        omitted = np.zeros(data.scores.shape, bool) if data.omitted is None else data.omitted.copy()
        omitted[cells.person, cells.item] = blank
        data, given = replace(data, omitted=omitted), (cells.answered | cells.omitted) & ~blank
        guessed = guessed | (rapid & blank & model.may_be_skipped)
    scores = np.full_like(data.scores, MISSING)
    scores[cells.person, cells.item] = np.where(given, score, MISSING)

    seconds = None
    if model.settings.times and data.seconds is not None:
        log_time = np.full(data.seconds.shape, np.nan)
        person, page = np.nonzero(np.isfinite(data.seconds))
        times = likelihood.solution_times(model, values, person, page)
        log_time[person, page] = times.from_normal(rng.standard_normal(len(page)))
        if model.has_guess_times:
            fast = cells[rapid & cells.timed]
            noise = rng.standard_normal(len(fast.page))
            log_time[fast.person, fast.page] = likelihood.rapid_times(values).from_normal(noise)
        seconds = np.exp(log_time.clip(-LONGEST, LONGEST))
        if model.settings.intervals:
            seconds = data.clock.record(seconds, np.arange(seconds.shape[1]))
    return replace(data, scores=scores, seconds=seconds), guessed
