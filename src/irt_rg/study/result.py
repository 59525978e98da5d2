"""A study's results, as tables and in words."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from irt_rg.data.spreadsheet import read_csv
from irt_rg.present.progress import duration
from irt_rg.study.monte_carlo import ALL
from irt_rg.text import counted

if TYPE_CHECKING:
    import xarray

# The families that the short summary shows.
HEADLINE = (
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


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """Each table is the CSV file of its name in `folder`, and is empty where the study has none."""

    title: str
    folder: Path
    convergence: pd.DataFrame
    fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    recovery: pd.DataFrame = field(default_factory=pd.DataFrame)
    families: pd.DataFrame = field(default_factory=pd.DataFrame)
    persons: pd.DataFrame = field(default_factory=pd.DataFrame)
    classification: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return read_csv(self.folder / "estimates.csv", ["condition", "model", "parameter", "label", "format"])

    @cached_property
    def datatree(self) -> "xarray.DataTree":
        """The estimates, with a group for each parameter, over condition, model, replication and label."""
        import xarray

        indexed = self.estimates.set_index(["condition", "model", "replication", "label"])
        groups = indexed.groupby("parameter", sort=False)[["true", "estimate", "se", "lower", "upper"]]
        return xarray.DataTree.from_dict({str(name): part.to_xarray() for name, part in groups})

    @property
    def converged(self) -> bool:
        """Whether every fit done so far converged; one that failed did not."""
        return not self.convergence[["not_converged", "failed"]].to_numpy().any()

    def __repr__(self) -> str:
        parts = [self.title, self._headline(), "\n".join(self._fit_lines()), f"Results are in {self.folder}"]
        return "\n\n".join(filter(None, parts))

    def _headline(self) -> str:
        if self.families.empty:
            return ""
        shown = self.families[(self.families["format"] == ALL) & self.families["parameter"].isin(HEADLINE)]
        columns = ["condition", "model", "parameter", "bias", "rmse", "coverage", "replications"]
        table = shown[columns].to_string(index=False, float_format="{:.3f}".format, na_rep="-")
        return "" if shown.empty else table

    def _fit_lines(self) -> list[str]:
        cells = self.convergence
        total = cells.sum(numeric_only=True)
        lines = [
            f"{counted(int(total['replications']), 'fit')}, in {duration(total['total_cpu_seconds'])} of CPU "
            f"time: {total['converged']:,.0f} converged, {total['not_converged']:,.0f} did not, "
            f"{total['failed']:,.0f} failed."
        ]
        for _, row in cells[(cells["not_converged"] > 0) | (cells["failed"] > 0)].iterrows():
            lines.append(
                "  {condition}, {model}: {not_converged} not converged, {failed} failed".format_map(row)
            )
        if total["not_converged"]:
            lines.append("Fits that did not converge are in the summaries. fits.csv gives each one's PSRF.")
        if total["failed"]:
            lines.append("Fits that failed have no estimates. fits.csv gives each one's error.")
        if total["with_divergences"]:
            lines.append(f"{counted(int(total['with_divergences']), 'fit')} had divergences: see fits.csv.")
        if total["pending"]:
            lines.append(f"The whole study has {counted(int(total['pending']), 'fit')} still to do.")
        if not self.fits.empty and self._mixes_software():
            lines.append(
                "Warning: the software changed between these fits. See `version` and `data` in fits.csv."
            )
        return lines

    def _mixes_software(self) -> bool:
        data_sets = self.fits.groupby(["condition", "replication"])["data"].nunique()
        return self.fits["version"].nunique() > 1 or bool((data_sets > 1).any())
