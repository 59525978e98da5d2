import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_rg.data.spreadsheet import escape, read_csv, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+1", "'=1"])
def test_text_that_a_spreadsheet_would_run_is_made_inert(text):
    assert escape(text) == "'" + text


@pytest.mark.parametrize("text", ["0007", "-5", "-1.5e-3", "+31", "O'Neil", "'t Hart", "a=b", "$x$"])
def test_ordinary_text_is_untouched(text):
    assert escape(text) == text


@given(st.lists(st.text("='+-@ ,;\"\n1aN.問", max_size=5), min_size=1, max_size=20), st.integers(0, 99))
def test_text_and_numbers_come_back_exactly(tmp_path_factory, names, seed):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    frame = pd.DataFrame({"=name": names, "value": -np.random.default_rng(seed).lognormal(0, 9, len(names))})
    write_csv(frame, path)
    assert read_csv(path, ["=name"]).to_dict("list") == frame.to_dict("list")


def test_missing_values_rounding_and_appending(tmp_path):
    frame = pd.DataFrame({"name": pd.Categorical(["NA", None]), "n": [-1, 2], "x": [1 / 3, np.nan]})
    for _ in range(2):
        write_csv(frame, tmp_path / "table.csv", "%.3g", append=True)
    rows = list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))
    assert rows == [["name", "n", "x"], *[["NA", "-1", "0.333"], ["", "2", ""]] * 2]
