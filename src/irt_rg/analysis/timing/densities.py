"""Observed and fitted distributions of log times, page by page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.draws import joint_draws
from irt_rg.data.dataset import NONE
from irt_rg.model.grouped import group_mean
from irt_rg.model.likelihood import LOG_SQRT_2PI, guess_logit, logistic
from irt_rg.model.population import trait_means
from irt_rg.results.result import Posterior

POINTS, DRAWS = 64, 20


@dataclass(frozen=True, eq=False)
class TimeDensities:
    """Densities of log seconds over the population, a row for each page."""

    edges: NDArray
    observed: NDArray  # between the edges
    count: NDArray
    grid: NDArray
    solution: NDArray  # on the grid; each of the two integrates to 1
    guess: NDArray | None  # one row, since all items share it
    guess_share: NDArray  # 0 for a page of several items


def time_densities(posterior: Posterior) -> TimeDensities:
    model, values = posterior.model, posterior.means()
    assert model.data.seconds is not None
    person, page = np.nonzero(np.isfinite(model.data.seconds))
    log_time, n_pages = np.log(model.data.seconds[person, page]), len(model.test.pages)
    count = np.bincount(page, minlength=n_pages)
    low, high = np.quantile(log_time, [0.0005, 0.9995]) + np.array([-0.3, 0.3])
    edges = np.linspace(low, high, int(np.clip(2 * np.sqrt(np.median(count)), 14, 40)) + 1)
    observed = np.histogram2d(page, log_time, [np.arange(n_pages + 1), edges])[0]

    variance = values["var_tau"] + values["alpha"] ** -2.0
    if effect := model.testlet_effects.get("lambda"):
        variance += np.where(effect.page_column == NONE, 0, values["var_lambda"][effect.page_column])
    mean_speed = trait_means(model, values)[:, model.traits.index("tau")]
    grid = np.linspace(low, high, POINTS)
    solution = np.zeros((n_pages, POINTS))
    for k in np.flatnonzero(count):
        # A sample of the covariates of those who met the page.
        speeds = np.quantile(mean_speed[np.isfinite(model.data.seconds[:, k])], (np.arange(50) + 0.5) / 50)
        solution[k] = _normal(grid, values["beta"][k] - speeds[:, None], variance[k]).mean(axis=0)
    return TimeDensities(
        edges,
        observed / (np.maximum(count, 1)[:, None] * (edges[1] - edges[0])),
        count,
        grid,
        solution,
        _normal(grid, values["beta0"], values["alpha0"] ** -2.0) if model.has_guess_times else None,
        _guess_share(posterior) if model.has_guess_times else np.zeros(n_pages),
    )


def _guess_share(posterior: Posterior) -> NDArray:
    """For each page, the mean probability of a guess among its times, before each time is seen."""
    model = posterior.model
    timed = ~np.isnan(model.cells.log_time)
    page = model.test.item_page[model.cells.item[timed]]
    shares = [
        group_mean(page, logistic(guess_logit(model, values))[timed], len(model.test.pages))
        for values in joint_draws(posterior, DRAWS)
    ]
    return np.nan_to_num(np.mean(shares, axis=0))


def _normal(x: NDArray, mean: NDArray, variance: NDArray) -> NDArray:
    return np.exp(-0.5 * (x - mean) ** 2 / variance - LOG_SQRT_2PI) / np.sqrt(variance)
