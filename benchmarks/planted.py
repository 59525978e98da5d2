"""Guesses planted in three real tests: the models' errors against those of the best threshold method."""

import argparse

from common import ROOT

import irt_rg
from irt_rg.config.load import load_config
from irt_rg.config.study import THRESHOLD_METHODS
from irt_rg.data.load import load_dataset

TESTS = {"pisa2018": "pisa2018_wide", "timss2019": "timss2019", "chess": "chess"}
TUNED = ["0@2.5", "3@2.5", "10@2.5", "3@6"]  # the default model was chosen on these, with seeds below 1001
OTHERS = ["1@2", "5@1.5", "6@4", "20@3"]
MEASURES = ["rate_abs_error", "wrong_flags", "false_flags", "missed_guesses"]


def real_test(name):
    """Only the items with a time of their own; pisa2018 as if its items had four options."""
    config = load_config(ROOT / "configs" / "real" / f"{TESTS[name]}.yaml")
    test = load_dataset(config).test
    shared = [item for item, own in zip(test.items, test.has_own_page, strict=True) if not own]
    settings = config.model_dump(exclude_unset=True, include={"data", "test"})
    settings["test"]["exclude"] = [*config.test.exclude, *shared]
    if name == "pisa2018":
        settings["test"]["options"] = 4
    # In chess, fast answers are solutions.
    return {"planted": {"config": settings, "doubtful_seconds": 0 if name == "chess" else 5}}


def planting(condition):
    percent, seconds = map(float, condition.split("@"))
    return {"planted": {"rate": percent / 100, "seconds": seconds}}


def compare(title, fits):
    """Means over the fits, in percentage points."""
    methods = fits.groupby("model", sort=False)
    table = 100 * methods[MEASURES].mean()
    best = table.loc[list(THRESHOLD_METHODS)].min()
    table["error_ratio"] = table["rate_abs_error"] / best["rate_abs_error"]
    table["flags_ratio"] = table["wrong_flags"] / best["wrong_flags"]
    table["fits"] = methods["wrong_flags"].count()
    print(f"\n{title}\n{table.to_string(float_format='%.2f')}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=1001, help="the study's seed")
    parser.add_argument("--replications", type=int, default=2, help="data sets for each test and condition")
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=list(TESTS), help="the real tests")
    parser.add_argument("--conditions", nargs="+", default=TUNED + OTHERS, help="each PERCENT@SECONDS")
    parser.add_argument("--models", nargs="*", default=["robust-rg", "mtm-rg"], help="presets")
    parser.add_argument("--min-ess", type=int, default=100, help="of each fit")
    parser.add_argument("--workers", type=int, help="fits at once")
    parser.add_argument("--out", help="a folder, to resume in; it does not notice a change to irt-rg itself")
    given = parser.parse_args()
    study = {
        "seed": given.seed,
        "replications": given.replications,
        "conditions": {name: real_test(name) for name in given.tests},
        "factors": {"guesses": {condition: planting(condition) for condition in given.conditions}},
        "models": [*given.models, *THRESHOLD_METHODS],
        "sampler": {"min_ess": given.min_ess, "max_iterations": 4000},
    }
    result = irt_rg.simulate(study, given.out, workers=given.workers, figures=False)
    fits = result.fits
    fits[["test", "guesses"]] = fits["condition"].str.split(",guesses=", expand=True)
    errors = fits.pivot_table(["true_rate", "rate_error"], ["test", "guesses"], "model", sort=False)
    errors = errors["rate_error"].assign(true_rate=errors["true_rate"].mean(axis=1))
    print(f"Error of the rate, in points\n{(100 * errors).to_string(float_format='%.2f')}")
    parts = dict(list(fits.groupby("test", sort=False)))
    tuned = fits["guesses"].isin(TUNED)
    parts |= {"Conditions used in tuning": fits[tuned], "Other conditions": fits[~tuned], "All": fits}
    for title, part in parts.items():
        if len(part):
            compare(title, part)
    outcomes = fits[["model", "status", "verdict"]].value_counts(sort=False, dropna=False)
    print(f"\n{outcomes.to_string()}\n\nResults are in {result.folder}")


if __name__ == "__main__":
    main()
