"""A user's own generator, method and outcome."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.random import normal
from scipy.stats import norm
from study_factories import LLTM, guessing_study, quick_study, write_study

import irt_rg
from irt_rg.config.study import load_study
from irt_rg.config.study_functions import Function, load_functions
from irt_rg.study.task import Task, run_task

QUIET = {"workers": 1, "figures": False, "quiet": True}
B = np.array([-1.0, 0.0, 1.0])


def rasch(rng, persons=80):
    theta = rng.normal(size=persons)
    right = rng.logistic(size=(persons, 3)) < theta[:, None] - B
    return irt_rg.Simulated(pd.DataFrame(right.astype(int), columns=[*"xyz"]), truth={"b": B, "theta": theta})


def oracle(data, rng, shift=0.0):
    """In another order than the data's, which the labels must put right."""
    b, theta = data.truth["b"][::-1] + shift, data.truth["theta"][::-1]
    return {"b": b, "b_lower": b - 1, "b_upper": b + 1, "theta": theta}


def record(study, model):
    return run_task(Task.of(load_study(study), "base", 1, model))


def own_study(**changes):
    return {"replications": 1, "generator": rasch, "models": [oracle]} | changes


def test_own_functions_get_the_studys_tables_and_a_raise_is_one_failure(tmp_path):
    def worst(data, estimates):
        return (estimates["b"] - data.truth["b"]).abs().max()

    def fragile(data, rng):
        return {"rate": 1 / int(rng.random() < 0.5)}

    models = {"far": {"method": "oracle", "arguments": {"shift": "2.0e0"}}, "oracle": None, "fragile": None}
    study = own_study(
        replications=8, models=models, factors={"arguments.persons": [20, 30]}, outcomes=["worst"]
    )
    result = irt_rg.simulate(study, tmp_path / "out", functions=[oracle, worst, fragile], **QUIET)
    assert result.families["bias"].tolist() == pytest.approx([2, 0, 2, 0])
    assert result.families["coverage"].tolist() == [0, 1, 0, 1]
    assert result.outcomes["mean"].tolist() == pytest.approx([2, 0, 2, 0])
    assert result.persons["rmse"].max() == 0
    errors = result.fits.query("model == 'fragile'")["error"].str.replace(r"\d+", "N", regex=True)
    assert set(errors) == {
        "`fragile` raised ZeroDivisionError: division by zero (line N, in fragile)",
        "`worst` raised KeyError: 'b' (line N, in worst)",
    }
    mended = {"oracle": oracle, "worst": worst, "fragile": oracle}
    assert irt_rg.simulate(study, result.folder, functions=mended, **QUIET).converged
    with pytest.raises(irt_rg.InputError, match=r"the source of `outcomes\.worst` changed"):
        irt_rg.simulate(study, result.folder, functions=mended | {"worst": lambda *_: 0}, **QUIET)


def test_altered_data_keep_their_truth_on_the_fitted_scale():
    design = guessing_study({"var_theta": 4}, groups=["a", "b"])

    def altered(rng):
        data = irt_rg.generate(design, 1)
        data.responses, data.times = data.responses[::-2], data.times[::-2]
        data.truth["mine"] = 7
        return data

    sampler = {"iterations": 10, "burn_in": 10}
    models = {"mtm-rg": {"discrimination": True}}
    found = record(own_study(generator=altered, models=models, sampler=sampler), "mtm-rg")
    assert "error" not in found.facts, found.facts
    data = irt_rg.generate(design, 1)
    np.testing.assert_allclose(
        found.tables["estimates"].query("parameter == 'b'")["true"], data.truth["b"] / 2
    )
    np.testing.assert_allclose(
        found.tables["persons"]["theta_true"], data.truth["theta"][::-2] / 2, rtol=1e-6
    )
    assert found.tables["persons"]["group"].tolist() == ["b"] * 50 + ["a"] * 50
    assert found.facts["outcomes"]["true_rate"] == data.guessed.iloc[::-2, :6].mean(axis=None)


