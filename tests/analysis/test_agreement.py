import numpy as np
import pytest
from factories import simulate
from known_posterior import known_posterior

from irt_rg.analysis.agreement import agreement, threshold_agreement


def test_a_two_by_two_table():
    counts = [20, 5, 10, 15]  # both flag, only the model, only the method, neither
    model, method = (
        np.repeat([True, True, False, False], counts),
        np.repeat([True, False, True, False], counts),
    )
    assert agreement(model, method, np.arange(50) < 6) == pytest.approx(
        {
            "method_share": 0.6,
            "model_share": 0.5,
            "model_flags_shared": 0.8,
            "method_flags_shared": 2 / 3,
            "kappa": 0.4,
            "accuracy": 0.2,
        }
    )


def test_no_flags_leave_kappa_undefined():
    none = np.zeros(9, bool)
    assert np.isnan(agreement(none, none, np.ones(9))["kappa"])


def test_clear_guesses_give_agreement_on_the_items_with_their_own_time():
    simulated = simulate(500, missing=0.1, truth={"beta0": -1.0, "alpha0": 3.0, "beta": 4.5})
    rows = threshold_agreement(known_posterior(simulated.model, simulated.truth)).set_index("method")
    clear = rows.loc[["fixed threshold", "log-normal mixture"]]
    assert (clear["items"] == 7).all() and (clear["kappa"] > 0.99).all()
