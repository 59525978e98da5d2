"""A `Dataset` as plain files, with a config that reads them back exactly."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irt_rg.config.formula import is_formula
from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.structure import CREDIT_COLUMNS, ITEM_COLUMNS
from irt_rg.config.yaml_file import dump_yaml
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.names import lookalikes, naturally_sorted
from irt_rg.data.spreadsheet import write_csv
from irt_rg.data.structure import structure_table
from irt_rg.data.values import cell_text
from irt_rg.text import fold

OMITTED, NOT_REACHED = "omitted", "not reached"
SPARSE = 0.1  # below this share of observed cells, a row for each response is the smaller file


def write_dataset(
    data: Dataset, model_settings: ModelSettings, sampler_settings: SamplerSettings, folder: str | Path
) -> None:
    """Write `folder/data/`, and `folder/config.yaml`, which fits the same model to it."""
    folder = Path(folder)
    (folder / "data").mkdir(parents=True, exist_ok=True)

    def save(name: str, frame: pd.DataFrame) -> str:
        write_csv(frame, folder / "data" / f"{name}.csv")
        return f"data/{name}.csv"

    layout = _layout(data)
    answers, codes = _answers(data)
    tables = (
        _long_table(data, answers, layout)
        if "long" in layout
        else _wide_tables(data, answers, layout["person"])
    )
    if len(data.person_table.columns):
        tables["persons"] = _labelled(data.person_table, layout["person"], data.persons)
    files = {name: save(name, frame) for name, frame in tables.items()}
    if data.reading:
        record = json.dumps({"reading": data.reading, "notes": data.notes}, ensure_ascii=False, indent=1)
        (folder / "data" / "original.json").write_text(record + "\n", encoding="utf-8")
        files["original"] = "data/original.json"

    item_table, headers = _item_table(data)
    test: dict[str, Any] = {"items": save("items", item_table)} | ({"columns": headers} if headers else {})
    test |= {"position": data.position_column} if data.positions is not None else {}
    layout |= {"booklet": data.booklet_column} if data.booklet_column else {}
    test |= {"name": data.test.name} if data.test.name else {}
    model = model_settings.model_dump(mode="json", exclude_none=True)
    for parameter, (role, _) in FEATURE_SETTINGS.items():
        if role in model and not is_formula(model[role]):
            matrix = data.features[parameter]
            model[role] = save(role, _labelled(matrix, headers.get("item", "item"), data.test.items))
    config = {
        "data": files
        | layout
        | codes
        | _clock(data)
        | ({"categories": levels} if (levels := _categories(data)) else {}),
        "test": test,
        "model": model,
        "sampler": sampler_settings.model_dump(mode="json", exclude_none=True),
    }
    (folder / "config.yaml").write_text(dump_yaml(config), encoding="utf-8")


def cleaned_reading(data: Dataset) -> dict[str, Any]:
    """The settings that read files like those that `write_dataset` writes of `data`."""
    test = data.test
    rows = [
        {"item": item, "time": test.pages[page], "scores": list(range(full + 1))}
        for item, page, full in zip(test.items, test.item_page, test.max_score, strict=True)
    ]
    codes = {"omitted": [OMITTED], "not_reached": [NOT_REACHED]}
    return {"data": _layout(data) | codes, "test": {"items": rows}}


def _spare(name: str, taken: Iterable[str]) -> str:
    """`name`, or a longer one if the user has a column of that name."""
    folded = set(map(fold, taken))
    while name in folded:
        name += "_"
    return name


def _layout(data: Dataset) -> dict[str, Any]:
    taken = [*data.response_columns, *data.person_table.columns]
    layout: dict[str, Any] = {"person": _spare("person", [*taken, *data.test.items, *data.test.pages])}
    if data.response_columns or (data.scores != MISSING).mean() < SPARSE:
        roles = ("item", "response") if data.seconds is None else ("item", "response", "time")
        layout["long"] = {role: _spare(role, taken) for role in roles}
    if data.test.steps is not None:
        layout["partial_credit"] = True
    return layout | {"time_unit": "s", "order": "file", "cleaned": True}


def _labelled(table: pd.DataFrame, header: str, names: tuple[str, ...]) -> pd.DataFrame:
    return pd.concat([pd.DataFrame({header: names}), table.reset_index(drop=True)], axis=1)


def _clock(data: Dataset) -> dict[str, Any]:
    clock, settings = data.clock, dict[str, Any]()
    if clock.step:
        settings |= {"time_step": float(clock.step), "time_rounding": "nearest" if clock.nearest else "cut"}
    if clock.limits is not None:
        limits = dict(zip(data.test.pages, clock.limits.tolist(), strict=True))
        limited = {page: limit for page, limit in limits.items() if np.isfinite(limit)}
        same = limited and len(set(limits.values())) == 1
        settings["time_limit"] = float(clock.limits[0]) if same else limited
    return settings


def _answers(data: Dataset) -> tuple[np.ndarray, dict[str, Any]]:
    """Codes for `_score_column`, and their settings. An omission that a time shows stays blank."""
    answers, settings = data.scores.copy(), dict[str, Any]()
    highest = int(data.test.max_score.max())
    if data.omitted is not None:
        coded = data.omitted
        if data.seconds is not None:
            timed = np.isfinite(data.seconds)[:, data.test.item_page] & (data.scores == MISSING)
            if data.omitted[timed].all():
                coded, settings["timed_omissions"] = data.omitted & ~timed, True
        if coded.any():
            answers[coded], settings["omitted"] = highest + 1, [OMITTED]
    if data.not_reached is not None:
        answers[data.not_reached], settings["not_reached"] = highest + 2, [NOT_REACHED]
    return answers, settings


def _score_column(data: Dataset, answers: np.ndarray) -> Any:
    labels = [*map(str, range(data.test.max_score.max() + 1)), OMITTED, NOT_REACHED]
    return pd.Categorical.from_codes(answers, pd.Index(labels))  # MISSING is pandas' code for a missing value


def _wide_tables(data: Dataset, answers: np.ndarray, person: str) -> dict[str, pd.DataFrame]:
    scores = {
        item: _score_column(data, column) for item, column in zip(data.test.items, answers.T, strict=True)
    }
    tables = {"responses": pd.DataFrame(scores)}
    if data.seconds is not None:
        tables["times"] = pd.DataFrame(data.seconds, columns=list(data.test.pages), copy=False)
    return {name: _labelled(table, person, data.persons) for name, table in tables.items()}


def _long_table(data: Dataset, answers: np.ndarray, layout: dict[str, Any]) -> dict[str, pd.DataFrame]:
    test, headers = data.test, layout["long"]
    listed = answers != MISSING
    if data.seconds is not None:
        listed |= np.isfinite(data.seconds)[:, test.item_page]
    listed[:, 0] |= ~listed.any(axis=1)  # a person or an item with no data keeps its place by an empty row
    listed[0] |= ~listed.any(axis=0)
    person, item = np.nonzero(listed)
    columns = {
        layout["person"]: pd.Categorical.from_codes(person, pd.Index(data.persons)),
        headers["item"]: pd.Categorical.from_codes(item, pd.Index(test.items)),
        headers["response"]: _score_column(data, answers[person, item]),
    }
    if data.seconds is not None:
        columns[headers["time"]] = data.seconds[person, test.item_page[item]]
    columns |= {name: grid[person, item] for name, grid in data.response_columns.items()}
    return {"responses": pd.DataFrame(columns, copy=False)}


def _item_table(data: Dataset) -> tuple[pd.DataFrame, dict[str, str]]:
    """The item table, and the headers that had to give way to the user's columns of the same name."""
    taken = [
        *data.item_table.columns,
        *(name for matrix in data.features.values() for name in matrix.columns),
    ]
    roles = ITEM_COLUMNS if data.test.steps is None else ITEM_COLUMNS + CREDIT_COLUMNS
    renamed = {role: header for role in roles if (header := _spare(role, taken)) != role}
    table = structure_table(data.test).assign(
        **{role: "" for role in ("correct", "response", "partial") if role in renamed}
    )
    table = table.rename(columns=renamed)
    return pd.concat([table, data.item_table.reset_index(drop=True)], axis=1), renamed


def _categories(data: Dataset) -> dict[str, list[str]]:
    """The levels of the columns that are not numbers; none are listed where sorting finds them again."""
    columns = dict(data.item_table.items()) | dict(data.person_table.items())
    columns |= {
        name: pd.Series(grid.ravel())
        for name, grid in data.response_columns.items()
        if grid.dtype.kind in "OU"
    }
    levels = {}
    for name, values in columns.items():
        if not pd.api.types.is_numeric_dtype(values.dtype):
            own = values.cat.categories if values.dtype == "category" else ()
            stated = [cell_text(level) for level in data.categories.get(str(name), own)]
            plain = stated == naturally_sorted(stated)
            levels[str(name)] = [] if plain and not lookalikes(stated) else stated
    return levels
