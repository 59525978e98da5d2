"""Between the shared form of the parameters and the nodes of the JAGS graph."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.jags.data import (
    cell_order,
    coefficient_axes,
    designs,
    group_means,
    halving_contrasts,
    share_right,
)
from irt_rg.engines.jags.forms import follows_ridge
from irt_rg.engines.jags.render import Program
from irt_rg.model.likelihood import cell_log_likelihood
from irt_rg.model.maths import logistic, logit
from irt_rg.model.parameters import parameters
from irt_rg.model.population import trait_covariance
from irt_rg.model.specification import Model, Values
from irt_rg.model.start import starting_values

RNG_NAME = "base::Mersenne-Twister"


def initial_nodes(model: Model, program: Program, seed: np.random.SeedSequence) -> Values:
    """A starting value for every unobserved stochastic node, and the seed of JAGS's generator."""
    rng = np.random.default_rng(seed)
    start = starting_values(model, rng)
    nodes = start | _trait_nodes(model, start) | _item_nodes(model, start) | _testlet_nodes(model, start)
    nodes |= _group_nodes(model, start)
    if model.guesses:
        nodes |= _guess_nodes(model, start, rng)
    sampled = sorted(program.stochastic - program.data.keys())
    return {name: np.atleast_1d(nodes[name]).astype(float) for name in sampled} | {
        ".RNG.seed": rng.integers(1, 2**31, size=1).astype(float)
    }


def monitored_nodes(model: Model) -> list[str]:
    """The parameters that an engine draws, but for testlet effects on which nobody has data."""
    absent = {name for name, effect in model.testlet_effects.items() if not effect.observed.any()}
    return [name for name, p in parameters(model).items() if not p.derive and name not in absent]


def shared_form(model: Model, traces: dict[str, NDArray]) -> Values:
    """Draws with iterations first, from one chain's traces, each shaped (node, iteration, chain)."""
    table = parameters(model)
    draws = {name: np.ascontiguousarray(trace[..., 0].T) for name, trace in traces.items()}
    draws = {name: values if table[name].dims else values[:, 0] for name, values in draws.items()}
    for name, effect in model.testlet_effects.items():
        dense = np.zeros((len(draws["b"]), *effect.observed.shape))
        dense[:, effect.observed] = draws.get(name, 0.0)
        draws[name] = dense
    return {name: draws[name] for name in table if name in draws}


def _trait_nodes(model: Model, start: Values) -> Values:
    """Every shift starts at 0, where each raw node equals its parameter."""
    covariance = trait_covariance(model, start)
    nodes: Values = {}
    for k, trait in enumerate(model.traits):
        slopes = np.linalg.solve(covariance[:k, :k], covariance[:k, k])
        nodes |= {
            f"slope_{trait}_{earlier}": slope for earlier, slope in zip(model.traits, slopes, strict=False)
        }
        nodes |= _variance_nodes(trait, covariance[k, k] - slopes @ covariance[:k, k])
        nodes |= {f"{trait}_raw": start[trait], f"{trait}_shift": np.zeros(1)}
    return nodes


def _group_nodes(model: Model, start: Values) -> Values:
    nodes = {f"group_{target}_level": start[f"group_{target}"] for target in model.random_effects}
    for target, (name, design) in designs(model).items():
        if target in model.random_effects:
            fitted = group_means(model, target, design) @ start[name]
            nodes[f"group_{target}_level"] = start[f"group_{target}"] + fitted
    return nodes


def _variance_nodes(name: str, variance: NDArray) -> Values:
    return {f"precision_{name}": 1 / variance, f"spread_{name}": np.sqrt(variance)}


def _item_nodes(model: Model, start: Values) -> Values:
    nodes = {f"{name}_raw": start[name] for name in ("b", "beta") if name in start}
    nodes |= {f"{name}_squared": start[name] ** 2 for name in ("alpha", "alpha0") if name in start}
    nodes |= {f"{name}_axis": np.linalg.solve(x, start[name]) for name, x in coefficient_axes(model).items()}
    if follows_ridge(model):
        # The ridge passes through rough estimates of b, which is where `start` is scattered.
        scatter = start["b"] + logit(share_right(model))
        nodes["b_off_ridge"] = np.where(model.informed_items, np.nan, scatter)[: _last(~model.informed_items)]
        nodes["b_raw"] = np.where(model.informed_items, start["b"], np.nan)
    if "a" in start:
        nodes["log_a"] = np.log(start["a"])
    if model.pools_slopes:
        weight, place = halving_contrasts(len(start["a"]))
        nodes["a_free"] = np.bincount(place.flat, (weight * nodes["log_a"][:, None]).flat) / start["sd_a"]
    if "step" in start:
        nodes["step_free"] = start["step"] @ model.bases["step"]
    return nodes


def _last(flags: NDArray[np.bool_]) -> int:
    """JAGS ends an array at the last element that the code defines."""
    return int(np.flatnonzero(flags)[-1]) + 1


def _testlet_nodes(model: Model, start: Values) -> Values:
    effects = model.testlet_effects
    nodes: Values = {}
    for name, effect in effects.items():
        nodes |= _variance_nodes(name, start[f"var_{name}"])
        nodes[f"{name}_standard"] = (start[name] / np.sqrt(start[f"var_{name}"]))[effect.observed]
    if "lambda" in effects:
        nodes["testlet_speed"] = (start["tau"][:, None] + start["lambda"])[effects["lambda"].observed]
        nodes["lambda_shift"] = np.zeros(len(effects["lambda"].testlets))
    return nodes


def _guess_nodes(model: Model, start: Values, rng: np.random.Generator) -> Values:
    """The indicators start from their conditional distribution, so that none is impossible."""
    log_odds = logit(start["pi"]) if model.guesses_by_item else start["zeta"]
    order, n_timed = cell_order(model)
    _, probability = cell_log_likelihood(model, start)
    assert probability is not None
    nodes = {"guess": rng.random(n_timed) < probability[order[:n_timed]], "pi_person": logistic(log_odds)}
    if model.pools_guessing:
        nodes |= {"logit_pi_part": log_odds, "mu_pi_part": start["mu_pi"], "pi_level": np.zeros(1)}
    if model.has_guess_times:
        nodes["guess_spread"] = -np.log(start["alpha0"])
    if model.has_quick_solutions:
        nodes["pi_quick_standard"] = (logit(start["pi_quick"]) - start["mu_quick"]) / start["sd_quick"]
        nodes["xi_standard"] = start["xi"] / np.sqrt(start["var_xi"])
    return nodes
