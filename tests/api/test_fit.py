import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import irt_rg
from irt_rg import ConvergenceWarning, InputError
from irt_rg.data.spreadsheet import read_csv

CONFIGS = Path(__file__).parents[2] / "configs"
DEMO = CONFIGS / "demo.yaml"
QUICK = {"engine": "native", "burn_in": 50, "iterations": 50, "max_psrf": 9, "quiet": True}


def example(name):
    return pd.read_csv(CONFIGS / "example" / f"{name}.csv", dtype={"id": str})


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    return irt_rg.fit(DEMO, engine="native", out=tmp_path_factory.mktemp("fit") / "demo", quiet=True)


@pytest.fixture
def folder(fit, tmp_path):
    return shutil.copytree(fit.folder, tmp_path / "moved")


def test_the_example_is_recovered(fit):
    found = fit.summary.merge(read_csv(CONFIGS / "example" / "truth.csv", ["label"]))
    assert fit.converged and len(found) == 50
    # Over 50 parameters, a |z| above 4 has a chance of 0.3%.
    assert (abs(found["mean"] - found["true"]) / found["sd"]).max() < 4


def test_the_folder_has_its_files_and_columns(fit):
    def header(name):
        return (fit.folder / name).read_text().partition("\n")[0]

    assert (
        header("summary.csv") == "parameter,label,mean,sd,q2.5,q97.5,psrf,ess_bulk,ess_tail,mcse,psrf_classic"
    )
    assert (
        header("persons.csv")
        == "person,theta,theta_sd,tau,tau_sd,effort,responses,effort_lower,effort_upper,"
        "theta_answers_only,theta_answers_only_sd,theta_unadjusted,theta_unadjusted_sd"
    )
    assert header("guesses.csv") == "person,item,probability"
    assert "model {" in (fit.folder / "model.jags").read_text()
    run = json.loads((fit.folder / "run.json").read_text())
    assert (run["format"], run["converged"], run["engine"], run["seed"]) == (2, True, "native", 1)
    assert run["input_hashes"] and run["versions"]["numpy"] == np.__version__
    assert "indicators summed out" in run["dic"]["deviance"]


def test_the_rate_is_in_the_folder_and_effort_has_an_interval(fit):
    found, persons = irt_rg.load(fit.folder).guessing, fit.persons.dropna(subset="effort")
    assert found == json.loads((fit.folder / "run.json").read_text())["guessing"]
    assert found.verdict == "guessing" and found.lower < found.rate < found["upper"]
    assert persons["effort"].between(persons["effort_lower"], persons["effort_upper"]).all()


def test_the_tables_agree_with_each_other(fit):
    guesses = read_csv(fit.folder / "guesses.csv", ["person", "item"])
    persons, items = fit.persons.set_index("person"), fit.items.set_index("item")
    assert len(guesses) == 3600 and persons.index[6] == "0007"
    np.testing.assert_allclose(
        persons["effort"], 1 - guesses.groupby("person")["probability"].mean(), atol=1e-4
    )
    np.testing.assert_allclose(items["guessed"], guesses.groupby("item")["probability"].mean(), atol=1e-4)
    np.testing.assert_allclose(items["proportion_correct"], example("responses").drop(columns="id").mean())
    means = fit.summary.set_index(["parameter", "label"])["mean"]
    assert items.loc["q11", ["b", "beta"]].tolist() == [means["b", "q11"], means["beta", "chart"]]
    assert items.loc["q05", "ratio_lambda"] == pytest.approx(means["ratio_lambda", "passage"])
    assert items.index[items["pi_source"] == "from responses only"].tolist() == ["q09", "q10", "q11", "q12"]


def test_load_gives_back_the_whole_fit(fit, folder):
    loaded = irt_rg.load(folder)
    for table in ("summary", "items", "persons", "guesses"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table), check_exact=True)
    for name in ("draws", "person_draws", "person_draw_index", "timed_guess_probability", "chain_states"):
        np.testing.assert_equal(getattr(loaded.posterior, name), getattr(fit.posterior, name))
    assert str(loaded) == str(fit).replace(str(fit.folder), str(folder))


def test_the_folders_config_reruns_the_fit_but_not_into_itself(fit, folder):
    pd.testing.assert_frame_equal(irt_rg.fit(folder / "config.yaml", quiet=True).summary, fit.summary)
    with pytest.raises(InputError, match="an input of this run"):
        irt_rg.fit(folder / "config.yaml", out=folder, overwrite=True)


def test_editing_the_config_for_a_rerun_does_not_change_the_fit(folder):
    (folder / "config.yaml").write_text("model: {name: rasch}")
    assert irt_rg.load(folder).config.model.name == "mtm-rg"


@pytest.mark.parametrize("name", ["run.json", "summary.csv", "persons.csv", "posterior.nc", "data/times.csv"])
@pytest.mark.parametrize("share", [None, 0, 0.9])
def test_a_damaged_folder_is_refused_by_name(folder, name, share):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if share is not None:
        (folder / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=Path(name).parts[0]):
        irt_rg.load(folder)


