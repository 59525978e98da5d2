"""Simulated tests with known parameters, for any mix of model switches."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING, NONE, Clock, Dataset, Structure
from irt_rg.model.generate import draw_data
from irt_rg.model.parameters import parameters
from irt_rg.model.population import draw_groups, draw_item_logits, draw_persons, item_means
from irt_rg.model.specification import Model, build_model

# A layout lists testlets as tuples of page sizes; (1,) is an independent item.
RAGGED = [(1,), (1,), (1,), (1, 1, 1), (3,), (1, 2)]
SIMULATION_1 = [(1,)] * 10 + [(1,) * 5] * 2 + [(5,)] * 2
FLAT_PI = {"pi": {"beta": [1, 1]}}
# With guessing, a few persons on a short testlet leave var_gamma the tail of its default prior, to e^50 and
# beyond. No chain covers that, so runs that are compared in Monte Carlo errors need a lighter one.
LIGHT_TAIL = {"var_gamma": {"inverse_gamma": {"shape": 2, "scale": 1}}}
EVERYTHING = {
    "guessing": "both",
    "guess_covariates": "~ position + length + age",
    "person_covariates": "~ group + age",
    "features": "matrix",
    "residual": True,
    "time_features": "matrix",
    "time_residual": True,
    "discrimination_features": "matrix",
    "discrimination_residual": True,
}
ROBUST = {"name": "robust-rg", "rapid_seconds": 5.0}
GROUPS = {
    "person_covariates": "~ age + (1|school)",
    "guess_covariates": "~ position + (1|school)",
    "features": "~ length + (1|family)",
    "time_features": "~ length + (1|family)",
}
ALL_KINDS = ROBUST | GROUPS | {"steps": [1, 2, 1, 3], "omits": True, "clock": (1.0, 70)}


@dataclass
class Simulated:
    model: Model
    truth: dict
    guessed: np.ndarray


def make_structure(layout, options=4, steps=None):
    item_page, item_testlet, pages, testlets = [], [], [], []
    for sizes in layout:
        if sum(sizes) > 1:
            testlets.append(f"T{len(testlets) + 1}")
        for size in sizes:
            item_page += [len(pages)] * size
            item_testlet += [len(testlets) - 1 if sum(sizes) > 1 else NONE] * size
            pages.append(f"i{len(item_page):02}" if size == 1 else f"P{len(pages) + 1}")
    items = tuple(f"i{j + 1:02}" for j in range(len(item_page)))
    options = np.resize(np.asarray(options, float), len(items))
    steps = steps and np.resize(steps, len(items))
    return Structure(
        items, tuple(pages), tuple(testlets), np.array(item_page), np.array(item_testlet), options, steps
    )


def blank_dataset(test, persons, rng, missing=0.0):
    """Covariates and a pattern of missing cells, with placeholders for the scores and times."""
    n_items = len(test.items)
    scores = np.where(rng.random((persons, n_items)) < missing, MISSING, 0).astype(np.int8)
    seconds = np.where(rng.random((persons, len(test.pages))) < missing, np.nan, 1.0)
    length = rng.normal(size=n_items).round(2)
    features = pd.DataFrame({"intercept": 1.0, "length": length})
    return Dataset(
        tuple(str(i + 1) for i in range(persons)),
        test,
        scores,
        seconds,
        item_table=pd.DataFrame({"length": length, "family": test.item_page % 3}),
        person_table=pd.DataFrame(
            {
                "group": np.arange(persons) % 2,
                "age": rng.normal(size=persons),
                "school": np.arange(persons) % 7,
            }
        ),
        response_columns={"position": rng.random((persons, n_items)).argsort(axis=1) / n_items},
        features=dict.fromkeys(("b", "beta", "a"), features),
    )


def recorded(data, omits=False, clock=None):
    """`clock` is a step and a limit, in seconds."""
    if clock:
        data = replace(data, clock=Clock(clock[0], limits=np.full(len(data.test.pages), float(clock[1]))))
    return replace(data, omitted=np.zeros(data.scores.shape, bool)) if omits else data


def true_values(model, rng, given):
    n_items, n_pages = len(model.test.items), len(model.test.pages)
    values = {
        "b": rng.normal(0, 0.8, n_items),
        "a": rng.lognormal(0, 0.25, n_items),
        "pi": np.resize([0.1, 0.2], n_items),
        "beta": rng.normal(3.6, 0.3, n_pages),
        "alpha": rng.uniform(1.5, 2.5, n_pages),
        **{"beta0": 1.0, "alpha0": 1.5, "mu_pi": -1.8, "sd_pi": 0.6},
        **{"eta": [0.2, 0.6], "eta_beta": [3.6, 0.2], "eta_a": [0.0, 0.2]},
        **{"sd_b": 0.5, "sd_beta": 0.2, "sd_a": 0.2, "var_theta": 1.0, "var_tau": 0.16, "var_zeta": 1.0},
        **{"rho": 0.2, "rho_theta_zeta": -0.4, "rho_tau_zeta": 0.2},
        **{"skew": 0.1, "tail_slow": 0.5},
        **{"mu_quick": -1.0, "sd_quick": 0.4, "var_xi": 1.0, "pi_quick": np.resize([0.2, 0.3], n_items)},
        **{"p_skip": np.resize([0.3, 0.5], n_items), "p_omit": np.resize([0.1, 0.05], n_items)},
    }
    if model.settings.rapid:
        values["alpha0"] = 2.0
    if model.pools_slopes:
        values["a"] /= np.exp(np.log(values["a"]).mean())
    if "step" in model.bases:
        values["step"] = model.bases["step"] @ rng.normal(0, 0.7, model.bases["step"].shape[1])
    for target, groupings in model.random_effects.items():
        values[f"sd_group_{target}"] = np.full(len(groupings), given.get(f"sd_group_{target}", 0.3))
    values |= draw_groups(model, values, rng)
    for name, effect in model.testlet_effects.items():
        values[f"var_{name}"] = np.full(len(effect.testlets), 0.6 if name == "gamma" else 0.08)
    if model.guess_covariates:
        values["delta"] = np.resize([0.8, 0.3, -0.3], len(model.guess_covariates.names))
    if model.person_covariates:
        values["effect_theta"] = np.resize([0.5, -0.2], len(model.person_covariates.names))
        values["effect_tau"] = np.resize([-0.2, 0.1], len(model.person_covariates.names))
    for target, regression in model.regressions.items():
        fitted = item_means(model, values, target)
        linear = rng.normal(fitted, values.get(regression.residual_sd, 0.0))
        values[target] = np.exp(linear) if target == "a" else linear
    if model.guesses_by_item and (model.guess_covariates or model.guesses_by_person):
        values["pi"] = expit(draw_item_logits(model, values, rng))
    table = parameters(model)
    values = {
        name: np.broadcast_to(given.get(name, value), np.shape(value)).astype(float)
        for name, value in values.items()
        if name in table
    }
    return values | draw_persons(model, values, rng) | {k: v for k, v in given.items() if k not in values}


def simulate(
    persons=200,
    layout=RAGGED,
    *,
    seed=0,
    missing=0.0,
    options=4,
    truth=None,
    steps=None,
    omits=False,
    clock=None,
    **settings,
):
    """Data from the model that `settings` describe (by default the MTM-RG), bound to that model.

    `truth` overrides true values, `steps` gives the items' full credit, `omits` lets a model with skips omit,
    and `clock` rounds or limits the times.
    """
    rng = np.random.default_rng(seed)
    model_settings = ModelSettings(**{"name": "mtm-rg"} | settings)
    blank = blank_dataset(make_structure(layout, options, steps), persons, rng, missing)
    blank = build_model(recorded(blank, omits, clock), model_settings)
    values = true_values(blank, rng, truth or {})
    data, guessed = draw_data(blank, values, rng)
    return Simulated(build_model(data, model_settings), values, guessed)


def simulation_1(persons=2000, *, seed=0, truth=None, **settings):
    """Simulation 1 of Jin et al., with guessing, under the flat prior of pi unless told otherwise."""
    rng = np.random.default_rng([seed, 1])
    paper = {
        "b": rng.normal(0, 1, 30),
        "beta": rng.normal(4, 0.5, 22),
        "alpha": np.abs(rng.normal(1, 0.25, 22)),
        "pi": np.tile(np.repeat([0.1, 0.2], 5), 3),
        **{"beta0": 2.0, "alpha0": 0.5, "var_tau": 1.44, "var_gamma": 0.8, "var_lambda": 0.8},
    }
    settings.setdefault("priors", FLAT_PI)
    return simulate(persons, SIMULATION_1, seed=seed, truth=paper | (truth or {}), **settings)
