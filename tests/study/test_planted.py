import numpy as np
import pytest
from study_factories import guessing_study, replicate, write_study

import irt_rg
from irt_rg.model.thresholds import own_times
from irt_rg.study.planted import plant_guesses

QUIET = {"workers": 1, "figures": False, "quiet": True}


def test_planted_guesses_are_fast_at_chance_and_leave_the_rest_alone():
    data = replicate(guessing_study({"pi": 0.05}, persons=5000)).data
    planted = plant_guesses(data, 0.2, 4, np.random.default_rng(1))
    own, guessed, times = data.test.has_own_page, planted.guessed, own_times(planted.data)
    assert not guessed[:, ~own].any() and not planted.counted[:, ~own].any()
    assert guessed[:, own].mean() == pytest.approx(0.2, abs=4 * np.sqrt(0.16 / 30000))
    assert planted.data.scores[guessed].mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.1875 / 6000))
    assert np.log(times[guessed]).mean() == pytest.approx(np.log(4), abs=0.05)
    np.testing.assert_array_equal(planted.data.scores[~guessed], data.scores[~guessed])
    np.testing.assert_array_equal(times[~guessed], own_times(data)[~guessed])
    doubtful = ~guessed & (times < 5)
    assert doubtful.any() and not planted.counted[doubtful].any()
    assert planted.counted[guessed | (times > 10)].all()


def test_a_study_on_a_users_test_knows_its_data_and_not_their_place(tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    test = irt_rg.generate(guessing_study({"pi": 0}), 1)
    test.responses.iloc[:, :6].to_csv(folder / "responses.csv")
    test.times.iloc[:, :6].to_csv(folder / "times.csv")
    config = {"data": {"responses": "responses.csv", "times": "times.csv"}, "test": {"options": 4}}
    write_study(config, folder / "config.yaml")
    study = {
        "replications": 2,
        "planted": {"config": "config.yaml", "rate": 0.2},
        "models": {"mm-rg": None, "nt10": None, "all": {"method": "fixed", "seconds": 1e6}},
        "sampler": {"min_ess": 50},
    }
    out = tmp_path / "out"
    result = irt_rg.simulate(write_study(study, folder / "study.yaml"), out, **QUIET)
    mean = result.outcomes.set_index(["model", "outcome"])["mean"]
    assert mean["all", "rate_error"] == pytest.approx(1 - mean["all", "true_rate"])
    assert (mean["all", "wrong_flags"], mean["all", "missed_guesses"]) == (mean["all", "false_flags"], 0)
    assert mean["nt10", "rate_error"] == pytest.approx(-mean["nt10", "missed_guesses"])
    assert mean["mm-rg", "wrong_flags"] < mean["nt10", "wrong_flags"]
    assert mean["mm-rg", "verdict: guessing"] == 1
    assert "missed_guesses" in repr(result)

    moved = folder.rename(tmp_path / "moved")
    assert irt_rg.simulate(moved / "study.yaml", out, **QUIET).outcomes.equals(result.outcomes)
    (test.times.iloc[:, :6] + 1).to_csv(moved / "times.csv")
    with pytest.raises(irt_rg.InputError, match=r"the data of `conditions\.base` changed"):
        irt_rg.simulate(moved / "study.yaml", out, **QUIET)
