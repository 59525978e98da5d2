"""How long JAGS will take, before it has run."""

import numpy as np

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.model.specification import Model

# One slice-sampler update, for each observation that it touches. Large graphs leave the cache and take more.
SECONDS_PER_TOUCH = 0.6e-6


def seconds_per_iteration(model: Model) -> float:
    """A rough forecast for one chain, from how many updates touch each score and each time."""
    cells, settings = model.cells, model.settings
    scored, timed = cells.score != MISSING, ~np.isnan(cells.log_time)
    per_score = 1 + _updates(model, "b") + (_updates(model, "a") if settings.discrimination else 0)
    touches = per_score * scored.sum()
    if gamma := model.testlet_effects.get("gamma"):
        touches += 2 * (scored & (gamma.item_column[cells.item] != NONE)).sum()
    touches += 0.5 * (1 + _updates(model, "beta")) * (timed.sum() + len(model.shared_times.page))
    if model.guesses:
        covariates = len(model.guess_covariates.names) if model.guess_covariates else 0
        touches += 4 * timed.sum() + (model.guesses_by_item + model.guesses_by_person + covariates) * len(
            timed
        )
    return float(touches * SECONDS_PER_TOUCH)


def _updates(model: Model, parameter: str) -> int:
    """Without a residual, each coefficient touches every observation."""
    regression = model.regressions.get(parameter)
    return len(regression.design.names) if regression and not regression.residual_sd else 1
