"""A model's data under the names that the templates use. Indices count from 1."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.engines.jags.forms import constant_weights, sums_out
from irt_rg.model.population import group_places
from irt_rg.model.specification import Model

type Arrays = dict[str, NDArray | float]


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
        "first_scored": int((score[:n_timed] == MISSING).sum()) + 1,
        "person": person + 1,
        "item": item + 1,
        "y": np.where(score == MISSING, np.nan, score),
        "chance": test.chance,
        "full_credit": test.max_score,
        "zero": np.zeros(len(order)),
        "tiny": 1e-300,
        "share_right": share_right(model),
    }
    scored, timed = score != MISSING, cells.timed[order]
    omitted = cells.omitted[order] & timed & model.has_skips
    data |= _lists(
        timed_items=model.informed_items,
        untimed_items=~model.informed_items,
        pages_of_one=test.page_size == 1,
        binary_cells=scored & (test.max_score[item] == 1),
        partial_cells=scored & (test.max_score[item] > 1),
        unscored_cells=~scored,
        scored_cells=scored,
        answered_cells=scored & timed & ~omitted,
        omitted_cells=omitted,
        time_only_cells=~scored & ~omitted,
    )
    if "gamma" in model.testlet_effects:
        column = model.testlet_effects["gamma"].item_column[item]
        data["ability_of"] = _trait_index(model, "gamma", person, column)
    if model.settings.times:
        data |= _times(model, order[:n_timed])
    return data | _testlets(model) | _regressions(model) | _contrasts(model) | _guess_covariates(model, order)


def cell_order(model: Model) -> tuple[NDArray, int]:
    """The cells that enter the graph, and how many of them, the first, have a time that may be a guess's.

    Those with only a time come first, then those with a time and a score, then those with only a score.
    """
    scored = model.cells.score != MISSING
    timed = model.cells.timed & model.guesses
    groups = (timed & ~scored, timed & scored, scored & ~timed)
    return np.concatenate([np.flatnonzero(group) for group in groups]), int(timed.sum())


def share_right(model: Model) -> NDArray:
    """For each item, the share of its credit that was earned, kept away from 0 and 1."""
    scores = model.data.scores
    return (scores.clip(0).sum(axis=0) / model.test.max_score + 0.5) / ((scores != MISSING).sum(axis=0) + 1)


def halving_contrasts(size: int) -> tuple[NDArray, NDArray]:
    """Orthonormal contrasts, each of half a run of rows with its other half: each row's weights and columns.

    A row is in only log2(size) of them. Subtracting a mean would make every update touch every row.
    """
    row, low, high = np.arange(size), np.zeros(size, int), np.full(size, size)
    weights, places = [], [np.zeros(size, int)]
    for _ in range(max((size - 1).bit_length(), 1)):
        cut = (low + high + 1) // 2
        before, after = cut - low, high - cut
        scale = np.sqrt(np.maximum(before * after * (before + after), 1))
        weights.append(np.where(row < cut, after, -before) / scale)
        places.append(np.where(after > 0, cut - 1, places[-1]))
        low, high = np.where(row < cut, (low, cut), (cut, high))
    return np.column_stack(weights), np.column_stack(places[1:])


def designs(model: Model) -> dict[str, tuple[str, NDArray]]:
    """For each item parameter or trait with a regression, the name of its coefficients and their design."""
    found = {target: (r.coefficients, r.design.matrix) for target, r in model.regressions.items()}
    if covariates := model.person_covariates:
        found |= {t: (f"effect_{t}", covariates.matrix) for t in model.traits if f"effect_{t}" in model.bases}
    return found


def group_means(model: Model, target: str, design: NDArray) -> NDArray:
    """For each group of the first grouping, the mean of its rows of `design`; for the others, 0."""
    groupings = model.random_effects[target]
    index, means = groupings[0].index, np.zeros((sum(len(by.levels) for by in groupings), design.shape[1]))
    np.add.at(means, index, design / np.bincount(index)[index, None])
    return means


def coefficient_axes(model: Model) -> dict[str, NDArray]:
    """For coefficients that are sampled as `axes @ independent normals`, the axes.

    They make the design's columns orthogonal, within groups where there are any. A standardised prior's
    own axes do so overall, and a rotation keeps any prior.
    """
    axes = {k: x for k, x in model.bases.items() if getattr(getattr(model.priors, k), "standardised", False)}
    for target, (name, design) in designs(model).items():
        if groupings := model.random_effects.get(target):
            design = design - group_means(model, target, design)[groupings[0].index]
        if groupings or name not in axes:
            columns = design @ model.bases[name]
            axes[name] = model.bases[name] @ np.linalg.eigh(columns.T @ columns).eigenvectors
    return axes


def _lists(**flags: NDArray) -> Arrays:
    return {name: np.flatnonzero(chosen).astype(np.int32) + 1 for name, chosen in flags.items()}


def _times(model: Model, mixed: NDArray) -> Arrays:
    """The times of pages of one, in the order of their cells where they may be guesses, then the rest."""
    parts = model.cells[mixed if model.guesses else model.cells.timed], model.shared_times
    person, page, log_time, is_interval = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("person", "page", "log_time", "is_interval")
    )
    bounds = [np.full((len(part.page), 2), np.nan) if part.bounds is None else part.bounds for part in parts]
    data: Arrays = {
        "n_times": len(page),
        "time_person": person + 1,
        "page": page + 1,
        "log_time": log_time,
        "bounds": np.concatenate(bounds),
    }
    if model.settings.rapid:
        data["rapid_seconds"] = model.rapid_seconds
    # Densities are written out for the times that JAGS's own dnorm cannot take.
    in_sum = (np.arange(len(page)) < len(mixed)) & sums_out(model)
    written = in_sum.copy()
    if model.settings.time_family != "log-normal" or is_interval[len(mixed) :].any():
        data["time_zero"], written[len(mixed) :] = np.zeros(len(page)), True
    for name, chosen in (("solution", written), ("rapid", in_sum)):
        data |= _lists(**{f"{name}_points": chosen & ~is_interval, f"{name}_intervals": chosen & is_interval})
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
    for target, (name, design) in designs(model).items():
        if target in model.random_effects:
            data[f"{target}_group_means"] = group_means(model, target, design)
        if (weights := constant_weights(design)) is not None:
            data[f"{name}_constant"] = weights
    for target, groupings in model.random_effects.items():
        sizes = [len(grouping.levels) for grouping in groupings]
        data |= {f"n_{target}_groupings": len(sizes), f"n_{target}_groups": sum(sizes)}
        data[f"{target}_grouping"] = np.repeat(np.arange(len(sizes)), sizes) + 1
        data[f"{target}_groups"] = group_places(model, target).T + 1
    return data


def _contrasts(model: Model) -> Arrays:
    """Sparse matrices, as each row's weights and columns: JAGS takes even a weight of 0 for a dependence."""
    sparse = {"a": halving_contrasts(len(model.test.items))} if model.pools_slopes else {}
    item, step = np.nonzero(model.has_step)
    data: Arrays = {"n_steps": len(item), "step_item": item + 1, "step_score": step + 1}
    if len(item):
        free = model.test.max_score - 1  # each item's columns of the basis
        own = np.arange(free.max()) < free[item, None]
        place = (free.cumsum() - free)[item, None] + np.arange(free.max()) * own
        sparse["step"] = np.take_along_axis(model.bases["step"], place, axis=1) * own, place
    for name, (weight, place) in sparse.items():
        data |= {f"n_{name}_free": place.max() + 1, f"{name}_weight": weight, f"{name}_place": place + 1}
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
