import pytest

from irt_rg.config.load import load_config
from irt_rg.errors import InputError

RICH = {
    "guessing": "both",
    "testlets": False,
    "guess_covariates": "~ position",
    "features": "~ steps",
    "residual": True,
    "time_features": "~ words",
    "discrimination": True,
}


def overridden(section, **changes):
    return load_config({"model": section}, {"model": changes}).model


def test_a_named_model_replaces_the_switches_of_the_config():
    model = overridden(RICH, name="tm-rt")
    assert (model.guessing, model.testlets, model.guess_covariates) == ("none", True, None)
    assert (model.features, model.time_features, model.discrimination) == ("~ steps", "~ words", True)


def test_the_kind_of_guessing_stays_where_the_named_model_guesses():
    model = overridden(RICH, name="no-rt")
    assert (model.guessing, model.guess_covariates, model.time_features) == ("both", "~ position", None)
    assert overridden({"guessing": "none"}, name="mtm-rg").guessing == "item"
    assert overridden(RICH, name="mm-rg", guessing="person").guessing == "person"


def test_rasch_is_only_rasch():
    assert overridden(RICH, name="rasch") == load_config({"model": "rasch"}).model


def test_a_loaded_config_can_be_overridden_again():
    config = load_config({"model": {"name": "tm-rt"}})
    model = load_config(config, {"model": {"name": "mtm-rg", "discrimination_features": "~ x"}}).model
    assert (model.guessing, model.discrimination) == ("item", True)


def test_a_prior_is_replaced_whole():
    model = overridden({"priors": {"b": {"normal": {"variance": 4}}}}, priors={"b": {"normal": {"sd": 3}}})
    assert model.priors.b.normal.scale == 3


def test_what_is_asked_for_is_never_dropped():
    with pytest.raises(InputError, match="needs a model with times"):
        overridden({}, name="no-rt", time_features="~ words")
