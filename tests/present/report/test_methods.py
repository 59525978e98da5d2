import re

import pytest
from factories import ALL_KINDS, EVERYTHING, FLAT_PI, simulate

from irt_rg.config.priors import Priors
from irt_rg.present.report.evidence import Evidence
from irt_rg.present.report.methods import RAPID_PRIORS, methods, priors_sentence


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {"priors": {"b": {"normal": {"mean": 1, "sd": 3}}}},
            "b ~ normal(mean 1, SD 3);",
            "eta ~ normal(mean 0, SD",
        ),
        ({"priors": {"untimed_pi_sd": 0.7}}, "mean with an SD of 0.7", "beta(1"),
        ({"name": "no-rt"}, "logit pi ~ normal(mean mu_pi, SD sd_pi);", "no time"),
        ({"priors": FLAT_PI}, "pi ~ beta(1, 1)", "mu_pi"),
        ({"guessing": "person", "priors": {"pi": {"beta": [1, 9]}}}, "pi ~ beta(1, 9)", "sd_pi"),
        ({"name": "tm-rt"}, "(theta, tau) ~ inverse-Wishart(I, 2)", "pi"),
        ({"name": "rasch"}, "var_theta ~ inverse-gamma(shape 0.5, scale 0.5)", "alpha"),
        ({"name": "lltm", "features": "matrix"}, "eta ~ normal(mean 0, variance 10)", " b ~"),
        (EVERYTHING, "(theta, tau, zeta) ~ inverse-Wishart(I, 3), given var_theta = 1", " b ~"),
    ],
)
def test_the_priors_are_those_of_the_fit(settings, said, unsaid):
    sentence = priors_sentence(simulate(10, **settings).model)
    assert said in sentence and unsaid not in sentence


def test_every_prior_setting_can_be_named():
    cases = {"discrimination": True}, EVERYTHING, ALL_KINDS
    text = " ".join(priors_sentence(simulate(30, **settings).model) for settings in cases)
    in_words = {"covariance", "untimed_pi_sd", *RAPID_PRIORS}
    assert set(Priors.model_fields) - in_words <= set(re.findall(r"\w+", text))
    assert all(words in text for words, _ in RAPID_PRIORS.values())


@pytest.mark.parametrize("settings", [{"name": "rasch"}, EVERYTHING])
def test_what_is_cited_is_listed_and_nothing_else(quick_posterior, settings):
    blocks = methods(Evidence(quick_posterior(**settings), (), ())).blocks
    cited = set(re.findall(r", (\d{4})[;)]", " ".join(block.text for block in blocks if not block.style)))
    listed = [re.search(r"\((\d{4})\)", block.text)[1] for block in blocks if block.style == "reference"]
    assert cited and sorted(cited) == sorted(listed)
