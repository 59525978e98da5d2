from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lltm_data import rasch_scores, response_frame

import irt_rg
from irt_rg import InputError

REAL = Path(__file__).parents[2] / "configs" / "real"
FORMULA = "~ kind + length"
SHORT = {"chains": 2, "iterations": 400, "workers": 1, "quiet": True}


def item_bank(count, seed=0, residual_sd=0.5):
    """Simulated items, and their difficulties."""
    rng = np.random.default_rng([seed, 5])
    items = pd.DataFrame(
        {
            "item": [f"q{j}" for j in range(count)],
            "kind": np.resize(["cloze", "match", "sort"], count),
            "length": rng.normal(size=count),
        }
    )
    b = 0.8 * (items["kind"] == "sort") + 0.6 * items["length"] + rng.normal(-0.2, residual_sd, count)
    return items, b.to_numpy()


def calibration(items, b, persons=200, seed=0):
    return {"responses": response_frame(rasch_scores(b, persons, seed=seed), items["item"]), "items": items}


@pytest.fixture
def tables():
    return calibration(*item_bank(18))


def test_verbagg_gives_the_published_values(real_data):
    found = irt_rg.lltm(REAL / "verbagg.yaml")
    np.testing.assert_allclose(
        found.effects["estimate"], [-1.7437, -0.7158, 1.0552, 2.0422, 0.6716], atol=3e-3
    )
    np.testing.assert_allclose(found.effects["se"], [0.1015, 0.0978, 0.0680, 0.0729, 0.0562], atol=3e-3)
    np.testing.assert_allclose(found.models["deviance"], [9505.1, 8233.2, 8073.8], atol=0.2)


def test_mars_ib_gives_the_reference_values(real_data):
    found = irt_rg.lltm(REAL / "mars_ib_lltm.yaml")
    np.testing.assert_allclose(found.effects["estimate"], [-0.512, 0.363, 0.408, 0.340, 0.412], atol=0.01)
    assert found.variances["estimate"][1] == pytest.approx(0.658, abs=0.01)
    assert found.items.loc[found.items["b_rasch"].isna(), "item"].tolist() == ["47"]
    assert found.tests["df"].tolist() == [383, 4, 379]


def test_a_formula_with_an_interaction_equals_its_matrix(tables):
    items = tables["items"]
    dummies = pd.get_dummies(items["kind"], drop_first=True, dtype=float)
    slopes = dummies.mul(items["length"], axis=0).add_suffix("_length")
    matrix = pd.concat([items[["item"]].assign(one=1), dummies, items["length"], slopes], axis=1)
    by_formula = irt_rg.lltm(**tables, features="~ kind * length")
    by_matrix = irt_rg.lltm(responses=tables["responses"], features=matrix[::-1])
    np.testing.assert_allclose(by_formula.effects["estimate"], by_matrix.effects["estimate"], atol=1e-6)
    assert by_formula.fit is None


def test_estimates_that_do_not_exist_are_empty_and_named(tables):
    tables["responses"] = tables["responses"].assign(q0=1, q1=0, q2=np.nan)
    tables["items"]["odd"] = np.arange(18) == 1
    found = irt_rg.lltm(**tables, features="~ length + odd")
    assert found.items["note"][:4].tolist() == ["all right", "all wrong", "no responses", ""]
    assert found.items["b_rasch"].isna().sum() == found.items["infit"].isna().sum() == 3
    assert found.effects["estimate"].isna().tolist() == [False, False, True]
    assert found.tests["df"].tolist() == [16, 2, 14]
    for words in ("Everyone got 'q0'", "Nobody got 'q1'", "Nobody answered 'q2'", "effect of 'odd"):
        assert words in str(found)
    assert "nan" not in str(found).split()


def test_the_rest_of_a_fits_model_is_set_aside(tables):
    model = {"guessing": "both", "guess_covariates": "~ age", "discrimination": True, "features": FORMULA}
    found = irt_rg.lltm({"model": model}, **tables)
    pd.testing.assert_frame_equal(found.effects, irt_rg.lltm(**tables, features=FORMULA).effects)
    assert "no discriminations" in str(found)


def test_booklets_with_no_link_are_refused(tables):
    responses = tables["responses"]
    responses.iloc[:100, 1:10] = responses.iloc[100:, 10:] = np.nan
    tables["items"]["booklet"] = np.arange(18) // 9
    with pytest.raises(InputError, match="share no items"):
        irt_rg.lltm(**tables, features="~ booklet")
    assert "equally able" in " ".join(str(irt_rg.lltm(**tables, features="~ length")).split())


def test_new_items_are_coded_as_in_the_calibration(tables, tmp_path):
    new = pd.DataFrame({"item": ["007", "far"], "kind": ["sort", "sort"], "length": [0.0, 9.0]})
    found = irt_rg.lltm(**tables, features=FORMULA, new_items=new, out=tmp_path / "out", **SHORT)
    effect, residual = found.residual.effects.set_index("feature")["estimate"], found.residual
    expected = effect["intercept"] + effect["kind[T.sort]"] + new["length"] * effect["length"]
    np.testing.assert_allclose(found.new_items["b"], expected, atol=1e-5)
    assert found.new_items["item"].tolist() == ["007", "far"]
    assert found.new_items["extrapolated"].tolist() == [False, True]
    assert found.new_items["sd"][1] > found.new_items["sd"][0] > residual.sd["estimate"]
    assert 0 < residual.explained["lower"] < residual.explained["upper"] < 1
    assert found.fit.run["engine"] == "native"

    again = irt_rg.lltm(tmp_path / "out" / "fit", new_items=new, out=tmp_path / "again")
    pd.testing.assert_frame_equal(again.new_items, found.new_items, atol=1e-4)
    assert not (tmp_path / "again" / "fit").exists()
    with pytest.raises(InputError, match="`seed` cannot be set"):
        irt_rg.lltm(found.fit, seed=2)


