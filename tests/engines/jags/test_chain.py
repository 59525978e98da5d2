import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from engines.chains import start_chain
from factories import ALL_KINDS, EVERYTHING, ROBUST, simulate

from irt_rg.engines.jags import chain as jags_chain
from irt_rg.engines.jags.forms import seconds_per_iteration
from irt_rg.engines.jags.render import render_program
from irt_rg.engines.sampling.state import read_state, write_state
from irt_rg.errors import RunError


@pytest.fixture(scope="module", params=[{}, EVERYTHING, ALL_KINDS], ids=["mtm-rg", "everything", "all kinds"])
def model(jags, request):
    return simulate(10, missing=0.2, **request.param).model


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def test_draws_depend_on_the_seed_and_not_on_the_batches(model):
    whole = start_chain(model, burn_in=60).advance(6)
    chain = pickle.loads(pickle.dumps(jags_chain.prepare(model)))(np.random.SeedSequence(1), 60)
    chain.burn_in(25)
    chain.save()
    chain.burn_in(35)
    parts = [chain.advance(1), chain.advance(5)]
    assert same(whole, {name: np.concatenate([part[name] for part in parts]) for name in whole})
    assert not np.isin(start_chain(model, seed=2, burn_in=60).advance(6)["b"], whole["b"]).any()


def test_a_restored_chain_has_the_saved_state_and_generator(model, tmp_path):
    chain = start_chain(model)
    chain.advance(3)
    write_state(chain.save(), tmp_path / "state")
    state = read_state(tmp_path / "state")
    restored = [start_chain(model, seed=seed) for seed in (2, 3)]
    for each in restored:
        each.restore(state)
    assert ".RNG.state" in state
    assert same(restored[0].save(), state)
    assert same(restored[0].advance(3), restored[1].advance(3))


def test_no_draw_is_kept_while_the_samplers_adapt(model):
    chain = start_chain(model, burn_in=3)
    assert chain._console.isAdapting()
    chain.advance(2)
    assert not chain._console.isAdapting()
    assert chain._console.iter() == 5


def test_jags_says_nothing(model, capfd, recwarn):
    start_chain(model, burn_in=2).advance(2)
    assert capfd.readouterr() == ("", "")
    assert not recwarn


def test_a_failure_in_jags_is_a_plain_message(jags):
    model = simulate(10).model
    program = render_program(model)
    impossible = replace(program, data=program.data | {"y": program.data["y"] + 2})
    with pytest.raises(RunError, match="--engine native") as error:
        jags_chain.JagsChain(model, impossible, np.random.SeedSequence(1), 1).burn_in(1)
    assert "node" not in str(error.value).lower()


def test_without_pyjags_the_native_engine_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyjags", None)
    with pytest.raises(RunError, match="--engine native"):
        jags_chain.prepare(simulate(5).model)


def test_rendering_and_forecasting_need_no_pyjags():
    script = "import sys, irt_rg.api.render, irt_rg.engines.jags.forms; sys.exit('pyjags' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_forecast_follows_the_observations_and_the_model():
    def forecast(persons, **settings):
        return seconds_per_iteration(simulate(persons, **settings).model)

    assert forecast(400) == pytest.approx(4 * forecast(100))
    assert forecast(400, missing=0.5) < 0.7 * forecast(400)
    assert (
        forecast(100, name="rasch")
        < forecast(100, name="tm-rt")
        < forecast(100)
        < forecast(100, **EVERYTHING)
        < forecast(100, **ROBUST)
        < forecast(100, **ALL_KINDS)
    )
