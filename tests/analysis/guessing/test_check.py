from dataclasses import replace

import numpy as np
import pytest
from broken_data import KINDS, broken_data
from factories import ALL_KINDS, EVERYTHING, ROBUST, simulate, simulation_1
from known_posterior import known_posterior, with_data

import irt_rg
from irt_rg.analysis.guessing.check import _without_own_score, assess_guessing, class_accuracy
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.model.likelihood import behaviour_probabilities
from irt_rg.model.specification import build_model

SINGLES = [(1,)] * 12


def assess(simulated):
    return assess_guessing(known_posterior(simulated.model, simulated.truth))


def with_class_accuracy(simulated, accuracy):
    cells, scores = simulated.model.cells, simulated.model.data.scores.copy()
    guessed = simulated.guessed
    scores[cells.person[guessed], cells.item[guessed]] = (
        np.random.default_rng(1).random(guessed.sum()) < accuracy
    )
    return replace(simulated, model=with_data(simulated.model, scores=scores))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"guessing": "person"},
        EVERYTHING,
        ALL_KINDS,
        ALL_KINDS | {"omissions": "wrong"},
        {"options": [4, np.inf, 2]},
    ],
)
def test_true_guesses_are_called_guessing_at_their_rate(settings):
    simulated = simulate(1500, missing=0.1, **settings)
    found, cells = assess(simulated), simulated.model.cells
    counted = (simulated.guessed & cells.answered)[
        simulated.model.timed_items[cells.item]
        & (cells.answered | cells.omitted & (cells.timed | (cells.score == 0)))
    ]
    assert found.verdict == "guessing"
    assert found.rate == pytest.approx(counted.mean(), abs=4 * np.sqrt(counted.var() / len(counted)))
    assert found.lower < found.rate < found.upper and found.untimed_items == 5


def test_solutions_among_the_marked_are_allowed_for():
    marked = (found := assess(simulation_1(4000, truth={"b": -2.0}))).marked
    assert marked.accuracy > found.chance_range[1]  # taken raw, these true guesses would fail
    assert marked.class_accuracy == pytest.approx(0.25, abs=4 * marked.class_error)
    assert found.verdict == "guessing"


@pytest.mark.parametrize(("options", "accuracy"), [(4, 0.47), (np.inf, 0.89), (4, 0.05)])
def test_a_class_off_chance_gets_no_rate(options, accuracy):
    found = assess(with_class_accuracy(simulate(600, SINGLES, options=options), accuracy))
    assert (found.verdict, found.rate) == ("not at chance", None)
    assert found.marked.class_accuracy == pytest.approx(accuracy, abs=4 * found.marked.class_error)


@pytest.mark.parametrize(
    "truth",
    [
        {"beta": 2.0, "beta0": 1.5, "alpha0": 4, "alpha": 5, "var_tau": 0.01},  # near the usual time
        {"beta": 4.5, "beta0": 3.0, "alpha0": 3},  # far below it, but 20 s
        {"beta": 2.5, "beta0": 2.4, "alpha0": 0.6, "alpha": 3},  # a heavy tail, fast only at its end
    ],
)
def test_a_slow_class_gets_no_rate(truth):
    found = assess(simulate(600, SINGLES, truth=truth))
    assert (found.verdict, found.rate) == ("not fast", None)


def test_guesses_that_scatter_past_the_rapid_class_get_no_rate():
    """The default model finds the fast third of the papers' guesses, which is no rate."""
    data = simulate(400, SINGLES, seed=7, truth={"pi": 0.08, "beta0": 2.0, "alpha0": 0.5}).model.data
    posterior = sample(build_model(data, ModelSettings()), SamplerSettings(workers=1, chains=2, min_ess=50))
    assert posterior.guess_probability.mean() < 0.05
    assert (assess_guessing(posterior).verdict, assess_guessing(posterior).rate) == ("scattered", None)


def test_an_empty_class_on_enough_data_is_a_small_rate():
    simulated = simulate(500, SINGLES, truth={"pi": 1e-5, "beta": 1.5, "beta0": 0.5, "b": -2.0})
    found, data = assess(simulated), simulated.model.data
    assert (found.verdict, found.lower) == ("empty", 0) and found.rate <= found.upper < 0.001
    assert found.very_fast.accuracy == pytest.approx(data.scores[data.seconds < 3].mean())


@pytest.mark.parametrize("case", [{"name": "no-rt"}, {"layout": [(3,), (4,)]}])
def test_without_own_times_nothing_is_checked(case):
    found = assess(simulate(100, **case))
    assert (found.verdict, found.rate, found.marked) == ("unchecked", None, None)


def test_a_model_without_guessing_has_no_class():
    assert assess(simulate(20, name="tm-rt")) is None


def test_the_standard_error_covers_as_it_should_when_persons_differ():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(150), 6)
    z = []
    for _ in range(400):
        guess, own = rng.uniform(0.5, 1, len(person)), rng.beta(1, 3, 150)[person]
        score = rng.random(len(person)) < guess * own + (1 - guess) * 0.8
        estimate, error = class_accuracy(score, guess, (1 - guess) * 0.8, person)
        z.append((estimate - 0.25) / error)
    assert np.mean(z) == pytest.approx(0, abs=4 / np.sqrt(400))
    assert np.std(z) == pytest.approx(1, abs=4 / np.sqrt(800))


