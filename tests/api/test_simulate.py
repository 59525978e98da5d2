import numpy as np
import pandas as pd
import pytest
from study_factories import BLOCKS, LLTM, guessing_study, numbers, quick_study, saved_fits

import irt_rg
from irt_rg.config.study import load_study
from irt_rg.data.spreadsheet import read_csv
from irt_rg.study.task import Task, run_task

QUIET = {"workers": 1, "figures": False, "quiet": True}
ODD = "=$a_{1}$ ../x"  # a formula, mathtext and a path
STUDY = guessing_study(
    {"pi": {"few": 0.05, "many": 0.4}},
    generate={"guessing": "person"},
    groups=["few", "many"],
    conditions={ODD: {}},
    models={"by-person": {"name": "mtm-rg", "guessing": "person"}, "tm-rt": None},
)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return irt_rg.simulate(STUDY, tmp_path_factory.mktemp("study") / "out", workers=1, quiet=True)


def test_recovery_follows_from_the_estimates(result):
    recovery = read_csv(result.folder / "recovery.csv", ["label"])
    assert (
        ",".join(recovery.columns[:9])
        == "condition,model,parameter,label,true,bias,rmse,coverage,replications"
    )
    assert set(recovery["condition"]) == {ODD}
    assert set(recovery["replications"]) == {2}
    estimates = result.estimates.assign(error=lambda table: table["estimate"] - table["true"])
    bias = estimates.groupby(["model", "parameter", "label"], sort=False)["error"].mean()
    np.testing.assert_allclose(recovery["bias"], bias, atol=1e-5)
    assert result.datatree["b"]["estimate"].shape == (1, 2, 2, 8)


def test_models_see_the_same_data_and_ignoring_guesses_shows(result):
    assert result.fits.groupby("replication")["data"].nunique().tolist() == [1, 1]
    assert result.fits["data"].nunique() == 2
    bias = result.families.query("format == 'all'").set_index(["parameter", "model"])["bias"]
    assert bias["alpha", "tm-rt"] < -0.5 < -0.2 < bias["alpha", "by-person"]
    speed = result.persons.query("parameter == 'tau' and group == 'many'").set_index("model")["bias"]
    assert speed["tm-rt"] > abs(speed["by-person"])
    auc = result.classification.query("group == 'all'").set_index("format")["auc"]
    assert auc["independent"] > auc["all/page"] > 0.5


def test_figures_are_drawn_and_no_label_becomes_a_path(result):
    drawn = {path.stem for path in (result.folder / "figures").glob("*.png")}
    assert drawn == {"bias", "rmse", "coverage", "persons", "outcomes"}
    assert len(saved_fits(result.folder)) == 4


def test_exported_data_and_config_repeat_the_studys_fit(result, tmp_path):
    out = irt_rg.simulate(STUDY, tmp_path / "data", data_only=True, quiet=True)
    (folder,) = out.glob("*/0002")
    for config, model in (("config.yaml", "by-person"), ("config-tm-rt.yaml", "tm-rt")):
        expected = result.estimates.query(f"model == '{model}' and replication == 2")
        fit = irt_rg.fit(folder / config, workers=1, quiet=True)
        np.testing.assert_allclose(fit.summary["mean"], expected["estimate"], rtol=1e-6)
    truth = read_csv(folder / "truth.csv", ["label"]).merge(expected, on=["parameter", "label"])
    assert len(truth) == len(expected)
    np.testing.assert_allclose(truth["true_x"], truth["true_y"], rtol=1e-6)
    persons = read_csv(folder / "true_persons.csv")
    assert persons.groupby("group")["guessing_rate"].mean().tolist() == pytest.approx([0.05, 0.4])
    assert set(read_csv(folder / "true_guesses.csv")["guessed"]) == {0, 1}


