"""What the engine finds: against the model as printed, known parameters and published values."""

import numpy as np
import pytest
from conftest import ROOT
from engines.chains import run_chains, without_persons
from engines.monte_carlo import FALSE_ALARM, assert_same_distribution
from factories import FLAT_PI, LIGHT_TAIL, RAGGED, simulate
from scipy import stats

from irt_rg.config.load import load_config
from irt_rg.data.load import load_dataset
from irt_rg.engines import PAPERS_PRESETS
from irt_rg.model.maths import logit
from irt_rg.model.specification import build_model
from irt_rg.results.diagnostics import mcse

slow = pytest.mark.slow

# From the vignette of the R package eirm, with the signs of difficulties.
VERBAGG = {
    "situother": -1.7437,
    "situself": -0.7158,
    "btypescold": 1.0552,
    "btypeshout": 2.0422,
    "modedo": 0.6716,
}


def real_model(config, **settings):
    config = load_config(ROOT / "configs" / "real" / f"{config}.yaml", {"model": settings})
    return build_model(load_dataset(config), config.model)


@pytest.mark.parametrize(
    ("persons", "layout", "iterations"),
    [(40, [(1,), (1,), (1, 1), (2,)], 4000), pytest.param(100, RAGGED, 8000, marks=slow)],
)
def test_agrees_with_the_model_as_printed(jags, monkeypatch, persons, layout, iterations):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from jags_printed import sample_printed

    model = simulate(persons, layout, missing=0.1, priors=FLAT_PI | LIGHT_TAIL).model
    printed, _ = sample_printed(model, 500, 2 * iterations)
    tuned = run_chains(model, iterations=iterations)
    assert_same_distribution({name: values[None] for name, values in printed.items()}, tuned)


@pytest.mark.parametrize(("persons", "iterations"), [(100, 300), pytest.param(400, 700, marks=slow)])
@pytest.mark.parametrize("name", PAPERS_PRESETS)
def test_recovers_simulated_parameters(jags, name, persons, iterations):
    simulated = simulate(persons, missing=0.1, name=name, features="matrix" if name == "lltm" else None)
    # Without times, JAGS takes about 200 iterations per effective draw of the rates, whose SD is needed here.
    draws = run_chains(simulated.model, iterations=iterations * (20 if name == "no-rt" else 1))
    errors = []
    for parameter, values in without_persons(simulated.model, draws).items():
        # On these scales the posteriors are near normal, so that an error in posterior SDs is a z score.
        scale = logit if parameter == "pi" else np.log if parameter.startswith("var_") else np.asarray
        if parameter not in ("mu_pi", "sd_pi"):  # the true pi were not drawn from their distribution
            values = scale(values[0])
            errors.extend(np.ravel((values.mean(0) - scale(simulated.truth[parameter])) / values.std(0)))
    assert np.abs(errors).max() < stats.norm.isf(FALSE_ALARM / 2 / len(errors))
    assert np.corrcoef(draws["b"][0].mean(0), simulated.truth["b"])[0, 1] > 0.7
    assert np.corrcoef(draws["theta"][0].mean(0), simulated.truth["theta"])[0, 1] > 0.5


def test_lltm_finds_the_published_weights_of_verbal_aggression(jags, real_data):
    model = real_model("verbagg")
    eta = run_chains(model, iterations=400, burn_in=60)["eta"]
    assert mcse(eta).max() < 0.01
    found = dict(zip(model.regressions["b"].design.names, eta[0].mean(axis=0), strict=True))
    assert found == pytest.approx(VERBAGG, abs=0.03)


@pytest.mark.parametrize("name", ["mtm-rg", "tm-rt"])
@pytest.mark.parametrize("config", ["pisa2015_block6", "timss2019"])
def test_runs_on_real_files(jags, real_data, config, name):
    model = real_model(config, name=name)
    draws = run_chains(model, iterations=3, burn_in=3)
    assert all(np.isfinite(values).all() for values in draws.values())
    share_wrong = (model.data.scores == 0).sum(axis=0) / (model.data.scores >= 0).sum(axis=0)
    assert stats.spearmanr(draws["b"][0, -1], share_wrong).statistic > 0.9
