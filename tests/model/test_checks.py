from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from factories import simulate

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.data.load import load_dataset
from irt_rg.errors import InputError
from irt_rg.model.checks import check_model, share_explained
from irt_rg.model.completion import completed_model
from irt_rg.model.specification import build_model


@pytest.fixture
def data():
    return simulate(100).model.data


def checked(data, **settings):
    return "\n".join(check_model(build_model(data, ModelSettings(**{"name": "mtm-rg"} | settings))))


def test_sound_data_draw_no_warning(data):
    assert checked(data, guess_covariates="~ position + age") == ""


def test_times_and_options_are_needed_only_by_models_that_use_them(data):
    bare = replace(data, seconds=None, test=replace(data.test, options=np.r_[np.nan, data.test.options[1:]]))
    with pytest.raises(InputError, match="tm-rt needs response times"):
        checked(bare, name="tm-rt")
    with pytest.raises(InputError, match=r"there is none for 'i01'\. Give --options"):
        checked(bare, name="no-rt")
    assert checked(bare, name="rasch") == ""


def test_extreme_items_and_empty_persons_are_only_warned_of(data):
    data.scores[:, 0], data.scores[:, 1], data.scores[7] = 1, -1, -1
    warnings = checked(data)
    for expected in ("Everyone got 'i01' right", "Nobody answered 'i02'", "No answers from the persons '8'"):
        assert expected in warnings


def test_booklets_need_common_items_or_exact_features(data):
    data.scores[:50, 6:] = data.scores[50:, :6] = -1
    data = replace(data, item_table=pd.DataFrame({"x": np.arange(12) % 5, "late": np.arange(12) >= 6}))
    for settings in ({}, {"features": "~ x", "residual": True}, {"features": "~ x + late"}):
        with pytest.raises(InputError, match=r"2 booklets that share no items: \('i01'.*\('i07'"):
            checked(data, **settings)
    assert "Only the features link them" in checked(data, features="~ x")
    assert "booklets" not in checked(data, population="one")
    data.scores[:50, 6] = np.arange(50) % 2
    assert "booklets" not in checked(data)


def test_partial_credit_is_judged_by_its_own_top_score(data):
    data = replace(data, test=replace(data.test, steps=np.r_[2, 2, 2, 2, np.ones(8, int)]))
    data.scores[:, :4] = np.column_stack(
        [np.full(100, 2), np.arange(100) % 3, np.arange(100) % 2 * 2, [1] * 100]
    )
    assert checked(data, name="rasch").split("\n") == [
        "Everyone got 'i01' right; the prior sets that difficulty.",
        "One of the possible scores of 'i03', 'i04' never occurs; the prior sets its step.",
    ]


def test_a_feature_of_families_that_the_model_ignores_is_pointed_out(data):
    family, rng = np.arange(12) // 2, np.random.default_rng(0)
    table = pd.DataFrame({"family": family, "rules": family % 4, "length": rng.normal(size=12)})
    data = replace(data, item_table=table.astype(float))
    for key in ("features", "discrimination_features"):
        assert "same 'family' have the same 'rules', which leaves 6 cases" in checked(
            data, **{key: "~ rules + length"}
        )
    for formula in ("~ length", "~ rules + (1|family)", "~ C(family)"):
        assert checked(data, features=formula) == ""


def test_the_share_explained_is_that_of_the_groups_and_not_of_chance():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(20_000), 2)
    noise = rng.normal(size=len(group))
    # The estimate is the correlation within pairs, whose standard error is at most 1 / sqrt(pairs).
    assert share_explained(noise, group) == pytest.approx(0, abs=4 / np.sqrt(20_000))
    assert share_explained(noise + 3 * rng.normal(size=20_000)[group], group) == pytest.approx(0.9, abs=0.01)


def test_a_position_that_the_item_almost_fixes_is_pointed_out(data):
    jitter = np.random.default_rng(0).normal(0, 0.8, data.scores.shape)
    fixed = replace(data, response_columns={"position": np.arange(12) + jitter})
    assert "'position' is confounded with the item: the item explains 95%" in checked(
        fixed, guess_covariates="~ position"
    )


def test_the_trial_of_mars_ib_is_confounded_with_the_item(real_data):
    path = Path(__file__).parents[2] / "configs" / "real" / "mars_ib.yaml"
    config = load_config(path, {"model": {"guess_covariates": "~ trial"}})
    (warning,) = check_model(build_model(load_dataset(config), config.model))
    raw = pd.read_csv(real_data / "mars_ib" / "data.csv").dropna(subset="accuracy")
    share = raw.groupby("item_id")["trial"].transform("mean").var() / raw["trial"].var()
    assert f"the item explains {share:.0%}" in warning


def test_the_default_finds_no_guesses_where_no_time_could_show_them():
    data = simulate(30, [(3,), (3,)], name="tm-rt").model.data
    model = completed_model(data, ModelSettings())
    assert not model.guesses
    assert any("rapid guesses cannot be seen" in warning for warning in check_model(model))
    assert completed_model(data, ModelSettings(name="mtm-rg")).guesses
    assert completed_model(simulate(30).model.data, ModelSettings()).guesses
