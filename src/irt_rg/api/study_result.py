"""A study's results."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from irt_rg.data.spreadsheet import read_csv
from irt_rg.present.study_text import family_table, fit_lines, outcome_table

if TYPE_CHECKING:
    import xarray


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
    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)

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
        tables = [family_table(self.families), outcome_table(self.outcomes)]
        parts = [self.title, *tables, "\n".join(fit_lines(self.convergence, self.fits))]
        return "\n\n".join(filter(None, [*parts, f"Results are in {self.folder}"]))
