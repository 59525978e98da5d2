import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from irt_rg.api import fit_run
from irt_rg.cli import COMMANDS, main

CONFIGS = Path(__file__).parents[2] / "configs"
DEMO, EXAMPLE = CONFIGS / "demo.yaml", CONFIGS / "example"
QUICK = ["--engine", "native", "--burn-in", "50", "--iterations", "50", "--max-psrf", "9"]
HEAVY = {"numpy", "pandas", "scipy", "numba", "matplotlib", "arviz", "xarray", "formulaic", "pyjags"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(*arguments):
    return CliRunner().invoke(main, ["fit", *map(str, arguments)], catch_exceptions=False)


def run_of(folder):
    return json.loads(Path(folder, "run.json").read_text())


def in_new_process(*arguments, before=""):
    """The result, and the packages that were imported."""
    script = f"import atexit, sys\n{before}\natexit.register(lambda: print(*sys.modules))\n"
    script += "from irt_rg.cli import run\nrun()"
    result = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True
    )
    return result, set(result.stdout.splitlines()[-1].split())


def test_flags_alone_fit_into_a_default_folder_that_is_not_overwritten():
    flags = [f"--{name}={EXAMPLE / name}.csv" for name in ("responses", "times", "items")]
    result = fit(*flags, *QUICK, "--chains", 2, "--seed", 7, "--guessing", "person")
    assert result.exit_code == 0
    assert result.stdout.startswith("robust-rg (guessing: person): 300 persons")
    assert "short of its target" in result.stdout
    run = run_of("results/responses-robust-rg")
    assert (run["chains"], run["iterations"], run["burn_in"], run["seed"]) == (2, 50, 50, 7)
    assert fit(*flags, *QUICK).exit_code == 2
    assert fit(*flags, *QUICK, "--overwrite").exit_code == 0
    assert run_of("results/responses-robust-rg")["seed"] == 1


def test_no_convergence_exits_3_with_results_that_extend_in_place():
    result = fit(DEMO, "--engine", "native", "--iterations", 10, "--out", "short")
    assert result.exit_code == 3
    assert "NOT CONVERGED" in result.stdout and "--extend short" in " ".join(result.stdout.split())
    assert run_of("short")["converged"] is False
    hashes = run_of("short")["input_hashes"]
    assert fit("--extend", "short").exit_code == 0
    assert run_of("short")["converged"] and run_of("short")["input_hashes"] == hashes


def test_several_models_get_a_folder_each():
    assert fit(DEMO, *QUICK, "--model", "rasch,tm-rt", "--model", "mm-rg").exit_code == 0
    assert [run_of(path)["model"] for path in sorted(Path("results/demo-models").iterdir())] == [
        "mm-rg",
        "rasch",
        "tm-rt",
    ]


def test_notes_on_the_data_are_shown_and_saved():
    Path("times.csv").write_text((EXAMPLE / "times.csv").read_text().replace("0001,20.8,", "0001,0,"))
    result = fit(DEMO, "--times", "times.csv", *QUICK, "--out", "fit")
    assert run_of("fit")["notes"]
    assert all(note in result.stderr for note in run_of("fit")["notes"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--responses"),
        (["absent.yaml"], "absent.yaml"),
        ([DEMO, "--model", "mtmrg"], "mtm-rg"),
        ([DEMO, "--chains", "1"], "chains"),
        ([DEMO, "--engine", "stan"], "native"),
        (["--extend", "nowhere"], "not a folder"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message):
    result = fit(*arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("iterations", "long"), [(20, False), (100_000, True)])
def test_a_long_jags_run_names_the_native_engine_before_it_starts(monkeypatch, iterations, long):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(fit_run, "sample", interrupt)
    result = fit(DEMO, "--engine", "jags", "--iterations", iterations)
    assert result.exit_code == 130
    assert ("--engine native" in result.stderr) == long


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["fit", "typo.yaml"]])
def test_help_and_config_errors_import_nothing_heavy(arguments):
    Path("typo.yaml").write_text("sampler: {chians: 3}")
    result, imported = in_new_process(*arguments)
    assert not imported & HEAVY
    if arguments == ["--help"]:
        assert all(f"\n  {name} " in result.stdout for name in COMMANDS)
    if "typo.yaml" in arguments:
        assert result.returncode == 2 and "chains" in result.stderr and "Traceback" not in result.stderr


def test_without_pyjags_the_native_engine_works_and_jags_says_so():
    hide = "sys.modules['pyjags'] = None"
    result, imported = in_new_process(
        "fit", DEMO, "--model", "mtm-rg", *QUICK[2:], "--out", "fit", before=hide
    )
    assert result.returncode == 0, result.stderr
    assert run_of("fit")["config"]["sampler"]["engine"] == "native" and Path("fit/model.jags").exists()
    assert "native engine" in result.stderr and "--engine jags" in result.stderr
    assert not imported & {"arviz", "matplotlib", "formulaic"}
    result, _ = in_new_process("fit", DEMO, "--engine", "jags", "--workers", 1, "--out", "jags", before=hide)
    assert result.returncode == 1 and "--engine native" in result.stderr and "Traceback" not in result.stderr
