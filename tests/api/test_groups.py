import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import irt_rg
from irt_rg.api.fit import Fit
from irt_rg.cli import main

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "configs" / "example"
QUICK = {"engine": "native", "workers": 1, "chains": 2, "iterations": 150, "max_psrf": 2.0, "quiet": True}


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    out = tmp_path_factory.mktemp("groups") / "fit"
    return irt_rg.fit(ROOT / "configs" / "demo.yaml", model="mm-rg", out=out, **QUICK)


@pytest.fixture
def persons():
    table = pd.read_csv(EXAMPLE / "persons.csv", dtype={"id": str})
    row = np.arange(len(table))
    replicates = {f"w{k}": 2.0 * (row % 10 != k) / 0.9 for k in range(10)}
    return table.assign(school=row % 10, w=2.0, **replicates)


def compare(fit, persons, by="group", **given):
    return irt_rg.groups(fit, by, persons=persons, threshold="nt10", quiet=True, **given)


def test_the_command_writes_its_tables(fit, persons, tmp_path):
    persons["group"] = persons["group"].replace({"A": "=A1", "B": "$x^2$"})
    persons[::-1].to_csv(tmp_path / "p.csv", index=False)
    arguments = [
        "groups",
        fit.folder,
        "--by",
        "GROUP",
        "--persons",
        tmp_path / "p.csv",
        "--cluster",
        "school",
    ]
    arguments = list(map(str, [*arguments, "--scale", 500, 100, "--out", tmp_path / "out"]))
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0 and "10 clusters of 'school'" in " ".join(result.output.split())
    groups, gaps = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("groups", "gaps"))
    assert groups["group"].tolist() == ["$x^2$", "'=A1"] and groups["persons"].sum() == 300
    for name in ("guessing", "mean", "unadjusted"):
        assert gaps[name][0] == pytest.approx(np.diff(groups[name])[0], rel=1e-3)
        assert (groups[f"{name}_se"] > 0).all()
    everyone = json.loads((tmp_path / "out" / "groups.json").read_text())["everyone"]
    assert everyone["guessing"] == pytest.approx(fit.guessing.rate, abs=0.002)
    assert everyone["mean"] == pytest.approx(500) and (tmp_path / "out" / "groups.png").exists()
    assert "--overwrite" in CliRunner().invoke(main, arguments).output


def test_replicates_of_the_clusters_give_the_clusters_errors(fit, persons):
    clustered, replicated = (
        compare(fit, persons, weight="w", **design) for design in ({"cluster": "school"}, {"replicates": "w"})
    )
    assert replicated.record["replicate_factor"] == 0.9
    pd.testing.assert_frame_equal(clustered.groups, replicated.groups, rtol=0.05, atol=0.003)


def test_a_long_file_will_do_and_persons_in_no_group_are_left_out(fit, persons):
    persons.loc[:9, "age"] = None
    found = compare(fit, pd.concat([persons, persons, persons.assign(id=persons["id"] + "x")]), "age")
    assert found.groups["group"].tolist() == ["15", "16", "17", "18", "19"] and len(found.gaps) == 10
    assert found.groups["persons"].sum() == 290 and "Left out: 10 persons" in repr(found)


@pytest.mark.parametrize(
    ("change", "given", "message"),
    [
        (lambda p: None, {}, "Give --persons"),
        (lambda p: p, {"by": "grup"}, "Did you mean 'group'"),
        (lambda p: p[1:], {}, "lacks 1 person of the fit: '0001'"),
        (lambda p: p.rename(columns={"id": "who"}), {}, "no column of IDs"),
        (lambda p: pd.concat([p, p.assign(group="C")], ignore_index=True), {}, "differs between the rows"),
        (lambda p: p.assign(group=["a", "A"] * 150), {}, "differ only in letter case"),
        (lambda p: p.assign(group=None), {}, "Nobody has a 'group'"),
        (lambda p: p.assign(w=[-1, None, 1] * 100), {"weight": "w"}, "blank or negative for 200 persons"),
        (lambda p: p.assign(school=[None, 1] * 150), {"cluster": "school"}, "blank for 150 persons"),
        (lambda p: p, {"by": "school", "cluster": "school"}, "lies within one cluster"),
        (lambda p: p, {"replicates": "rep*"}, "matches 0 columns"),
        (lambda p: p, {"replicates": "w?"}, "Name the full-sample weight"),
        (lambda p: p, {"replicates": "w?", "cluster": "school"}, "already hold the clusters"),
        (lambda p: p, {"reference": "C"}, "is none of 'A', 'B'"),
        (lambda p: p, {"scale": (500, 0)}, "greater than 0"),
    ],
)
def test_bad_input_is_named(fit, persons, change, given, message):
    with pytest.raises(irt_rg.InputError, match=message):
        compare(fit, change(persons), **given)


def test_no_adjusted_number_comes_from_a_fit_that_fails(fit, persons):
    with pytest.raises(irt_rg.InputError, match="did not converge"):
        compare(Fit(replace(fit.posterior, run=fit.run | {"converged": False}), fit.config), persons)
    unchecked = irt_rg.fit(
        ROOT / "configs" / "demo.yaml", model={"name": "no-rt", "testlets": False}, **QUICK
    )
    found = compare(unchecked, persons)
    assert found.gaps.filter(regex="^(mean|guessing|disengaged|adjustment)").isna().all(axis=None)
    assert found.gaps["unadjusted"].notna().all() and "No guessing rate" in repr(found)
    assert set(found.methods["method"]) == {"unadjusted", "effort-moderated", "effort-filtered"}


def test_an_effort_moderated_fit_agrees_with_that_method_on_another_fit(fit, persons):
    moderated = irt_rg.fit(ROOT / "configs" / "demo.yaml", model="effort-moderated", **QUICK)
    own, other = (
        compare(moderated, persons),
        compare(fit, persons).methods.query("method == 'effort-moderated'"),
    )
    assert own.groups["guessing"].tolist() == pytest.approx(other["disengaged"].tolist())
    assert own.gaps["mean"][0] == pytest.approx(other["gap"].iloc[1], abs=own.gaps["mean_se"][0] / 2)


def test_new_persons_are_scored_by_any_method_with_the_calibrations_thresholds(fit):
    files = [pd.read_csv(EXAMPLE / f"{name}.csv", dtype={"id": str})[:20] for name in ("responses", "times")]
    new = irt_rg.score(fit, *files, method="effort-moderated", quiet=True).persons
    old = irt_rg.score(fit, method="effort-moderated", quiet=True).persons[:20]
    pd.testing.assert_frame_equal(new, old, atol=1e-4)
    assert (new["effort"] < 1).any()
    plain = irt_rg.score(fit, *files, quiet=True).persons["theta_unadjusted"]
    assert plain.to_numpy() == pytest.approx(fit.persons["theta_unadjusted"][:20].to_numpy(), abs=0.15)
    with pytest.raises(irt_rg.InputError, match="needs the `method`"):
        irt_rg.score(fit, threshold="nt10")


@pytest.mark.parametrize("engine", ["jags", "native"])
def test_a_fit_of_the_first_release_has_groups(engine):
    old = irt_rg.load(ROOT / "tests" / "store" / "format_1" / engine)
    old = Fit(replace(old.posterior, run=old.run | {"converged": True}), old.config)
    able = pd.DataFrame(
        {"id": old.persons["person"], "able": old.persons["theta"] > old.persons["theta"].median()}
    )
    assert compare(old, able, "able").gaps["unadjusted"][0] > 0.5
