"""Dispersed, valid starting values near the data, for either engine."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.behaviours import WIDEST
from irt_rg.model.maths import logistic, logit
from irt_rg.model.parameters import CORRELATIONS, coordinates, parameters
from irt_rg.model.population import draw_groups, item_means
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

    cells, n_items = model.cells, len(model.test.items)
    rapid = np.zeros((model.n_persons, len(model.test.pages)), bool)
    if model.has_guess_times and model.data.seconds is not None:
        rapid = _stand_apart(np.log(model.data.seconds)) | (model.data.seconds < model.rapid_seconds)
        rapid &= model.test.page_size == 1
    solved = cells[(cells.score >= 0) & ~rapid[cells.person, cells.page]]
    credit = solved.score / model.test.max_score[solved.item]
    share = (np.bincount(solved.item, credit, n_items) + 0.5) / (
        np.bincount(solved.item, minlength=n_items) + 1
    )
    easiness, answers = logit(share), np.bincount(solved.person, minlength=model.n_persons)
    surplus = np.bincount(solved.person, credit - share[solved.item], model.n_persons)
    values["b"] = scatter(-easiness, 0.3)
    values["theta"] = scatter(surplus / (1 + 0.2 * answers), 0.3)
    values["a"] = scatter_positive(np.ones(len(easiness)), 0.2)
    if model.pools_slopes:
        values["a"] /= np.exp(np.log(values["a"]).mean())
    if "step" in drawn:
        values["step"] = model.bases["step"] @ scatter(np.zeros(model.bases["step"].shape[1]), 0.3)
    values["var_theta"] = scatter_positive(1.0, 0.3)
    typical = {"var_zeta": 2.0, "var_xi": 1.0, "sd_a": 0.2, "sd_pi": 0.5, "sd_quick": 0.4}
    typical |= {"tail_slow": 0.3}
    values |= {name: scatter_positive(value, 0.3) for name, value in typical.items()}
    for name in ("tail_slow", "sd_a", "sd_pi", "sd_quick"):  # a tight prior must not start far off
        prior = model.priors.normal(name)
        values[name] = values[name].clip(prior.mean - 2 * prior.scale, max(prior.mean, 0) + 2 * prior.scale)
    for target, groupings in model.random_effects.items():
        values[f"sd_group_{target}"] = scatter_positive(np.full(len(groupings), 0.2), 0.3)
    values |= draw_groups(model, values, rng)
    values |= {name: np.asarray(rng.uniform(-0.2, 0.2)) for name in CORRELATIONS}

    if model.settings.times and model.data.seconds is not None:
        log_times = np.log(model.data.seconds)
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
        fitted = item_means(model, values, target)
        if regression.residual_sd:
            values[regression.residual_sd] = scatter_positive(float(np.std(linear - fitted)) + 0.05, 0.3)
        else:
            values[target] = np.exp(fitted) if target == "a" else fitted

    if model.guesses:
        values |= _propensities(model, rapid, scatter)
    if model.has_guess_times and model.settings.rapid:
        values["beta0"] = np.asarray(np.log(model.rapid_seconds) - rng.uniform(0.4, 0.9))
        values["alpha0"] = np.asarray(rng.uniform(1.15, 1.5) / WIDEST)
    elif model.has_guess_times:
        bound = values["beta"][model.test.page_size == 1].min()
        fast = np.quantile(cells.log_time[cells.timed], 0.03) if cells.timed.any() else bound
        values["beta0"] = np.asarray(min(fast, bound - 0.3) - rng.uniform(0, 0.3))
        values["alpha0"] = scatter_positive(1.0, 0.2)
    return {name: values[name] for name in drawn}


def _propensities(model: Model, rapid: NDArray, scatter: Callable[..., NDArray]) -> Values:
    """Rapid responses start as guesses, and each person's share of them sets their zeta."""
    cells, n_items = model.cells, len(model.test.items)
    count, met = rapid.sum(axis=1), np.bincount(cells.person, cells.timed, model.n_persons)
    overall = (count.sum() + 1) / (met.sum() + 20)
    logits = logit((count + 2 * overall) / (met + 2))
    values = {"mu_pi": scatter(logits.mean() if model.guesses_by_person else logit(overall), 0.3)}
    values["zeta"] = scatter(logits - logits.mean() * model.guesses_by_item, 0.5)
    values["mu_quick"], values["xi"] = scatter(-3.0, 1.0), scatter(np.zeros(model.n_persons), 1.0)
    omitted = (np.bincount(cells.item, cells.omitted, n_items) + 1) / (
        np.bincount(cells.item, minlength=n_items) + 10
    )
    levels = {"pi": values["mu_pi"], "pi_quick": values["mu_quick"], "p_skip": 0.0, "p_omit": logit(omitted)}
    return values | {name: logistic(scatter(np.zeros(n_items) + x, 0.4)) for name, x in levels.items()}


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