def test_an_outcome_sees_a_built_in_methods_estimates_and_may_use_the_global_generator():
    def outcome(data, estimates):
        return {"se": estimates["eta_se"]["length"], "luck": np.random.random(), "none": None}  # noqa: NPY002

    first, second = (record(quick_study(outcomes=[outcome]), "ml") for _ in range(2))
    assert first.facts["outcomes"] == second.facts["outcomes"]
    assert first.facts["outcomes"]["se"] == first.tables["estimates"].set_index("label")["se"]["length"]


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (None, "not a dict"),
        ({"b": pd.Series([0, 0, 0])}, "has the labels '0', '1', '2'"),
        ({"b": [0, 0]}, "has the shape (2,)"),
        ({"theta": pd.Series({"nobody": 0})}, "not among the persons"),
        ({"guessed": np.full((80, 3), 2)}, "from 0 to 1"),
    ],
)
def test_estimates_that_match_nothing_are_a_failure(found, message):
    assert message in record(own_study(models={"m": {"method": lambda *_: found}}), "m").facts["error"]


SOURCE = """
import numpy as np
import own_helpers
LIMIT = {"seconds": 3, "items": {"a", "b", "c"}}
TABLE = np.arange(5000.0)
class Rule:
    def cut(self): return 0.5
def inner(x): return x * 2
def other(): return 1
def method(data, rng, power=1):
    return [inner(LIMIT["seconds"]) + TABLE[k] + Rule().cut() + own_helpers.K for k in (1, 2)]
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        *(
            (old, new, True)
            for old, new in [("* 2", "+ 2"), (": 3", ": 4"), ("5000", "5001"), ("0.5", "0.6")]
        ),
        *((old, new, True) for old, new in [("power=1", "power=2"), ("K = 1", "K = 2")]),
        ("return 1", "return 2", False),
        ("def inner", "# A remark\n\ndef inner", False),
    ],
)
def test_a_change_counts_wherever_the_function_uses_it(tmp_path, old, new, matters):
    def source(change):
        (tmp_path / "own.py").write_text(change(SOURCE))
        (tmp_path / "own_helpers.py").write_text(change("K = 1"))
        try:
            function = Function.of("method", load_functions(tmp_path / "own.py")["method"])
        finally:
            sys.modules.pop("own_helpers")
        assert len(function(None, None)) == 2  # though its helpers can no longer be imported
        return function.source

    assert (source(str) != source(lambda text: text.replace(old, new))) == matters


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"generator": "os.getcwd"}, "no function 'os.getcwd'. Name the Python file"),
        ({"generator": {"name": "f", "source": "", "_pickled": "x"}}, "there is no function"),
        ({"generator": "rasch", "arguments": {"person": 3}}, "calls `rasch(rng, person=...)`"),
        ({"generator": "rasch", "persons": 10}, "`persons` cannot go with `generator`"),
        ({"generator": "rasch", "models": {"m": {"method": "mll", **LLTM}}}, "Did you mean 'ml'"),
    ],
)
def test_a_file_names_only_the_functions_that_were_given(tmp_path, changes, message):
    path = write_study({"replications": 1, "models": ["nt10"]} | changes, tmp_path / "study.yaml")
    with pytest.raises(irt_rg.InputError, match=re.escape(message)):
        load_study(path, functions=[rasch])


def test_no_random_state_is_frozen_into_a_function():
    def luck(data, estimates):
        return {"scipy": norm.rvs(), "numpy": normal()}  # noqa: NPY002

    study = load_study(own_study(outcomes=[luck]))
    first, second, again = (
        run_task(Task.of(study, "base", n, "oracle")).facts["outcomes"] for n in (1, 2, 1)
    )
    assert first == again
    assert first["scipy"] != second["scipy"] and first["numpy"] != second["numpy"]
    assert load_study(own_study(outcomes=[luck])).outcomes[0].source == study.outcomes[0].source
    outside = np.random.default_rng(1)
    with pytest.raises(irt_rg.InputError, match="Draw from its `rng`"):
        load_study(own_study(generator=lambda rng: rasch(outside)))
