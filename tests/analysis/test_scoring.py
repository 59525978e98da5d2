from dataclasses import replace

import numpy as np
import pytest
from brute_force import MODEL_KINDS, as_draws, brute_force, population
from factories import ROBUST, simulate
from scipy import stats

from irt_rg.analysis.guessing.extent import share_table
from irt_rg.analysis.scoring import score_persons, weighted_traits
from irt_rg.config.integration import ScoreSettings
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.model.likelihood import behaviour_probabilities
from irt_rg.model.population import uncorrelated_ability
from irt_rg.model.specification import build_model
from irt_rg.results.diagnostics import mcse
from irt_rg.results.tables import counted_cells, person_quantities

KINDS = ["mtm-rg", "tm-rt", "rasch", "by person, flat", "by person, covariates", "everything", "all kinds"]


def at_truth(simulated, model=None, **settings):
    draws = as_draws(population(simulated.model, simulated.truth))
    return score_persons(model or simulated.model, draws, ScoreSettings(**settings))


def with_rows(model, rows, persons=None):
    data = model.data
    new = replace(
        data,
        persons=persons or tuple(data.persons[row] for row in rows),
        scores=data.scores[rows],
        seconds=data.seconds[rows],
        person_table=data.person_table.iloc[rows].reset_index(drop=True),
        response_columns={name: grid[rows] for name, grid in data.response_columns.items()},
    )
    return build_model(new, model.settings, model)


@pytest.mark.parametrize("kind", ["mtm-rg", "by person, flat", "everything", "all kinds"])
def test_means_sds_and_guess_probabilities_match_brute_force(kind):
    simulated = simulate(12, missing=0.2, truth={"alpha": 1.2, "beta0": 2.5}, **MODEL_KINDS[kind])
    model, values = simulated.model, population(simulated.model, simulated.truth)
    scores, exact = at_truth(simulated, draws=2048), brute_force(model, values)
    for name, samples in person_quantities(model, values | exact.persons).items():
        if name == "xi":  # no table has it
            continue
        mean, error = exact.mean(samples)
        assert (
            abs(scores.persons[name] - mean) < 4.5 * np.hypot(error, scores.persons[f"{name}_mcse"])
        ).all()
        variance, error = exact.mean((samples - mean) ** 2)
        assert (abs(scores.persons[f"{name}_sd"] ** 2 - variance) < 5 * error).all()
    behaviours = behaviour_probabilities(model, values | exact.persons)
    for behaviour in model.behaviours:
        share, error = exact.mean(behaviours[behaviour.name], model.cells.person)
        # Ours is a mean of 2048 x 32 values between 0 and 1, of which over a third are effective.
        error = np.hypot(error, np.sqrt(share * (1 - share).clip(0) / 20_000))
        assert (abs(getattr(scores, f"{behaviour.name}_probability") - share) < 5 * error + 1e-5).all()


def test_the_interval_of_effort_rests_on_the_variance_of_the_number_of_guesses():
    simulated = simulate(12, omits=True, truth={"alpha": 1.0, "beta0": 2.5, "var_lambda": 0.5}, **ROBUST)
    model, values = simulated.model, population(simulated.model, simulated.truth)
    exact, persons = brute_force(model, values), at_truth(simulated, draws=1024).persons
    own = (model.cells.person[:, None] == np.arange(12)) & counted_cells(model)[:, None]
    total = exact.mean(exact.guess @ own)[0]
    variance, error = exact.mean((exact.guess @ own - total) ** 2 + (exact.guess * (1 - exact.guess)) @ own)
    tables = [share_table(total, variance + k * error, own.sum(axis=0)) for k in np.linspace(-5, 5, 11)]
    for end, other in (("lower", "upper"), ("upper", "lower")):
        allowed = np.array([1 - table[other] for table in tables])
        assert persons[f"effort_{end}"].between(allowed.min(axis=0) - 0.02, allowed.max(axis=0) + 0.02).all()
    assert (persons["effort_upper"] - persons["effort_lower"]).median() > 0.1


