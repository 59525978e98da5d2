from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import simulate, simulation_1
from scipy.special import expit

from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling import plan as planning
from irt_rg.engines.sampling.run import sample
from irt_rg.engines.sampling.state import Checkpoints
from irt_rg.engines.sampling.stopping import Verdict, judge
from irt_rg.model.likelihood import deviance_and_guesses, log_likelihood
from irt_rg.model.specification import build_model


def native(**settings):
    return SamplerSettings(**{"engine": "native", "burn_in": 100, "workers": 1} | settings)


def assert_same(first, second):
    for group in ("draws", "person_draws"):
        np.testing.assert_equal(getattr(first, group), getattr(second, group))
    pd.testing.assert_frame_equal(first.persons, second.persons, check_exact=True)
    np.testing.assert_array_equal(first.guess_probability, second.guess_probability)
    assert first.run | {"seconds": 0} == second.run | {"seconds": 0}


class Watcher:
    """Progress that interrupts the run once `stop_at` iterations are done."""

    def __init__(self, stop_at=np.inf):
        self.stop_at, self.counts, self.said = stop_at, [], []

    def update(self, done, total=None, description=None):
        self.counts.append(done)
        if done >= self.stop_at:
            raise KeyboardInterrupt

    def say(self, text):
        self.said.append(text)


@pytest.fixture(scope="module")
def model():
    return simulate(60, missing=0.1).model


@pytest.fixture(scope="module")
def unbroken(model):
    return sample(model, native(min_ess=700))


def test_a_run_extends_itself_until_it_meets_its_targets(unbroken):
    assert unbroken.run["iterations"] > planning.ENGINES["native"].first_check
    assert unbroken.converged and unbroken.run["enough_ess"]
    assert unbroken.summary["psrf"].max() <= 1.05
    assert unbroken.summary["ess_bulk"].min() >= 700


def test_a_run_gives_up_at_its_limit(model):
    posterior = sample(model, native(max_iterations=33, max_psrf=1.0001))
    assert posterior.draws["b"].shape == (3, 33, 12)
    assert not posterior.converged


@pytest.mark.parametrize("workers", [2, None])
def test_workers_do_not_change_native_numbers(model, workers):
    assert_same(sample(model, native(iterations=40)), sample(model, native(iterations=40, workers=workers)))


def test_processes_do_not_change_jags_numbers(jags):
    model = simulate(20).model
    here, apart = (
        sample(model, SamplerSettings(engine="jags", chains=2, burn_in=30, iterations=30, workers=n))
        for n in (1, 2)
    )
    assert_same(here, apart)


def test_chains_and_seeds_differ(model):
    draws = [sample(model, native(iterations=10, seed=seed)).draws["b"] for seed in (1, 2)]
    assert len(np.unique(np.concatenate(draws)[:, -1, 0])) == 6


def test_running_sums_equal_those_of_all_the_draws():
    model, settings = simulate(30, missing=0.2, guessing="both").model, native(iterations=75, chains=2)
    posterior, plan = sample(model, settings), planning.make_plan(model, settings)
    runs = []
    for seed in np.random.SeedSequence(1).spawn(2):
        chain = plan.engine.prepare(model)(seed, 100)
        for _ in range(4):
            chain.burn_in(25)
        runs.append([{name: np.array(v, float) for name, v in chain.advance(25).items()} for _ in range(3)])
    draws = {n: np.array([np.concatenate([batch[n] for batch in run]) for run in runs]) for n in runs[0][0]}

    by_person = {
        "theta": draws["theta"],
        "tau": draws["tau"],
        "pi": expit(draws["mu_pi"][..., None] + draws["zeta"]),
    }
    for name, values in by_person.items():
        np.testing.assert_allclose(posterior.persons[name], values.mean(axis=(0, 1)), atol=1e-6)
        np.testing.assert_allclose(
            posterior.persons[f"{name}_sd"], values.std(axis=(0, 1), ddof=1), atol=1e-6
        )
    for name, kept in posterior.person_draws.items():
        np.testing.assert_allclose(kept, draws[name][:, posterior.person_draw_index], rtol=1e-6)

    used = [(c, t) for c in range(2) for t in range(plan.first_stride - 1, 75, plan.first_stride)]
    passes = [deviance_and_guesses(model, {name: d[at] for name, d in draws.items()}) for at in used]
    for name in ("guess", "timed_guess"):
        expected = np.mean([guesses[name] for _, guesses in passes], axis=0)
        np.testing.assert_allclose(getattr(posterior, f"{name}_probability"), expected, atol=1e-5)
    mean = np.mean([deviance for deviance, _ in passes])
    at_means = -2 * log_likelihood(model, {name: d.mean(axis=(0, 1)) for name, d in draws.items()})
    assert posterior.run["dic"]["dic"] == pytest.approx(2 * mean - at_means, abs=0.01)
    penalty = np.cov([deviance for deviance, _ in passes]) / 2
    assert posterior.run["dic"]["dic_v"] == pytest.approx(mean + penalty, abs=0.05)


