"""What irt-rg 0.1.0 wrote opens whole and keeps its meaning, and what its manual showed still works."""

import inspect
import json
import shutil
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import yaml

import irt_rg
from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv
from irt_rg.model import parameters as table
from irt_rg.model.likelihood import log_likelihood
from irt_rg.store import netcdf

RELEASED = Path(__file__).with_name("format_1")
MANUAL = yaml.safe_load((RELEASED / "manual.yaml").read_text())


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.mark.parametrize("name", ["native", "jags"])
def test_a_fit_loads_with_its_numbers_and_its_likelihood(name):
    fit, run = irt_rg.load(RELEASED / name), json.loads((RELEASED / name / "run.json").read_text())
    assert (fit.config.model.name, fit.config.sampler.engine) == ("mtm-rg", name)
    for which, keys in {"summary": ["parameter", "label"], "persons": ["person"], "items": ["item"]}.items():
        saved = read_csv(RELEASED / name / f"{which}.csv", keys).set_index(keys).select_dtypes("number")
        found = getattr(fit, which).set_index(keys).loc[saved.index, saved.columns]
        np.testing.assert_allclose(found.to_numpy(float), saved.to_numpy(float), rtol=1e-5)
    assert "mtm-rg" in str(fit)
    assert set(fit.guessing) == {"verdict", "rate", "lower", "upper"} and "guessing" not in run

    states = fit.posterior.chain_states
    means = {key: sum(s[f"sums.{key}"] for s in states) for key in fit.posterior.person_draws}
    means = {key: total / (run["chains"] * run["iterations"]) for key, total in means.items()}
    deviance = -2 * log_likelihood(fit.posterior.model, means | fit.posterior.means())
    assert deviance == pytest.approx(run["dic"]["mean_deviance"] - run["dic"]["p_d"], abs=0.01)


def test_a_fit_reports_and_scores(released):
    irt_rg.report(released / "native", figures=(), quiet=True)
    assert "<h1" in (released / "native" / "report" / "report.html").read_text(encoding="utf-8")
    fit, files = irt_rg.load(released / "native"), ("responses", "times", "persons")
    scored = irt_rg.score(fit, **{name: released / f"native/data/{name}.csv" for name in files}, quiet=True)
    # Both are means of a few hundred draws, so they differ by about a tenth of a posterior SD.
    gap = (scored.persons["theta"] - fit.persons["theta"]) / fit.persons["theta_sd"]
    assert np.sqrt(np.mean(gap**2)) < 0.25


def test_an_extension_burns_in_afresh_and_samples_the_same_posterior(released):
    old = irt_rg.load(released / "native")
    assert not [key for key in old.posterior.chain_states[0] if key.startswith("chain.")]
    old.extend(iterations=400, out=released / "longer", quiet=True)
    new = irt_rg.load(released / "longer")
    assert (new.run["format"], new.run["versions"]["irt-rg"]) == (2, irt_rg.__version__)
    assert new.run["statistics"]["gradients"] > old.run["statistics"]["gradients"]

    for name, before in old.posterior.draws.items():
        kept, added = np.split(new.posterior.draws[name], 2, axis=1)
        np.testing.assert_allclose(kept, before)
        assert not np.allclose(added[:, :5], before[:, :5])
    # The mean of both halves differs from that of the first by 0.71 of the first's Monte Carlo error.
    assert (abs(new.summary["mean"] - old.summary["mean"]) / old.summary["mcse"]).max() < 5 * 0.71
    assert np.mean(abs(new.persons["theta"] - old.persons["theta"]) / old.persons["theta_sd"]) < 0.1
    assert new.persons["effort"].mean() == pytest.approx(old.persons["effort"].mean(), abs=0.005)
    # The feature `tiny` says nothing in its own units, so its effect has the raw prior's SD.
    assert new.posterior.draws["eta"][:, 200:, 2].std() == pytest.approx(10**0.5, rel=0.25)


def test_a_jags_fit_extends_after_being_saved_again(released, jags):
    again = irt_rg.load(irt_rg.load(released / "jags").save(released / "again"))
    longer = again.extend(iterations=30, workers=1, quiet=True)
    np.testing.assert_array_equal(longer.posterior.draws["b"][:, :20], again.posterior.draws["b"])
    assert (longer.run["engine"], longer.run["iterations"]) == ("jags", 30)


def test_a_new_derived_parameter_is_computed_on_loading(monkeypatch):
    known = table.parameters

    def with_another(model):
        derived = replace(known(model)["ratio_gamma"], name="double", derive=lambda v: 2 * v["var_gamma"])
        return known(model) | {"double": derived}

    for module in (table, netcdf, resolve_name("irt_rg.results.summary")):
        monkeypatch.setattr(module, "parameters", with_another)
    means = irt_rg.load(RELEASED / "jags").summary.groupby("parameter")["mean"].sum()
    assert means["double"] == pytest.approx(2 * means["var_gamma"])


def test_a_study_resumes_under_the_defaults_that_it_began_with(released, jags):
    def resume(study=released / "study.yaml"):
        return irt_rg.simulate(study, released / "study", workers=1, figures=False, quiet=True).fits

    saved = {path: path.read_bytes() for path in released.glob("study/fits/*/*/*.npz")}
    fits = resume()
    assert saved == {path: path.read_bytes() for path in saved}
    assert fits.groupby("replication")["version"].unique().map(list).tolist() == [
        ["0.1.0"],
        [irt_rg.__version__],
    ]
    assert set(fits["engine"].dropna()) == {"jags"} and "failed" not in set(fits["status"])
    assert set(fits.query("replication == 2")["data"]) == {"x13dba8e0833a"}  # as 0.1.0 simulated them
    pd.testing.assert_frame_equal(resume(), fits)  # now that the folder has format 2
    with pytest.raises(irt_rg.InputError, match="persons` was 30"):
        resume(yaml.safe_load((released / "study.yaml").read_text()) | {"persons": 31})


@pytest.mark.parametrize("name", MANUAL["python"])
def test_documented_functions_keep_their_arguments(name):
    found, arguments = resolve_name(name), MANUAL["python"][name]
    assert not arguments or set(arguments) <= set(inspect.signature(found).parameters)


@pytest.mark.parametrize("name", MANUAL["results"])
def test_documented_results_keep_their_members(name):
    result = resolve_name(name)
    assert set(MANUAL["results"][name]) <= {*dir(result), *getattr(result, "__dataclass_fields__", ())}


@pytest.mark.parametrize("name", MANUAL["commands"])
def test_documented_commands_keep_their_flags(name):
    flags = {flag for p in main.get_command(None, name).params for flag in (*p.opts, *p.secondary_opts)}
    assert set(MANUAL["commands"][name]) <= flags
