import io

import numpy as np
import pandas as pd
import pytest
from data_files import read

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.data.export import write_dataset
from irt_rg.data.load import load_dataset, load_new_persons
from irt_rg.errors import InputError

RAW = {
    "responses": "pupil,a,b,c,ta,tp\n1,2,3,1,20000,60000\n2,1,9,4,30000,90000\n",
    "items": "item,correct,time\na,2,ta\nb,3,tp\nc,1,tp\n",
}
READING = {"person": "pupil", "time_unit": "ms", "missing": {"responses": 9}}
MODEL = ModelSettings()


def saved_twice(data, folder):
    """The data of a fit that was rerun from its own folder."""
    for name in ("fit", "rerun"):
        write_dataset(data, MODEL, SamplerSettings(), folder / name)
        data = load_dataset(load_config(folder / name / "config.yaml"))
    return data


@pytest.fixture
def calibration(tmp_path):
    return saved_twice(read(tmp_path, RAW, READING), tmp_path)


def frame(text):
    return pd.read_csv(io.StringIO(text))


def test_original_files_keep_their_keys_codes_and_unit(calibration):
    new = load_new_persons(calibration, MODEL, frame("pupil,c,b,tp\n7,1,9,45000\n8,2,3,50000\n"))
    assert new.test is calibration.test
    assert new.scores.tolist() == [[-1, -1, 1], [-1, 1, 0]]
    np.testing.assert_array_equal(new.seconds, [[np.nan, 45], [np.nan, 50]])
    assert "no responses to 1 item: 'a'" in new.notes[0]


def test_cleaned_files_are_not_scored_twice(calibration, tmp_path):
    folder = tmp_path / "fit" / "data"
    new = load_new_persons(calibration, MODEL, folder / "responses.csv", folder / "times.csv")
    np.testing.assert_array_equal(new.scores, calibration.scores)
    np.testing.assert_array_equal(new.seconds, calibration.seconds)


def test_scores_under_the_original_headers_are_not_taken_for_answers(calibration):
    with pytest.raises(InputError, match="all 0 or 1, like scores"):
        load_new_persons(calibration, MODEL, frame("pupil,a,b,c\n7,1,0,1\n"))


def test_another_time_unit_must_be_stated(calibration):
    seconds = frame("pupil,a,ta\n7,2,25\n")
    with pytest.raises(InputError, match=r"read as milliseconds, the median time is 0.025 s, against 45 s"):
        load_new_persons(calibration, MODEL, seconds)
    assert load_new_persons(calibration, MODEL, seconds, overrides={"time_unit": "s"}).seconds[0, 0] == 25


def test_files_that_fit_both_forms_must_say_which(tmp_path):
    files = {"responses": "person,a,b\n1,2,1\n2,0,0\n", "items": "item,correct\na,2\nb,1\n"}
    calibration, new = read(tmp_path, files), frame("person,a,b\n7,1,0\n")
    with pytest.raises(InputError, match="--form original or --form cleaned"):
        load_new_persons(calibration, MODEL, new)
    assert load_new_persons(calibration, MODEL, new, form="original").scores.tolist() == [[0, 0]]
    assert load_new_persons(calibration, MODEL, new, form="cleaned").scores.tolist() == [[1, 0]]


def test_no_times_is_noted(calibration):
    new = load_new_persons(calibration, MODEL, frame("pupil,a\n7,2\n"))
    assert np.isnan(new.seconds).all()
    assert "scored from their responses alone" in new.notes[-1]


def test_covariates_keep_their_level_for_a_single_person(tmp_path):
    model = {"name": "no-rt", "guess_covariates": "~ trial", "person_covariates": "~ group"}
    text = "id,item,response,trial,group\n1,a,1,1,x\n1,b,0,2,x\n2,b,1,1,7\n2,a,0,2,7\n1,z,1,3,x\n"
    calibration = read(tmp_path, {"responses": text}, {"long": {}}, {"exclude": "z"}, model)
    new = load_new_persons(
        calibration, ModelSettings(**model), frame("id,item,response,trial,group\n5,b,1,4,7\n5,z,1,5,7")
    )
    np.testing.assert_array_equal(new.response_columns["trial"], [[np.nan, 4]])
    assert new.person_table["group"].tolist() == ["7"]


def test_item_columns_under_other_names_stop_but_a_short_booklet_does_not():
    table = pd.DataFrame(np.eye(10, dtype=int)).add_prefix("q")
    calibration = load_dataset(load_config(), {"responses": table})
    settings = ModelSettings(name="rasch")
    renamed = table.rename(columns={f"q{k}": f"item{k}" for k in range(2, 10)})
    with pytest.raises(InputError, match=r"only 2 of the 10 calibrated items have a column, while 'item2'"):
        load_new_persons(calibration, settings, renamed)
    booklet = table[["q0", "q1"]].assign(female=[0, 1] * 5, school="A", age=range(10, 20))
    for responses, overrides in ((booklet, {}), (renamed, {"accept": "unmatched_columns"})):
        assert (
            load_new_persons(calibration, settings, responses, overrides=overrides).scores >= 0
        ).sum() == 20


def timed_test(seed, whole=False):
    rng = np.random.default_rng(seed)
    seconds = rng.lognormal(3, 0.5, (60, 3))
    seconds[:4, 0] = [0.4, 0.7, 1.2, 1.6]
    scores = pd.DataFrame(rng.integers(0, 2, (60, 3)), columns=list("abc"))
    times = pd.DataFrame(np.floor(seconds) if whole else seconds, columns=list("abc"))
    return {
        role: table.rename_axis("person").reset_index()
        for role, table in (("responses", scores), ("times", times))
    }


def test_whole_seconds_are_intervals_though_the_calibration_had_exact_times():
    new = load_new_persons(load_dataset(load_config(), timed_test(1)), MODEL, **timed_test(2, whole=True))
    assert new.clock.step == 1
    assert new.seconds[:4, 0].tolist() == [0.5, 0.5, 1, 1]


@pytest.mark.parametrize(("stated", "limits"), [(None, [60] * 3), (30, [30] * 3), ("none", None)])
def test_new_persons_may_have_their_own_time_limit(stated, limits):
    calibration = load_dataset(load_config({"data": {"time_limit": 60}}), timed_test(1))
    new = load_new_persons(calibration, MODEL, **timed_test(2), overrides={"time_limit": stated})
    np.testing.assert_array_equal(new.clock.limits, limits)
