"""The rendered model compiles for any mix of switches, and its likelihood is the shared one."""

import itertools
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from engines.chains import start_chain
from factories import ALL_KINDS, EVERYTHING, FLAT_PI, GROUPS, RAGGED, ROBUST, simulate

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING
from irt_rg.engines.jags.data import cell_order, halving_contrasts
from irt_rg.engines.jags.forms import sums_out
from irt_rg.engines.jags.render import render_model, render_program
from irt_rg.model.likelihood import (
    behaviour_log_densities,
    log_likelihood,
    propensity,
    shared_time_log_likelihood,
)
from irt_rg.model.maths import logistic
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.population import item_means
from irt_rg.model.specification import build_model


def explained(features, residual):
    return [{}, {features: "matrix"}, {features: "matrix", residual: True}]


GUESSING = [
    {"guessing": "none"},
    *({"guessing": by, "priors": FLAT_PI} for by in ("item", "person")),
    *({"guessing": by} for by in ("item", "person", "both")),
    *({"guessing": by, "guess_covariates": "~ position + length + age"} for by in ("item", "person", "both")),
]
CHOICES = [
    GUESSING,
    [{"times": False}, *explained("time_features", "time_residual")],
    [{"testlets": True}, {"testlets": False}],
    explained("features", "residual"),
    [{"discrimination": True}, *explained("discrimination_features", "discrimination_residual")],
    [{}, {"person_covariates": "~ group + age"}],
]
EVERY_MIX = [{k: v for part in parts for k, v in part.items()} for parts in itertools.product(*CHOICES)]

STEPS, CLOCK = {"steps": [1, 2, 1, 3]}, {"intervals": True, "clock": (5.0, 50)}
SKIPS = {"skips": True, "omits": True}
FURTHER_TERMS = [
    [{"time_family": "heavy-tailed"}],
    [CLOCK],
    [{"rapid": True}, {"rapid": True, "quick_solutions": True}],
    [STEPS],
    [SKIPS, SKIPS | {"omissions": "wrong"}],
    [{"discrimination": "pooled"}],
    [{"priors": {"var_gamma": {"normal_sd": {"sd": 1}}, "var_lambda": {"normal_sd": {"sd": 1}}}}],
    [{"person_covariates": "~ (1|school) + (1|group)"}],
    [{"features": GROUPS["features"], "residual": residual} for residual in (False, True)],
]


def further_mix(seed):
    """One of the mixes above, with each further term or without it."""
    rng = random.Random(seed)
    mix = rng.choice(EVERY_MIX)
    for choices in FURTHER_TERMS:
        term = rng.choice(choices) if rng.random() < 0.5 else {}
        mix = mix | ({} if "discrimination" in term and "discrimination_features" in mix else term)
    return mix


def assert_matches_shared_likelihood(model):
    """JAGS's own deviance, which is given the indicators, against ours at the draw that the chain reports."""
    import pyjags

    chain = start_chain(model, burn_in=2)
    chain.advance(1)
    pyjags.load_module("dic")
    chain._console.setMonitor("deviance", 1, "mean")
    draw = {name: values[0] for name, values in chain.advance(1).items()}

    labels = coordinates(model)
    drawn = {name: p for name, p in parameters(model).items() if not p.derive}
    assert {name: values.shape for name, values in draw.items()} == {
        name: tuple(len(labels[dim]) for dim in p.dims) for name, p in drawn.items()
    }
    deviance = chain._console.dumpMonitors("mean", False)["deviance"].sum()
    # Python's normal tail is an interpolant, good to 2e-7, and its log 2 has single precision.
    is_exact = not model.time_shape and not model.settings.intervals
    expected = expected_log_likelihood(model, draw, chain)
    assert -deviance / 2 == pytest.approx(expected, rel=1e-9, abs=0 if is_exact else 1e-4)
    if model.pools_slopes:
        assert np.log(draw["a"]).mean() == pytest.approx(0)
    for name, effect in model.testlet_effects.items():
        assert np.array_equal(draw[name] != 0, effect.observed)
    for name, regression in model.regressions.items():
        if not regression.residual_sd:
            fitted = item_means(model, draw, name)
            assert fitted == pytest.approx(np.log(draw[name]) if name == "a" else draw[name])


def expected_log_likelihood(model, draw, chain):
    from pyjags.console import DUMP_ALL

    if not model.guesses or sums_out(model):
        return log_likelihood(model, draw)
    nodes = chain._console.dumpState(DUMP_ALL, 1)
    order, n_timed = cell_order(model)
    rate = logistic(propensity(model, draw))[order]
    assert nodes["rate"] == pytest.approx(rate)
    solution, guess = (density[order] for density in behaviour_log_densities(model, draw)[1].values())
    cells = np.logaddexp(solution, guess)
    if n_timed:
        given_guess, given_solution = guess - np.log(rate), solution - np.log1p(-rate)
        cells[:n_timed] = np.where(nodes["guess"], given_guess[:n_timed], given_solution[:n_timed])
    return cells.sum() + shared_time_log_likelihood(model, draw).sum()


def small(layout=RAGGED, **settings):
    return simulate(8, layout, missing=0.3, options=[4, np.inf, 2], **settings).model


