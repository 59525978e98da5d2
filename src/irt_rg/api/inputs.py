"""From keyword arguments or flags to settings. Imports stay light, so that a config error answers at once."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irt_rg.config.fit import FitConfig
from irt_rg.config.formula import is_formula
from irt_rg.config.load import PATHS, load_config
from irt_rg.config.model import PRESETS
from irt_rg.config.sampler import SamplerSettings
from irt_rg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type ConfigSource = str | PathLike | Mapping[str, Any] | FitConfig | None
type Table = "str | PathLike | pd.DataFrame | None"
type Frames = dict[str, "pd.DataFrame"]

SECTIONS = {
    **dict.fromkeys(("responses", "times", "persons"), "data"),
    **dict.fromkeys(("items", "options"), "test"),
    **dict.fromkeys(("features", "time_features", "discrimination_features", "guessing"), "model"),
    **dict.fromkeys(("threshold", "min_effort"), "model"),
    **dict.fromkeys(SamplerSettings.model_fields, "sampler"),
}
IN_MEMORY = "<DataFrame>"  # stands in a config for features that are not in a file


def read_settings(
    config: ConfigSource = None, model: str | Mapping[str, Any] | None = None, **given: Any
) -> tuple[FitConfig, Frames]:
    """`config` overridden by what is `given` (see `SECTIONS`), and the DataFrames among that."""
    if _is_frame(config):
        raise InputError("the first argument is a config. Give a DataFrame by name, as in responses=frame.")
    if unknown := sorted(set(given) - set(SECTIONS)):
        raise InputError(f"unknown argument {unknown[0]!r}. Give one of {', '.join(SECTIONS)}, or a config.")
    overrides: dict[str, dict[str, Any]] = {}
    if model is not None:
        overrides["model"] = dict(model) if isinstance(model, Mapping) else {"name": model}
    frames = {name: value for name, value in given.items() if _is_frame(value)}
    for name, value in given.items():
        if name in frames:
            value = IN_MEMORY if SECTIONS[name] == "model" else None
        if value is not None:
            overrides.setdefault(SECTIONS[name], {})[name] = value
    return load_config(config, overrides), frames


def settings_by_model(
    config: ConfigSource, names: Sequence[str], **given: Any
) -> tuple[dict[str, FitConfig], Frames]:
    """`read_settings` for several presets, each taking only the arguments that leave it what it is."""
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"several models are a list of names, from {', '.join(PRESETS)}.")
    configs: dict[str, FitConfig] = {}
    frames: Frames = {}
    for name in (name.strip().lower() for name in names):
        preset, own = PRESETS.get(name, {}), dict(given)
        if preset.get("guessing") == "none":
            own["guessing"] = None
        if not preset.get("min_effort"):
            own["min_effort"] = None
        if not preset.get("times"):
            own["time_features"] = None
        if name == "rasch":
            own["features"] = own["discrimination_features"] = None
        configs[name], used = read_settings(config, name, **own)
        frames |= used
    return configs, frames


def input_paths(source: ConfigSource, config: FitConfig) -> list[Path]:
    """The files that a run reads."""
    values = [getattr(getattr(config, section), key) for section, keys in PATHS.items() for key in keys]
    files = [value for value in values if isinstance(value, str) and not is_formula(value)]
    return [Path(path) for path in (source, *files) if isinstance(path, str | PathLike)]


def _is_frame(value: object) -> bool:
    return hasattr(value, "to_csv")  # without importing pandas
