"""Simulated files in the shapes that platforms export go from a draft to the right data, unedited."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import irt_rg
from irt_rg.cli import main
from irt_rg.config.model import ModelSettings
from irt_rg.data.load import load_new_persons

PERSONS, ITEMS = 40, 6
RNG = np.random.default_rng(3)
SCORES = (RNG.logistic(size=(PERSONS, ITEMS)) < RNG.normal(size=(PERSONS, 1))).astype(int)
SECONDS = RNG.lognormal(3, 0.7, SCORES.shape).round(3)
IDS = [f"R_{n:02}" for n in range(PERSONS)]


@pytest.fixture
def draft(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(frame, **saving):
        frame.to_csv("export.csv", index=False, **saving)
        result = CliRunner().invoke(
            main, ["check", "export.csv", "--options", "4", "--write-config"], catch_exceptions=False
        )
        checked = irt_rg.check("config.yaml")
        assert checked.refusal is None
        return checked.data, result.output

    return run


@pytest.mark.parametrize("timer", ["T{n}", "Q{m}"])
def test_qualtrics(draft, timer):
    columns = {
        "StartDate": "2024-05-01 10:00:00",
        "Progress": 100,
        "Duration (in seconds)": SECONDS.sum(axis=1).round(),
        "Finished": 1,
        "ResponseId": IDS,
    }
    for k in range(ITEMS):
        name = timer.format(n=2 * k + 1, m=2 * k + 2)
        columns[f"Q{2 * k + 1}"] = SCORES[:, k]
        for label, share in {"First Click": 0.4, "Last Click": 0.8, "Page Submit": 1}.items():
            columns[f"{name}_{label}"] = (share * SECONDS[:, k]).round(3)
        columns[f"{name}_Click Count"] = 1 + SCORES[::-1, k]
    body = pd.DataFrame(columns)
    labels = [[f"Which,\nof {name}?" for name in columns], [f'{{"ImportId":"{name}"}}' for name in columns]]
    data, output = draft(pd.concat([pd.DataFrame(labels, columns=body.columns), body]))
    assert data.persons == tuple(IDS)
    np.testing.assert_array_equal(data.scores, SCORES)
    np.testing.assert_array_equal(data.seconds, SECONDS)
    assert "Page Submit" in output.split("Drafted")[-1]
    for later in (body, "export.csv"):  # with and without the rows of labels
        assert load_new_persons(data, ModelSettings(), later).persons == tuple(IDS)


def test_jspsych(draft):
    rows = []
    for person, name in enumerate(IDS):
        rows.append([name, "instructions", "html-keyboard-response", "<p>Welcome, all</p>", 9000, None])
        for k in RNG.permutation(ITEMS):
            trial = [f"img/{k}.png", round(1000 * SECONDS[person, k]), ["false", "true"][SCORES[person, k]]]
            rows += [
                [name, "fixation", "image-response", "+", "null", None],
                [name, "response", "image-response", *trial],
            ]
    frame = pd.DataFrame(rows, columns=["subject_id", "task", "trial_type", "stimulus", "rt", "correct"])
    frame.insert(1, "time_elapsed", 1000 * np.arange(1, len(frame) + 1))
    data, output = draft(frame)
    np.testing.assert_array_equal(data.scores, SCORES)
    np.testing.assert_allclose(data.seconds, SECONDS)
    assert "the times are in 'rt', and not in 'time_elapsed'" in output


@pytest.mark.parametrize("mark", [".", ","])
def test_moodle(draft, mark):
    marks = SCORES * np.array([1, 1, 1, 2, 1.5, 1.0])
    marks[:6, 5] = [0.5, 0.25] * 3
    names = [f"Q. {k + 1} /{full:.2f}" for k, full in enumerate(marks.max(axis=0))]
    table = pd.DataFrame([*marks, marks.mean(axis=0)], columns=names)
    table.insert(0, "Grade/7.50", table.sum(axis=1))
    table = table.map(lambda value: f"{value:.2f}".replace(".", mark))
    table.iloc[0, 1], table.iloc[1, 1] = "-", "Requires grading"
    people = {
        "Surname": [*["Lee", "Kim"] * 20, "Overall average"],
        "ID number": "",
        "Email address": [*IDS, ""],
        "State": [*["Finished"] * PERSONS, ""],
    }
    data, _ = draft(pd.concat([pd.DataFrame(people), table], axis=1))
    expected = SCORES * [1, 1, 1, 1, 1, 2]
    expected[:6, 5], expected[:2, 0] = 1, -1
    assert data.persons == tuple(IDS)
    np.testing.assert_array_equal(data.scores, expected)


def test_the_choice_among_two_numbered_series_is_stated(draft):
    grids = {"Q": SCORES, "ORD": RNG.integers(1, 40, SCORES.shape), "GAP": SECONDS}
    data, output = draft(
        pd.concat([pd.DataFrame(grid).add_prefix(name) for name, grid in grids.items()], axis=1)
    )
    np.testing.assert_array_equal(data.seconds, SECONDS)
    assert "To do: confirm that the times are in 'GAP0', and not in 'ORD0'" in output


def test_8_and_9_are_proposed_as_missing_codes(draft):
    coded = SCORES.copy()
    coded[:3, 0], coded[5:9, 2] = 8, 9
    data, output = draft(pd.DataFrame(coded).add_prefix("item"))
    np.testing.assert_array_equal(data.scores, np.where(coded > 1, -1, coded))
    assert "confirm that the codes in `missing`" in output


def test_names_that_the_terminal_cannot_show(tmp_path):
    pd.DataFrame(SCORES).add_prefix("問").to_csv(tmp_path / "y.csv", index=False)
    command = [sys.executable, "-m", "irt_rg", "check", tmp_path / "y.csv"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u554f0" in done.stdout
