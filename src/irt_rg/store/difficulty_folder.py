"""The files of `irt-rg lltm`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irt_rg.analysis.difficulty.analysis import Analysis
from irt_rg.analysis.difficulty.prediction import ResidualModel
from irt_rg.data.spreadsheet import write_csv
from irt_rg.store.versions import versions

FORMAT = 1
TABLES = ("effects", "models", "tests", "variances", "items", "forms")


def write_analysis(
    folder: Path,
    analysis: Analysis,
    residual: ResidualModel | None,
    new_items: pd.DataFrame | None,
    record: dict[str, Any],
) -> None:
    tables = {name: getattr(analysis, name) for name in TABLES}
    tables |= {"residual_effects": residual.effects if residual else None, "new_items": new_items}
    if random := analysis.random_items:
        tables |= {"random_item_effects": random.effects, "feature_sets": random.feature_sets}
    for name, table in tables.items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv", "%.10g")

    run: dict[str, Any] = {"format": FORMAT, "persons": analysis.persons}
    for name in ("delta", "delta_root", "correlation"):
        run[name] = None if np.isnan(value := getattr(analysis, name)) else value
    run["random_items"] = random and random.sds
    if residual:
        run |= {"converged": residual.converged, "sd_b": residual.sd, "explained_b": residual.explained}
        run["sd_group_b"] = residual.family_sd
    content = json.dumps(run | record | {"versions": versions()}, indent=2, ensure_ascii=False)
    (folder / "run.json").write_text(content + "\n", encoding="utf-8")
