"""Observed and fitted distributions of log times, page by page."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.draws import joint_draws
from irt_rg.model.likelihood import SOLUTION, behaviour_log_priors, rapid_times, solution_times
from irt_rg.results.result import Posterior

POINTS, DRAWS, LOCATIONS = 64, 20, 200


@dataclass(frozen=True, eq=False)
class TimeDensities:
    """Densities of log seconds over the test-takers, a row for each page. Each integrates to 1."""

    edges: NDArray
    observed: NDArray  # between the edges
    count: NDArray
    grid: NDArray
    solution: NDArray  # on the grid
    rapid: NDArray  # one row, since all items share it; 0 in a model without it
    rapid_share: NDArray  # of each page's times, before these are seen; 0 for a page of several items


def time_densities(posterior: Posterior) -> TimeDensities:
    model, means, seconds = posterior.model, posterior.means(), np.asarray(posterior.model.data.seconds)
    person, page = np.nonzero(np.isfinite(seconds))
    lower, upper = model.data.clock.bounds(seconds[person, page], page)
    width = np.where(np.isfinite(upper), upper - lower, 0)  # spread out, rounded times leave no empty bars
    log_time = np.log(lower + width * np.random.default_rng(0).uniform(0.01, 1, len(page)))
    n_pages, timed, cells = len(model.test.pages), model.cells.timed, model.cells[model.cells.timed]
    count, pages = np.bincount(page, minlength=n_pages), np.arange(n_pages + 1)
    low, high = np.quantile(log_time, [0.0005, 0.9995]) + np.array([-0.3, 0.3])
    edges = np.linspace(low, high, int(np.clip(2 * np.sqrt(np.median(count)), 14, 40)) + 1)
    observed = np.histogram2d(page, log_time, [pages, edges])[0] / (
        np.maximum(count, 1)[:, None] * np.diff(edges)
    )

    grid, places = np.linspace(low, high, POINTS), np.linspace(low, high, LOCATIONS + 1)
    located, solving = np.zeros((n_pages, LOCATIONS)), np.ones(seconds.shape, np.float32)
    shares = []
    for values in joint_draws(posterior, DRAWS):
        solving[cells.person, cells.page] = np.exp(behaviour_log_priors(model, values)[SOLUTION][timed])
        location, weights = solution_times(model, values, person, page).location, solving[person, page]
        located += np.histogram2d(page, location.clip(low, high), [pages, places], weights=weights)[0]
        shares.append(np.bincount(page, 1 - weights, n_pages) / np.maximum(count, 1))
    solution, centres = np.zeros((n_pages, POINTS)), (places[1:] + places[:-1])[:, None] / 2
    for k, weight in enumerate(located):
        times = replace(solution_times(model, values | means, person[:1], pages[[k]]), location=centres)
        solution[k] = weight @ np.exp(times.log_density(grid)) / max(weight.sum(), 1e-9)
    rapid = np.exp(rapid_times(means).log_density(grid)) if model.has_guess_times else 0 * grid
    return TimeDensities(edges, observed, count, grid, solution, rapid, np.mean(shares, axis=0))