def test_an_unseen_category_is_refused_before_sampling(tables):
    new = pd.DataFrame({"item": ["n"], "kind": ["essay"], "length": [0.0]})
    with pytest.raises(InputError, match="'essay' for new item 'n'"):
        irt_rg.lltm(**tables, features=FORMULA, new_items=new, iterations=10**9)


def test_a_fit_without_a_residual_is_sampled_again_with_one(tables):
    model = {"name": "lltm", "features": FORMULA, "discrimination": True}
    fit = irt_rg.fit(**tables, model=model, engine="native", **SHORT)
    assert irt_rg.lltm(fit).fit is None
    settings = irt_rg.lltm(fit, residual=True, **SHORT).fit.posterior.model.settings
    assert (settings.residual, settings.discrimination) == (True, True)


def test_a_new_clone_is_predicted_by_its_family_and_a_new_family_by_its_features(tmp_path):
    items, b = item_bank(60, residual_sd=0.2)
    items["template"] = np.arange(60) // 6
    family = np.linspace(-1.2, 1.2, 10)
    new = pd.DataFrame({"item": list("abcd"), "length": 0.0, "template": [0, 9, 77, None]})
    tables = calibration(items, b - 0.8 * (items["kind"] == "sort").to_numpy() + family[items["template"]])
    found = irt_rg.lltm(
        **tables, features="~ length + (1|template)", new_items=new, out=tmp_path / "a", **SHORT
    )
    new = found.new_items.set_index("item")
    assert new["new_template"].tolist() == [False, False, True, True]
    assert (np.abs(new["b"] - [-1.4, 1.0, -0.2, -0.2]) < new["sd"] * [2, 2, 0.5, 0.5]).all()
    assert new["sd"]["c"] == new["sd"]["d"] > 2 * new["sd"]["a"]
    sd = found.residual.family_sd["template"]
    assert sd["lower"] < found.random_items.sds["sd_by_template"] < sd["upper"]
    assert found.effects is found.random_items.effects
    assert "rmse_by_template" in pd.read_csv(tmp_path / "a" / "feature_sets.csv")
    again = irt_rg.lltm(
        tmp_path / "a" / "fit", new_items=new[[]].assign(length=0.0, template="0").reset_index()
    )
    assert again.new_items["b"][0] == pytest.approx(new["b"]["a"], abs=1e-4)


def test_the_templates_of_mars_ib_widen_their_features_intervals(real_data):
    plain = irt_rg.lltm(REAL / "mars_ib_families.yaml", features="~ n_features + n_rules + distractor + rt")
    assert (
        "same 'item' have the same 'n_features', 'n_rules', which leaves 64 cases"
        in plain.record["warnings"][0]
    )
    found = irt_rg.lltm(REAL / "mars_ib_families.yaml")
    assert (found.effects["se"][1:3] > 1.7 * plain.random_items.effects["se"][1:3]).all()
    assert not any("families" in warning for warning in found.record["warnings"])


@pytest.mark.slow
def test_a_fit_with_templates_agrees_on_mars_ib(real_data):
    found = irt_rg.lltm(REAL / "mars_ib_families.yaml", residual=True, quiet=True)
    likelihood, posterior = found.effects, found.residual.effects
    print(
        likelihood, posterior, found.random_items.sds, found.residual.sd, found.residual.family_sd, sep="\n"
    )
    # With 400 effective draws, a mean has an error of 0.05 SD and an SD one of 3.5%.
    assert (np.abs(posterior["estimate"] - likelihood["estimate"]) < 0.2 * likelihood["se"]).all()
    np.testing.assert_allclose(posterior["se"], likelihood["se"], rtol=0.14)


def test_partial_credit_is_refused_with_the_way_to_fit_it(tables):
    tables["responses"].loc[:50, "q3"] = 2
    with pytest.raises(InputError, match=r"'q3' can earn partial credit\. `irt-rg fit --model lltm`"):
        irt_rg.lltm({"data": {"partial_credit": True}}, **tables, features=FORMULA)


def test_a_fit_without_features_is_refused(tables):
    with pytest.raises(InputError, match="has no item features"):
        irt_rg.lltm(irt_rg.fit(**tables, model="rasch", engine="native", **SHORT))


@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
@pytest.mark.parametrize("runs", [16, pytest.param(200, marks=pytest.mark.slow)])
def test_intervals_cover_the_difficulties_of_held_out_items(runs):
    shares = []
    for seed in range(runs):
        items, b = item_bank(230, seed)
        tables = calibration(items[:30], b[:30], seed=seed)
        new = irt_rg.lltm(**tables, features=FORMULA, new_items=items[30:], seed=seed, **SHORT).new_items
        shares.append(np.mean((new["lower"] < b[30:]) & (b[30:] < new["upper"])))
    error = np.std(shares, ddof=1) / np.sqrt(runs)  # items that share a calibration are not independent
    print(f"coverage {np.mean(shares):.4f}, Monte Carlo error {error:.4f}")
    assert abs(np.mean(shares) - 0.95) < 3 * error < 0.04
