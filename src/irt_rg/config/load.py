"""From a YAML file, a mapping and flags to a `FitConfig`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from irt_rg.config.base import as_text
from irt_rg.config.data import DATA_PATHS
from irt_rg.config.fit import FitConfig, merged
from irt_rg.config.formula import FEATURE_KEYS, formula_columns, is_formula
from irt_rg.config.presets import override_model
from irt_rg.config.validation import validate
from irt_rg.config.yaml_file import read_yaml
from irt_rg.errors import InputError
from irt_rg.text import fold, quoted

PATHS = {"data": DATA_PATHS, "test": ("items",), "model": FEATURE_KEYS}


def load_config(
    source: str | PathLike | Mapping[str, Any] | FitConfig | None = None,
    overrides: Mapping[str, Any] | None = None,
    folder: Path | None = None,
) -> FitConfig:
    """A config with its paths made absolute.

    A file's paths are relative to that file; a mapping's to `folder`; otherwise to the working directory.
    An override of None changes nothing. For an override of `model.name`, see `override_model`.
    """
    name, folder = "settings", folder or Path()
    if isinstance(source, FitConfig):
        # A named model is spelled out, as a saved config has it: its preset's switches count as set.
        model, source = source.model, source.model_dump(exclude_unset=True)
        if "model" in source:
            source["model"] = model.model_dump(mode="json", exclude_none=True)
    elif isinstance(source, str | PathLike):
        name, folder = str(source), Path(source).parent
        source = read_yaml(name)
    given, changes = _sections(source or {}, folder), _sections(overrides or {}, Path())
    settings = merged(given, changes)
    if isinstance(given.get("model"), Mapping) and isinstance(changes.get("model"), Mapping):
        settings["model"] = override_model(given["model"], changes["model"])
        settings = _with_dropped_covariates(settings, given["model"].get("guess_covariates"))
    return validate(FitConfig, settings, name)


def _with_dropped_covariates(settings: dict[str, Any], formula: Any) -> dict[str, Any]:
    """A column that only a dropped formula named must not turn into an item."""
    data = settings.get("data", {})
    if (
        not isinstance(formula, str)
        or "guess_covariates" in settings["model"]
        or not isinstance(data, Mapping)
    ):
        return settings
    stated = data.get("covariates") or []
    names = [*(stated if isinstance(stated, list | tuple) else [stated]), *formula_columns(formula)]
    return merged(settings, {"data": {"covariates": names}})


def _sections(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`settings` without empty sections, and with the paths in them anchored at `folder`."""
    sections = {name: section for name, section in _lower_keys(settings).items() if section is not None}
    if isinstance(sections.get("model"), str):
        sections["model"] = {"name": sections["model"]}
    for name, section in sections.items():
        if isinstance(section, Mapping):
            sections[name] = {
                key: _anchored(value, folder) if key in PATHS.get(name, ()) else value
                for key, value in _lower_keys(section).items()
            }
    return sections


def _lower_keys(settings: Mapping[Any, Any]) -> dict[Any, Any]:
    lowered = {fold(str(key)): value for key, value in settings.items()}
    return lowered if len(lowered) == len(settings) else dict(settings)


def _anchored(value: Any, folder: Path) -> Any:
    path = as_text(value)
    if not isinstance(path, str) or not path:
        return value
    if "\0" in path:
        raise InputError(f"{quoted(path)} is not a path. Write a Windows path in single quotes, or with /.")
    if path.startswith("~/"):
        return str(Path(path).expanduser())
    if is_formula(path):
        return path
    if not (folder / path).exists():
        path = path.replace("\\", "/")  # a config that was written on Windows
    return str((folder / path).resolve())
