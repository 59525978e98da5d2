import numpy as np
import pytest
from factories import simulate
from known_posterior import known_posterior

from irt_rg.analysis.guessing.extent import guess_extent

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
