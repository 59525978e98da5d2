import numpy as np
import pytest
from brute_force import MODEL_KINDS, as_draws, person_log_likelihood, population
from factories import simulate

from irt_rg.data.dataset import NONE
from irt_rg.integrate.batch import Calibration
from irt_rg.integrate.kernel import LANES
from irt_rg.model.likelihood import behaviour_probabilities


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_the_kernel_equals_the_likelihood_when_testlet_effects_vanish(kind):
    simulated = simulate(20, missing=0.25, options=[4, np.inf, 2], **MODEL_KINDS[kind])
    model = simulated.model
    values = population(model, simulated.truth)
    values |= {
        f"var_{name}": np.zeros(len(effect.testlets)) for name, effect in model.testlet_effects.items()
    }
    calibration = Calibration(model, as_draws(values))
    names, rng = calibration.names, np.random.default_rng(1)
    traits = rng.normal(0, 2, (20, 1, len(names), LANES)).astype(np.float32)
    persons = {name: traits[:, 0, k].T.astype(float) for k, name in enumerate(names)}
    persons |= {name: np.zeros((LANES, *e.observed.shape)) for name, e in model.testlet_effects.items()}
    expected = person_log_likelihood(model, values | persons)[0]
    behaviours = behaviour_probabilities(model, values | persons)

    def check(batch):
        own, draws = traits[batch.persons], batch.at_centre()
        noise = rng.normal(size=(len(batch), 1, 2 * batch.testlets, LANES))
        found = batch.weigh(draws, own, np.zeros((len(batch), 1, LANES)), noise, classify=True)
        np.testing.assert_allclose(found.log_weight[:, 0], expected.T[batch.persons], rtol=1e-5, atol=1e-4)
        grid, real = batch.entry_grid()
        cell = batch.entries.cell[grid[real]]
        weight = np.exp(expected - expected.max(axis=0))[:, model.cells.person]
        for k, behaviour in enumerate(model.behaviours):
            wanted = np.average(behaviours[behaviour.name], axis=0, weights=weight)[cell[cell != NONE]]
            np.testing.assert_allclose(found.shares[:, 0, 0][real][cell != NONE, k], wanted, atol=1e-4)
        return len(batch)

    assert sum(calibration.map_batches(check, workers=3)) == 20
