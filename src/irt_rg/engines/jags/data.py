"""A model's data under the names that the templates use. Indices count from 1."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.engines.jags.shifts import constant_weights
from irt_rg.model.specification import Model

type Arrays = dict[str, NDArray | int]


def jags_data(model: Model) -> Arrays:
    """Everything that the templates may ask for; a rendered model uses a part of it."""
    test, cells = model.test, model.cells
    order, n_timed = cell_order(model)
    person, item, score = cells.person[order], cells.item[order], cells.score[order]
    data: Arrays = {
        "n_persons": model.n_persons,
        "n_items": len(test.items),
        "n_pages": len(test.pages),
        "n_cells": len(order),
        "n_timed": n_timed,
        "first_scored": int((score == MISSING).sum()) + 1,
        "person": person + 1,
        "item": item + 1,
        "y": np.where(score == MISSING, np.nan, score),
        "chance": test.chance,
        "share_right": share_right(model),
        "timed_items": np.flatnonzero(model.informed_items) + 1,
        "untimed_items": np.flatnonzero(~model.informed_items) + 1,
        "pages_of_one": np.flatnonzero(test.page_size == 1) + 1,
    }
    if "gamma" in model.testlet_effects:
        column = model.testlet_effects["gamma"].item_column[item]
        data["ability_of"] = _trait_index(model, "gamma", person, column)
    if model.settings.times:
        data |= _times(model, order[:n_timed])
    return data | _testlets(model) | _regressions(model) | _guess_covariates(model, order)


def cell_order(model: Model) -> tuple[NDArray, int]:
    """The cells that enter the graph, and how many of them, the first, have a guess indicator.

    Those with only a time come first, then those with a time and a score, then those with only a score.
    """
    scored = model.cells.score != MISSING
    timed = ~np.isnan(model.cells.log_time) & model.guesses
    groups = (timed & ~scored, timed & scored, scored & ~timed)
    return np.concatenate([np.flatnonzero(group) for group in groups]), int(timed.sum())


def share_right(model: Model) -> NDArray:
    """For each item, the share of right answers, kept away from 0 and 1."""
    scores = model.data.scores
    return ((scores == 1).sum(axis=0) + 0.5) / ((scores != MISSING).sum(axis=0) + 1)


def designs(model: Model) -> dict[str, NDArray]:
    """The design matrix of each vector of coefficients on items or traits."""
    matrices = {r.coefficients: r.design.matrix for r in model.regressions.values()}
    if model.person_covariates:
        matrices |= dict.fromkeys(
            [name for name in model.bases if name.startswith("effect_")], model.person_covariates.matrix
        )
    return matrices


def coefficient_axes(model: Model) -> dict[str, NDArray]:
    """For coefficients that are sampled as `axes @ independent normals`, the axes.

    They make the design's columns orthogonal: a standardised prior's own do, and a rotation keeps any other.
    """
    rotations = {name: np.linalg.eigh(x.T @ x).eigenvectors for name, x in designs(model).items()}
    standardised = [name for name in model.bases if getattr(getattr(model.priors, name), "standardised", 0)]
    return rotations | {name: model.bases[name] for name in standardised}


def _times(model: Model, mixed: NDArray) -> Arrays:
    """The times of pages of one, in the order of their cells where they have an indicator, then the rest."""
    cells, shared = model.cells, model.shared_times
    own = mixed if model.guesses else np.flatnonzero(~np.isnan(cells.log_time))
    person = np.concatenate([cells.person[own], shared.person])
    page = np.concatenate([model.test.item_page[cells.item[own]], shared.page])
    data: Arrays = {
        "n_times": len(page),
        "time_person": person + 1,
        "page": page + 1,
        "log_time": np.concatenate([cells.log_time[own], shared.log_time]),
    }
    if effect := model.testlet_effects.get("lambda"):
        data["speed_of"] = _trait_index(model, "lambda", person, effect.page_column[page])
        data["page_in_testlet"] = effect.page_column[:, None] == np.arange(len(effect.testlets))
    return data


def _testlets(model: Model) -> Arrays:
    data: Arrays = {}
    for name, effect in model.testlet_effects.items():
        person, testlet = np.nonzero(effect.observed)
        data[f"n_{name}_testlets"] = len(effect.testlets)
        data |= {f"n_{name}": len(person), f"{name}_person": person + 1, f"{name}_testlet": testlet + 1}
    return data


def _trait_index(model: Model, name: str, person: NDArray, column: NDArray) -> NDArray:
    """Positions in a vector that holds each person's trait, then trait + effect for each observed pair."""
    observed = model.testlet_effects[name].observed
    pair = np.cumsum(observed).reshape(observed.shape)[person, column]
    return np.where((column != NONE) & observed[person, column], model.n_persons + pair, person + 1)


def _regressions(model: Model) -> Arrays:
    data: Arrays = {f"{name}_features": r.design.matrix for name, r in model.regressions.items()}
    if model.person_covariates:
        data["covariates"] = model.person_covariates.matrix
    for name, axes in coefficient_axes(model).items():
        data |= {f"n_{name}": len(axes), f"{name}_axes": axes, f"{name}_inverse": np.linalg.inv(axes)}
    for name, design in designs(model).items():
        if (weights := constant_weights(design)) is not None:
            data[f"{name}_constant"] = weights
    return data


def _guess_covariates(model: Model, order: NDArray) -> Arrays:
    if not (covariates := model.guess_covariates):
        return {}
    data: Arrays = {"n_delta": len(covariates.names), "between": covariates.between}
    # A covariate of the unit itself leaves only rounding error within it, and need not touch the cells.
    rounding = 1e-10 * np.abs(covariates.between).max(axis=0)
    varies = np.flatnonzero(np.abs(covariates.within).max(axis=0) > rounding)
    if len(varies):
        data |= {"varies_within": varies + 1, "within": covariates.within[order][:, varies]}
    return data
