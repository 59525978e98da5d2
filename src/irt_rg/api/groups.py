"""`irt_rg.groups`"""

import json
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from irt_rg.analysis.groups.sampling import NEAR, Sample, replication
from irt_rg.analysis.groups.tables import GroupTables, group_tables
from irt_rg.api.fit import Fit, Folder, load
from irt_rg.api.inputs import Table
from irt_rg.config.groups import MOST_GROUPS, GroupSettings
from irt_rg.config.validation import validate
from irt_rg.data.names import Names
from irt_rg.data.person_columns import PersonColumns
from irt_rg.data.spreadsheet import write_csv
from irt_rg.errors import InputError
from irt_rg.present.figures import figure_style, save_figure
from irt_rg.present.groups_figure import groups_figure
from irt_rg.present.groups_text import describe_groups
from irt_rg.present.progress import show_progress
from irt_rg.store.folder import staged_folder
from irt_rg.store.versions import versions
from irt_rg.text import counted, listing, quoted


@dataclass(eq=False, repr=False)
class Groups:
    """The result of `groups`. Printing it gives its summary.

    Attributes:
        groups, gaps, methods: DataFrames, as the files of those names.
        record: the content of groups.json, with the estimates for everyone together.
        folder: where it is saved, if anywhere.
    """

    groups: pd.DataFrame
    gaps: pd.DataFrame
    methods: pd.DataFrame
    record: dict[str, Any]
    _summary: str
    folder: Path | None = None

    def figure(self) -> Figure:
        """Each group's disengagement and its two means, as a Matplotlib figure."""
        with figure_style():
            return groups_figure(self.groups, self.record["by"], self.record["scale"] is not None)

    def save(self, folder: Folder, overwrite: bool = False) -> Path:
        """Write the tables, the figure and the record.

        Args:
            folder: a new or empty folder.
            overwrite: replace earlier tables of groups there.

        Example:
            >>> result.save("results/by-school")
        """
        with staged_folder(Path(folder), overwrite, kind="groups") as scratch:
            self._write(scratch)
        self.folder = Path(folder)
        return self.folder

    def _write(self, folder: Path) -> None:
        for name in ("groups", "gaps", "methods"):
            write_csv(getattr(self, name), folder / f"{name}.csv", "%.6g")
        save_figure(self.figure(), folder / "groups")
        text = json.dumps(self.record, indent=2, ensure_ascii=False)
        (folder / "groups.json").write_text(text + "\n", "utf-8")

    def __repr__(self) -> str:
        return self._summary + (f"\n\nResults are in {self.folder}" if self.folder else "")


def groups(
    fit: Fit | Folder,
    by: str,
    *,
    persons: Table = None,
    out: Folder | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **given: Any,
) -> Groups:
    """Compare groups of a fit's persons: their disengagement, and their means with and without it.

    Args:
        fit: a converged fit, or its folder. It need not have known the groups.
        by: the column of each person's group.
        persons: a path or a DataFrame with the IDs and the columns, unless the fit's model used them all.
        out: the folder to write. By default, none.
        overwrite: replace earlier tables of groups in `out`.
        quiet: show no progress.
        **given: the columns `weight`, and `cluster` or `replicates` (a pattern, with `replicate_factor` if
            need be); the `reference` group; `scale`, a mean and an SD; `threshold` and `min_effort` for the
            effort methods; and `seed`.

    Example:
        >>> result = irt_rg.groups(fit, "sex", persons="students.csv", cluster="school", scale=(500, 100))
        >>> result.gaps[["group", "reference", "mean", "mean_se", "unadjusted"]]
    """
    settings = validate(GroupSettings, {"by": by, **given}, "groups")
    fitted, folder = fit if isinstance(fit, Fit) else load(fit), Path(out) if out else None
    if not fitted.converged:
        raise InputError(
            "The fit did not converge, so it gives no means of groups. Extend it first, with "
            f"`irt-rg fit --extend {fitted.folder or 'DIR'}`."
        )
    labels = [settings.by, *filter(None, [settings.cluster])]
    columns = PersonColumns(fitted.posterior.model.recorded, persons, labels)
    sample, design = _sample(columns, settings)
    if settings.reference:
        if (place := Names(sample.names).find(settings.reference)) is None:
            raise InputError(f"--reference {quoted(settings.reference)} is none of {listing(sample.names)}.")
        settings = settings.model_copy(update={"reference": sample.names[place]})
    inputs = [path for path in (fitted.folder, persons) if isinstance(path, str | Path)]
    staged = staged_folder(folder, overwrite, kind="groups", inputs=inputs) if folder else nullcontext()
    with staged as scratch:
        with show_progress("Comparing groups", quiet=quiet) as progress:
            tables = group_tables(fitted.posterior, sample, settings, progress.update)
        record = _record(fitted, settings, design, tables)
        record["persons_hash"] = None if persons is None else columns.tables[0][0].digest
        summary = describe_groups(fitted.posterior, tables, record)
        result = Groups(tables.groups, tables.gaps, tables.methods, record, summary, folder)
        if scratch:
            result._write(scratch)
    return result


