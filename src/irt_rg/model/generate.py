"""Simulated scores and times from known parameters."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.model.likelihood import guess_logit, logistic, solution_log_time, solution_logit
from irt_rg.model.specification import Model, Values


def draw_data(model: Model, values: Values, rng: np.random.Generator) -> tuple[Dataset, NDArray[np.bool_]]:
    """New data in the places where `model.data` has any, and which of `model.cells` were guesses."""
    cells, test, data = model.cells, model.test, model.data
    guessed = np.zeros(len(cells.item), bool)
    if model.guesses:
        guessed = rng.random(len(guessed)) < logistic(guess_logit(model, values))
    success = np.where(guessed, test.chance[cells.item], logistic(solution_logit(model, values)))
    scores = np.full_like(data.scores, MISSING)
    right = rng.random(len(guessed)) < success
    scores[cells.person, cells.item] = np.where(cells.score == MISSING, MISSING, right)

    seconds = None
    if model.settings.times and data.seconds is not None:
        seconds = np.full(data.seconds.shape, np.nan)
        person, page = np.nonzero(np.isfinite(data.seconds))
        mean = solution_log_time(model, values, person, page)
        seconds[person, page] = rng.lognormal(mean, 1 / values["alpha"][page])
        if model.has_guess_times:
            rapid = guessed & ~np.isnan(cells.log_time)
            guess_times = rng.lognormal(values["beta0"], 1 / values["alpha0"], rapid.sum())
            seconds[cells.person[rapid], test.item_page[cells.item[rapid]]] = guess_times
    return replace(data, scores=scores, seconds=seconds), guessed
