"""Dispersed, valid starting values near the data, for either engine."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.likelihood import logistic, logit
from irt_rg.model.parameters import CORRELATIONS, coordinates, parameters
from irt_rg.model.specification import Model, Values


def starting_values(model: Model, rng: np.random.Generator) -> Values:
    """A value for every parameter that engines draw: rough estimates, scattered wider than the posterior."""

    def scatter(centre: NDArray | float, sd: float) -> NDArray:
        return np.asarray(centre + sd * rng.standard_normal(np.shape(centre)))

    def scatter_positive(centre: NDArray | float, sd: float) -> NDArray:
        return np.exp(scatter(np.log(centre), sd))

    labels = coordinates(model)
    drawn = {name: p for name, p in parameters(model).items() if not p.derive}
    values: Values = {name: np.zeros([len(labels[dim]) for dim in p.dims]) for name, p in drawn.items()}

    right, answered = model.data.scores == 1, model.data.scores >= 0
    easiness = logit((right.sum(axis=0) + 0.5) / (answered.sum(axis=0) + 1))
    surplus = right.sum(axis=1) - answered @ logistic(easiness)
    values["b"] = scatter(-easiness, 0.3)
    values["theta"] = scatter(surplus / (1 + 0.2 * answered.sum(axis=1)), 0.3)
    values["a"] = scatter_positive(np.ones(len(easiness)), 0.2)
    values["var_theta"] = scatter_positive(1.0, 0.3)
    values["var_zeta"] = scatter_positive(0.5, 0.3)
    values |= {name: np.asarray(rng.uniform(-0.2, 0.2)) for name in CORRELATIONS}

    rapid = np.zeros((model.n_persons, 1), bool)
    if model.settings.times and model.data.seconds is not None:
        log_times = np.log(model.data.seconds)
        if model.has_guess_times:
            rapid = _stand_apart(log_times) & (model.test.page_size == 1)
        intensity, speed, spread = _time_estimates(np.where(rapid, np.nan, log_times))
        values["beta"] = scatter(intensity, 0.1)
        values["tau"] = scatter(speed, 0.1 * float(np.median(spread)))
        values["alpha"] = scatter_positive(1 / spread, 0.15)
        values["var_tau"] = scatter_positive(float(speed.var()) + 0.02, 0.3)
    for name, effect in model.testlet_effects.items():
        trait_variance = values["var_theta" if name == "gamma" else "var_tau"]
        values[f"var_{name}"] = scatter_positive(np.full(len(effect.testlets), 0.3 * trait_variance), 0.4)
        values[name] = scatter(values[name], 1.0) * np.sqrt(values[f"var_{name}"]) * effect.observed

    for target, regression in model.regressions.items():
        linear = np.log(values[target]) if target == "a" else values[target]
        values[regression.coefficients] = np.linalg.lstsq(regression.design.matrix, linear)[0]
        fitted = regression.design.matrix @ values[regression.coefficients]
        if regression.residual_sd:
            values[regression.residual_sd] = scatter_positive(float(np.std(linear - fitted)) + 0.05, 0.3)
        else:
            values[target] = np.exp(fitted) if target == "a" else fitted

    values["mu_pi"] = scatter(-2.5, 0.4)
    values["sd_pi"] = scatter_positive(0.5, 0.3)
    values["pi"] = logistic(scatter(np.full(len(easiness), values["mu_pi"]), float(values["sd_pi"])))
    level = values["mu_pi"] if model.settings.guessing == "person" else 0.0
    values["zeta"] = scatter(level + 4 * rapid.sum(axis=1) / (1 + answered.sum(axis=1)), 0.5)
    if model.has_guess_times:
        bound = values["beta"][model.test.page_size == 1].min()
        known = model.cells.log_time[~np.isnan(model.cells.log_time)]
        fast = np.quantile(known, 0.03) if len(known) else bound
        values["beta0"] = np.asarray(min(fast, bound - 0.3) - rng.uniform(0, 0.3))
        values["alpha0"] = scatter_positive(1.0, 0.2)
    return {name: values[name] for name in drawn}


def _stand_apart(log_times: NDArray) -> NDArray[np.bool_]:
    """Times far below their page's usual ones, judged from the slow side, which holds no guesses.

    Were they left in, someone who mostly guesses would start, and might stay, as a very fast solver.
    """
    usual, slow = (row_quantile(log_times.T, share, default=3.0) for share in (0.65, 0.9))
    return log_times < usual - 3 * (slow - usual)


def _time_estimates(log_times: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Intensities, speeds and residual SDs, by medians."""
    intensity = row_quantile(log_times.T, 0.5, default=3.0)
    speed = row_quantile(intensity - log_times, 0.5, default=0.0)
    deviation = row_quantile(np.abs(log_times - intensity + speed[:, None]).T, 0.5, default=0.5)
    return intensity, speed, np.maximum(1.5 * deviation, 0.15)


def row_quantile(rows: NDArray, share: float, default: float) -> NDArray:
    """The order statistic nearest that share of what is known in each row; `np.nanquantile` is far slower."""
    known = np.isfinite(rows).sum(axis=1)
    rank = np.rint(share * np.maximum(known - 1, 0)).astype(int)
    return np.where(known > 0, np.sort(rows, axis=1)[np.arange(len(rows)), rank], default)