def test_weights_undo_what_the_draws_saw_of_the_own_score():
    """Two equally likely speeds; the posterior has seen a right answer, which favours one 3 to 1."""
    simulated = simulate(1, [(1,)], options=np.inf, truth={"pi": 0.5, "beta": 3.0, "alpha": 1.5, "b": -40.0})
    data = replace(simulated.model.data, scores=np.ones((1, 1), np.int8), seconds=np.exp([[1.0]]))
    model = build_model(data, simulated.model.settings)
    speeds = np.array([2.0, 2 - np.sqrt(2 * np.log(5)) / 1.5])  # P(solution | time) is 1/2 and 1/6
    guess = [
        behaviour_probabilities(model, simulated.truth | {"tau": speeds[[k]]}, False)["guess"][0]
        for k in (0, 1)
    ]
    assert guess == pytest.approx([1 / 2, 5 / 6])
    draws = {"theta": np.zeros((1, 4, 1)), "tau": speeds[[0, 0, 0, 1]].reshape(1, 4, 1)}
    posterior = replace(
        known_posterior(model, simulated.truth, 4), person_draws=draws, person_draw_index=np.arange(4)
    )
    assert _without_own_score(posterior, model)[0] == pytest.approx(np.mean(guess))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("sim1", "guessing"),
        ("mars_ib", "slow members"),
        ("pisa2015_block6", "not at chance"),
        ("chess", "empty"),
        ("pisa2018_wide", "not fast"),
        ("timss2019", "not fast"),
    ],
)
@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
def test_verdicts_on_the_shared_data(real_data, pytestconfig, name, verdict):
    config = pytestconfig.rootpath / "configs" / "real" / f"{name}.yaml"
    fit = irt_rg.fit(config, model="mtm-rg", engine="native", quiet=True)
    assert fit.guessing.verdict == verdict


def test_an_item_whose_times_are_all_missing_stays_out_of_the_rate():
    simulated = simulate(1500, SINGLES, truth={"pi": [0.9] + [0.1] * 11})
    seconds = simulated.model.data.seconds.copy()
    seconds[:, 0] = np.nan
    posterior = known_posterior(with_data(simulated.model, seconds=seconds), simulated.truth)
    found, first = assess_guessing(posterior), posterior.model.cells.item == 0
    assert found.rate == pytest.approx(posterior.guess_probability[~first].mean())
    assert found.untimed_share == pytest.approx(posterior.guess_probability[first].mean())
    assert found.untimed_items == 1


def test_a_majority_of_guesses_is_guessing():
    simulated = simulate(300, SINGLES, truth={"pi": 0.6})
    found = assess(simulated)
    assert found.verdict == "guessing" and found.marked.usual_seconds > 20


@pytest.mark.parametrize("pi", [0.15, 1e-5])
def test_a_small_sample_gets_no_rate(pi):
    found = assess(simulate(10, SINGLES, truth={"pi": pi}))
    assert (found.verdict, found.rate, found.upper) == ("too few", None, None)


def test_chains_that_did_not_converge_give_no_rate():
    simulated = simulate(300, SINGLES)
    found = assess_guessing(
        replace(known_posterior(simulated.model, simulated.truth), run={"converged": False})
    )
    assert (found.verdict, found.rate, found.lower, found.upper) == ("not converged", None, None, None)


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.25, "misses guessers"), (0.6, "guessing")])
def test_persons_who_are_fast_throughout_are_missed_guessers_only_at_chance(accuracy, verdict):
    speed = np.where(np.arange(500) < 50, 2.5, 0)
    simulated = simulate(500, SINGLES, truth={"pi": 0.03, "tau": speed, "b": -0.5})
    scores = simulated.model.data.scores.copy()
    scores[:50] = np.random.default_rng(0).random((50, 12)) < accuracy
    found = assess(replace(simulated, model=with_data(simulated.model, scores=scores)))
    assert found.verdict == verdict
    assert found.missed is None or (found.missed.kind, found.missed.persons) == ("fast persons", 50)


def test_slow_members_pass_only_where_the_times_fit():
    simulated = simulate(600, SINGLES, truth={"alpha0": 0.6, "pi": 0.15})
    found = assess(simulated)
    assert found.verdict == "guessing" and found.slow_share > 0.005
    seconds = simulated.model.data.seconds.copy()
    seconds[np.random.default_rng(0).random(seconds.shape) < 0.01] = 900
    assert (
        assess(replace(simulated, model=with_data(simulated.model, seconds=seconds))).verdict
        == "slow members"
    )


@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
@pytest.mark.parametrize("seed", [100, *(pytest.param(k, marks=pytest.mark.slow) for k in range(101, 106))])
@pytest.mark.parametrize("kind", ["clean", *KINDS])
def test_the_papers_model_states_a_rate_only_where_it_is_right(kind, seed):
    tables, truth = broken_data(kind, seed)
    found = irt_rg.fit(
        model="mtm-rg", engine="native", chains=2, iterations=300, workers=1, quiet=True, **tables
    ).guessing
    assert (
        found.rate == pytest.approx(truth, abs=0.01) if kind == "clean" or found.rate else found.upper is None
    )


def test_guesses_taken_for_quick_solutions_are_missed():
    simulated = simulate(500, SINGLES, truth={"pi_quick": 1e-6, "b": -1.0}, **ROBUST)
    found = assess_guessing(known_posterior(simulated.model, simulated.truth, pi_quick=np.full(12, 0.9999)))
    assert (found.verdict, found.rate) == ("misses guessers", None)
