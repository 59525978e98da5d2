"""From the saved fits to a study's tables, one model in one condition at a time."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd

from irt_rg.config.study import Study
from irt_rg.data.spreadsheet import write_csv
from irt_rg.store.migrations import current_estimates
from irt_rg.study.classification import MEASURES, classification
from irt_rg.study.record import CONVERGED, FAILED, NOT_CONVERGED
from irt_rg.study.recovery import PERSON_MEASURES, average, families, person_recovery, recovery, scored
from irt_rg.study.store import TABLES, Store
from irt_rg.study.task import FIT_COLUMNS

CELL = ["condition", "model"]
DIGITS = "%.8g"

type Tables = dict[str, pd.DataFrame]


def write_tables(study: Study, store: Store, folder: Path) -> Tables:
    """Write every table, and return all but the estimates, which go to disk a part at a time."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES if name != "estimates"}
    for condition, model in product(study.conditions, study.models):
        for name, table in _cell_tables(study, store, condition, model):
            if table.empty:
                continue
            names = pd.DataFrame({"condition": condition, "model": model}, table.index)
            table = pd.concat([names, table.drop(columns=CELL, errors="ignore")], axis=1)
            if name == "estimates":
                path = folder / "estimates.csv"
                write_csv(table, path, DIGITS, append=path.exists())
            else:
                parts[name].append(table)
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items() if frames}
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv", DIGITS)
    return tables


def _cell_tables(
    study: Study, store: Store, condition: str, model: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A fit that did not converge counts like any other: leaving it out would select the easy data sets."""
    facts, estimates, persons, guesses = [], [], [], []
    for replication in range(1, study.replications + 1):
        if not (record := store.load(condition, model, replication)):
            continue
        facts.append(record.facts)
        if (table := record.tables.get("estimates")) is not None:
            table.insert(0, "replication", replication)
            estimates.append(current_estimates(table).assign(converged=record.facts["status"] == CONVERGED))
        if "persons" in record.tables:
            persons += person_recovery(record.tables["persons"])
        if "guesses" in record.tables:
            guesses += classification(record.tables["guesses"])

    fits = pd.DataFrame(facts).reindex(columns=FIT_COLUMNS)
    convergence = _convergence(fits, study.replications)
    outcomes = pd.DataFrame([fit.get("outcomes", {}) for fit in facts])
    yield "fits", fits.join(outcomes)
    yield "convergence", pd.DataFrame([convergence])
    counts = {name: convergence[name] for name in ("not_converged", "failed")}
    verdicts = pd.get_dummies(fits["verdict"].dropna(), prefix="verdict", prefix_sep=": ", dtype=float)
    if len(values := outcomes.join(verdicts).melt(var_name="outcome", value_name="mean").dropna()):
        yield "outcomes", average(values, ["outcome"], ["mean"]).assign(**counts)
    if estimates:
        table = pd.concat(estimates, ignore_index=True)
        yield "estimates", table.drop(columns=["items", "at_bound"])
        scores = scored(table)
        yield "recovery", recovery(scores).assign(**counts)
        yield "families", families(scores).assign(**counts)
    if persons:
        by_group = average(pd.DataFrame(persons), ["parameter", "group", "pooled"], PERSON_MEASURES)
        yield "persons", by_group.assign(**counts)
    if guesses:
        by_format = average(pd.DataFrame(guesses), ["group", "format"], MEASURES)
        yield "classification", by_format.assign(**counts)


def _convergence(fits: pd.DataFrame, planned: int) -> dict[str, float]:
    status = fits["status"].value_counts()
    return {
        "replications": len(fits),
        **{name.replace(" ", "_"): status.get(name, 0) for name in (CONVERGED, NOT_CONVERGED, FAILED)},
        "pending": planned - len(fits),
        "max_psrf": fits["max_psrf"].max(),
        "min_ess": fits["min_ess"].min(),
        "with_divergences": (fits["divergences"] > 0).sum(),
        "mean_seconds": fits["seconds"].mean(),
        "total_cpu_seconds": fits["cpu_seconds"].sum(),
    }
