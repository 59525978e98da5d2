"""Fitting another named model with the rest of a config."""

from collections.abc import Mapping
from typing import Any

from irt_rg.config.fit import merged
from irt_rg.config.model import DEFAULT_MODEL, FEATURE_SETTINGS, PRESETS, ModelSettings
from irt_rg.text import fold


def override_model(model: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The `model:` section with `changes`, ready to validate.

    A `name` among the changes replaces the section's own times, testlets and guessing, except that its kind
    of guessing stays if the named model guesses. Settings that the changed model cannot take are dropped,
    and `rasch` drops features and discrimination. What `changes` itself holds is never dropped, and
    what only repeats the section's own preset, as a fit's saved config does, always is.
    """
    section, own_name = dict(model), fold(str(model.get("name", DEFAULT_MODEL)))
    changes = {key: value for key, value in changes.items() if value is not None}
    name = fold(str(changes.get("name", "")))
    preset = PRESETS.get(name, {})
    switches = preset | changes
    dropped: list[str] = []
    residuals = {key: section[key] for _, key in FEATURE_SETTINGS.values() if key in section}
    if len(residuals) == len(FEATURE_SETTINGS):  # a saved config, which spells out even what does not apply
        section = _departures(section, own_name)
    elif preset and "name" in section and own_name != name:
        section = _departures(section, own_name) | residuals
    if preset:
        keeps_kind = preset["guessing"] != "none" and section.get("guessing") != "none"
        dropped += ["times", "testlets"] if keeps_kind else ["times", "testlets", "guessing"]
    if not switches.get("rapid", section.get("rapid", not preset)):
        dropped += ["rapid_seconds", "quick_solutions"]
    if preset and own_name != name and (preset["guessing"] != "none" or own_name == "effort-filtered"):
        dropped += ["moderated", "min_effort"]
    if switches.get("guessing") == "none":
        dropped += ["guess_covariates"]
    if switches.get("times") is False:
        dropped += ["time_features", "time_residual"]
    if changes.get("discrimination_features"):
        dropped += ["discrimination"]
    if name == "rasch":
        dropped += ["features", "residual"]
        dropped += ["discrimination", "discrimination_features", "discrimination_residual"]
    result = merged({key: value for key, value in section.items() if key not in dropped}, changes)
    if isinstance(priors := changes.get("priors"), Mapping) and isinstance(section.get("priors"), Mapping):
        result["priors"] = {**section["priors"], **priors}  # whole priors: an sd must not join a variance
    return result


def _departures(section: dict[str, Any], name: str) -> dict[str, Any]:
    """`section` without what only repeats the preset of that `name`."""
    features = {key: section[key] for key, _ in FEATURE_SETTINGS.values() if key in section}
    try:
        own = ModelSettings.model_validate({"name": name} | features).model_dump(
            mode="json", exclude_none=True
        )
    except ValueError:  # it is reported when the result is validated, if it still matters
        return section
    changed = features | {key: value for key, value in section.items() if own.get(key) != value}
    if isinstance(priors := changed.get("priors"), Mapping):
        changed["priors"] = {key: prior for key, prior in priors.items() if own["priors"].get(key) != prior}
    return changed | {"name": name}