def test_edited_data_and_newer_formats_are_refused(folder):
    scores = folder / "data" / "responses.csv"
    scores.write_text(scores.read_text().replace(",1,", ",0,", 1))
    with pytest.raises(InputError, match="not the data that were fitted"):
        irt_rg.load(folder)
    (folder / "run.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="newer irt-rg"):
        irt_rg.load(folder)
    with pytest.raises(InputError, match=r"Name one inside it: .*moved"):
        irt_rg.load(folder.parent)


def test_arviz_reads_the_draws(fit):
    import arviz as az
    import matplotlib.pyplot as plt

    tree = az.from_netcdf(fit.folder / "posterior.nc")
    theirs = az.summary(tree, round_to="none")
    names = [
        f"{row.parameter}[{row.label}]" if row.label else row.parameter for row in fit.summary.itertuples()
    ]
    for ours, name in {"mean": "mean", "psrf": "r_hat", "ess_bulk": "ess_bulk", "mcse": "mcse_mean"}.items():
        np.testing.assert_allclose(fit.summary[ours], theirs.loc[names, name])
    assert az.plot_trace(tree, var_names=["rho", "var_gamma"], backend="matplotlib").viz["figure"].item().axes
    plt.close("all")
    assert tree["persons"]["theta"].sel(person="0007").dims == ("chain", "draw")
    assert all(fit.datatree[group].identical(tree[group].load()) for group in tree.children)


def test_frames_give_the_numbers_of_files_and_can_be_saved(tmp_path):
    names = ("responses", "times", "items", "features")
    from_frames = irt_rg.fit(**{name: example(name) for name in names}, **QUICK)
    from_files = irt_rg.fit(**{name: CONFIGS / "example" / f"{name}.csv" for name in names}, **QUICK)
    pd.testing.assert_frame_equal(from_frames.summary, from_files.summary)
    assert from_frames.folder is None
    pd.testing.assert_frame_equal(irt_rg.load(from_frames.save(tmp_path / "fit")).summary, from_files.summary)


def test_several_models_stay_what_their_names_say(tmp_path):
    names = ["mtm-rg", "tm-rt", "rasch", "lltm"]
    fits = irt_rg.fit(DEMO, model=names, guessing="person", features="~ steps", out=tmp_path, **QUICK)
    assert list(fits) == names
    assert [fit.config.model.guessing for fit in fits.values()] == ["person", "none", "none", "none"]
    assert ["eta" in irt_rg.load(tmp_path / name).posterior.draws for name in names] == [
        True,
        True,
        False,
        True,
    ]
    assert fits["mtm-rg"].persons["pi"].between(0, 1).all()
    assert (tmp_path / "tm-rt" / "guesses.csv").read_text() == "person,item,probability\n"
    assert fits["rasch"].persons["tau"].isna().all()


def test_a_fault_in_any_model_is_found_before_the_first_samples(tmp_path):
    (tmp_path / "tm-rt").write_text("in the way")
    with pytest.raises(InputError, match="is a file"):
        irt_rg.fit(DEMO, model=["mtm-rg", "tm-rt"], out=tmp_path, **QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["tm-rt"]


def test_several_models_go_on_after_those_that_were_finished(tmp_path):
    first = irt_rg.fit(DEMO, model=["rasch"], out=tmp_path, **QUICK)["rasch"]
    with pytest.raises(InputError, match="--overwrite"):
        irt_rg.fit(DEMO, model=["rasch", "tm-rt"], out=tmp_path, seed=2, **QUICK)
    both = irt_rg.fit(DEMO, model=["rasch", "tm-rt"], out=tmp_path, **QUICK)
    assert both["rasch"].run["seconds"] == first.run["seconds"]
    with pytest.raises(InputError, match="--overwrite"):
        irt_rg.fit(DEMO, model=["rasch", "tm-rt"], out=tmp_path, **QUICK)


def test_awkward_data_and_names_survive_a_round_trip(tmp_path):
    names = {"q01": "=1+1", "q02": "../a/b", "q03": "読解 $1$", "q04": "NA"}
    responses, times = (
        example(name)[["id", *names]].rename(columns=names) for name in ("responses", "times")
    )
    responses["=1+1"] = 1
    responses = responses.astype(dict.fromkeys(names.values(), float))
    responses.iloc[0, 1:] = times.iloc[0, 1:] = responses.iloc[1, 1] = np.nan
    irt_rg.fit(responses=responses, times=times, options=4, out=tmp_path / "fit", **QUICK)
    fit = irt_rg.load(tmp_path / "fit")
    assert set(fit.items["item"]) == set(fit.datatree["posterior"]["item"].values) == set(names.values())
    assert len(fit.guesses) == responses.drop(columns="id").count().sum()
    assert fit.persons["responses"][0] == 0 and np.isnan(fit.persons["effort"][0])
    assert "\n'=1+1," in (tmp_path / "fit" / "items.csv").read_text(encoding="utf-8")


def test_a_fit_that_did_not_converge_warns_and_can_be_extended():
    with pytest.warns(ConvergenceWarning, match="NOT CONVERGED"):
        short = irt_rg.fit(DEMO, engine="native", iterations=10, quiet=True)
    longer = short.extend(quiet=True)
    assert longer.converged and not short.converged
    np.testing.assert_array_equal(longer.posterior.draws["b"][:, :10], short.posterior.draws["b"])
    assert longer.config.sampler.iterations == longer.run["iterations"] > 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "meets its targets"), ({"iterations": 20}, "greater total"), ({"seed": 2}, "takes no `seed`")],
)
def test_a_pointless_extension_is_refused(fit, settings, message):
    with pytest.raises(InputError, match=message):
        fit.extend(**settings)


def test_the_chains_file_is_needed_only_to_extend(folder):
    (folder / "chains.npz").write_bytes(b"")
    with pytest.raises(InputError, match=r"chains\.npz is missing or damaged"):
        irt_rg.load(folder).extend(min_ess=1000)


def test_mistaken_arguments_are_explained():
    with pytest.raises(InputError, match="responses=frame"):
        irt_rg.fit(example("responses"))
    with pytest.raises(InputError, match="unknown argument 'burnin'"):
        irt_rg.fit(DEMO, burnin=5)
