"""Does `irt-rg groups` recover the gap when one group guesses and skips more?

The data are simulated here, with none of the package's code. The fit is the default one, and is not told of
the groups, the schools or the weights.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import irt_rg

GAP, ITEMS, SCHOOLS = -0.3, 16, 60
# The correlation of disengagement with ability within groups, and whether the sample is a survey's.
CONDITIONS = {"unrelated": (0.0, False), "low ability": (-0.6, False), "survey": (-0.6, True)}


def simulate(persons: int, correlation: float, survey: bool, rng: np.random.Generator) -> dict:
    """Group B is less able by 0.3, and disengages on about 20% of its items against group A's 4%."""
    size = persons * (2 if survey else 1)
    school = np.arange(size) % SCHOOLS
    group, own = school % 2, rng.normal(size=size)
    ability = np.sqrt(0.8) * own + np.sqrt(0.2) * rng.normal(size=SCHOOLS)[school] if survey else own
    propensity = 2.2 * group + 1.5 * (correlation * own + np.sqrt(1 - correlation**2) * rng.normal(size=size))
    theta, speed = ability + GAP * group, rng.normal(0, 0.3, size)

    shape = size, ITEMS
    rapid = rng.random(shape) < expit(propensity[:, None] + rng.normal(-4.1, 0.4, ITEMS))
    solved = expit(rng.lognormal(0, 0.2, ITEMS) * (theta[:, None] - rng.normal(-0.7, 0.8, ITEMS)))
    scores = (rng.random(shape) < np.where(rapid, 0.25, solved)).astype(float)
    scores[rng.random(shape) < np.where(rapid, 0.3, 0.02)] = np.nan  # left blank
    usual = rng.normal(rng.normal(3.4, 0.3, ITEMS) - speed[:, None], 0.5)
    seconds = np.exp(np.where(rapid, rng.normal(0.9, 0.5, shape), usual))

    # The survey takes more of the able in group A, and more of the others in group B.
    chance = np.where((ability > 0) != group, 0.7, 0.3) if survey else np.ones(size)
    about = {"group": np.where(group, "B", "A"), "school": school, "weight": 1 / chance, "theta": theta}
    drawn = rng.random(size) < chance
    tables = {
        "responses": pd.DataFrame(scores).add_prefix("q"),
        "times": pd.DataFrame(seconds).add_prefix("q"),
    }
    return {
        k: table[drawn].rename_axis("id") for k, table in (tables | {"persons": pd.DataFrame(about)}).items()
    }


def replicate(condition: str, persons: int, seed: int) -> pd.DataFrame:
    correlation, survey = CONDITIONS[condition]
    data = simulate(persons, correlation, survey, np.random.default_rng([seed, len(condition)]))
    about = data.pop("persons")
    fit = irt_rg.fit(**data, options=4, chains=2, min_ess=50, max_psrf=1.1, workers=1, quiet=True)
    if fit.guessing.rate is None:
        print(f"{condition}, seed {seed}: no result ({fit.guessing.verdict})", flush=True)
        return pd.DataFrame()
    design = {"weight": "weight", "cluster": "school"} if survey else {}
    found = irt_rg.groups(fit, "group", persons=about, threshold="nt10", quiet=True, **design)
    return found.methods.query("group == 'B'").assign(condition=condition, seed=seed, own=own_gap(about))


def own_gap(about: pd.DataFrame) -> float:
    """That of the sample's true abilities. Errors from it show a bias with fewer replications."""
    first, second = (np.average(rows["theta"], weights=rows["weight"]) for _, rows in about.groupby("group"))
    return second - first


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(
        error=rows["gap"] - rows["own"], covers=(rows["gap_lower"] < GAP) & (rows["gap_upper"] > GAP)
    )
    return rows.groupby(["condition", "method"], sort=False).agg(
        fits=("error", "size"),
        bias=("error", "mean"),
        bias_mcse=("error", "sem"),
        sd=("gap", "std"),
        mean_se=("gap_se", "mean"),
        coverage=("covers", "mean"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=42)
    parser.add_argument("--persons", type=int, default=600)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--out", help="A CSV file for every estimate.")
    given = parser.parse_args()
    warnings.simplefilter("ignore", irt_rg.ConvergenceWarning)
    rows = pd.DataFrame()
    for seed in range(1, given.replications + 1):
        rows = pd.concat([rows, *(replicate(name, given.persons, seed) for name in given.conditions)])
        if given.out:
            rows.to_csv(given.out, index=False)
    print(summarise(rows[~rows["method"].str.startswith("omissions")]).round(3).to_string())


if __name__ == "__main__":
    main()
