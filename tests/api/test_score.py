import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import ROOT

import irt_rg
from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv

DEMO = ROOT / "configs" / "demo.yaml"
EXAMPLE = DEMO.parent / "example"
TABLES = {name: pd.read_csv(EXAMPLE / f"{name}.csv", dtype=str) for name in ("responses", "times", "persons")}
MODEL = {"guessing": "person", "person_covariates": "~ group + age"}

pytestmark = pytest.mark.filterwarnings("ignore::irt_rg.ConvergenceWarning")


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    out = tmp_path_factory.mktemp("score") / "fit"
    return irt_rg.fit(DEMO, model=MODEL, engine="native", iterations=300, out=out, quiet=True)


@pytest.fixture(scope="module")
def own(fit):
    return irt_rg.score(fit, quiet=True)


def run(*arguments):
    return CliRunner().invoke(main, ["score", *map(str, arguments)])


def test_the_tables_have_the_form_of_the_fits(fit, own):
    assert list(own.persons.columns) == [*fit.persons.columns, "theta_mcse", "tau_mcse", "pi_mcse"]
    assert own.guesses[["person", "item"]].equals(fit.guesses[["person", "item"]])
    assert list(own.plausible_values.columns[:7]) == ["person", *(f"theta_{k}" for k in range(1, 6)), "tau_1"]
    np.testing.assert_array_equal(own.datatree.posterior["pi"][0, 4], own.plausible_values["pi_5"])


def test_one_person_as_dataframes_gets_the_score_that_they_have_among_all(fit, own):
    alone = irt_rg.score(fit.folder, **{name: table.iloc[[5]] for name, table in TABLES.items()}, quiet=True)
    pd.testing.assert_frame_equal(alone.persons, own.persons.iloc[[5]].reset_index(drop=True), atol=1e-4)


@pytest.mark.parametrize("source", ["nothing", "flags", "config", "the fit's config"])
def test_the_command_takes_each_source_of_data(fit, own, tmp_path, source):
    arguments = {
        "flags": [part for name in TABLES for part in (f"--{name}", EXAMPLE / f"{name}.csv")],
        "config": [DEMO],
        "the fit's config": [fit.folder / "config.yaml"],
    }.get(source, [])
    result = run(fit.folder, *arguments, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    for name in ("persons", "guesses", "plausible_values"):
        saved = read_csv(tmp_path / "out" / f"{name}.csv", ["person", "item"])
        expected = getattr(own, name)
        assert list(saved["person"]) == list(expected["person"])
        np.testing.assert_allclose(saved.select_dtypes("number"), expected.select_dtypes("number"), atol=2e-4)
    assert json.loads((tmp_path / "out" / "score.json").read_text())["draws"] == 64


def test_without_times_the_speed_is_less_certain_and_the_summary_says_why(fit, own):
    untimed = irt_rg.score(
        fit, TABLES["responses"], persons=TABLES["persons"], plausible_values=0, quiet=True
    )
    assert "No times" in str(untimed)
    assert untimed.persons["tau_sd"].mean() > 1.5 * own.persons["tau_sd"].mean()
    assert list(untimed.plausible_values.columns) == ["person"]


def test_an_unconverged_calibration_is_flagged():
    short = irt_rg.fit(DEMO, model="rasch", engine="native", iterations=10, quiet=True)
    with pytest.warns(irt_rg.ConvergenceWarning):
        scores = irt_rg.score(short, quiet=True)
    assert "NOT CONVERGED" in str(scores)
    assert scores.guesses.empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--times", EXAMPLE / "times.csv"], "--responses"),
        (["--responses", EXAMPLE / "responses.csv"], "group"),
        (["--responses", EXAMPLE / "absent.csv"], "absent.csv"),
        (["--plausible-values", "-1"], "plausible_values"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(fit, tmp_path, arguments, message):
    result = run(fit.folder, *arguments, "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_scores_never_replace_the_fit(fit):
    before = (fit.folder / "persons.csv").read_bytes()
    assert run(fit.folder, "--out", fit.folder, "--overwrite").exit_code == 2
    assert (fit.folder / "persons.csv").read_bytes() == before
