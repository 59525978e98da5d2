"""The tables of persons, items and guesses."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.likelihood import logistic
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

FROM_TIMES = "from times and responses"
FROM_RESPONSES = "from responses only"
PROBABILITY_FORMAT = "%.4f"  # finer than the Monte Carlo error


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


def counted_cells(model: Model) -> NDArray[np.bool_]:
    """The responses over which shares of guesses and skips are taken."""
    return model.cells.score != MISSING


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


def item_table(posterior: Posterior) -> pd.DataFrame:
    """items.csv."""
    model, test = posterior.model, posterior.model.test
    responses = (model.data.scores != MISSING).sum(axis=0)
    share = 1 / np.where(responses > 0, responses, np.nan)
    table: dict[str, object] = {
        "item": test.items,
        "testlet": np.array([*test.testlets, ""], object)[test.item_testlet],  # NONE indexes the last
        "page": np.array(test.pages, object)[test.item_page],
        "options": ["" if np.isnan(k) else "open" if np.isinf(k) else f"{k:.0f}" for k in test.options],
        "responses": responses,
        "proportion_correct": (model.data.scores == 1).sum(axis=0) * share,
    }
    rows = dict.fromkeys(("b", "a"), np.arange(len(test.items)))
    rows |= dict.fromkeys(("beta", "alpha"), test.item_page) | {"pi": rows["b"]}
    for name, index in rows.items():
        if name in posterior.draws:
            estimates = posterior.summary[posterior.summary["parameter"] == name].iloc[index]
            table |= {name: estimates["mean"].to_numpy(), f"{name}_sd": estimates["sd"].to_numpy()}
            if name == "pi":
                table |= {f"pi_{end}": estimates[end].to_numpy() for end in ("q2.5", "q97.5")}
    if posterior.guess_probability is not None:
        answered = posterior.guess_probability * (model.cells.score != MISSING)
        table["guessed"] = np.bincount(model.cells.item, answered, len(test.items)) * share
        table["pi_source"] = np.where(model.informed_items, FROM_TIMES, FROM_RESPONSES)
    for name, effect in model.testlet_effects.items():
        ratios = posterior.draws[f"ratio_{name}"].mean(axis=(0, 1))
        table[f"ratio_{name}"] = np.append(ratios, np.nan)[effect.item_column]
    return pd.DataFrame(table)


def guess_table(model: Model, probability: NDArray | None) -> pd.DataFrame:
    """guesses.csv: a row for each observed response.

    A model without guessing gives no rows, since a column of zeros would read as a finding.
    """
    cells = model.cells
    rows = (cells.score != MISSING) & (probability is not None)
    return pd.DataFrame(
        {
            "person": pd.Categorical.from_codes(cells.person[rows], pd.Index(model.data.persons)),
            "item": pd.Categorical.from_codes(cells.item[rows], pd.Index(model.test.items)),
            "probability": np.zeros(0, np.float32) if probability is None else probability[rows],
        }
    )
