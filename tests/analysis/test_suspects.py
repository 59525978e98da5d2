"""`check` and `fit` screen alike: some faults stop a fit, and the rest are among its warnings."""

import re

import numpy as np
import pandas as pd
import pytest

import irt_rg
from irt_rg.errors import InputError

ITEMS = [f"q{n}" for n in range(1, 13)]


def tables(seed=0, persons=500):
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=(persons, 1))
    scores = (rng.logistic(size=(persons, 12)) < ability - np.linspace(-1.5, 1.5, 12)).astype(float)
    return scores, rng.lognormal(3 + rng.normal(0, 0.3, (persons, 1)), 0.5, scores.shape).round(2)


def inputs(scores, seconds, **data):
    frames = {"responses": scores, "times": seconds}
    frames = {role: pd.DataFrame(grid, columns=ITEMS).rename_axis("id") for role, grid in frames.items()}
    return {"config": {"data": {"time_unit": "s"} | data}, "options": 4, **frames}


def damaged(statement, seed=0, **data):
    scores, seconds = tables(seed)
    exec(statement, {"scores": scores, "seconds": seconds, "np": np})
    return inputs(scores, seconds, **data)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "harmless",
    [
        "pass",
        "seconds[:] = seconds.round()",
        "seconds[:60] = np.nan",
        "seconds[::3, 9:] = 0",
        "scores[:, :4] += scores[:, 4:8]",
    ],
)
def test_sound_data_are_not_suspect(harmless, seed):
    result = irt_rg.check(**damaged(harmless, seed, partial_credit=True))
    assert (result.warnings, result.refusal) == ([], None)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("scores[:, 3] = 1 - scores[:, 3]", "Abler persons do worse on 'q4'"),
        ("scores[:, 3] = np.arange(500) % 10 == 0", "below chance on 'q4'"),
        ("seconds[5] = seconds[9]", "The persons '5', '9' have the very times"),
        ("scores[:, 1] = scores[:, 0]", "'q1', 'q2' have the same scores"),
        ("scores[:90, 0], seconds[:90, 0] = 0, np.nan", "as with time-outs"),
    ],
)
def test_a_fault_is_pointed_out(damage, finding):
    result = irt_rg.check(**damaged(damage))
    assert finding in "\n".join(result.warnings)
    assert result.refusal is None


@pytest.mark.parametrize(
    ("damage", "finding", "name"),
    [
        ("seconds[:] = seconds.sum(axis=1, keepdims=True)", "their total for the test", "total_times"),
        ("seconds[:] = seconds.cumsum(axis=1)", "like a running clock", "total_times"),
        ("seconds *= 1000", "suggests another unit", "time_unit"),
        ("seconds /= 1000", "suggests another unit", "time_unit"),
        ("seconds[:9, 2] = 99999", "The time 99999 occurs", "time_codes"),
        ("seconds[:90, 2] = 99", "The time 99 occurs", "time_codes"),
        ("seconds[:, 1] = seconds[:, 0]", "The times of 'q2' repeat", "repeated_times"),
        (
            "scores[:40], seconds[:40] = 0, np.nan",
            "40 persons have only scores of 0 and no times",
            "absentees",
        ),
        ("scores[:150] = 0", "far more than have one or two right", "absentees"),
        ("scores[:150, 8:] = seconds[:150, 8:] = 0", "600 scores of 0 have no time", "unreached"),
    ],
)
def test_a_fault_stops_fit_and_check_unless_it_is_accepted(damage, finding, name):
    with pytest.raises(InputError, match=f"{finding}.*{re.escape(f'`data.accept: [{name}]`')}") as stop:
        irt_rg.fit(**damaged(damage))
    assert irt_rg.check(**damaged(damage)).refusal == str(stop.value)
    accepted = irt_rg.check(**damaged(damage, accept=name))
    assert accepted.refusal is None
    assert finding in "\n".join(accepted.warnings)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("np.minimum(seconds, 35, out=seconds)", "takes them as exact"),
        ("scores[:50, 0], seconds[:50, 0] = 1, np.linspace(1, 2, 50)", "many fast answers are not guesses"),
    ],
)
def test_what_the_default_model_allows_for_is_suspect_under_a_papers(damage, finding):
    assert finding in "\n".join(irt_rg.check(**damaged(damage), model="mm-rg").warnings)
    assert irt_rg.check(**damaged(damage)).warnings == []


def test_faults_of_the_times_do_not_stop_a_model_without_them():
    assert irt_rg.check(**damaged("seconds *= 1000"), model="rasch").refusal is None


def test_untimed_zeros_can_count_as_not_reached():
    damage = "scores[:150, 8:] = seconds[:150, 8:] = scores[:20] = seconds[:20] = 0"
    result = irt_rg.check(**damaged(damage, untimed_zeros="not_reached"))
    assert result.refusal is None
    assert result.data.not_reached.sum() == (result.data.scores < 0).sum() == 20 * 12 + 130 * 4


def test_a_column_unlike_the_items_is_pointed_out():
    frame = pd.DataFrame(tables()[0], columns=ITEMS).assign(female=np.arange(500) % 2)
    assert "'female' is not numbered like the others" in str(irt_rg.check(responses=frame))
    assert "female' is" not in str(irt_rg.check({"data": {"covariates": "female"}}, responses=frame))


@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
def test_a_fit_keeps_the_warnings_and_its_folder_needs_no_second_acceptance(tmp_path):
    given = damaged(
        "scores[:, 3] = 1 - scores[:, 3]; scores[:40], seconds[:40] = 0, np.nan", accept="absentees"
    )
    short = {"engine": "native", "chains": 2, "workers": 1, "burn_in": 20, "iterations": 20}
    fit = irt_rg.fit(**given, model="rasch", out=tmp_path / "fit", quiet=True, **short)
    assert "Abler persons do worse on 'q4'" in " ".join(str(fit).split())
    assert irt_rg.check(tmp_path / "fit" / "config.yaml").refusal is None
