"""The tables of persons, items and guesses."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.grouped import group_mean
from irt_rg.model.maths import logistic
from irt_rg.model.parameters import SHARE, parameters
from irt_rg.model.specification import Model, Values
from irt_rg.model.thresholds import UNKNOWN, effort, fidelity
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


def scored_cells(model: Model) -> NDArray[np.bool_]:
    """The cells that may be guesses. An omission that is scored wrong is one, unless it may be a skip."""
    return (model.cells.score != MISSING) & ~(model.cells.omitted & model.may_be_skipped)


def counted_cells(model: Model) -> NDArray[np.bool_]:
    """The responses over which shares of guesses and skips are taken."""
    return scored_cells(model) | model.may_be_skipped


def behaviour_shares(
    model: Model, group: NDArray, size: int, guess: NDArray, quick: NDArray | None
) -> dict[str, NDArray]:
    """The expected shares of each person's or item's responses; NaN with none."""
    counted, scored = counted_cells(model), scored_cells(model)
    kinds = {"guessed": guess * scored}
    kinds |= {"skipped": guess * ~scored, "disengaged": guess} if model.has_skips else {}
    kinds |= {} if quick is None else {"quick": quick}
    return {name: group_mean(group[counted], x[counted], size) for name, x in kinds.items()}


def person_table(
    model: Model, means: Values, sds: Values, guess: NDArray | None, quick: NDArray | None = None
) -> pd.DataFrame:
    """persons.csv, from the moments of `person_quantities`. Without times, tau is there but empty."""

    def estimate(name: str) -> dict[str, NDArray | float]:
        kept = np.where(model.filtered, np.nan, 1)
        return {name: means.get(name, np.nan) * kept, f"{name}_sd": sds.get(name, np.nan) * kept}

    columns, shares = {"person": model.data.persons, **estimate("theta"), **estimate("tau")}, {}
    if guess is not None:
        shares = behaviour_shares(model, model.cells.person, model.n_persons, guess, quick)
        columns["effort"] = 1 - (shares["disengaged"] if model.has_skips else shares.pop("guessed"))
    if model.moderation:
        columns["effort"] = effort(model.moderation.flags)
    for name in ("pi", "zeta"):
        if name in sds:
            columns |= estimate(name)
    columns["responses"] = (model.data.scores != MISSING).sum(axis=1)
    if model.data.omitted is not None and model.has_skips:
        columns["omissions"] = model.data.omitted.sum(axis=1)
    return pd.DataFrame(columns | shares)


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
        "proportion_correct": model.data.scores.clip(0).sum(axis=0) / test.max_score * share,
    }
    table |= {"max_score": test.max_score} if model.has_step.any() else {}
    if model.data.omitted is not None and model.has_skips:
        table["omissions"] = model.data.omitted.sum(axis=0)
    rows = {("item",): np.arange(len(test.items)), ("page",): test.item_page}
    for parameter in sorted(parameters(model).values(), key=lambda each: each.support is SHARE):
        if parameter.dims in rows:
            name = parameter.name
            estimates = posterior.summary[posterior.summary["parameter"] == name].iloc[rows[parameter.dims]]
            table |= {name: estimates["mean"].to_numpy(), f"{name}_sd": estimates["sd"].to_numpy()}
            if name == "pi":
                table |= {f"pi_{end}": estimates[end].to_numpy() for end in ("q2.5", "q97.5")}
    if (guess := posterior.guess_probability) is not None:
        table |= behaviour_shares(
            model, model.cells.item, len(test.items), guess, posterior.quick_probability
        )
        table["pi_source"] = np.where(model.informed_items, FROM_TIMES, FROM_RESPONSES)
    if moderation := model.moderation:
        table |= {"threshold": moderation.thresholds.seconds, "fidelity": fidelity(moderation.flags)}
    for name, effect in model.testlet_effects.items():
        ratios = posterior.draws[f"ratio_{name}"].mean(axis=(0, 1))
        table[f"ratio_{name}"] = np.append(ratios, np.nan)[effect.item_column]
    return pd.DataFrame(table)


def guess_table(model: Model, probability: NDArray | None) -> pd.DataFrame:
    """guesses.csv: a row for each observed response.

    A model without guessing gives no rows, since a column of zeros would read as a finding. A threshold
    gives 1 or 0, for the answers that it can judge.
    """
    rows = scored_cells(model) & (probability is not None)
    person, item = model.cells.person[rows], model.cells.item[rows]
    chances = np.zeros(0, np.float32) if probability is None else probability[rows]
    if moderation := model.moderation:
        person, item = np.nonzero((moderation.flags != UNKNOWN) & (model.recorded.scores != MISSING))
        chances = moderation.flags[person, item].astype(np.float32)
    return pd.DataFrame(
        {
            "person": pd.Categorical.from_codes(person, pd.Index(model.data.persons)),
            "item": pd.Categorical.from_codes(item, pd.Index(model.test.items)),
            "probability": chances,
        }
    )
