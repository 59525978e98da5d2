"""The moves between trajectories must leave the posterior as it is."""

import numpy as np
import pytest
from factories import ALL_KINDS, EVERYTHING, ROBUST, simulate

from irt_rg.engines.native.jumps import SpeedJumps
from irt_rg.engines.native.levels import LevelShift
from irt_rg.engines.native.target import Target, Walker
from irt_rg.engines.native.translate import read_values, write_values


def walker_at_truth(simulated):
    walker = Walker(Target(simulated.model))
    write_values(walker.target.hierarchy, simulated.truth, walker.current.values)
    walker.relink(walker.current)
    walker.weigh(walker.current)
    return walker


def apply(move, walker, times):
    """The values before and after, once the likelihood that the move carried along has been checked."""
    before, rng = walker.current.values.copy(), np.random.default_rng(0)
    for _ in range(times):
        move(walker, rng)
    carried = walker.current.log_likelihood
    walker.weigh(walker.current)
    assert carried == pytest.approx(walker.current.log_likelihood, abs=0.02)
    return read_values(walker.target.hierarchy, np.array([before, walker.current.values]))


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"guessing": "person"},
        {"name": "no-rt", "guessing": "both"},
        {"features": "matrix", "time_features": "matrix"},
        {"features": "~ 0 + length + I(length ** 2)", "intercept": False},
        EVERYTHING,
        ALL_KINDS,
    ],
)
def test_a_level_shift_moves_persons_and_no_probability(switches):
    walker = walker_at_truth(simulate(60, missing=0.2, **switches))
    values = apply(LevelShift(walker.target), walker, 30)
    shifted = "tau" if "intercept" in switches else "theta"
    assert np.ptp(values[shifted], axis=0).min() > 0


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"name": "mm-rg"},
        {"guessing": "person"},
        {"guessing": "person", "priors": {"pi": {"beta": [1, 2]}}},
        EVERYTHING,
        ROBUST,
    ],
)
def test_speed_jumps_keep_the_posterior(switches):
    """The persons who generated the data are an exact draw from their posterior, and must stay one."""
    truth = {"pi": 0.3, "mu_pi": -1.0, "sd_pi": 1.2, "var_tau": 0.5, "var_lambda": 0.4, "rho_tau_zeta": 0.5}
    model = simulate(10, **switches).model
    present = {"pi": model.guesses_by_item, "rho_tau_zeta": "zeta" in model.traits}
    truth = {name: value for name, value in truth.items() if present.get(name, True)}
    walker = walker_at_truth(simulate(6000, [(1,), (1, 1), (1, 2)], missing=0.1, truth=truth, **switches))
    values = apply(SpeedJumps(walker.target), walker, 150)

    tau = values["tau"].astype(float)
    assert (np.ptp(tau, axis=0) > 1e-3).sum() > 100
    quantities = [tau, tau**2]
    if "lambda" in values:
        quantities += [values["lambda"].sum(axis=-1), (values["lambda"] ** 2).sum(axis=-1)]
    if "zeta" in values:
        quantities += [values["zeta"], values["zeta"] ** 2, values["zeta"] * tau]
    for before, after in quantities:
        change = after - before
        assert abs(change.sum()) < 4 * np.sqrt((change**2).sum())
