import pytest

from irt_rg.config.load import load_config
from irt_rg.config.model import PRESETS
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


def named(name, **settings):
    return load_config({"model": {"name": name, **settings}}).model


@pytest.mark.parametrize("section", [None, {"features": "~ x"}])
def test_a_loaded_default_config_gives_the_named_model_and_not_the_default_under_its_name(section):
    config = load_config({"model": section})
    assert load_config(config, {"model": {"name": "mtm-rg"}}).model == named("mtm-rg", **section or {})


@pytest.mark.parametrize("first", PRESETS)
def test_a_saved_config_gives_every_other_preset(first):
    saved = named(first, features="~ x").model_dump(mode="json", exclude_none=True)
    for name in PRESETS:
        assert overridden(saved, name=name) == named(name, **{} if name == "rasch" else {"features": "~ x"})


def test_features_added_to_a_saved_config_get_their_residual():
    saved = named("robust-rg").model_dump(mode="json", exclude_none=True)
    assert overridden(saved, features="~ x").residual
    assert not overridden({"name": "robust-rg", "residual": False}, features="~ x").residual


def test_a_residual_that_was_asked_for_stays():
    assert overridden({"name": "robust-rg", "features": "~ x", "residual": True}, name="lltm").residual


def test_the_settings_of_one_method_do_not_stop_or_alter_another():
    assert overridden({"rapid_seconds": 6}, name="mtm-rg") == named("mtm-rg")
    assert overridden({"rapid_seconds": 6}, name="robust-rg").rapid_seconds == 6
    filtered = {"name": "effort-filtered", "min_effort": 0.8}
    for name in ("robust-rg", "effort-moderated", "rasch"):
        assert overridden(filtered, name=name) == named(name)
    assert overridden(filtered, name="effort-filtered").min_effort == 0.8
