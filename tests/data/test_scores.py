"""Partial credit, and the kinds of missing response."""

import io

import numpy as np
import pandas as pd
import pytest
from data_files import read, round_trip

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.data.load import load_dataset, load_new_persons
from irt_rg.errors import InputError

PARTIAL = {"partial_credit": True}
SCORES = "id,a,b,c\n1,0,0,0\n2,1,1,3\n3,1,2,2\n4,,2,0\n"


def new_persons(calibration, text, **given):
    return load_new_persons(calibration, ModelSettings(name="rasch"), pd.read_csv(io.StringIO(text)), **given)


def test_scores_close_their_gaps_and_only_an_items_own_options_hold(tmp_path):
    files = {"responses": SCORES, "items": "item,options\na,\nb,\nc,6\n"}
    data = round_trip(read(tmp_path, files, PARTIAL, {"options": 4}), tmp_path)
    assert data.scores.tolist() == [[0, 0, 0], [1, 1, 2], [1, 2, 1], [-1, 2, 0]]
    assert (data.test.max_score.tolist(), data.test.options.tolist()) == ([1, 2, 2], [4, np.inf, 6])
    assert "Some scores of 'c' never occur" in " ".join(data.notes)


def test_stated_scores_are_kept(tmp_path):
    files = {"responses": SCORES, "items": "item,scores\na,\nb,\nc,0 1 2 3 4\n"}
    data = round_trip(read(tmp_path, files, PARTIAL), tmp_path)
    assert (data.scores[:, 2].tolist(), data.test.max_score[2]) == ([0, 3, 2, 0], 4)


def test_new_persons_are_scored_on_the_calibrations_steps(tmp_path):
    calibration = read(tmp_path, {"responses": SCORES}, PARTIAL)
    new = new_persons(calibration, "id,b,c\n8,2,3\n9,2,1\n")
    assert (new.scores.tolist(), new.test) == ([[-1, 2, 2], [-1, 2, 0]], calibration.test)
    assert new_persons(calibration, "person,c\n8,2\n", form="cleaned").scores[0, 2] == 2
    with pytest.raises(InputError, match="'4' is out of line with the scores of 'c'"):
        new_persons(calibration, "id,c\n8,4\n")


def test_codes_for_partial_credit(tmp_path):
    responses = "id,a,b\n1,20,10\n2,11,79\n3,10,10\n4,79,70\n"
    by_item = {"responses": responses, "items": "item,correct,partial\na,20,10 11\nb,10,\n"}
    for data in (
        read(tmp_path, by_item, PARTIAL),
        read(tmp_path, by_item | {"items": "item,correct\na,20\nb,10\n"}, PARTIAL | {"partial": [10, 11]}),
    ):
        assert data.scores.T.tolist() == [[2, 1, 1, 0], [1, 0, 1, 0]]
    assert "count only with `data.partial_credit: true`" in " ".join(read(tmp_path, by_item).notes)


@pytest.mark.parametrize(
    ("responses", "data", "message"),
    [
        (SCORES, {}, "set `data.partial_credit: true`"),
        (SCORES + "5,9,0,0\n", PARTIAL, "row 6, column 'a': '9' is out of line"),
        (SCORES + "5,99,0,0\n", PARTIAL, "'99' is not a whole-number score"),
        (SCORES + "5,0.5,0,0\n", PARTIAL, "'0.5' is not a whole-number score"),
        (SCORES, PARTIAL | {"correct": 2}, "'3' is not a whole-number score from 0 to '2'"),
    ],
)
def test_what_is_no_score_is_refused(tmp_path, responses, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"responses": responses}, data)


def test_a_key_does_not_score_an_undeclared_missing_code(tmp_path):
    files = {"responses": "id,a,b,c\n1,2,9,1\n2,9,2,4\n3,1,3,9\n4,2,2,2\n"}
    with pytest.raises(InputError, match="'9' would score 0 on many items"):
        read(tmp_path, files, {"correct": 2})
    assert read(tmp_path, files, {"correct": 2, "omitted": 9}).omitted.sum() == 3
    assert (read(tmp_path, files, {"correct": 2, "accept": "answer_codes"}).scores == 0).sum() == 7
    with pytest.raises(InputError, match="row 6, column 'id': 'Total' is no person"):
        read(tmp_path, {"responses": files["responses"] + "Total,2,2,1\n"}, {"correct": 2, "omitted": 9})


@pytest.mark.parametrize("covariate", [False, True])
def test_omitted_not_reached_and_not_given(tmp_path, covariate):
    files = {
        "responses": "id,a,b,c,d,n\n1,1,,0,,1\n2,9,9,7,7,2\n3,,7,,,3\n4,0,1,1,0,4\n",
        "times": "id,a,b,P\n1,20,2,31\n2,,5,40\n3,,12,\n4,21,22,23\n",
        "items": "item,time\na,\nb,\nc,P\nd,P\n",
    }
    test = {"patterns": {"covariates": {"x": "x{item}"}}} if covariate else {}
    if covariate:  # which makes the folder's copy a long file
        header, *rows = files["responses"].splitlines()
        files["responses"] = "\n".join([header + ",xa,xb,xc,xd", *(row + ",1,2,3,5" for row in rows)])
        test["position"] = "x"
    data = round_trip(read(tmp_path, files, {"omitted": 9, "not_reached": 7}, test), tmp_path)
    assert np.argwhere(data.omitted).tolist() == [[0, 1], [0, 3], [1, 0], [1, 1]]
    assert np.argwhere(data.not_reached).tolist() == [[1, 2], [1, 3], [2, 1]]
    assert np.isnan(data.seconds[1:3]).tolist() == [[True, False, True], [True, True, True]]
    assert (data.scores < 0).sum() == 10
    assert data.positions[0].tolist() == [1, 2, 3, 5] if covariate else data.positions is None


def test_a_time_need_not_mean_an_omission(tmp_path):
    long = "id,item,response,time\n1,a,,20\n1,b,1,30\n2,a,1,21\n2,b,0,31\n2,c,1,31\n3,b,1,32\n3,c,,32\n"
    files = {"responses": long, "items": "item,time\na,\nb,P\nc,P\n"}
    data = round_trip(read(tmp_path, files, {"long": {}}), tmp_path)
    assert np.argwhere(data.omitted).tolist() == [[0, 0], [2, 2]]  # person 1 has no row for c
    assert round_trip(read(tmp_path, files, {"long": {}, "timed_omissions": False}), tmp_path).omitted is None


def test_real_partial_credit(real_data, request):
    def load(name, **data):
        return load_dataset(
            load_config(request.config.rootpath / f"configs/real/{name}.yaml", {"data": PARTIAL | data})
        )

    pisa = load("pisa2015")
    partly = pisa.test.max_score == 2
    assert (partly.sum(), (pisa.scores[:, partly] == 1).sum(), pisa.omitted.sum()) == (8, 1196, 4656)
    verbagg = load("verbagg", long={"response": "resp"}, correct="yes", partial="perhaps", incorrect="no")
    np.testing.assert_array_equal(verbagg.scores > 0, load("verbagg", partial_credit=False).scores)
    assert (verbagg.test.max_score == 2).all()
