import numpy as np
import pytest
from factories import ALL_KINDS, simulate
from known_posterior import known_posterior

from irt_rg.analysis.guessing.extent import guess_extent
from irt_rg.results.tables import behaviour_shares, person_table

OVERLAPPING = {"beta0": 2.0, "alpha0": 1.0}


def covers(rows, truth):
    return (rows["lower"] <= truth + 1e-9) & (truth - 1e-9 <= rows["upper"])


def test_intervals_cover_the_shares_of_persons_and_items():
    simulated = simulate(1000, [(1,)] * 200, missing=0.9, guessing="both", truth=OVERLAPPING)
    extent, cells = guess_extent(known_posterior(simulated.model, simulated.truth)), simulated.model.cells
    for rows, group in ((extent.persons, cells.person), (extent.items, cells.item)):
        truth = np.bincount(group, simulated.guessed * (cells.score >= 0), len(rows)) / rows["responses"]
        known = rows["responses"] > 0
        assert covers(rows, truth)[known].mean() > 0.95 - 3 * np.sqrt(0.05 * 0.95 / known.sum())
        assert rows["share"][~known].isna().all()


def test_the_interval_of_the_rate_is_as_wide_as_its_error():
    errors = []
    for seed in range(60):
        simulated = simulate(150, [(1,)] * 10, seed=seed, truth=OVERLAPPING)
        row = guess_extent(known_posterior(simulated.model, simulated.truth)).test.loc["guesses"]
        errors.append((row["share"] - simulated.guessed.mean()) / (row["upper"] - row["lower"]) * 2 * 1.96)
    assert np.std(errors) == pytest.approx(1, abs=3.5 / np.sqrt(2 * 60))


@pytest.mark.parametrize("omissions", ["missing", "wrong"])
def test_guesses_skips_and_their_sum_agree_by_test_item_and_person(omissions):
    simulated = simulate(1500, [(1,)] * 10, omissions=omissions, **ALL_KINDS)
    model, posterior = simulated.model, known_posterior(simulated.model, simulated.truth)
    test, guess = guess_extent(posterior).test, posterior.guess_probability
    persons = person_table(model, {}, {}, guess, posterior.quick_probability)
    for row, column, kind in (
        ("guesses", "guessed", model.cells.answered),
        ("skips", "skipped", model.cells.omitted),
    ):
        share, lower, upper = test.loc[row, ["share", "lower", "upper"]]
        assert share == pytest.approx(np.mean(simulated.guessed & kind), abs=upper - lower)  # 4 errors
        assert persons[column].mean() == pytest.approx(share, rel=1e-4)
    assert test["share"]["disengaged"] == pytest.approx(test["share"][["guesses", "skips"]].sum())
    assert persons["effort"].to_numpy() == pytest.approx(1 - guess_extent(posterior).by_person, abs=1e-6)
    assert persons["quick"].mean() == pytest.approx(test["share"]["quick_solutions"], rel=1e-4)
    by_item = behaviour_shares(model, model.cells.item, 10, guess, None)
    assert by_item["guessed"] + by_item["skipped"] == pytest.approx(guess_extent(posterior).items["share"])
