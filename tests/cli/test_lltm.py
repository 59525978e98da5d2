import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from lltm_data import rasch_scores, response_frame

from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv

NAMES = ["=1+1", r"$\frac{$", "007", "../x", "<b>", "項目"]
FLAGS = ["lltm", "--responses", "responses.csv", "--features", "features.csv"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    response_frame(rasch_scores(np.linspace(-1, 1, 6), 150), NAMES).to_csv("responses.csv", index=False)
    rows = [f"{name},1,{steps}" for steps, name in enumerate(NAMES)]
    (tmp_path / "features.csv").write_text("\n".join(["item,intercept,steps", *rows]), encoding="utf-8")
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_folder_and_the_summary(folder):
    result = run(*FLAGS)
    out = folder / "results" / "responses-difficulty"
    assert result.exit_code == 0
    assert "positive is harder" in result.output
    assert (out / "summary.txt").read_text(encoding="utf-8") in result.output
    effects, models = read_csv(out / "effects.csv"), read_csv(out / "models.csv")
    assert list(effects) == ["feature", "estimate", "se", "lower", "upper"]
    assert effects["lower"][1] > 0  # more steps are harder
    assert list(models) == ["model", "deviance", "parameters", "aic", "bic"]
    assert models["model"].tolist() == ["null", "lltm", "rasch"]
    null, lltm, rasch = models["deviance"]
    recorded = json.loads((out / "run.json").read_bytes())
    assert recorded["delta_root"] == pytest.approx(np.sqrt((null - lltm) / (null - rasch)))
    assert sorted(read_csv(out / "items.csv", ["item"])["item"]) == sorted(NAMES)
    assert (out / "difficulties.png").read_bytes().startswith(b"\x89PNG")
    assert run(*FLAGS).exit_code == 2
    assert run(*FLAGS, "--overwrite").exit_code == 0


def test_maximum_likelihood_imports_no_sampler(folder):
    code = f"import sys, irt_rg.cli as c; c.main({FLAGS}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "irt_rg.present.difficulty_figure" in loaded.split()
    assert not {"numba", "pyjags", "arviz", "xarray", "formulaic", "scipy.optimize"} & set(loaded.split())


def test_chains_that_have_not_converged_exit_3_with_their_results(folder):
    (folder / "new.csv").write_text("item,steps\nnew,2\n")
    config = "model: {residual: true}\nsampler: {iterations: 10, burn_in: 20, max_psrf: 1.0001, workers: 1}"
    (folder / "config.yaml").write_text(config)
    result = run(*FLAGS, "config.yaml", "--new-items", "new.csv", "--out", "out")
    assert result.exit_code == 3
    assert "NOT CONVERGED" in result.output
    assert read_csv(folder / "out" / "new_items.csv")["item"].tolist() == ["new"]
    assert json.loads((folder / "out" / "run.json").read_bytes())["converged"] is False


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (FLAGS[:1], "give a config"),
        (FLAGS[:3], "needs item features"),
        ([*FLAGS, "--new-items", "absent.csv"], "absent.csv"),
        (["lltm", "."], "is not a fit"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(folder, arguments, words):
    result = run(*arguments)
    assert result.exit_code == 2
    assert words in result.output
    assert not (folder / "results").exists()