def test_a_known_group_moves_a_person_and_a_new_one_adds_its_variance():
    truth = {"sd_group_theta": 1.5, "sd_group_tau": 0.3, "sd_group_zeta": 2.0}
    simulated = simulate(14, truth=truth, **MODEL_KINDS["groups"])
    data, values = simulated.model.data, simulated.truth
    blank = replace(
        data,
        scores=np.full_like(data.scores, -1),
        seconds=data.seconds * np.nan,
        person_table=data.person_table.assign(
            school=[*range(7), *range(100, 107)], age=data.person_table.age.mean()
        ),
    )
    persons = at_truth(
        simulated, build_model(blank, simulated.model.settings, simulated.model), draws=256
    ).persons
    for name in ("theta", "tau", "zeta"):
        mean = np.append(values[f"group_{name}"], np.zeros(7))
        assert (abs(persons[name] - mean) < 4.5 * persons[f"{name}_mcse"]).all()
        variance = values[f"var_{name}"] + np.repeat([0, truth[f"sd_group_{name}"] ** 2], 7)
        np.testing.assert_allclose(persons[f"{name}_sd"] ** 2, variance, rtol=5 * np.sqrt(2 / (256 * 32)))


def test_weighted_traits_can_be_moved_to_another_population():
    simulated = simulate(12, truth={"alpha": 1.2, "rho": 0.6}, **ROBUST)
    model, values = simulated.model, population(simulated.model, simulated.truth)
    found = weighted_traits(model, as_draws(*[values] * 32), points=128)
    other = replace(found.prior, mean=found.prior.mean + np.array([0.4, 0, 0, 0])[:, None])
    weight = found.weight * np.exp(other.log_density(found.traits) - found.prior.log_density(found.traits))
    means = np.average(found.traits[:, :, 0], axis=-1, weights=weight)
    # The same move, made in the items: they become easier, and the scale's origin falls with them.
    exact = brute_force(model, values | {"b": values["b"] - 0.4})
    expected, error = exact.mean(exact.persons["theta"] + 0.4)
    assert (abs(means.mean(axis=1) - expected) < 4.5 * np.hypot(error, means.std(axis=1) / np.sqrt(31))).all()


def test_without_its_correlations_ability_rests_on_the_scores_alone():
    simulated = simulate(30, name="tm-rt", truth={"rho": 0.8})
    model, draws = simulated.model, as_draws(population(simulated.model, simulated.truth))
    no_times = build_model(model.data, ModelSettings(name="no-rt", guessing="none"))
    alone, untimed, joint = (
        score_persons(*given, ScoreSettings()).persons
        for given in ((model, uncorrelated_ability(draws)), (no_times, draws), (model, draws))
    )
    error = np.hypot(alone["theta_mcse"], untimed["theta_mcse"])
    assert (abs(alone["theta"] - untimed["theta"]) < 4.5 * error).all()
    beside = score_persons(model, draws, ScoreSettings(draws=64), ability_alone=True).ability_alone
    assert (abs(beside["theta"] - untimed["theta"]) < 4.5 * error).all()
    assert (abs(joint["theta"] - untimed["theta"]) > 4.5 * error).mean() > 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_scoring_the_calibration_sample_reproduces_its_fit(kind):
    model = simulate(150, missing=0.2, **MODEL_KINDS[kind]).model
    posterior = sample(model, SamplerSettings(engine="native", iterations=600, workers=1))
    scores = score_persons(model, posterior.stacked(), ScoreSettings(draws=128))
    population_draws = {name: x[:, posterior.person_draw_index] for name, x in posterior.draws.items()}
    # persons.csv rests on every draw, so the errors of the few that are kept bound its own.
    for name, kept in person_quantities(model, population_draws | posterior.person_draws).items():
        if name == "xi":
            continue
        fitted, sd = (posterior.persons[column].to_numpy() for column in (name, f"{name}_sd"))
        z = (scores.persons[name] - fitted) / np.hypot(mcse(kept), scores.persons[f"{name}_mcse"])
        assert np.sqrt((z**2).mean()) < 1
        assert abs(z).max() < 4.5
        squares = ((kept - fitted) / sd) ** 2
        excess = (scores.persons[f"{name}_sd"] / sd) ** 2 - 1
        assert abs(excess.mean()) < 4 * mcse(squares.mean(axis=-1))
    if model.guesses:
        guess = posterior.guess_probability
        # The fit averages 360 draws of each probability, and so at least 100 effective ones.
        assert (abs(scores.guess_probability - guess) < 5 * np.sqrt((guess * (1 - guess) + 0.01) / 100)).all()