@pytest.mark.parametrize("settings", [EVERYTHING, *random.Random(1).sample(EVERY_MIX, 60)])
def test_a_sample_of_mixes_has_the_shared_likelihood(jags, settings):
    assert_matches_shared_likelihood(small(**settings))


@pytest.mark.parametrize("name", ["mtm-rg", "tm-rt"])
@pytest.mark.parametrize("term", [term for choices in FURTHER_TERMS for term in choices], ids=str)
def test_each_further_term_has_the_shared_likelihood(jags, name, term):
    assert_matches_shared_likelihood(small(name=name, **term))


@pytest.mark.parametrize("settings", [ROBUST, ALL_KINDS, *map(further_mix, range(25))])
def test_further_terms_together_have_the_shared_likelihood(jags, settings):
    assert_matches_shared_likelihood(small(**settings))


@pytest.mark.parametrize("name", ["mtm-rg", "tm-rt", "robust-rg"])
def test_omissions_scored_wrong_without_skips(jags, name):
    data = small(**SKIPS).data
    assert data.omitted.any()
    settings = small(name=name, omissions="wrong", skips=False).settings
    assert_matches_shared_likelihood(build_model(data, settings))


@pytest.mark.parametrize("name", ["effort-moderated", "effort-filtered"])
def test_scoring_by_a_threshold(jags, name):
    model = build_model(small().data, ModelSettings(name=name, threshold=5))
    assert (model.data.scores != model.recorded.scores).any()
    assert_matches_shared_likelihood(model)


@pytest.mark.parametrize("size", [2, 3, 7, 8, 100])
def test_contrasts_centre_the_slopes_and_touch_few(size):
    weight, place = halving_contrasts(size)
    contrasts = np.zeros((size, size - 1))
    np.add.at(contrasts, (np.arange(size)[:, None], place), weight)
    assert contrasts @ contrasts.T == pytest.approx(np.eye(size) - 1 / size)
    assert place.shape[1] == np.ceil(np.log2(size))


@pytest.mark.slow
def test_many_mixes_of_further_terms_have_the_shared_likelihood(jags):
    for seed in range(25, 400):
        assert_matches_shared_likelihood(small(**further_mix(seed)))


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_every_mix_has_the_shared_likelihood(jags, part):
    for settings in EVERY_MIX[part::4]:
        assert_matches_shared_likelihood(small(**settings))


BY_GUESSING = {by: {"guessing": by} for by in ("none", "item", "person", "both")}
KINDS = BY_GUESSING | {"robust": ROBUST | STEPS | SKIPS | CLOCK}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "layout",
    [[(1,)] * 3, [(2,), (3,)], [(4,)], [(1, 1, 1)], [(2, 2)], [(2,), (1,)], [(1,)]],
    ids=str,
)
def test_any_layout(jags, layout, kind):
    assert_matches_shared_likelihood(small(layout, **KINDS[kind]))


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_and_extremes_in_the_data(jags, kind):
    model = small(**KINDS[kind])
    scores, seconds = model.data.scores.copy(), model.data.seconds.copy()
    scores[:, 0], scores[:, 6], scores[:, 7] = 1, 1, 0  # items that everyone, or nobody, gets right
    scores[:, 3:6], seconds[:, 3:6] = MISSING, np.nan  # a testlet that nobody met
    scores[-1], seconds[-1] = MISSING, np.nan  # a person with no answers
    omitted = None if model.data.omitted is None else model.data.omitted & (scores == MISSING)
    for times in (seconds, np.full_like(seconds, np.nan)):
        data = replace(model.data, scores=scores, seconds=times, omitted=omitted)
        assert_matches_shared_likelihood(build_model(data, model.settings))


@pytest.mark.parametrize("columns", [["length"], ["intercept"]])
def test_one_feature_with_or_without_a_constant(jags, columns):
    model = small(features="matrix", time_features="matrix", intercept=False, person_covariates="~ age")
    features = {name: table[columns] for name, table in model.data.features.items()}
    assert_matches_shared_likelihood(build_model(replace(model.data, features=features), model.settings))


def test_only_observations_enter_the_graph():
    model = small()
    data = render_program(model).data
    assert np.isfinite(data["y"][int(data["first_scored"][0]) - 1 :]).all()
    assert np.isfinite(data["y"]).sum() == (model.data.scores != MISSING).sum()
    assert len(data["log_time"]) == np.isfinite(model.data.seconds).sum()


def test_names_stay_out_of_the_code():
    model = small(**EVERYTHING)
    names = {label for dim, labels in coordinates(model).items() if dim != "person" for label in labels}
    assert not names & set(re.findall(r"\w+", re.sub("#.*", "", render_model(model))))
    renamed = replace(model.test, items=tuple(f"}} {item} ~" for item in model.test.items))
    assert render_model(build_model(replace(model.data, test=renamed), model.settings)) == render_model(model)


def test_extreme_prior_settings_are_numbers_to_jags(jags):
    priors = {"b": {"normal": {"mean": -1e-7, "sd": 1e9}}, "beta": {"normal": {"mean": -1, "variance": 1e6}}}
    assert_matches_shared_likelihood(small(priors=priors))
