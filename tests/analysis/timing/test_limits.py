from dataclasses import replace

import numpy as np
import pytest
from factories import ROBUST, simulate
from known_posterior import known_posterior, with_data
from scipy.special import ndtr, ndtri

from irt_rg.analysis.timing.limits import EVERYONE, curves_table, limits_table, time_needed, time_on_record
from irt_rg.data.booklets import OWN_SETS, find_booklets, pages_met

SHARES = np.array([0.1, 0.5, 0.9, 0.99])


def needs_of(posterior):
    return time_needed(posterior, find_booklets(pages_met(posterior.model.data)))


def keeping(model, met):
    scores = np.where(met[:, model.test.item_page], model.data.scores, -1).astype(np.int8)
    return with_data(model, scores=scores, seconds=np.where(met, model.data.seconds, np.nan))


def assert_matches(need, minutes):
    """Against simulated persons: within 4 binomial errors of theirs and of the 10,000 or more of ours."""
    finished = (minutes[:, None] <= need.limit_for(SHARES)[0]).mean(axis=0)
    error = np.sqrt(SHARES * (1 - SHARES) * (1 / len(minutes) + 1 / 10_000))
    assert (np.abs(finished - SHARES) < 4 * error).all()


def test_one_page_is_log_normal():
    simulated = simulate(20, [(1,)], truth={"beta": np.log(600), "alpha": 2.0, "var_tau": 0.39})
    [need] = needs_of(known_posterior(simulated.model, simulated.truth))
    assert need.limit_for(SHARES)[0] == pytest.approx(10 * np.exp(0.8 * ndtri(SHARES)), rel=0.01)
    assert need.share_within([5, 30])[0] == pytest.approx(ndtr(np.log([0.5, 3]) / 0.8), abs=0.003)
    assert need.share_within([1e-9, 1e9])[0] == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize(
    "settings", [{}, {"person_covariates": "~ group + age + (1|school)", "time_family": "heavy-tailed"}]
)
def test_it_is_the_time_of_persons_who_never_guess(settings):
    truth = {"var_lambda": 0.5, "effect_tau": [1.0, 0.3]}
    effortful = simulate(20_000, name="tm-rt", truth=truth if settings else {"var_lambda": 0.5}, **settings)
    guessing = replace(
        effortful.model, settings=effortful.model.settings.model_copy(update={"guessing": "item"})
    )
    posterior = known_posterior(guessing, effortful.truth, pi=np.full(12, 0.5), beta0=0.0, alpha0=1.0)
    assert_matches(needs_of(posterior)[0], effortful.model.data.seconds.sum(axis=1) / 60)


def test_each_booklet_has_its_own_pages_and_everyone_is_their_mixture():
    simulated = simulate(15_000, [(1,)] * 9, name="tm-rt")
    met = np.where(np.arange(15_000)[:, None] < 9000, np.arange(9) < 7, np.arange(9) > 5)
    everyone, long, short = needs_of(known_posterior(keeping(simulated.model, met), simulated.truth))
    minutes = (simulated.model.data.seconds * met).sum(axis=1) / 60
    assert (everyone.booklet, long.persons, long.pages, short.pages) == (EVERYONE, 9000, 7, 3)
    for need, rows in ((everyone, slice(None)), (long, slice(9000)), (short, slice(9000, None))):
        assert_matches(need, minutes[rows])


def test_own_item_sets_are_timed_on_their_own_pages():
    simulated = simulate(5000, [(1,)] * 60, name="tm-rt")
    met = np.random.default_rng(0).random((5000, 60)) < 0.25
    [need] = needs_of(known_posterior(keeping(simulated.model, met), simulated.truth))
    assert need.booklet == OWN_SETS
    assert_matches(need, (simulated.model.data.seconds * met).sum(axis=1) / 60)


def test_intervals_hold_the_uncertainty_of_the_parameters_and_no_simulation_noise():
    simulated = simulate(50)
    certain = known_posterior(simulated.model, simulated.truth, 200)
    mean, lower, upper = needs_of(certain)[0].limit_for(SHARES)
    assert lower == pytest.approx(upper)
    shift = np.linspace(-0.1, 0.1, 200)[:, None]
    needs = needs_of(replace(certain, draws=certain.draws | {"beta": certain.draws["beta"] + shift}))
    assert needs[0].limit_for(SHARES)[1:] == pytest.approx(np.outer(np.exp([-0.095, 0.095]), mean), rel=0.01)

    table = limits_table(needs, [mean[2]], [0.9]).set_index("given")
    assert table.loc["minutes", "share_lower"] < 0.9 < table.loc["minutes", "share_upper"]
    assert table.loc["share", "minutes"] == pytest.approx(mean[2], rel=0.01)
    curve = curves_table(needs)["share"]
    assert curve.is_monotonic_increasing and curve.iloc[0] < 0.01 and curve.iloc[-1] > 0.99


def test_the_record_with_rapid_missing_and_timed_out_times_redrawn_gives_the_same():
    simulated = simulate(10_000, missing=0.05, clock=(0.0, 70), **ROBUST)
    posterior = known_posterior(simulated.model, simulated.truth)
    booklets = find_booklets(pages_met(simulated.model.data))
    limits = time_needed(posterior, booklets)[0].limit_for(SHARES)[0]
    filled, raw = (
        time_on_record(posterior, booklets, rapid)[0].share_within(limits)[0] for rapid in (True, False)
    )
    error = np.sqrt(SHARES * (1 - SHARES) * 3 / 10_000)  # the sample's, the bootstrap's and the simulation's
    assert (np.abs(filled - SHARES) < 4 * error).all() and raw[1] > 0.5 + 4 * error[1]
