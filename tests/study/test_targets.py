import numpy as np
import pytest
from factories import EVERYTHING
from study_factories import BLOCKS, guessing_study, replicate

import irt_rg
from irt_rg.config.model import ModelSettings
from irt_rg.config.study import load_study
from irt_rg.model.likelihood import log_likelihood
from irt_rg.model.parameters import parameters
from irt_rg.study.targets import true_values
from irt_rg.study.task import Task, run_task

COLUMNS = {
    "item_columns": {"length": {"normal": {"sd": 1}}, "noise": {"normal": {"sd": 1}}},
    "person_columns": {"age": {"normal": {"sd": 1}}},
    "groups": ["a", "b"],
}
POOLED = {"pi": None, "mu_pi": -2, "sd_pi": 0.5}


NESTED = {
    "person_covariates": "~ age + (1|school)",
    "guess_covariates": "~ (1|school)",
    "features": "~ length + (1|family)",
}
ROBUST = guessing_study(
    POOLED
    | {
        "b": None,
        "eta": [0, 1],
        "sd_b": 0.3,
        "sd_a": 0.3,
        "step": {"cycle": [0, 1]},
        "p_skip": 0.3,
        "p_omit": 0.05,
    }
    | {"skew": 0.1, "tail_slow": 0.4, "mu_quick": -3, "sd_quick": 0.3, "var_xi": 1}
    | {"var_zeta": 1, "rho_theta_zeta": -0.3, "rho_tau_zeta": 0}
    | {"effect_theta": 0.5, "effect_tau": 0, "sd_group_theta": 0.7, "sd_group_tau": 0.1, "sd_group_zeta": 0.5}
    | {"sd_group_b": 0.4},
    generate={"name": "robust-rg", **NESTED},
    test={"options": 4, "blocks": [*BLOCKS, {"items": 2, "max_score": 2}]},
    item_columns=COLUMNS["item_columns"] | {"family": {"clusters": {"count": 5}}},
    person_columns=COLUMNS["person_columns"] | {"school": {"clusters": {"count": 20}}},
)


def targets(study, **settings):
    replication = replicate(study)
    return true_values(
        replication, replication.model(ModelSettings(**{"name": "mtm-rg"} | settings))
    ), replication.truth


def test_the_generating_model_has_a_truth_for_every_parameter():
    switches = {name: "~ length" if value == "matrix" else value for name, value in EVERYTHING.items()}
    truth = POOLED | {"var_zeta": 1, "rho_theta_zeta": -0.4, "rho_tau_zeta": 0.1, "delta": [1, 0.3, 0.2]}
    truth |= {"eta": [0, 1], "eta_beta": [3, 0.2], "eta_a": [0.1, 0.2], "sd_b": 0.5, "sd_beta": 0.2}
    truth |= {"sd_a": 0.1, "effect_theta": [0.5, 0], "effect_tau": [0, 0.1]}
    replication = replicate(guessing_study(truth, generate=switches, **COLUMNS))
    found = true_values(replication, replication.generator)
    assert set(found) == set(parameters(replication.generator))
    for name in set(found) & set(replication.truth):
        np.testing.assert_allclose(found[name], replication.truth[name], atol=1e-10, err_msg=name)


@pytest.mark.parametrize("study", [guessing_study(generate="tm-rt"), guessing_study({"pi": 0})])
def test_without_guessing_pi_is_0_and_guesses_have_no_time_parameters(study):
    found, _ = targets(study)
    assert (found["pi"] == 0).all()
    assert not {"beta0", "alpha0", "mu_pi", "sd_pi"} & set(found)


def test_absent_testlet_effects_and_needless_covariates_are_0():
    found, _ = targets(guessing_study(generate="mm-rg", **COLUMNS), person_covariates="~ age")
    assert not found["var_gamma"].any()
    assert not found["ratio_lambda"].any()
    assert found["effect_theta"].tolist() == [0]


@pytest.mark.parametrize(
    ("study", "discrimination"),
    [
        (guessing_study({"var_theta": 4}), True),
        (guessing_study({"a": 1.7}, generate={"discrimination": True}), False),
    ],
)
def test_the_truth_on_the_fitted_scale_gives_the_same_likelihood(study, discrimination):
    replication = replicate(study)
    fitted = replication.model(ModelSettings(name="mtm-rg", discrimination=discrimination))
    found, truth = true_values(replication, fitted), replication.truth
    unit = found["theta"][0] / truth["theta"][0]
    assert unit == pytest.approx(0.5 if discrimination else 1.7)
    assert found["var_gamma"] == pytest.approx(0.6 * unit**2)
    original = log_likelihood(replication.model(replication.generator.settings), truth)
    assert log_likelihood(fitted, found) == pytest.approx(original)


