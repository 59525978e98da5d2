"""Other ways to score the same persons on a fit's items, with no refit."""

import pandas as pd

from irt_rg.config.integration import MethodSettings, ScoreSettings
from irt_rg.config.model import LOW_EFFORT, ModelSettings
from irt_rg.model.population import uncorrelated_ability
from irt_rg.model.specification import Model, Values, build_model
from irt_rg.results.result import Posterior


def method_settings(settings: ModelSettings, method: str, choice: MethodSettings) -> ModelSettings:
    """What a method changes in a fit's model."""
    if method.startswith("omissions-"):
        return settings.model_copy(update={"omissions": method.removeprefix("omissions-")})
    if method in ("model", "answers-only"):
        return settings
    changes = {"times": False, "time_features": None, "guessing": "none", "guess_covariates": None}
    return settings.model_copy(
        update=changes
        | {
            "threshold": choice.threshold or settings.threshold,
            "moderated": method == "effort-moderated",
            "min_effort": (choice.min_effort or settings.min_effort or LOW_EFFORT)
            if method == "effort-filtered"
            else None,
        }
    )


def by_method(
    model: Model, draws: Values, method: str, choice: MethodSettings | None = None
) -> tuple[Model, Values]:
    """The model and the draws under which `method` scores the persons of `model`."""
    settings = method_settings(model.settings, method, choice or MethodSettings())
    if settings is not model.settings:
        model = build_model(model.recorded, settings, model.reference)
    return model, uncorrelated_ability(draws) if method == "answers-only" else draws


def other_methods(model: Model) -> list[str]:
    """Those that can give another score than the fit's own, and need no threshold."""
    other = "wrong" if model.settings.omissions == "missing" else "missing"
    apply = {
        "answers-only": bool({"tau", "zeta"} & set(model.traits)),
        "unadjusted": model.guesses or model.moderation is not None,
        f"omissions-{other}": model.recorded.omitted is not None,
    }
    return [method for method, applies in apply.items() if applies]


def score_column(method: str) -> str:
    return f"theta_{method.replace('-', '_')}"


def other_scores(
    model: Model, draws: Values, settings: ScoreSettings, alone: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each person's ability and its standard error by each of `other_methods`; `alone` has answers-only's."""
    columns: dict[str, pd.Series] = {}
    lesser = {"draws": settings.lesser_draws_for(model.n_persons), "plausible_values": 0}
    for method in other_methods(model):
        from irt_rg.analysis.scoring import score_persons  # so that a fit with none needs no compiled code

        scored = alone if method == "answers-only" else None
        if scored is None:
            scored = score_persons(
                *by_method(model, draws, method), settings.model_copy(update=lesser)
            ).persons
        columns |= {score_column(method): scored["theta"], f"{score_column(method)}_sd": scored["theta_sd"]}
    return pd.DataFrame(columns, pd.RangeIndex(model.n_persons))


def all_scores(posterior: Posterior) -> pd.DataFrame:
    """A fit's persons.csv, with the `other_scores` that it does not hold yet."""
    persons, model = posterior.persons, posterior.model
    if all(score_column(method) in persons for method in other_methods(model)):
        return persons
    return persons.assign(**other_scores(model, posterior.stacked(), ScoreSettings()))


def record_other_scores(posterior: Posterior) -> None:
    scores = all_scores(posterior)
    posterior.persons[scores.columns] = scores
