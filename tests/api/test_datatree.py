from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import irt_rg
from irt_rg.api import datatree

EXAMPLE = Path(__file__).parents[2] / "configs" / "example"


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    tables = {name: pd.read_csv(EXAMPLE / f"{name}.csv").head(120) for name in ("responses", "times")}
    for table in tables.values():
        table.loc[3, table.columns[1:]] = np.nan
    settings = {"engine": "native", "chains": 2, "iterations": 200, "max_psrf": 9, "quiet": True}
    fit = irt_rg.fit(**tables, items=EXAMPLE / "items.csv", **settings)
    return irt_rg.load(fit.save(tmp_path_factory.mktemp("fit") / "fit"))


def test_nothing_is_computed_until_it_is_used(fit, monkeypatch):
    for name in ("_log_likelihood", "_replicates"):
        monkeypatch.setattr(datatree, name, lambda *_: 1 / 0)
    tree = datatree.full_datatree(fit.posterior)
    assert "log_likelihood" in repr(tree) and len(az.summary(tree, var_names="rho")) == 1
    with pytest.raises(ZeroDivisionError):
        tree["log_likelihood"]["data"].to_numpy()


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_gives_the_loo_of_compare(fit):
    ours = irt_rg.compare({"a": fit, "b": fit}, quiet=True).models.iloc[0]
    theirs = az.loo(fit.datatree)
    assert theirs.n_data_points == 119
    assert theirs.elpd == pytest.approx(ours["elpd_loo"], abs=4 * ours["elpd_mcse"])


def test_arviz_draws_a_predictive_check(fit):
    tree = fit.datatree
    assert az.plot_ppc_dist(tree, backend="matplotlib").viz["figure"].item().axes
    plt.close("all")
    for name in ("total_score", "total_minutes"):  # the example is simulated from the model
        medians = tree["posterior_predictive"][name].median("person")
        assert medians.min() <= tree["observed_data"][name].median() <= medians.max()


def test_arviz_draws_the_energy(fit):
    assert az.plot_energy(fit.datatree, backend="matplotlib").viz["figure"].item().axes
    plt.close("all")
    assert fit.extend(iterations=210, quiet=True).datatree["sample_stats"]["energy"].shape == (2, 210)
