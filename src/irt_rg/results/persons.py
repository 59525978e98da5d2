"""The table of persons."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.likelihood import logistic
from irt_rg.model.specification import Model, Values


def person_quantities(model: Model, values: Values, persons: NDArray | slice = slice(None)) -> Values:
    """Draws of what persons.csv gives a mean and an SD: theta, and tau, pi and zeta where they exist.

    `persons` says whose the values are, and broadcasts against them; by default, the last axis is everyone.
    """
    quantities = {trait: values[trait] for trait in model.traits}
    if model.guesses_by_person:
        level = np.asarray(values["mu_pi"])[..., None] if model.guesses_by_item else 0.0
        # By person alone, zeta already holds the covariates' effect.
        if model.guesses_by_item and model.guess_covariates:
            own = model.mean_guess_covariates[persons].astype(values["zeta"].dtype)
            level = level + np.einsum("...k,...k->...", values["delta"][..., None, :], own)
        quantities["pi"] = logistic(level + values["zeta"])
    return quantities


def effort(model: Model, guess_probability: NDArray) -> NDArray:
    """For each person, the expected share of their responses that were not guesses; NaN with none."""
    answered = model.cells.score != MISSING
    person = model.cells.person[answered]
    responses = np.bincount(person, minlength=model.n_persons)
    guesses = np.bincount(person, guess_probability[answered], model.n_persons)
    return 1 - guesses / np.where(responses > 0, responses, np.nan)


def person_table(model: Model, means: Values, sds: Values, guess_probability: NDArray | None) -> pd.DataFrame:
    """persons.csv, from the moments of `person_quantities`. Without times, tau is there but empty."""

    def estimate(name: str) -> dict[str, NDArray | float]:
        return {name: means.get(name, np.nan), f"{name}_sd": sds.get(name, np.nan)}

    columns = {"person": model.data.persons, **estimate("theta"), **estimate("tau")}
    if guess_probability is not None:
        columns["effort"] = effort(model, guess_probability)
    for name in ("pi", "zeta"):
        if name in sds:
            columns |= estimate(name)
    columns["responses"] = (model.data.scores != MISSING).sum(axis=1)
    return pd.DataFrame(columns)
