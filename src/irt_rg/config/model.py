"""The model's switches, and the named models as presets of them."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from irt_rg.config.base import Settings
from irt_rg.config.priors import Priors

type ModelName = Literal[
    "robust-rg", "mtm-rg", "tm-rt", "mm-rg", "no-rt", "rasch", "lltm", "effort-moderated", "effort-filtered"
]
type Threshold = Literal["nt10", "cump", "mixture", "fixed"] | PositiveFloat  # a rule, or seconds
type Guessing = Literal["none", "item", "person", "both"]

DEFAULT_MODEL = "robust-rg"
LOW_EFFORT = 0.9  # the usual cut for leaving a test-taker out
_SCORES_ALONE: dict[str, Any] = {
    "times": False,
    "testlets": True,
    "guessing": "none",
    "discrimination": "pooled",
    "priors": {"var_gamma": {"normal_sd": {"sd": 1.0}}},
}
PRESETS: dict[str, dict[str, Any]] = {
    "robust-rg": {
        "times": True,
        "testlets": True,
        "guessing": "both",
        "discrimination": "pooled",
        "time_family": "heavy-tailed",
        **dict.fromkeys(("rapid", "intervals", "quick_solutions", "skips"), True),
        "priors": {
            "sd_pi": {"normal": {"sd": 1.0}},
            "untimed_pi_sd": "pooled",
            "var_zeta": {"log_normal_sd": {"mean": 0.4, "sd": 0.5}},
            "var_gamma": {"normal_sd": {"sd": 1.0}},
            "var_lambda": {"normal_sd": {"sd": 0.5}},
        },
    },
    "mtm-rg": {"times": True, "testlets": True, "guessing": "item"},
    "tm-rt": {"times": True, "testlets": True, "guessing": "none"},
    "mm-rg": {"times": True, "testlets": False, "guessing": "item"},
    "no-rt": {"times": False, "testlets": True, "guessing": "item"},
    "rasch": {"times": False, "testlets": False, "guessing": "none"},
    "lltm": {"times": False, "testlets": False, "guessing": "none"},
    "effort-moderated": _SCORES_ALONE | {"moderated": True},
    "effort-filtered": _SCORES_ALONE | {"min_effort": LOW_EFFORT},
}

# For each item parameter that features can explain: the settings of its features and of its residual.
FEATURE_SETTINGS = {
    "b": ("features", "residual"),
    "beta": ("time_features", "time_residual"),
    "a": ("discrimination_features", "discrimination_residual"),
}


class ModelSettings(Settings):
    """What to fit. Features are the path of a matrix, or a formula that starts with `~`."""

    name: ModelName = "robust-rg"
    times: bool = True
    testlets: bool = True
    guessing: Guessing = "item"
    discrimination: bool | Literal["pooled"] = False
    time_family: Literal["log-normal", "heavy-tailed"] = "log-normal"
    intervals: bool = False
    rapid: bool = False
    rapid_seconds: PositiveFloat | None = None
    quick_solutions: bool = False
    skips: bool = False
    omissions: Literal["missing", "wrong"] = "missing"
    threshold: Threshold = "nt10"
    moderated: bool = False
    min_effort: float | None = Field(default=None, gt=0, le=1)
    features: str | None = None
    residual: bool = False
    time_features: str | None = None
    time_residual: bool = False
    discrimination_features: str | None = None
    discrimination_residual: bool = False
    intercept: bool = True
    guess_covariates: str | None = None
    person_covariates: str | None = None
    population: Literal["auto", "one", "by-form"] = "auto"
    priors: Priors = Priors()

    @property
    def reads_times(self) -> bool:
        """Times also serve thresholds, and tell an omitted item from one that was not given."""
        return self.times or self.moderated or bool(self.min_effort) or self.omissions == "wrong"

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = str(given.get("name", DEFAULT_MODEL))
        filled = dict(PRESETS.get(name, {}))
        if given.get("discrimination_features"):
            filled["discrimination"] = True
        if name == DEFAULT_MODEL:  # features that fix their parameter exactly give intervals far too narrow
            filled |= {
                residual: bool(given.get(features)) for features, residual in FEATURE_SETTINGS.values()
            }
            filled["quick_solutions"] = given.get("rapid", True)
        if isinstance(given.get("priors"), dict):
            given = given | {"priors": filled.get("priors", {}) | given["priors"]}
        return filled | given

    @model_validator(mode="after")
    def _switches_agree(self) -> Self:
        if self.name == "lltm" and not self.features:
            raise ValueError("the lltm needs item features: give `model.features` or --features")
        for features, residual in FEATURE_SETTINGS.values():
            if getattr(self, residual) and not getattr(self, features):
                raise ValueError(f"`{residual}` is what the features leave unexplained: give `{features}`")
        if self.time_features and not self.times:
            raise ValueError("`time_features` needs a model with times")
        if self.discrimination_features and self.discrimination is not True:
            raise ValueError("`discrimination_features` needs `discrimination: true`")
        if (self.quick_solutions or self.rapid_seconds) and not self.rapid:
            raise ValueError("`quick_solutions` and `rapid_seconds` need `rapid: true`")
        if (self.moderated or self.min_effort) and self.guessing != "none":
            raise ValueError(
                "`moderated` and `min_effort` take the place of a model of guessing: name the model "
                "effort-moderated or effort-filtered, or set `guessing: none`"
            )
        if self.guess_covariates and self.guessing == "none":
            raise ValueError("`guess_covariates` needs a model with guessing")
        if (self.guess_covariates or self.guessing == "both") and self.priors.pi != "pooled":
            raise ValueError(
                "`guessing: both` and `guess_covariates` need `priors.pi: pooled`"
                + ("; for the paper's model, add `name: mtm-rg`" if self.name == DEFAULT_MODEL else "")
            )
        return self
