"""Where the responses of the guessing class are, whose they are, and what they cost in right answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.draws import joint_draws, mean_and_interval, on_cells
from irt_rg.data.dataset import MISSING
from irt_rg.model.grouped import group_mean
from irt_rg.model.likelihood import cell_log_likelihood, logistic, solution_logit
from irt_rg.model.specification import Model
from irt_rg.results.result import Posterior

DRAWS = 120


@dataclass(frozen=True, eq=False)
class GuessExtent:
    """Over the `counted_cells`. A share is NaN for an item or a person with none."""

    by_item: NDArray
    by_person: NDArray
    interval: tuple[float, float]  # of the share over all of them
    top_tenth: float  # how much of the class is from the tenth of persons with the largest shares
    accuracy: float
    full_effort_accuracy: float  # had each guess been a solution


def counted_cells(model: Model) -> NDArray[np.bool_]:
    """The responses to items with their own time, or all responses where no item has one."""
    scored = model.cells.score != MISSING
    timed = scored & model.informed_items[model.cells.item]
    return timed if timed.any() else scored


def guess_extent(posterior: Posterior) -> GuessExtent:
    assert posterior.guess_probability is not None
    counted = counted_cells(posterior.model)
    model, probability = on_cells(posterior.model, counted), posterior.guess_probability[counted]
    cells, rng = model.cells, np.random.default_rng(0)
    shares, gains = [], []
    for values in joint_draws(posterior, DRAWS):
        _, guess = cell_log_likelihood(model, values)
        assert guess is not None
        shares.append(np.mean(rng.random(len(guess)) < guess))
        gains.append(np.mean(guess * (logistic(solution_logit(model, values)) - cells.score)))
    _, lower, upper = mean_and_interval(shares)
    by_person = group_mean(cells.person, probability, model.n_persons)
    return GuessExtent(
        by_item=group_mean(cells.item, probability, len(model.test.items)),
        by_person=by_person,
        interval=(float(lower), float(upper)),
        top_tenth=_top_tenth(by_person, np.bincount(cells.person, probability, model.n_persons)),
        accuracy=float(cells.score.mean()),
        full_effort_accuracy=float(cells.score.mean() + np.mean(gains)),
    )


def _top_tenth(share: NDArray, count: NDArray) -> float:
    present = np.isfinite(share)
    ordered = count[present][np.argsort(-share[present])]
    return float(ordered[: -(-len(ordered) // 10)].sum() / max(ordered.sum(), 1e-12))