def test_standard_errors_and_plausible_values_carry_the_uncertainty_of_the_items():
    simulated = simulate(400, [(1,)] * 30, name="tm-rt", truth={"var_tau": 4.0, "rho": 0.0})
    values = population(simulated.model, simulated.truth)
    shifts = 0.3 * stats.norm.ppf((np.arange(200) + 0.5) / 200)
    draws = as_draws(*(values | {"beta": values["beta"] + shift} for shift in shifts))
    scores = score_persons(simulated.model, draws, ScoreSettings(plausible_values=40))
    information = (values["alpha"] ** 2).sum()
    precision = information + 1 / 4
    expected = np.sqrt(1 / precision + shifts.var() * (information / precision) ** 2)
    assert scores.persons["tau_sd"].mean() == pytest.approx(expected, rel=0.01)
    group_means = scores.plausible_values["tau"].mean(axis=1)
    assert group_means.std(ddof=1) == pytest.approx(0.3, rel=4 / np.sqrt(2 * 39))


def test_plausible_values_are_exchangeable_with_the_true_ones():
    simulated = simulate(3000, missing=0.2, guessing="both")
    plausible = at_truth(simulated, draws=8, plausible_values=9).plausible_values
    for name in ("theta", "tau", "zeta"):
        ranks = (plausible[name] < simulated.truth[name]).sum(axis=0)
        assert stats.chisquare(np.bincount(ranks, minlength=10)).pvalue > 0.001


def test_a_score_depends_on_the_persons_own_data_and_the_seed_alone():
    simulated = simulate(40, missing=0.2, **MODEL_KINDS["everything"])
    everyone = at_truth(simulated, workers=1)
    few = at_truth(simulated, with_rows(simulated.model, [7, 3, 3], ("8", "4", "twin")), workers=2)
    numbers = [scores.persons.drop(columns="person").to_numpy() for scores in (everyone, few)]
    np.testing.assert_allclose(numbers[1], numbers[0][[7, 3, 3]], atol=1e-4)
    plausible = few.plausible_values["theta"]
    np.testing.assert_allclose(plausible[:, :2], everyone.plausible_values["theta"][:, [7, 3]], atol=1e-4)
    assert (plausible[:, 1] != plausible[:, 2]).all()
    assert (at_truth(simulated, seed=2).persons["theta"] != everyone.persons["theta"]).all()


def test_a_person_without_data_gets_the_population_and_extreme_times_stay_finite():
    simulated = simulate(4, options=[4, np.inf])
    data = simulated.model.data
    scores, seconds = data.scores.copy(), data.seconds.copy()
    scores[0], seconds[0], seconds[1], seconds[2], scores[3] = -1, np.nan, 0.01, 9 * 3600, 1
    model = build_model(replace(data, scores=scores, seconds=seconds), simulated.model.settings)
    result = at_truth(simulated, model, workers=4)
    blank = result.persons.iloc[0]
    assert abs(blank["theta"]) < 4 * blank["theta_mcse"]
    assert [blank["theta_sd"], blank["tau_sd"]] == pytest.approx([1, 0.4], rel=4 / np.sqrt(2 * 64 * 32))
    assert np.isfinite(result.persons.iloc[1:, 1:].to_numpy(float)).all()
    assert result.persons["tau"][2] < -3
    right_and_open = (model.cells.score == 1) & np.isinf(model.test.options[model.cells.item])
    assert (result.guess_probability[right_and_open] < 1e-9).all()