def _sample(columns: PersonColumns, settings: GroupSettings) -> tuple[Sample, dict[str, Any]]:
    """The sample, and what groups.json says of its design."""
    group, names = columns.labels(settings.by, "--by")
    known = group >= 0
    weight = columns.weights(settings.weight, "--weight", known) if settings.weight else known * 1.0
    if not weight.any():
        raise InputError(
            f"Nobody has a {quoted(settings.by)}{' and a weight above 0' * bool(settings.weight)}."
        )
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"--by: {quoted(settings.by)} has {len(names):,} values, and the limit is {MOST_GROUPS:,}. "
            "If it is a measurement, cut it into bands."
        )
    sample = Sample(names, group.clip(0), weight, np.arange(len(group)))
    design: dict[str, Any] = {"left_out": int((weight == 0).sum())}
    if settings.cluster:
        cluster = columns.labels(settings.cluster, "--cluster")[0]
        if lacking := int(((cluster < 0) & (weight > 0)).sum()):
            raise InputError(
                f"--cluster: {quoted(settings.cluster)} is blank for {counted(lacking, 'person')}."
            )
        drawn, codes = np.unique(np.where(weight > 0, cluster, cluster[weight > 0][0]), return_inverse=True)
        sample, design["clusters"] = replace(sample, cluster=codes), len(drawn)
    if settings.replicates:
        own = Names([settings.weight or ""])
        found = [name for name in columns.matching(settings.replicates) if name not in own]
        if len(found) < 2:
            raise InputError(
                f"--replicates: {quoted(settings.replicates)} matches {counted(len(found), 'column')}. Give "
                "the start of their names, or a pattern in quotes, such as 'W_FSTURWT*'."
            )
        replicates = np.column_stack([columns.weights(name, "--replicates", weight > 0) for name in found])
        if not 1 / NEAR < replicates.sum(axis=0).mean() / weight.sum() < NEAR:
            raise InputError(
                f"--replicates: {listing(found, 2)} do not add up to about what the weights do. Name the "
                "full-sample weight with --weight, and match only its replicates."
            )
        given = settings.replicate_factor
        factor, method = (given, "") if given else replication(weight, replicates)
        sample = replace(sample, replicates=replicates, factor=factor)
        design |= {"replicate_weights": len(found), "replicate_factor": factor, "replication": method}
    if (settings.cluster or settings.replicates) and (sample.estimate(weight).units < 2).all():
        raise InputError(
            f"Every {quoted(settings.by)} lies within one cluster, so clusters cannot show its error. "
            "Leave out --cluster and --replicates, and the errors will be from each group's own persons."
        )
    return sample, design


def _record(fit: Fit, settings: GroupSettings, design: dict[str, Any], tables: GroupTables) -> dict[str, Any]:
    return {
        "fit": str(fit.folder) if fit.folder else None,
        "verdict": fit.guessing.verdict,
        **settings.model_dump(mode="json"),
        **design,
        "reference": tables.reference,
        "scale_slope": tables.scale[0],
        "scale_intercept": tables.scale[1],
        "everyone": {name: x if np.isfinite(x) else None for name, x in tables.everyone.items()},
        "versions": versions(),
    }
