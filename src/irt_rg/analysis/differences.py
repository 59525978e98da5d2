"""How the estimates of each fit differ from those of the first, matched by name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from irt_rg.results.result import Posterior

_PERSON_PARAMETERS = ("theta", "tau", "pi", "zeta", "effort")


def parameter_differences(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """Each fit's item and population estimates, beside the first fit's where it has them."""
    keys = ["parameter", "label"]
    return _beside_first(
        {name: p.summary[[*keys, "mean", "sd", "q2.5", "q97.5"]] for name, p in posteriors.items()}, keys
    )


def person_differences(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    estimates = {name: _person_estimates(p.persons) for name, p in posteriors.items()}
    return _beside_first(estimates, ["parameter", "person"])


def summarise_differences(parameters: pd.DataFrame, persons: pd.DataFrame) -> pd.DataFrame:
    """For each fit but the first, a row for each kind of parameter that the two share."""
    both = pd.concat([parameters.assign(of="test"), persons.assign(of="persons")])
    shared = both[both["difference"].notna()]
    columns = ["model", "of", "parameter", "n", "mean", "min", "max", "rms", "correlation", "sd_ratio"]
    shared = shared.iloc[pd.factorize(shared["model"])[0].argsort(kind="stable")]
    groups = shared.groupby(columns[:3], sort=False)
    return pd.DataFrame([(*key, *_summary(rows)) for key, rows in groups], columns=columns)


def _person_estimates(persons: pd.DataFrame) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "parameter": name,
                "person": persons["person"],
                "mean": persons[name],
                "sd": persons.get(f"{name}_sd", np.nan),
            }
        )
        for name in _PERSON_PARAMETERS
        if name in persons
    ]
    return pd.concat(parts).dropna(subset="mean")


def _beside_first(estimates: Mapping[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    first_name, first = next(iter(estimates.items()))
    reference = first[[*keys, "mean", "sd"]].rename(columns={"mean": "reference_mean", "sd": "reference_sd"})
    table = pd.concat([own.assign(model=name) for name, own in estimates.items()]).merge(
        reference, "left", keys
    )
    table["difference"] = (table["mean"] - table["reference_mean"]).where(table["model"] != first_name)
    return table[["model", *first.columns, "reference_mean", "reference_sd", "difference"]]


def _summary(rows: pd.DataFrame) -> tuple[float, ...]:
    difference, own, reference = rows["difference"], rows["mean"], rows["reference_mean"]
    varies = min(own.nunique(), reference.nunique()) > 2
    spread = rows["reference_sd"].mean()
    return (
        len(rows),
        difference.mean(),
        difference.min(),
        difference.max(),
        np.sqrt((difference**2).mean()),
        own.corr(reference) if varies else np.nan,
        rows["sd"].mean() / spread if spread > 0 else np.nan,
    )
