from pathlib import Path

import numpy as np
import pytest
from factories import simulate
from scipy.signal import lfilter

import irt_rg
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.native.chain import NativeChain
from irt_rg.engines.sampling.run import sample
from irt_rg.engines.sampling.stopping import find_obstacle
from irt_rg.results import diagnostics

DEMO = Path(__file__).parents[3] / "configs" / "demo.yaml"
SETTINGS = SamplerSettings()
LOOKS = 200 * 2 ** np.arange(7)


def chains(seed, memory, start=1.0, length=SETTINGS.max_iterations):
    """Three AR(1) chains of one N(0, 1) parameter, from starts with the SD `start`."""
    rng, keep = np.random.default_rng(seed), (memory - 1) / (memory + 1)
    steps = rng.normal(0, np.sqrt(1 - keep**2), (3, length, 1))
    steps[:, 0] = rng.normal(0, start, (3, 1))
    return lfilter([1], [1, -keep], steps, axis=1)


def first_stop(columns):
    found = ((find_obstacle(columns[:, :length], SETTINGS), length) for length in LOOKS)
    return next(((obstacle[0], length) for obstacle, length in found if obstacle), None)


@pytest.mark.parametrize(("memory", "start"), [(30, 100), (300, 1), (300, 10), (1000, 3)])
def test_a_slow_run_that_would_converge_is_left_to(memory, start):
    runs = [chains(seed, memory, start) for seed in range(10)]
    converging = [run for run in runs if diagnostics.psrf(run) <= SETTINGS.max_psrf]
    assert converging and not any(map(first_stop, converging))


def test_chains_that_cross_between_modes_now_and_then_are_left_to():
    for seed in range(10):
        mode = np.cumsum(np.random.default_rng(seed).random((3, LOOKS[-1], 1)) < 0.003, axis=1) % 2
        assert first_stop(chains(seed, 3, length=LOOKS[-1]) + 6 * mode) is None


def test_each_obstacle_is_told_early():
    quick = chains(1, 3)
    assert first_stop(quick * np.array([1, 0, 1])[:, None, None]) == ("frozen", 200)
    assert first_stop(quick + np.array([0, 20, 0])[:, None, None]) == ("separate modes", 400)
    assert first_stop(quick + np.array([0, 6, 0])[:, None, None]) == ("separate modes", 1600)
    reason, length = first_stop(chains(1, 1_000_000))
    assert reason == "too slow" and length <= 3200


def test_a_frozen_fit_stops_and_says_why_but_keeps_a_length_that_was_fixed(monkeypatch, tmp_path):
    advance = NativeChain.advance

    def stuck(self, iterations):
        draws = advance(self, iterations)
        return draws | {"var_theta": np.full(iterations, 1.0 + id(self) % 997 / 100)}

    monkeypatch.setattr(NativeChain, "advance", stuck)
    with pytest.warns(irt_rg.ConvergenceWarning, match="stopped early, after 200 .* moving in 'var_theta'"):
        irt_rg.fit(DEMO, model="rasch", engine="native", out=tmp_path / "fit", quiet=True)
    stop = irt_rg.load(tmp_path / "fit").run["stopped_early"]
    assert stop == {"reason": "frozen", "parameters": ["var_theta"], "chains": [1, 2, 3]}
    fixed = sample(simulate(20, name="rasch").model, SamplerSettings(engine="native", iterations=250))
    assert (fixed.run["iterations"], fixed.run["stopped_early"]) == (250, None)
