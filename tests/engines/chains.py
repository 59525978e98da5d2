"""Chains run in the test's own process, with every draw kept."""

import numpy as np

from irt_rg.engines import ENGINES
from irt_rg.model.parameters import parameters


def start_chain(model, engine="jags", seed=1, burn_in=0):
    chain = ENGINES[engine].prepare(model)(np.random.SeedSequence(seed), burn_in)
    chain.burn_in(burn_in)
    return chain


def run_chains(model, engine="jags", *, iterations, burn_in=100, chains=1):
    """Chain x draw x ..., by name."""
    runs = [start_chain(model, engine, seed, burn_in).advance(iterations) for seed in range(1, chains + 1)]
    return {name: np.stack([run[name] for run in runs]).astype(float) for name in runs[0]}


def without_persons(model, draws):
    table = parameters(model)
    return {name: values for name, values in draws.items() if not table[name].is_personal}
