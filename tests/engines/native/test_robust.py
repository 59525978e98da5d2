"""The default model on simulated data that break the papers' assumptions."""

from dataclasses import replace

import numpy as np
import pytest
from factories import simulate

from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.data.dataset import MISSING, Clock
from irt_rg.engines.sampling.run import sample
from irt_rg.model.specification import build_model

PERSONS, ITEMS = 500, 15
KINDS = (
    *("clean", "none", "short_items", "whole_test_guessers", "slow_outliers", "skewed_times"),
    *("return_visits", "zero_times", "time_cap", "majority_guessing", "rapid_skips"),
)
QUICK_KINDS = ("whole_test_guessers", "slow_outliers", "zero_times")


def broken_test(kind, seed):
    """Data, and which responses were guesses or skips."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    rate = {"none": 1e-9, "rapid_skips": 1e-9, "majority_guessing": 0.6, "whole_test_guessers": 0.02}
    truth = {"pi": rate.get(kind, 0.08), "beta0": 0.7, "alpha0": 2.0, "var_tau": 0.12}
    truth["beta"] = rng.normal(3.2, 0.3, ITEMS)
    simulated = simulate(PERSONS, [(1,)] * ITEMS, seed=seed, truth=truth)
    data, rapid = simulated.model.data, simulated.guessed.reshape(PERSONS, ITEMS).copy()
    scores, seconds, chance = data.scores.copy(), data.seconds.copy(), rng.random(rapid.shape)
    glance = rng.lognormal(0.7, 0.5, rapid.shape)
    match kind:
        case "short_items":
            seconds /= 10
        case "whole_test_guessers":
            rapid[:50], seconds[:50], scores[:50] = True, glance[:50], chance[:50] < 0.25
        case "slow_outliers":
            seconds = np.where(~rapid & (chance < 0.01), rng.uniform(120, 900, rapid.shape), seconds)
        case "skewed_times":
            usual = np.exp(simulated.truth["beta"] - simulated.truth["tau"][:, None])
            seconds = np.where(rapid, seconds, usual * rng.gamma(3, 1 / 3, rapid.shape))
        case "return_visits":
            seconds = np.where(~rapid & (chance < 0.05), glance, seconds)
        case "zero_times":
            data, seconds = replace(data, clock=Clock(1.0)), np.where(rapid, glance / 2, seconds)
        case "time_cap":
            data = replace(data, clock=Clock(limits=np.full(ITEMS, 35.0)))
        case "rapid_skips":
            rapid = chance < 0.1
            data, seconds[rapid], scores[rapid] = replace(data, omitted=rapid), glance[rapid], MISSING
    return replace(data, scores=scores, seconds=data.clock.record(seconds, np.arange(ITEMS))), rapid


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        pytest.param(kind, seed, marks=() if kind in QUICK_KINDS and seed == 201 else pytest.mark.slow)
        for kind in KINDS
        for seed in (201, 202, 203)
    ],
)
def test_the_rate_is_right(kind, seed):
    data, rapid = broken_test(kind, seed)
    posterior = sample(build_model(data, ModelSettings()), SamplerSettings(workers=1))
    error = posterior.guess_probability.mean() - rapid.mean()
    print(f"{kind} {seed}: true rate {rapid.mean():.4f}, error {error:+.4f}")
    assert posterior.converged
    assert abs(error) < (0.02 if kind == "return_visits" else 0.01)
