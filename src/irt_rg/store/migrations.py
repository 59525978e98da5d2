"""Folders that an earlier irt-rg wrote, brought to today's format in memory. Their files are not touched.

A folder keeps the meaning that it had. So where a default changes, its old value is set down here.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irt_rg import __version__
from irt_rg.config.fit import merged
from irt_rg.errors import InputError

if TYPE_CHECKING:  # so that a fault in a study's file is reported before NumPy is loaded
    import pandas as pd

    from irt_rg.engines.sampling.state import State

FORMAT = 2  # of fits and of studies
STUDY_MANIFEST = "study.json"

# A format-1 fit spells out every setting that it knew, priors included. These are for those that it did not.
FIT_DEFAULTS_1: dict[str, dict[str, Any]] = {"model": {"name": "mtm-rg", "population": "one"}}

# A study is read from the user's file again, which may leave out anything.
PRESETS_1 = ("mtm-rg", "tm-rt", "mm-rg", "no-rt", "rasch", "lltm")
PRIORS_1: dict[str, Any] = {
    **{
        name: {"normal": {"variance": 10}}
        for name in ("b", "beta", "alpha", "beta0", "alpha0", "eta", "eta_beta", "effect_theta", "effect_tau")
    },
    **{name: {"normal": {"sd": 0.5}} for name in ("a", "sd_pi", "sd_a")},
    **{name: {"normal": {"sd": 1}} for name in ("eta_a", "sd_b", "sd_beta")},
    "delta": {"normal": {"sd": 2}},
    "mu_pi": {"normal": {"mean": -4, "sd": 2}},
    "pi": "pooled",
    "untimed_pi_sd": 0.3,
    "covariance": {"inverse_wishart": {"scale": 1, "df": 2}},
    **{name: {"inverse_gamma": {"shape": 0.1, "scale": 0.1}} for name in ("var_gamma", "var_lambda")},
}


def refuse_newer(folder: Path, found: int) -> None:
    if found > FORMAT:
        raise InputError(
            f"{folder} has format {found}, from a newer irt-rg; this one reads format {FORMAT}. "
            "Upgrade irt-rg."
        )


def current_run(run: dict[str, Any]) -> dict[str, Any]:
    """The content of a fit's run.json."""
    if run["format"] == 1:
        return run | {"format": FORMAT, "config": merged(FIT_DEFAULTS_1, run["config"])}
    return run


def current_chain(state: "State", run: dict[str, Any]) -> "State":
    """One chain of the fit whose run.json, as it was written, is `run`."""
    from irt_rg.engines.sampling.state import named, part, without

    if run["format"] == 1:
        strides = state["deviance_at"][-1]
        for group, weight in {"sums": state["kept"], "squares": state["kept"], "guesses": strides}.items():
            state = state | named(f"weights.{group}", dict.fromkeys(part(state, group), weight))
    if run["format"] == FORMAT and run["versions"]["irt-rg"] == __version__:
        return state
    # Only the version that saved an engine's state knows its layout. Without it, a chain burns in afresh.
    counted = named("earlier_statistics", part(state, "statistics"))
    return without(state, "chain") | counted | {"burnt": 0 * state["burnt"]}


def current_estimates(table: "pd.DataFrame") -> "pd.DataFrame":
    """A study's saved estimates. Format 1 did not mark the true values at the end of their range."""
    if "at_bound" in table:
        return table
    is_share = table["parameter"].str.match("pi$|explained_")
    has_floor = is_share | table["parameter"].str.match("var_|sd_|ratio_")
    return table.assign(at_bound=(has_floor & (table["true"] == 0)) | (is_share & (table["true"] == 1)))


def read_study_manifest(out: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((out / STUDY_MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    is_one = isinstance(manifest, dict) and {"format", "seed", "sampler", "conditions", "models"} <= set(
        manifest
    )
    return {"begun_in_format": manifest["format"]} | manifest if is_one else None


def defaults_of(out: str | Path | None) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """What fills in a study's file, so that it means what it did when the study in `out` was begun."""
    manifest = read_study_manifest(Path(out)) if out else None
    return _with_study_defaults_1 if manifest and manifest["begun_in_format"] == 1 else dict


def _with_study_defaults_1(given: dict[str, Any]) -> dict[str, Any]:
    """A study's file, with what it leaves out filled in as format 1 did. Validation reports its faults."""
    models = given.get("models")
    if isinstance(models, list):
        models = dict.fromkeys(map(str, models))
    if isinstance(models, Mapping) and isinstance(shared := given.get("priors", {}), Mapping):
        priors = {name: prior for name, prior in PRIORS_1.items() if name not in shared}
        given = given | {
            "models": {label: _with_priors(label, m or {}, priors) for label, m in models.items()}
        }
    return _with_defaults(
        _with_defaults(given, "generate", {"name": "mtm-rg"}), "sampler", {"engine": "jags"}
    )


def _with_priors(label: str, model: Any, priors: dict[str, Any]) -> Any:
    is_old = isinstance(model, dict) and str(model.get("name", label)).lower() in PRESETS_1
    return _with_defaults(model, "priors", priors) if is_old else model


def _with_defaults(given: dict[str, Any], key: str, defaults: dict[str, Any]) -> dict[str, Any]:
    section = given.get(key, {})
    return given | {key: defaults | section} if isinstance(section, dict) else given
