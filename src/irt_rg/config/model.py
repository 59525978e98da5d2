"""The model's switches, and the named models as presets of them."""

from typing import Any, Literal, Self

from pydantic import model_validator

from irt_rg.config.base import Settings
from irt_rg.config.priors import Priors

type ModelName = Literal["mtm-rg", "tm-rt", "mm-rg", "no-rt", "rasch", "lltm"]
type Guessing = Literal["none", "item", "person", "both"]

PRESETS: dict[str, dict[str, Any]] = {
    "mtm-rg": {"times": True, "testlets": True, "guessing": "item"},
    "tm-rt": {"times": True, "testlets": True, "guessing": "none"},
    "mm-rg": {"times": True, "testlets": False, "guessing": "item"},
    "no-rt": {"times": False, "testlets": True, "guessing": "item"},
    "rasch": {"times": False, "testlets": False, "guessing": "none"},
    "lltm": {"times": False, "testlets": False, "guessing": "none"},
}

# For each item parameter that features can explain: the settings of its features and of its residual.
FEATURE_SETTINGS = {
    "b": ("features", "residual"),
    "beta": ("time_features", "time_residual"),
    "a": ("discrimination_features", "discrimination_residual"),
}


class ModelSettings(Settings):
    """What to fit. Features are the path of a matrix, or a formula that starts with `~`."""

    name: ModelName = "mtm-rg"
    times: bool = True
    testlets: bool = True
    guessing: Guessing = "item"
    discrimination: bool = False
    features: str | None = None
    residual: bool = False
    time_features: str | None = None
    time_residual: bool = False
    discrimination_features: str | None = None
    discrimination_residual: bool = False
    intercept: bool = True
    guess_covariates: str | None = None
    person_covariates: str | None = None
    priors: Priors = Priors()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        preset = PRESETS.get(str(given.get("name", "mtm-rg")), {})
        return {**preset, "discrimination": bool(given.get("discrimination_features")), **given}

    @model_validator(mode="after")
    def _switches_agree(self) -> Self:
        if self.name == "lltm" and not self.features:
            raise ValueError("the lltm needs item features: give `model.features` or --features")
        for features, residual in FEATURE_SETTINGS.values():
            if getattr(self, residual) and not getattr(self, features):
                raise ValueError(f"`{residual}` is what the features leave unexplained: give `{features}`")
        if self.time_features and not self.times:
            raise ValueError("`time_features` needs a model with times")
        if self.discrimination_features and not self.discrimination:
            raise ValueError("`discrimination_features` contradicts `discrimination: false`")
        if self.guess_covariates and self.guessing == "none":
            raise ValueError("`guess_covariates` needs a model with guessing")
        if (self.guess_covariates or self.guessing == "both") and self.priors.pi != "pooled":
            raise ValueError("`guessing: both` and `guess_covariates` need `priors.pi: pooled`")
        return self
