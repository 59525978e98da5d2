import numpy as np
import pytest
from factories import simulate
from scipy.special import expit

from irt_rg.results.tables import person_quantities


def test_a_persons_rate_holds_the_effect_of_their_covariates():
    simulated = simulate(40, guessing="both", guess_covariates="~ group", truth={"delta": [2.0]})
    model, truth = simulated.model, simulated.truth
    group = model.data.person_table["group"].to_numpy()
    expected = expit(truth["mu_pi"] + truth["zeta"] + 2.0 * (group - 0.5))
    assert person_quantities(model, truth)["pi"] == pytest.approx(expected)
    draws = {name: np.stack([value] * 3) for name, value in truth.items()}
    assert person_quantities(model, draws)["pi"] == pytest.approx(np.stack([expected] * 3))
