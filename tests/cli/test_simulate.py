import subprocess
import sys

import pytest
from click.testing import CliRunner
from study_factories import LLTM, quick_study, write_study

from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv


def simulate(tmp_path, study, *flags):
    path = write_study(study, tmp_path / "study.yaml")
    return CliRunner().invoke(main, ["simulate", str(path), "--out", str(tmp_path / "out"), *flags])


def test_a_study_prints_its_summary_and_gives_the_power_of_effects(tmp_path):
    result = simulate(tmp_path, quick_study(), "--replications", "2", "--workers", "1")
    assert result.exit_code == 0, result.output
    assert "2 converged, 0 did not, 0 failed" in result.stdout
    recovery = read_csv(tmp_path / "out/recovery.csv")
    assert set(recovery.dropna(subset="power")["parameter"]) == {"eta"}
    assert (tmp_path / "out/figures/power.png").exists()


def test_a_flag_names_the_file_of_functions(tmp_path):
    (own := tmp_path / "own.py").write_text(
        "def solved(data, estimates): return data.responses.mean(axis=None)"
    )
    study = quick_study(outcomes=["solved"], replications=1)
    assert "--functions" in simulate(tmp_path, study).stderr
    assert "solved" in simulate(tmp_path, study, "--functions", str(own), "--no-figures").stdout


def test_jags_fits_that_do_not_converge_are_kept_counted_and_exit_3(tmp_path, jags):
    sampler = {"engine": "native", "iterations": 10, "burn_in": 0, "max_psrf": 1.0001}
    study = quick_study(models={"lltm": LLTM}, sampler=sampler, replications=2)
    result = simulate(tmp_path, study, "--engine", "jags", "--workers", "1", "--no-figures")
    assert result.exit_code == 3, result.output
    assert "base, lltm: 2 not converged" in result.stdout
    assert set(read_csv(tmp_path / "out/fits.csv")["engine"]) == {"jags"}
    assert (read_csv(tmp_path / "out/recovery.csv")[["replications", "not_converged"]] == 2).all(axis=None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--condition", "bas"], "Did you mean 'base'"),
        (["--model", "rasch"], "Choose from 'ml'"),
        (["--summary-only"], "no fits to summarise"),
        (["--summary-only", "--overwrite"], "cannot go with"),
    ],
)
def test_bad_flags_exit_2(tmp_path, flags, message):
    result = simulate(tmp_path, quick_study(), *flags)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_fault_in_the_file_is_reported_without_heavy_imports(tmp_path):
    path = write_study(quick_study(persns=3), tmp_path / "study.yaml")
    command = [sys.executable, "-X", "importtime", "-m", "irt_rg", "simulate", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "numpy" not in result.stderr
