"""A study's results in words, from its tables."""

import pandas as pd

from irt_rg.present.progress import duration
from irt_rg.text import counted, listing

# What the short summary shows of the parameters, and leaves out of the outcomes.
FAMILIES = (
    "b",
    "a",
    "pi",
    "beta",
    "alpha",
    "eta",
    "eta_beta",
    "eta_a",
    "delta",
    "effect_theta",
    "effect_tau",
)
DETAILS = ("rate", "rate_abs_error", "false_flags", "wrong_rate_stated", "rate_covered", "true_skip_rate")


def family_table(families: pd.DataFrame) -> str:
    if families.empty:
        return ""
    pooled = families[families["format"] == "all"]
    shown = pooled[pooled["parameter"].isin(FAMILIES)]
    columns = ["condition", "model", "parameter", "bias", "rmse", "coverage", "replications"]
    return (shown if len(shown) else pooled)[columns].to_string(index=False, float_format="%.3f", na_rep="-")


def outcome_table(outcomes: pd.DataFrame) -> str:
    if outcomes.empty:
        return ""
    shown = outcomes[~outcomes["outcome"].isin(DETAILS) & ~outcomes["outcome"].str.startswith("verdict: ")]
    table = shown.pivot_table("mean", ["condition", "model"], "outcome", sort=False).reset_index()
    return table.to_string(index=False, float_format="%.4f", na_rep="-")


def fit_lines(cells: pd.DataFrame, fits: pd.DataFrame) -> list[str]:
    """`cells` is convergence.csv."""
    total = cells.sum(numeric_only=True)
    lines = [
        f"{counted(int(total['replications']), 'fit')}, in {duration(total['total_cpu_seconds'])} of CPU "
        f"time: {total['converged']:,.0f} converged, {total['not_converged']:,.0f} did not, "
        f"{total['failed']:,.0f} failed."
    ]
    for _, row in cells[(cells["not_converged"] > 0) | (cells["failed"] > 0)].iterrows():
        lines.append("  {condition}, {model}: {not_converged} not converged, {failed} failed".format_map(row))
    if total["not_converged"]:
        lines.append("Fits that did not converge are in the summaries. fits.csv gives each one's PSRF.")
    if total["failed"]:
        lines.append("Fits that failed have no estimates. fits.csv gives each one's error.")
    if total["with_divergences"]:
        lines.append(f"{counted(int(total['with_divergences']), 'fit')} had divergences: see fits.csv.")
    if total["pending"]:
        lines.append(f"The whole study has {counted(int(total['pending']), 'fit')} still to do.")
    if not fits.empty and _mixes_software(fits):
        lines.append(
            "Warning: the software changed between these fits. See `version` and `data` in fits.csv."
        )
    if not fits.empty and (same := _unvarying(fits)):
        lines.append(f"Warning: every replication of {listing(same)} has the same data.")
    return lines


def _unvarying(fits: pd.DataFrame) -> list[str]:
    counts = fits.dropna(subset="data").groupby("condition")[["replication", "data"]].nunique()
    return counts.index[(counts["replication"] > 1) & (counts["data"] == 1)].tolist()


def _mixes_software(fits: pd.DataFrame) -> bool:
    data_sets = fits.groupby(["condition", "replication"])["data"].nunique()
    return fits["version"].nunique() > 1 or bool((data_sets > 1).any())