def test_effort_moderated_scoring_flags_as_its_rule_does_and_filtering_leaves_persons_out():
    study = load_study(
        guessing_study(
            models=["nt10", "effort-moderated", "effort-filtered"], sampler={"iterations": 10, "burn_in": 10}
        )
    )
    rule, moderated, filtered = (run_task(Task.of(study, "base", 1, label)) for label in study.models)
    assert moderated.facts["outcomes"] == rule.facts["outcomes"]
    assert moderated.tables["estimates"].query("parameter == 'b'")["true"].notna().all()
    assert moderated.tables["persons"]["theta"].count() == 200 > filtered.tables["persons"]["theta"].count()


@pytest.mark.filterwarnings("ignore::irt_rg.ConvergenceWarning")
def test_exported_data_keep_every_covariate(tmp_path):
    model = {"guess_covariates": "~ position + kind", "person_covariates": "~ group"}
    study = guessing_study(
        {"pi": None, "mu_pi": -1, "sd_pi": 0.3, "delta": 0.5, "effect_theta": 1, "effect_tau": 0},
        test={"options": 4, "blocks": BLOCKS, "order": "random"},
        booklets=[{"items": ["T1", "T2"]}, {"items": ["T1", "i01", "i02", "i03"]}],
        item_columns={"kind": {"cycle": ["word", "figure"]}},
        groups=["z", "a"],
        generate=model,
        models={"mtm-rg": model},
        replications=1,
        sampler={"engine": "native", "iterations": 20, "burn_in": 20},
    )
    out = irt_rg.simulate(study, tmp_path / "data", data_only=True, quiet=True)
    fit = irt_rg.fit(out / "base/0001/config.yaml", workers=1, quiet=True)
    expected = run_task(Task.of(load_study(study), "base", 1, "mtm-rg")).tables["estimates"]
    assert fit.summary["label"].tolist() == expected["label"].tolist()
    np.testing.assert_allclose(fit.summary["mean"], expected["estimate"])


def test_partial_runs_add_up_to_the_whole(tmp_path):
    models = {"ml": {"method": "ml", **LLTM}, "other": {"method": "ml", **LLTM}}
    study, out = quick_study(factors={"persons": [60, 90]}, models=models), tmp_path / "parts"
    part = irt_rg.simulate(study, out, replications=2, condition="persons=90", model="other", **QUIET)
    assert part.convergence["pending"].tolist() == [2, 2, 2, 0]
    assert "6 fits still to do" in repr(part)
    written = [path.stat().st_mtime_ns for path in saved_fits(out)]
    irt_rg.simulate(study, out, **QUIET)
    assert set(written) <= {path.stat().st_mtime_ns for path in saved_fits(out)}
    assert numbers(out) == numbers(irt_rg.simulate(study, tmp_path / "whole", **QUIET).folder)
    fewer = irt_rg.simulate(study, out, replications=1, summary_only=True, figures=False)
    assert (set(fewer.recovery["replications"]), len(saved_fits(out))) == ({1}, 12)


def test_failed_fits_are_counted_and_never_redrawn(tmp_path):
    """So hard a feature that in some data sets nobody solves its one item: no estimate is finite."""
    truth = {"eta": [0, 5], "var_theta": 1}
    study = quick_study(item_columns={"length": {"i01": 1, "others": 0}}, truth=truth, replications=20)
    result = irt_rg.simulate(study, tmp_path / "out", **QUIET)
    failed = result.fits[result.fits["status"] == "failed"]
    assert 0 < len(failed) < 20
    assert failed["error"].str.contains("no finite estimate").all()
    effects = result.recovery.query("parameter == 'eta'")
    assert (set(effects["replications"]), set(effects["failed"])) == ({20 - len(failed)}, {len(failed)})
    assert not result.converged
    assert f"{len(failed)} failed" in repr(result)
    pd.testing.assert_frame_equal(irt_rg.simulate(study, result.folder, **QUIET).recovery, result.recovery)


def test_a_study_in_which_every_fit_fails_is_an_error(tmp_path):
    study = quick_study(
        item_columns={"length": {"i01": 1, "others": 0}}, truth={"eta": [0, 50], "var_theta": 1}
    )
    with pytest.raises(irt_rg.RunError, match="every fit failed"):
        irt_rg.simulate(study, tmp_path / "out", **QUIET)
