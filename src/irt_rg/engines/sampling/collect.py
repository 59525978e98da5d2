"""From the chains' final states to a `Posterior`, and back."""

import math
from typing import Any

import numpy as np

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.plan import Plan
from irt_rg.engines.sampling.state import State, named, part, without
from irt_rg.engines.sampling.stopping import Verdict
from irt_rg.model.parameters import parameters, with_derived
from irt_rg.model.specification import Model, Values
from irt_rg.results.dic import deviance_information
from irt_rg.results.result import Posterior
from irt_rg.results.summary import is_fixed, summarise
from irt_rg.results.tables import person_table

SAMPLE_STATS = {"energy": float, "diverging": bool}  # series that an engine may return among its draws


def joined_draws(model: Model, chains: list[Values], length: int) -> Values:
    """Chain x draw x ... for the first `length` draws, with derived parameters, in the summary's order."""
    draws = with_derived(model, _stacked(chains, length))
    return {name: draws[name] for name, parameter in parameters(model).items() if not parameter.is_personal}


def collect(model: Model, settings: SamplerSettings, plan: Plan, states: list[State]) -> Posterior:
    length = int(states[0]["kept"])
    chains = [part(state, "draws") for state in states]
    draws = joined_draws(model, chains, length)
    count = length * len(states)
    means = _averaged(states, "sums")
    sds = {
        name: np.sqrt(np.maximum(square - means[name] ** 2, 0) * count / (count - 1))
        for name, square in _averaged(states, "squares").items()
    }
    guesses = {name: np.minimum(mean, 1) for name, mean in _averaged(states, "guesses").items()}

    summary = summarise(model, draws)
    verdict = Verdict.of(
        summary["psrf"].to_numpy(), summary["ess_bulk"].to_numpy(), is_fixed(model, draws), settings
    )
    # The persons' pi in `means` is no parameter, and the likelihood would take it for the items'.
    all_means = {
        name: means[name] if parameter.is_personal else draws[name].mean(axis=(0, 1))
        for name, parameter in parameters(model).items()
    }
    evenly_spaced = states[0]["deviance_at"] % plan.likelihood_stride(length) == 0
    deviance = np.stack([state["deviance"][evenly_spaced] for state in states])
    run = _facts(model, settings, plan, verdict, length) | {
        "statistics": {"divergences": 0} | {k: int(n) for k, n in _summed(states, "statistics").items()},
        "dic": deviance_information(model, deviance, all_means),
    }
    return Posterior(
        model,
        draws,
        _stacked([part(state, "person_draws") for state in states]),
        states[0]["person_draws_at"] - 1,
        summary,
        person_table(model, means, sds, guesses.get("guess"), guesses.get("quick")),
        guesses.get("guess"),
        guesses.get("timed_guess"),
        run,
        tuple(without(state, "draws", "person_draws") for state in states),
        quick_probability=guesses.get("quick"),
        sample_stats={
            name: np.stack([chain[name] for chain in chains]).astype(kind)
            for name, kind in SAMPLE_STATS.items()
            if name in chains[0]
        },
    )


def final_states(posterior: Posterior) -> list[State]:
    """The states from which `posterior` was collected."""
    table = parameters(posterior.model)
    return [
        state
        | named("draws", {name: d[chain] for name, d in posterior.draws.items() if not table[name].derive})
        | named("draws", {name: series[chain] for name, series in posterior.sample_stats.items()})
        | named("person_draws", {name: d[chain] for name, d in posterior.person_draws.items()})
        for chain, state in enumerate(posterior.chain_states)
    ]


def _facts(
    model: Model, settings: SamplerSettings, plan: Plan, verdict: Verdict, length: int
) -> dict[str, Any]:
    return {
        "model": model.settings.name,
        "converged": verdict.converged,
        "enough_ess": verdict.enough_ess,
        "worst_psrf": verdict.psrf if math.isfinite(verdict.psrf) else None,
        "least_ess": verdict.ess if math.isfinite(verdict.ess) else None,
        "max_psrf": settings.max_psrf,
        "min_ess": settings.min_ess,
        "engine": settings.engine,
        "chains": settings.chains,
        "iterations": length,
        "burn_in": plan.burn_in,
        "seed": settings.seed,
    }


def _stacked(chains: list[Values], length: int | None = None) -> Values:
    return {name: np.stack([chain[name][:length] for chain in chains]) for name in chains[0]}


def _averaged(states: list[State], group: str) -> Values:
    weights = _summed(states, f"weights.{group}")
    return {name: total / int(weights[name]) for name, total in _summed(states, group).items()}


def _summed(states: list[State], group: str) -> Values:
    first, *rest = (part(state, group) for state in states)
    return {name: sum((other[name] for other in rest), first[name]) for name in first}
