from dataclasses import replace
from pathlib import Path

import pytest
from factories import simulate

from irt_rg.analysis.convergence import find_disagreement
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.present.convergence_text import convergence_lines
from irt_rg.present.fit_text import describe_fit, estimate
from irt_rg.results.summary import summarise

SETTINGS = SamplerSettings(engine="native", min_ess=100, workers=1)


@pytest.fixture(scope="module")
def posterior():
    return sample(simulate(150).model, SETTINGS)


def test_convergence_comes_before_the_rate_of_a_class_that_is_guessing(posterior):
    text = describe_fit(posterior, Path("somewhere"))
    assert text.index("Converged") < text.index("are rapid guesses") < text.index("from responses only")
    assert text.endswith("Results are in somewhere")
    assert find_disagreement(posterior) is None


def test_a_class_that_is_not_guessing_is_said_first():
    text = describe_fit(sample(simulate(12, [(1,)] * 8).model, SETTINGS))
    assert text.index("No guessing rate") < text.index("Next:") < text.index("Converged")
    assert "are rapid guesses" not in text


def test_chains_in_two_modes_are_told_apart(posterior):
    draws = posterior.draws | {"beta0": posterior.draws["beta0"] + [[0], [2], [0]]}
    split = replace(
        posterior,
        draws=draws,
        summary=summarise(posterior.model, draws),
        run=posterior.run | {"converged": False},
    )
    text = "\n".join(convergence_lines(split, Path("my fit")))
    means = draws["beta0"][[0, 2]].mean(), draws["beta0"][1].mean()
    assert "NOT CONVERGED: 1 of" in text and "Worst: beta0" in text
    assert "chains 1, 3 against chain 2:\n  beta0: {:.3g} against {:.3g}\n  deviance".format(*means) in text
    assert "--extend 'my fit'" in text and "several modes" in text


def test_a_testlet_variance_that_the_data_do_not_bound_is_named(posterior):
    assert "hardly bound" not in describe_fit(posterior)
    model = simulate(40, [(1,), (1,), (1,), (2,)], options=2, truth={"var_gamma": 400.0}).model
    assert "hardly bound var_gamma of 'T1'" in describe_fit(sample(model, SETTINGS))


def test_untimed_items_held_closer_than_the_timed_ones_lie_are_pointed_out(posterior):
    assert "too narrow" not in describe_fit(posterior).replace("\n", " ")
    model = simulate(300, truth={"pi": [0.02, 0.5] * 6}).model
    assert "too narrow" in describe_fit(sample(model, SETTINGS)).replace("\n", " ")


def test_divergences_and_a_short_ess_are_reported(posterior):
    run = posterior.run | {"statistics": {"divergences": 200}, "enough_ess": False}
    text = "\n".join(convergence_lines(replace(posterior, run=run), None))
    assert "Divergences: 200 of" in text and "can bias" in text and "short of its target of 100" in text


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.25, 0.1, 0.4), "0.250 (0.100, 0.400)"),
        ((0.000251, 0.000198, 0.000304), "0.00025 (0.00020, 0.00030)"),
        ((2.5e-10, -1e-10, 6e-10), "2.50e-10 (-1.00e-10, 6.00e-10)"),
        ((0, 0, 0), "0.000 (0.000, 0.000)"),
    ],
)
def test_small_effects_keep_their_digits(numbers, text):
    assert estimate(*numbers) == text


@pytest.mark.parametrize("residual", [False, True])
def test_the_lltm_says_what_its_intervals_are_about(residual):
    model = simulate(60, name="lltm", features="matrix", residual=residual).model
    assert ("about these very items" in describe_fit(sample(model, SETTINGS))) != residual