def test_unequal_slopes_leave_a_rasch_type_model_no_true_variance():
    found, truth = targets(guessing_study({"a": {"cycle": [0.5, 2]}}, generate={"discrimination": True}))
    assert found["b"] == pytest.approx(truth["b"])
    assert not {"var_theta", "var_gamma"} & set(found)


def test_effects_have_a_truth_only_where_the_fitted_features_hold_the_generating_ones():
    study = guessing_study({"eta": [0.2, 1]}, generate={"features": "~ length"}, **COLUMNS)
    found, _ = targets(study, features="~ noise + length", residual=True)
    assert (found["eta"].tolist(), found["sd_b"]) == ([0.2, 0, 1], 0)
    assert not {"eta", "sd_b", "explained_b"} & set(targets(study, features="~ noise", residual=True)[0])


def test_an_omitted_group_difference_adds_to_the_variance():
    truth = {"effect_theta": 1, "effect_tau": 0}
    found, _ = targets(guessing_study(truth, generate={"person_covariates": "~ group"}, **COLUMNS))
    assert found["var_theta"] == pytest.approx(1.25)
    assert found["rho"] == pytest.approx(0.2 / np.sqrt(1.25))


def test_an_items_plain_rate_is_its_mean_over_persons():
    by_person = guessing_study({"pi": {"a": 0, "b": 0.4}}, generate={"guessing": "person"}, **COLUMNS)
    assert targets(by_person)[0]["pi"] == pytest.approx(0.2)
    assert "pi" not in targets(by_person, guessing="both")[0]


def test_a_logit_has_no_truth_when_a_covariate_of_guessing_is_left_out():
    study = guessing_study(POOLED | {"delta": 2}, generate={"guess_covariates": "~ age"}, **COLUMNS)
    found, truth = targets(study)
    assert not {"mu_pi", "sd_pi"} & set(found)
    assert (found["pi"] > truth["pi"]).all()
    assert targets(study, guess_covariates="~ age + length")[0]["delta"].tolist() == [2, 0]


def test_every_term_of_the_default_model_is_generated_and_has_a_truth():
    replication = replicate(ROBUST)
    found = true_values(replication, fitted := replication.model(replication.generator.settings))
    assert set(found) == set(parameters(fitted)) > {"step", "p_skip", "xi", "icc_zeta", "group_b"}
    for name, value in replication.truth.items():
        np.testing.assert_allclose(found[name], value, atol=1e-10, err_msg=name)
    assert found["step"].tolist() == pytest.approx([-0.5, 0.5] * 2)
    assert found["icc_theta"] == pytest.approx(0.49 / 1.49)
    assert replication.data.scores.max(axis=0).tolist() == [1] * 8 + [2] * 2
    assert replication.data.omitted.any()


def test_a_generator_of_ones_own_passes_every_term_on():
    study = ROBUST | {"models": {"robust-rg": NESTED}, "sampler": {"iterations": 10, "burn_in": 10}}
    own = {key: study[key] for key in ("replications", "models", "sampler")}
    own["generator"] = lambda rng: irt_rg.generate(ROBUST, 1)
    direct, passed = (run_task(Task.of(load_study(s), "base", 1, "robust-rg")) for s in (study, own))
    assert "error" not in direct.facts | passed.facts
    assert direct.facts["data"] == passed.facts["data"]
    assert direct.facts["outcomes"]["true_skip_rate"] == passed.facts["outcomes"]["true_skip_rate"] > 0
    assert direct.tables["estimates"]["true"].notna().all()
    np.testing.assert_allclose(passed.tables["estimates"]["true"], direct.tables["estimates"]["true"])


def test_schools_that_a_model_leaves_out_add_to_the_variance_and_needless_ones_have_none():
    found, truth = targets(ROBUST, name="robust-rg", person_covariates="~ age")
    assert found["effect_theta"].tolist() == [0.5]
    assert found["var_theta"] == pytest.approx(1 + (truth["group_theta"] ** 2).mean(), rel=0.02)
    assert not {"beta", "alpha", "mu_pi"} & set(targets(ROBUST)[0])
    plain = guessing_study(person_columns=ROBUST["person_columns"])
    found, _ = targets(plain, name="robust-rg", person_covariates="~ (1|school)")
    assert not any(np.any(found[name]) for name in ("icc_theta", "sd_a", "skew", "pi_quick", "var_zeta"))
