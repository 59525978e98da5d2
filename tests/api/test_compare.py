import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import ROOT

import irt_rg
from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv

DEMO = ROOT / "configs" / "demo.yaml"
EXAMPLE = DEMO.parent / "example"
QUICK = {"draws": 100, "quiet": True}

pytestmark = pytest.mark.filterwarnings("ignore::irt_rg.ConvergenceWarning")


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    out = tmp_path_factory.mktemp("compare") / "fits"
    return irt_rg.fit(DEMO, model=["tm-rt", "mtm-rg", "rasch"], engine="native", out=out, quiet=True)


@pytest.fixture(scope="module")
def comparison(fits):
    return irt_rg.compare(fits, **QUICK)


def test_the_generating_model_wins_and_one_without_times_is_not_ranked(fits, comparison):
    models = comparison.models.set_index("model")
    assert list(models.index) == ["mtm-rg", "tm-rt", "rasch"]
    assert list(models["rank"][:2]) == [1, 2]
    assert models.loc["rasch", ["rank", "elpd_diff", "elpd_diff_se", "dic_diff"]].isna().all()
    assert models["dic"].to_dict() == {name: fit.run["dic"]["dic"] for name, fit in fits.items()}
    elpd = comparison.loo.pivot(index="person", columns="model", values="elpd")
    gap = elpd["tm-rt"] - elpd["mtm-rg"]
    assert models["elpd_diff"]["tm-rt"] == pytest.approx(gap.sum())
    assert models["elpd_diff_se"]["tm-rt"] == pytest.approx(gap.std() * np.sqrt(300))
    text = " ".join(str(comparison).split())
    assert "LOO prefers 'mtm-rg' to 'tm-rt'" in text
    assert "Cannot rank 'mtm-rg', 'tm-rt' against 'rasch': one models the times" in text


def test_estimates_are_set_against_the_first_fit_even_when_unranked(fits, comparison):
    differences = comparison.differences.set_index(["model", "parameter"])
    theta = fits["rasch"].persons["theta"] - fits["tm-rt"].persons["theta"]
    assert differences.loc[("rasch", "theta"), ["n", "min", "max"]].tolist() == [
        300,
        theta.min(),
        theta.max(),
    ]
    b = {name: fit.summary.query("parameter == 'b'")["mean"].mean() for name, fit in fits.items()}
    assert differences["mean"]["mtm-rg", "b"] == pytest.approx(b["mtm-rg"] - b["tm-rt"])
    assert ("rasch", "tau") not in differences.index


def test_arviz_takes_a_branch_of_the_datatree(comparison):
    import arviz as az

    row = comparison.models.iloc[0]
    assert abs(az.loo(comparison.datatree["mtm-rg"]).elpd - row["elpd_loo"]) < row["elpd_mcse"]


def test_the_command_reads_a_folder_of_fits_and_writes_the_same_numbers(fits, comparison, tmp_path):
    arguments = [
        "compare",
        str(fits["rasch"].folder.parent),
        "--draws",
        "100",
        "--out",
        str(tmp_path / "out"),
    ]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    saved = read_csv(tmp_path / "out" / "models.csv")
    np.testing.assert_allclose(saved["elpd_loo"], comparison.models["elpd_loo"], atol=0.01)
    assert read_csv(tmp_path / "out" / "loo.csv", ["person"])["person"][0] == "0001"
    assert {"items.png", "items.pdf", "persons.png", "summary.txt"} <= {
        p.name for p in (tmp_path / "out").iterdir()
    }
    assert CliRunner().invoke(main, arguments).exit_code == 2


def test_other_data_are_not_ranked_and_an_unconverged_fit_is_flagged(fits, tmp_path):
    scores = pd.read_csv(EXAMPLE / "responses.csv", dtype=str).iloc[:50]
    scores.columns = [scores.columns[0], *(f"$\\bad{{{name}$" for name in scores.columns[1:])]
    scores.iloc[:, 0] = "=" + scores.iloc[:, 0]
    short = irt_rg.fit(responses=scores, model="rasch", engine="native", iterations=10, chains=2, quiet=True)
    with pytest.warns(irt_rg.ConvergenceWarning, match="'rasch'"):
        result = irt_rg.compare(fits["rasch"], short, out=tmp_path / "out", **QUICK)
    assert result.models["rank"].isna().all()
    assert str(result).startswith("NOT CONVERGED: 'rasch'")
    assert "different data" in " ".join(str(result).split())
    assert "'=0001" in (tmp_path / "out" / "loo.csv").read_text()


def test_a_jags_fit_and_a_native_one_of_the_same_model_are_not_separated(jags):
    scores = pd.read_csv(EXAMPLE / "responses.csv", dtype=str).iloc[:100]
    both = {
        engine: irt_rg.fit(
            responses=rows, model="rasch", engine=engine, iterations=300, workers=1, quiet=True
        )
        for engine, rows in (("jags", scores), ("native", scores[::-1]))
    }
    result = irt_rg.compare(both, quiet=True)
    assert "LOO does not separate" in str(result)
    assert -result.models["elpd_diff"][1] < 4 * result.models["elpd_diff_mcse"][1]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((), {}, "give the fits"),
        ((3,), {}, "not int"),
        ((ROOT / "docs",), {}, "not a fit"),
        ((), {"draw": 5}, "draws"),
    ],
)
def test_bad_input_is_refused(arguments, settings, message):
    with pytest.raises(irt_rg.InputError, match=message):
        irt_rg.compare(*arguments, **settings)


def test_rates_that_mean_different_things_are_told_apart(fits, comparison):
    both = irt_rg.fit(DEMO, guessing="both", engine="native", burn_in=100, iterations=60, quiet=True)
    text = " ".join(str(irt_rg.compare(both, both, fits["mtm-rg"], **QUICK)).split())
    assert "person pi 300" in text and "not a mean rate" in text
    assert "not a mean rate" not in " ".join(str(comparison).split())