def test_guess_probabilities_stay_averages_when_the_stride_grows(monkeypatch):
    monkeypatch.setattr(planning, "MAX_LIKELIHOODS", 8)
    simulated = simulate(60, truth={"beta0": 0.0, "alpha0": 5.0})
    posterior = sample(simulated.model, native(iterations=333))
    timed = ~np.isnan(simulated.model.cells.log_time)
    assert len(posterior.chain_states[0]["deviance"]) < 25
    np.testing.assert_allclose(posterior.guess_probability[timed], simulated.guessed[timed], atol=0.01)


def test_person_draws_are_bounded(unbroken):
    assert 20 <= unbroken.person_draws["theta"].shape[1] <= 40
    assert unbroken.person_draw_index[-1] > 0.9 * unbroken.run["iterations"]


def test_many_persons_get_small_batches_and_few_draws():
    model = simulation_1(10).model
    huge = replace(model, data=replace(model.data, persons=("",) * 200_000))
    object.__setattr__(huge, "testlet_effects", model.testlet_effects)
    plan = planning.make_plan(huge, native())
    assert (plan.batch, plan.person_draws) == (1, 6)


@pytest.mark.parametrize("stop_at", [50, 1000, 1400])
def test_a_resumed_run_equals_an_unbroken_one(model, unbroken, tmp_path, stop_at):
    with pytest.raises(KeyboardInterrupt):
        sample(model, native(min_ess=700), Watcher(stop_at), Checkpoints(tmp_path, interval=0))
    watcher = Watcher()
    assert_same(sample(model, native(min_ess=700), watcher, Checkpoints(tmp_path)), unbroken)
    assert watcher.counts[0] == stop_at - 25
    assert "Resuming" in watcher.said[0]


@pytest.mark.parametrize("change", ["seed", "data", "shorter", "damage"])
def test_checkpoints_that_do_not_belong_are_not_used(model, tmp_path, change):
    sample(model, native(iterations=150), None, Checkpoints(tmp_path, interval=0))
    settings = native(iterations=125 if change == "shorter" else 150, seed=2 if change == "seed" else 1)
    if change == "data":
        scores = model.data.scores.copy()
        scores[0, 0] = scores[0, 0] != 1
        model = build_model(replace(model.data, scores=scores), model.settings)
    if change == "damage":
        for path in tmp_path.iterdir():
            path.write_bytes(path.read_bytes()[:1000])
    watcher = Watcher()
    sample(model, settings, watcher, Checkpoints(tmp_path))
    assert watcher.counts[0] == 0


def test_a_checkpoint_that_cannot_be_written_is_said_once(model, tmp_path):
    watcher = Watcher()
    posterior = sample(
        model, native(iterations=50), watcher, Checkpoints(tmp_path / "no" / "where", interval=0)
    )
    assert posterior.run["iterations"] == 50
    assert len(watcher.said) == 1 and "cannot write a checkpoint" in watcher.said[0]


def test_an_extended_run_equals_a_longer_one(model):
    short = sample(model, native(iterations=100))
    before = short.chain_states[0]["sums.theta"].copy()
    assert_same(sample(model, native(iterations=200), earlier=short), sample(model, native(iterations=200)))
    np.testing.assert_array_equal(short.chain_states[0]["sums.theta"], before)


@pytest.mark.parametrize(("psrf", "ess"), [(np.nan, 500), (np.inf, 500)])
def test_an_undefined_psrf_is_not_convergence(psrf, ess):
    verdict = Verdict.of(np.array([1.0, psrf]), np.array([500, ess]), np.zeros(2, bool), native())
    assert not verdict.converged
    assert verdict.growth_before_next_look == 2


def test_the_next_look_is_predicted_from_the_ess():
    assert Verdict(1.01, 300, native()).growth_before_next_look == pytest.approx(1.05 * 400 / 300)


def test_a_stuck_parameter_fails_but_one_fixed_by_the_design_does_not(model, unbroken):
    stuck = unbroken.draws | {"rho": np.zeros_like(unbroken.draws["rho"])}
    assert not judge(model, stuck, native()).converged

    design = pd.DataFrame({"hard": np.arange(12) % 2.0})
    lltm = ModelSettings(name="lltm", features="matrix", intercept=False)
    posterior = sample(build_model(replace(model.data, features={"b": design}), lltm), native(min_ess=100))
    assert posterior.converged
    assert posterior.summary["psrf"].isna().sum() == 6


def test_dic_does_not_take_the_persons_rates_for_the_items():
    model = simulate(30, guessing="person").model
    posterior = sample(model, native(iterations=10, chains=2))
    assert len(posterior.person_draw_index) == 10
    means = posterior.means() | {name: d.mean(axis=(0, 1)) for name, d in posterior.person_draws.items()}
    dic = posterior.run["dic"]
    assert dic["mean_deviance"] - dic["p_d"] == pytest.approx(-2 * log_likelihood(model, means), abs=0.01)
