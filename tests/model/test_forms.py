from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from form_designs import adaptive, anchored, dataset, discontinued, multistage

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.data.booklets import FORM, find_forms, forms_of_new_persons
from irt_rg.data.load import load_dataset
from irt_rg.errors import InputError
from irt_rg.model.forms import difference, with_form_means
from irt_rg.model.specification import build_model

REAL = Path(__file__).parents[2] / "configs" / "real"
RASCH = ModelSettings(name="rasch")


def decision(data, **settings):
    try:
        resolved = with_form_means(data, ModelSettings(name="rasch", **settings))[1]
    except InputError as error:
        assert "`model.population: one`" in str(error)
        return "stop"
    return "means" if FORM in (resolved.person_covariates or "") else "one"


def decisions(design, runs, **arguments):
    return Counter(
        decision(design(np.random.default_rng([seed, 14]), 800, **arguments)) for seed in range(runs)
    )


DESIGNS = [
    (anchored, {"gap": 1}, "means"),
    (anchored, {"gap": 0.6, "common": 10}, "means"),
    (anchored, {"gap": 0.5, "forms": 4}, "means"),
    (anchored, {"gap": 0.8, "kept": 0.3, "own": 40, "common": 20}, "means"),
    (anchored, {"gap": 2.5, "common": 15}, "stop"),
    (multistage, {}, "one"),
    (multistage, {"routes": 3, "stages": 3}, "one"),
    (multistage, {"obeyed": 0.6}, "one"),
    (multistage, {"obeyed": 0.8, "last": 10}, "stop"),
    (adaptive, {}, "one"),
    (adaptive, {"length": 5}, "one"),
    (adaptive, {"choice": 5}, "one"),
    (discontinued, {}, "one"),
]


@pytest.mark.parametrize("runs", [4, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("design", "arguments", "expected"), DESIGNS)
def test_designs_are_told_apart_or_the_run_stops(design, arguments, expected, runs):
    found = decisions(design, runs, **arguments)
    print(design.__name__, arguments, dict(found))
    assert found.most_common()[0][0] == expected
    assert found["one" if design is anchored else "means"] == 0


def test_the_test_of_random_booklets_holds_its_level():
    runs, p = 400, []
    for seed in range(runs):
        data = anchored(np.random.default_rng(seed), 240, gap=0, forms=4)
        p.append(difference(data, find_forms(data))[0])
    assert np.mean(np.array(p) < 0.05) == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / runs))


def test_the_setting_decides_where_it_is_given():
    rng = np.random.default_rng(0)
    assert decision(anchored(rng, 400, gap=2.5, common=15), population="by-form") == "means"
    assert decision(anchored(rng, 400, gap=1), population="one") == "one"
    with pytest.raises(InputError, match=r"only one form.*data\.booklet"):
        with_form_means(dataset(np.eye(30)), ModelSettings(population="by-form"))


@pytest.mark.parametrize("strays", [0, 1, 5])
def test_a_few_stray_responses_are_no_link(strays):
    data = anchored(np.random.default_rng(0), 400, gap=1, common=0)
    data.scores[:strays, -1] = 1
    with pytest.raises(InputError, match="share no items"):
        with_form_means(data, RASCH)
    assert decision(data, population="one") == "one"


def test_forms_that_covariates_already_part_get_no_second_mean():
    data = anchored(np.random.default_rng(0), 800, gap=0.4, forms=4)
    form = np.arange(800) // 200
    data = replace(data, person_table=pd.DataFrame({"grade": form // 2, "year": form}))
    assert decision(data, person_covariates="~ C(year)") == "one"
    model = build_model(*with_form_means(data, ModelSettings(name="rasch", person_covariates="~ grade")))
    assert np.linalg.matrix_rank(model.person_covariates.matrix) == len(model.person_covariates.names) == 3


def test_named_booklets_keep_their_names_for_new_persons_too():
    data = anchored(np.random.default_rng(0), 400, gap=1)
    names = pd.DataFrame({"book": np.repeat(["spring", "7", "autumn"], [100, 100, 200])})
    named = replace(data, person_table=names, booklet_column="book")
    calibration, _ = with_form_means(named, RASCH)
    assert list(calibration.person_table[FORM]) == list(forms_of_new_persons(named, calibration))
    assert list(calibration.person_table[FORM]) == list(names["book"])
    assert set(forms_of_new_persons(data, calibration)[200:]) == {"autumn"}


@pytest.mark.parametrize(
    ("name", "overrides", "forms"),
    [("pisa2015", {}, 12), ("pisa2015", {"data": {"booklet": "BOOKID"}}, 36), ("mars_ib", {}, 1)],
)
def test_real_random_designs_keep_one_population(real_data, name, overrides, forms):
    data = load_dataset(load_config(REAL / f"{name}.yaml", overrides))
    assert (len(find_forms(data).names), decision(data)) == (forms, "one")
