from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from data_files import assert_same
from factories import EVERYTHING, simulate

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.data.export import write_dataset
from irt_rg.data.load import load_dataset
from irt_rg.model.specification import build_model


def round_trip(data, settings, folder):
    write_dataset(data, settings, SamplerSettings(seed=5), folder)
    config = load_config(folder / "config.yaml")
    assert config.sampler == SamplerSettings(seed=5)
    return build_model(load_dataset(config), config.model)


def assert_same_designs(first, second):
    for name, regression in first.regressions.items():
        assert regression.design.names == second.regressions[name].design.names
        np.testing.assert_array_equal(regression.design.matrix, second.regressions[name].design.matrix)
    for kind in ("person_covariates", "guess_covariates"):
        for name, value in vars(getattr(first, kind)).items():
            np.testing.assert_array_equal(value, getattr(getattr(second, kind), name))


def test_a_model_with_everything_comes_back_exactly(tmp_path):
    model = simulate(40, missing=0.3, options=[4, np.inf, 5], **EVERYTHING).model
    again = round_trip(model.data, model.settings, tmp_path)
    assert_same(again.data, model.data)
    assert_same_designs(again, model)
    assert again.priors == model.priors


@pytest.mark.parametrize("missing", [0.2, 0.95])
def test_order_awkward_names_and_empty_rows_survive(tmp_path, missing):
    data = simulate(30, missing=missing).model.data
    names = ("=1+1", "'=1+1", "NA", "person", "time", "a,b", '"x"', "0007", "7", "../x", "問1", "-5")
    pages = tuple(names[list(data.test.item_page).index(page)] for page in range(len(data.test.pages)))
    test = replace(data.test, items=names, pages=pages, testlets=("NA", "@T", "."))
    data = replace(
        data, test=test, persons=(*data.persons[12:][::-1], *names), response_columns={}, features={}
    )
    data.scores[4], data.scores[:, 2], data.seconds[4], data.seconds[:, 2] = -1, -1, np.nan, np.nan
    assert_same(round_trip(data, ModelSettings(), tmp_path).data, data)
    assert (tmp_path / "data" / "times.csv").exists() == (missing < 0.9)  # sparse data are written long


def test_categories_keep_their_order_and_columns_their_names(tmp_path):
    data = simulate(30).model.data
    data = replace(
        data,
        item_table=pd.DataFrame(
            {"time": np.arange(12) ** 2, "correct": list("ab") * 6, "testlet": ["2", "10", "01"] * 4}
        ),
        person_table=pd.DataFrame(
            {"person": pd.Categorical(list("xyz") * 10, list("zxy")), "n": [0, 1] * 15}
        ),
        response_columns={
            "item": np.random.default_rng(0).choice(np.array(["late", "early"], object), (30, 12))
        },
        categories={"item": ("late", "early")},
    )
    settings = ModelSettings(
        features="~ time + correct + testlet", person_covariates="~ person + C(n)", guess_covariates="~ item"
    )
    again = round_trip(data, settings, tmp_path)
    assert again.person_covariates.names == ("person[T.x]", "person[T.y]", "C(n)[T.1]")
    assert again.guess_covariates.names == ("item[T.early]",)
    assert_same_designs(again, build_model(data, settings))
    np.testing.assert_array_equal(again.data.scores, data.scores)
