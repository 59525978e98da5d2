"""Which of several equivalent forms the code of a model takes, and what an iteration then costs."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.model.specification import Model

# One slice-sampler update, for each observation that it touches. Large graphs leave the cache and take more.
SECONDS_PER_TOUCH = 0.6e-6


def sums_out(model: Model) -> bool:
    """Whether every behaviour is summed out. The papers' mixture keeps an indicator for each time."""
    has_new_times = model.settings.time_family != "log-normal" or model.cells.bounds is not None
    has_new_scores = model.has_skips or bool(model.has_step.any())
    return model.guesses and (has_new_times or has_new_scores or model.has_quick_solutions)


def centres_lambda(model: Model) -> bool:
    """A normal prior on its SD reaches 0, where centred effects would hold the SD fast."""
    return not model.priors.spread("var_lambda")


def shifted_parameters(model: Model) -> set[str]:
    """The person parameters whose mean the item parameters can absorb.

    Features without a residual absorb a common mean only if they span the constant, and a testlet's never.
    """
    exact = {name: r.design.matrix for name, r in model.regressions.items() if not r.residual_sd}
    absorbs = {name: name not in exact or constant_weights(exact[name]) is not None for name in ("b", "beta")}
    possible = {"theta": absorbs["b"], "tau": absorbs["beta"], "zeta": True}
    possible["lambda"] = "beta" not in exact and centres_lambda(model)
    return {name for name in (*model.traits, *model.testlet_effects) if possible.get(name)}


def follows_ridge(model: Model) -> bool:
    """Whether some item has both a b and a pi of its own, and only its scores to tell them apart."""
    exact = "b" in model.regressions and not model.regressions["b"].residual_sd
    return model.settings.guessing == "item" and not exact and not model.informed_items.all()


def constant_weights(design: NDArray) -> NDArray | None:
    """The coefficients that make every fitted value 1, if any do."""
    weights = np.linalg.lstsq(design, np.ones(len(design)))[0]
    return weights if np.abs(design @ weights - 1).max() < 1e-10 else None


def seconds_per_iteration(model: Model) -> float:
    """A rough forecast for one chain, from how many updates touch each score and each time."""
    touches = _score_touches(model) + _time_touches(model)
    if model.guesses:
        covariates = len(model.guess_covariates.names) if model.guess_covariates else 0
        per_cell = model.guesses_by_item + model.guesses_by_person + covariates + 2 * model.has_skips
        per_time = 4 + 5 * model.has_quick_solutions
        touches += per_cell * len(model.cells.item) + per_time * model.cells.timed.sum()
    return float(touches * SECONDS_PER_TOUCH * (2 if sums_out(model) else 1))


def _score_touches(model: Model) -> float:
    item = model.cells.item[model.cells.score != MISSING]
    top = model.test.max_score[item]
    updates = top + _updates(model, "b") + bool(model.settings.discrimination) * _updates(model, "a")
    if gamma := model.testlet_effects.get("gamma"):
        updates += 2 * (gamma.item_column[item] != NONE)
    return float((updates * np.where(top > 1, top + 1, 1)).sum())


def _time_touches(model: Model) -> float:
    """Conjugate updates cost half a touch, and heavy tails and intervals several."""
    parts = model.cells, model.shared_times
    times, intervals = (sum(getattr(part, kind).sum() for part in parts) for kind in ("timed", "is_interval"))
    updates = 1 + _updates(model, "beta")
    if not model.time_shape and not intervals:
        return float(0.5 * updates * times)
    return float(
        (updates + 1 + len(model.time_shape)) * (3 if model.time_shape else 1) * (times + 2 * intervals)
    )


def _updates(model: Model, parameter: str) -> int:
    """Without a residual, each coefficient touches every observation; so do a slope's contrasts."""
    if parameter == "a" and model.pools_slopes:
        return 1 + len(model.test.items).bit_length()
    regression = model.regressions.get(parameter)
    return len(regression.design.names) if regression and not regression.residual_sd else 1
