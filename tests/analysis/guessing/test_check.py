from dataclasses import replace

import numpy as np
import pytest
from factories import EVERYTHING, simulate, simulation_1
from known_posterior import known_posterior, with_data

import irt_rg
from irt_rg.analysis.draws import success_given_time
from irt_rg.analysis.guessing.check import _without_own_score, assess_guessing, class_accuracy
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


@pytest.mark.parametrize("settings", [{}, {"guessing": "person"}, EVERYTHING, {"options": [4, np.inf, 2]}])
def test_true_guesses_are_called_guessing_at_their_rate(settings):
    simulated = simulate(1500, missing=0.1, **settings)
    found, cells = assess(simulated), simulated.model.cells
    counted = simulated.guessed[simulated.model.timed_items[cells.item] & (cells.score >= 0)]
    assert found.verdict == "guessing"
    assert found.rate == pytest.approx(counted.mean(), abs=4 * np.sqrt(counted.var() / len(counted)))
    assert found.lines[0].startswith(f"{found.rate:.1%} of the responses to items with their own time")
    assert "from responses only" in found.lines[-1] and found.untimed_items == 5


def test_solutions_among_the_marked_are_allowed_for():
    marked = (found := assess(simulation_1(4000, truth={"b": -2.0}))).marked
    assert marked.accuracy > marked.chance_range[1]  # taken raw, these true guesses would fail
    assert marked.class_accuracy == pytest.approx(0.25, abs=4 * marked.class_error)
    assert found.verdict == "guessing"


@pytest.mark.parametrize(("options", "accuracy"), [(4, 0.47), (np.inf, 0.89), (4, 0.05)])
def test_a_class_off_chance_gets_no_rate(options, accuracy):
    found = assess(with_class_accuracy(simulate(600, SINGLES, options=options), accuracy))
    assert (found.verdict, found.rate) == ("not at chance", None)
    assert "not at chance" in found.lines[0]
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
    assert "not fast" in found.lines[0]


def test_an_empty_class_still_shows_the_fastest_answers():
    simulated = simulate(500, SINGLES, truth={"pi": 1e-5, "beta": 1.5, "beta0": 0.5, "b": -2.0})
    found, data = assess(simulated), simulated.model.data
    assert (found.verdict, found.rate) == ("empty", None)
    assert "empty" in found.lines[0]
    assert f"under 3 s: {data.scores[data.seconds < 3].mean():.0%} are right" in found.lines[-1]


@pytest.mark.parametrize("case", [{"name": "no-rt"}, {"layout": [(3,), (4,)]}])
def test_without_own_times_nothing_is_checked(case):
    found = assess(simulate(100, **case))
    assert (found.verdict, found.rate, found.marked) == ("unchecked", None, None)
    assert "from responses only" in found.lines[-1]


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
    guess = [success_given_time(model, simulated.truth | {"tau": speeds[[k]]})[0][0] for k in (0, 1)]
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
        ("mars_ib", "guessing"),
        ("pisa2015_block6", "not at chance"),
        ("chess", "empty"),
        ("pisa2018_wide", "not fast"),
        ("timss2019", "not fast"),
    ],
)
@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
def test_verdicts_on_the_shared_data(real_data, pytestconfig, name, verdict):
    config = pytestconfig.rootpath / "configs" / "real" / f"{name}.yaml"
    fit = irt_rg.fit(config, model="mtm-rg", engine="native", iterations=400, quiet=True)
    assert assess_guessing(fit.posterior).verdict == verdict


def test_an_item_whose_times_are_all_missing_stays_out_of_the_rate():
    simulated = simulate(1500, SINGLES, truth={"pi": [0.9] + [0.1] * 11})
    seconds = simulated.model.data.seconds.copy()
    seconds[:, 0] = np.nan
    posterior = known_posterior(with_data(simulated.model, seconds=seconds), simulated.truth)
    found, first = assess_guessing(posterior), posterior.model.cells.item == 0
    assert found.rate == pytest.approx(posterior.guess_probability[~first].mean())
    assert found.untimed_share == pytest.approx(posterior.guess_probability[first].mean())
    assert found.untimed_items == 1
