import re
from pathlib import Path

import pytest
from study_factories import LLTM, guessing_study, quick_study

from irt_rg.config.study import load_study
from irt_rg.errors import InputError

CONFIGS = Path(__file__).parents[2] / "configs"


def test_factors_cross_each_other_and_the_listed_conditions():
    study = load_study(
        guessing_study(
            conditions={"none": {"generate": "tm-rt"}, "some": None},
            factors={"persons": [50, 80], "truth.rho": [0], "size": {"big": {"truth": {"var_tau": 2}}}},
        )
    )
    assert list(study.conditions) == [
        f"{condition},persons={persons},truth.rho=0,size=big"
        for condition in ("none", "some")
        for persons in (50, 80)
    ]
    last = list(study.conditions.values())[-1]
    assert (last.persons, last.truth["rho"], last.truth["var_tau"], last.truth["beta0"]) == (80, 0, 2, 1)


def test_a_condition_replaces_a_distribution_whole_and_null_removes_a_value():
    changes = {"truth": {"b": {"uniform": [0, 1]}, "pi": None}}
    design = load_study(guessing_study(conditions={"c": changes})).conditions["c"]
    assert design.truth["b"].normal is None
    assert "pi" not in design.truth


def test_a_preset_named_by_a_condition_keeps_none_of_the_shared_switches():
    study = load_study(
        guessing_study(generate={"guessing": "person"}, conditions={"c": {"generate": "tm-rt"}})
    )
    assert study.conditions["c"].generate.guessing == "none"


def test_shared_priors_lie_beneath_a_models_own():
    models = {"mtm-rg": None, "pooled": {"name": "mtm-rg", "priors": {"pi": "pooled"}}}
    shared = {"pi": {"beta": [1, 1]}, "b": {"normal": {"sd": 2}}}
    study = load_study(guessing_study(models=models, priors=shared))
    assert study.models["mtm-rg"].priors.pi.beta == (1, 1)
    assert study.models["pooled"].priors.pi == "pooled"
    assert study.models["pooled"].settings.priors.b.normal.sd == 2


def test_numbers_are_numbers_however_they_are_typed_and_names_stay_text(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text(
        "replications: 1\npersons: 10\ntest: {blocks: [{items: 2}]}\ngenerate: rasch\nmodels: [rasch]\n"
        "truth: {b: [0.10, .5], var_theta: 1e0}\n"
        "conditions: {no: {}, 1: {truth: {b: {i01: 0.20, i02: +1}}}}\n"
    )
    conditions = load_study(path).conditions
    assert conditions["no"].truth == {"b": (0.1, 0.5), "var_theta": 1.0}
    assert conditions["1"].truth["b"] == {"i01": 0.2, "i02": 1.0}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"persns": 10}, "Did you mean 'persons'"),
        ({"conditions": {"c": {"truht": {}}}}, "condition c: unknown key `truht`"),
        ({"factors": {"persons": [10, 10]}}, "all different"),
        ({"factors": {"truth.eta": [[0, 1], [0, 2]]}}, "name the levels"),
        ({"replications": 10**9}, "over the limits"),
        ({"models": ["mtm_rg"]}, "Did you mean 'mtm-rg'"),
        ({"models": {"lltm": {"features": "design.csv"}}}, "is a formula"),
        ({"models": {"ml": {"method": "ml", **LLTM, "discrimination": True}}}, "plain LLTM"),
        ({"generate": "effort-moderated"}, "makes no data"),
        ({"sampler": {"seed": 3}}, "at the top of the study"),
        ({"generate": {"priors": {"pi": "pooled"}}}, "priors belong"),
        ({"truth": {"b": {"normal": {"mean": 0}}}}, "exactly one of `sd` and `variance`"),
        ({"test": {"blocks": [{"items": 2, "pages": [2]}]}}, "either `items`"),
        ({"item_columns": {"position": 1}}, "another name"),
    ],
)
def test_a_fault_is_named(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_study(quick_study(**changes))


@pytest.mark.parametrize("name", ["sim1", "sim2", "reading"])
def test_the_papers_studies_pin_the_flat_prior_and_name_the_native_engine(name):
    study = load_study(CONFIGS / f"{name}.yaml")
    assert {model.priors.pi.beta for model in study.models.values()} == {(1, 1)}
    assert study.sampler.engine == "native"
    overridden = load_study(CONFIGS / f"{name}.yaml", replications=3, engine="jags")
    assert (overridden.replications, overridden.sampler.engine) == (3, "jags")


@pytest.mark.parametrize(
    ("condition", "factors", "setting"),
    [
        ({"truth": {"pi": 0.05}}, {"truth.pi": [0.1, 0.3]}, "truth.pi"),
        ({"persons": 70}, {"persons": [50, 80]}, "persons"),
        ({"generate": {"guessing": "person"}}, {"generate": ["mtm-rg", "mm-rg"]}, "generate.guessing"),
    ],
)
def test_a_factor_may_not_undo_what_a_conditions_name_stands_for(condition, factors, setting):
    with pytest.raises(InputError, match=re.escape(f"a later factor replaces `{setting}`")):
        load_study(guessing_study(conditions={"c": condition}, factors=factors))


def test_a_title_stays_text():
    assert load_study(guessing_study(title=2024)).title == "2024"
