"""A comparison in plain words and small tables."""

from pathlib import Path

import pandas as pd

from irt_rg.analysis.comparison import ComparedFits, Obstacle
from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.present.fit_text import wrapped
from irt_rg.present.guessing_text import headline
from irt_rg.text import counted, listing, quoted

CLEAR = 2.0  # standard errors
SMALL_DIFFERENCE = 4.0  # below this in elpd, the standard error of a difference is not to be trusted
FEW_PERSONS = 100
_ONE_SIDED = {
    "times": "one models the times and the other does not, so their likelihoods are of different things",
    "skips": "only one models which items were omitted. To rank them, fit both with the same `model.skips`",
    "intervals": "only one takes rounded or timed-out times as intervals. To rank them, fit both with the "
    "same `model.intervals` and the same clock",
    "omissions": "they do not score the same omissions as wrong. Fit both with the same `model.omissions`",
}
_SHOWN = ("b", "step", "a", "beta", "alpha", "pi", "var_gamma", "var_lambda", "theta", "tau")


def describe_comparison(compared: ComparedFits, folder: Path | None = None) -> str:
    groups = [rows for _, rows in compared.models.groupby("group")]
    blocks = [wrapped(_cautions(compared)), wrapped(_refusals(compared, groups))]
    for rows in groups:
        blocks += [_criteria(rows), wrapped(_verdicts(rows))]
    blocks += [wrapped(_diagnostics(compared.models)), _differences(compared)]
    blocks.append([f"Results are in {folder}"] if folder else [])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def describe_obstacle(found: Obstacle) -> str:
    if not found.cell:
        return _ONE_SIDED[found.kind]
    if found.kind == "values":
        difference = f"they differ in {counted(found.count, found.cell)}, of"
    else:
        difference = f"only one has {found.cell}s for {counted(len(found.names), found.kind)}:"
    return f"they are fits of different data ({difference} {listing(found.names, 3)})"


def _cautions(compared: ComparedFits) -> list[str]:
    lines = []
    for name, posterior in compared.posteriors.items():
        if not posterior.converged:
            lines.append(
                f"NOT CONVERGED: {quoted(name)}. Do not report its figures; `irt-rg fit --extend` adds draws."
            )
        elif (found := assess_guessing(posterior)) and found.checked:
            lines.append(f"{quoted(name)}: {headline(found)}")
    return lines


def _refusals(compared: ComparedFits, groups: list[pd.DataFrame]) -> list[str]:
    return [
        f"Cannot rank {listing(groups[first]['model'])} against {listing(groups[second]['model'])}: "
        f"{describe_obstacle(reason)}."
        for (first, second), reason in compared.refusals.items()
    ]


def _criteria(rows: pd.DataFrame) -> list[str]:
    columns = {"rank": "d", "elpd_diff": ",.1f", "elpd_diff_se": ".1f", "elpd_loo": ",.1f", "elpd_se": ".1f"}
    columns |= {"p_loo": ".1f", "dic": ",.0f", "p_d": ",.0f"}
    return _table(rows.dropna(axis=1, how="all"), columns, "model")


def _verdicts(rows: pd.DataFrame) -> list[str]:
    if len(rows) == 1:
        return []
    best, lines = rows.iloc[0], []
    for _, row in rows.iloc[1:].iterrows():
        gain, error = -row["elpd_diff"], row["elpd_diff_se"]
        names = quoted(best["model"]), quoted(row["model"])
        size = f"{gain:,.1f} in elpd (SE {error:.1f}, Monte Carlo error {row['elpd_diff_mcse']:.1f})"
        if gain > max(CLEAR * error, CLEAR * row["elpd_diff_mcse"], SMALL_DIFFERENCE):
            lines.append(f"LOO prefers {names[0]} to {names[1]}, by {size}.")
        else:
            lines.append(f"LOO does not separate {names[0]} from {names[1]}: they differ by {size}.")
    least = rows["model"].iloc[rows["dic"].argmin()]
    agreement = "" if least == best["model"] else " It is conditional on the person parameters; go by LOO."
    lines.append(f"DIC is least for {quoted(least)}.{agreement}")
    if best["persons"] < FEW_PERSONS:
        lines.append(f"With under {FEW_PERSONS} persons, these standard errors tend to be too small.")
    return lines


def _diagnostics(models: pd.DataFrame) -> list[str]:
    lines = []
    for _, row in models.iterrows():
        pareto = f"every Pareto k is within {row['k_limit']:.2f}"
        if row["high_k"]:
            pareto = (
                f"Pareto k is above {row['k_limit']:.2f} for {counted(row['high_k'], 'person')} "
                f"(at most {row['max_k']:.2f}), whose elpd may be too high"
            )
        error = f"Monte Carlo error {row['elpd_mcse']:.1f} ({row['integration_mcse']:.2f} from integration)"
        lines.append(f"{quoted(row['model'])}: {row['draws']:,} draws, {error}; {pareto}.")
    if models["high_k"].any():
        lines.append("A high k may fall with more --draws. If it does not, that person sways the fit.")
    return lines


def _differences(compared: ComparedFits) -> list[str]:
    reference, *others = compared.posteriors
    if not others:
        return []
    rows = compared.differences[compared.differences["parameter"].isin(_SHOWN)]
    if rows.empty:
        return [f"The other fits share no item or person with {quoted(reference)}."]
    of_persons = (rows["parameter"] == "pi") & (rows["of"] == "persons")
    rows = rows.assign(parameter=rows["parameter"].mask(of_persons, "person pi"))
    columns = {
        "parameter": "",
        "n": ",d",
        **dict.fromkeys(("mean", "min", "max", "correlation", "sd_ratio"), ".3f"),
    }
    lines = [f"Estimates less those of {quoted(reference)}:", *_table(rows, columns, "model")]
    if len({p.model.fixes_var_theta for p in compared.posteriors.values()}) > 1:
        lines.append(
            "With free slopes theta has variance 1, so theta and b differ in scale between these fits."
        )
    kinds = {p.model.settings.guessing for p in compared.posteriors.values()} - {"none"}
    if "both" in kinds and len(kinds) > 1:
        lines += wrapped(
            [
                "With `guessing: both`, pi is the rate of a typical person, or on a typical item, and not a "
                "mean rate as in the other fits. Compare `guessed` in items.csv, or `effort`, instead."
            ]
        )
    if any(reason.cell for reason in compared.refusals.values()):
        lines.append("Fits of different data each have their own origin, the mean of their persons.")
    return lines


def _table(rows: pd.DataFrame, formats: dict[str, str], first: str) -> list[str]:
    cells = {first: [name if name.isprintable() else repr(name) for name in rows[first]]}
    for name, spec in formats.items():
        if name in rows:
            cells[name] = ["" if pd.isna(value) else format(value, spec) for value in rows[name]]
    with pd.option_context("display.unicode.east_asian_width", True):
        return pd.DataFrame(cells).to_string(index=False).splitlines()
