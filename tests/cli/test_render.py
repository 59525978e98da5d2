import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import ROOT
from engines.chains import start_chain
from factories import ALL_KINDS, EVERYTHING, simulate

import irt_rg
from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv
from irt_rg.engines.jags.standalone import node_key, r_dump, write_standalone

DEMO = ROOT / "configs" / "demo.yaml"


def render(*arguments):
    return CliRunner().invoke(main, ["render", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def run_jags(needs):
    needs(shutil.which("jags"), "the stand-alone jags is not installed")

    def run(folder):
        """The first chain's draws, by node."""
        result = subprocess.run(["jags", "run.jags"], cwd=folder, capture_output=True, text=True, check=True)
        assert set(result.stderr.splitlines()) <= {"WARNING: Adaptation incomplete"}  # so short a burn-in
        values = np.loadtxt(folder / "CODAchain1.txt")[:, 1]
        index = map(str.split, (folder / "CODAindex.txt").read_text().splitlines())
        return {node: values[int(first) - 1 : int(last)] for node, first, last in index}

    return run


def test_the_stand_alone_jags_runs_the_folder(run_jags, tmp_path):
    out = tmp_path / "model"
    result = render(DEMO, "--out", out, "--chains", 2, "--burn-in", 4, "--iterations", 10)
    assert result.exit_code == 0, result.output
    draws = run_jags(out)
    key = read_csv(out / "key.csv", ["label", "person"]).set_index("node")
    assert set(draws) == set(key.index[key["person"] == ""])
    assert {len(values) for values in draws.values()} == {10}
    assert (out / "CODAchain2.txt").read_text() != (out / "CODAchain1.txt").read_text()
    assert key.loc["b[2]", "label"] == "q02"
    assert key.loc["theta[1]", "person"] == "0001"


@pytest.mark.parametrize("settings", [EVERYTHING, ALL_KINDS], ids=["everything", "all kinds"])
def test_the_files_give_the_engine_s_own_draws(jags, run_jags, tmp_path, settings):
    model = simulate(12, missing=0.2, **settings).model
    write_standalone(model, tmp_path, [np.random.SeedSequence(1)], burn_in=0, iterations=3)
    theirs, ours = run_jags(tmp_path), start_chain(model).advance(3)
    assert theirs["b[12]"] == pytest.approx(ours["b"][:, 11], rel=1e-4)  # CODA files have six digits
    assert theirs["eta[1]"] == pytest.approx(ours["eta"][:, 0], rel=1e-4)
    assert set(theirs) == set(node_key(model).query("person == ''")["node"])


def test_the_key_lists_the_testlet_effects_that_have_data():
    model = simulate(12, missing=0.6).model
    effect, key = model.testlet_effects["gamma"], node_key(model).query("parameter == 'gamma'")
    pairs = [(model.data.persons[i], effect.testlets[d]) for i, d in np.argwhere(effect.observed)]
    assert list(zip(key["person"], key["label"], strict=True)) == pairs
    assert key["node"].iloc[-1] == f"gamma[{len(pairs)}]"


def test_r_dump_is_by_column_with_every_digit():
    arrays = {"x": np.array([[1, np.nan], [0.1 + 0.2, 1e-30]]), "n": np.array([10.0])}
    assert (
        r_dump(arrays)
        == "`x` <- structure(c(1, 0.30000000000000004, NA, 1e-30), .Dim = c(2, 2))\n`n` <- 10\n"
    )


def test_without_a_folder_the_model_is_printed():
    assert render(DEMO, "--model", "rasch").output == irt_rg.render(DEMO, model="rasch")
    assert "log_time" in irt_rg.render(DEMO)


def test_an_earlier_folder_is_replaced_only_when_asked(tmp_path):
    out = tmp_path / "model"
    assert render(DEMO, "--out", out, "--chains", 4).exit_code == 0
    assert render(DEMO, "--out", out).exit_code == 2
    assert render(DEMO, "--out", out, "--overwrite").exit_code == 0
    assert sorted(path.name for path in out.glob("inits*")) == ["inits1.R", "inits2.R", "inits3.R"]


@pytest.mark.parametrize("arguments", [[], [DEMO, "--model", "lltm"], ["absent.yaml"]])
def test_bad_input_is_a_message(arguments):
    result = render(*arguments)
    assert result.exit_code == 2
    assert result.output.startswith("Error: ")
