"""Data and draws as the flat float32 arrays that the kernel reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.kernels.cell import IMPOSSIBLE
from irt_rg.model.specification import Model, Values

TRAITS = ("theta", "tau", "zeta")
_MAX_LOGIT = 60.0  # a rate that was rounded to 0 or 1 must stay finite


class Entries(NamedTuple):
    """Some persons' cells and shared times, in blocks: one for each testlet, and one for all else.

    A shared time is an entry with no score, whose item is a spare last one that is never guessed.
    """

    person_start: NDArray  # each person's first block, and the end of the last person's
    block_start: NDArray  # likewise, each block's first entry
    block_gamma: NDArray  # a column of sd_gamma; a spare last one is 0
    block_lambda: NDArray
    block_noise: NDArray  # the first of the block's two rows of noise, or NONE outside testlets
    cell: NDArray  # the index in `model.cells`, or NONE
    item: NDArray
    page: NDArray
    sign: NDArray
    log_chance: NDArray
    timed: NDArray
    log_time: NDArray
    covariates: NDArray


class ItemDraws(NamedTuple):
    """Draws first. A parameter that the model lacks has a value at which it does nothing."""

    a: NDArray
    b: NDArray
    guess_logit: NDArray
    delta: NDArray
    beta: NDArray
    alpha: NDArray
    log_alpha: NDArray
    beta0: NDArray
    alpha0: NDArray
    log_alpha0: NDArray
    sd_gamma: NDArray
    sd_lambda: NDArray
    trait_kind: NDArray  # the position in TRAITS of each trait that the model has
    guesses: bool
    guesses_by_person: bool


def trait_names(model: Model) -> tuple[str, ...]:
    present = (True, model.settings.times, model.guesses_by_person)
    return tuple(name for name, exists in zip(TRAITS, present, strict=True) if exists)


def item_draws(model: Model, draws: Values) -> ItemDraws:
    n_draws, n_items = draws["b"].shape

    def get(name: str, default: float, *shape: int) -> NDArray:
        return np.asarray(draws.get(name, np.full((n_draws, *shape), default)), float)

    def with_spare(values: NDArray, spare: float | np.float32) -> NDArray:
        return np.column_stack([values, np.full(n_draws, spare)])

    alpha, alpha0 = get("alpha", 1, len(model.test.pages)), get("alpha0", 1)
    odds = logit(get("pi", 0.5, n_items)).clip(-_MAX_LOGIT, _MAX_LOGIT)
    tables = {
        "a": with_spare(get("a", 1, n_items), 0),
        "b": with_spare(draws["b"], 0),
        "guess_logit": with_spare(odds if model.guesses else np.full_like(odds, IMPOSSIBLE), IMPOSSIBLE),
        "delta": get("delta", 0, 0),
        "beta": get("beta", 0, len(model.test.pages)),
        "alpha": alpha,
        "log_alpha": np.log(alpha),
        "beta0": get("beta0", 0),
        "alpha0": alpha0,
        "log_alpha0": np.log(alpha0),
        "sd_gamma": with_spare(np.sqrt(get("var_gamma", 0, 0)), 0),
        "sd_lambda": with_spare(np.sqrt(get("var_lambda", 0, 0)), 0),
    }
    return ItemDraws(
        **{name: np.ascontiguousarray(table, np.float32) for name, table in tables.items()},
        trait_kind=np.array([TRAITS.index(name) for name in trait_names(model)]),
        guesses=model.guesses,
        guesses_by_person=model.guesses_by_person,
    )


def pack_entries(model: Model, persons: range) -> Entries:
    cells, shared, test = model.cells, model.shared_times, model.test
    bounds = np.array([persons.start, persons.stop], cells.person.dtype)
    own, other = (np.arange(*np.searchsorted(part.person, bounds)) for part in (cells, shared))
    person = np.concatenate([cells.person[own], shared.person[other]]) - persons.start
    page = np.concatenate([test.item_page[cells.item[own]], shared.page[other]])
    gamma, lambda_ = (_effect_column(model, name) for name in ("gamma", "lambda"))
    testlet = np.where((gamma == NONE) & (lambda_ == NONE), NONE, test.page_testlet)[page]
    key = person.astype(np.int64) * (len(test.testlets) + 1) + testlet - NONE
    order = np.argsort(key, kind="stable")

    def joined(of_cells: NDArray, of_shared: NDArray | float, dtype: type) -> NDArray:
        rest = np.broadcast_to(of_shared, (len(other), *of_cells.shape[1:]))
        return np.concatenate([of_cells, rest])[order].astype(dtype)

    score, chance = cells.score[own], test.chance[cells.item[own]]
    sign = np.where(score == MISSING, 0, 2 * score - 1)
    with np.errstate(divide="ignore"):
        log_chance = np.log(np.where(sign > 0, chance, np.where(sign < 0, 1 - chance, 1)))
    log_time = joined(cells.log_time[own], shared.log_time[other], np.float32)
    within = model.guess_covariates.within[own] if model.guess_covariates else np.empty((len(own), 0))

    block_start = np.flatnonzero(np.diff(key[order], prepend=-1))
    heads = order[block_start]
    person_start = np.searchsorted(person[heads], np.arange(len(persons) + 1))
    in_testlet = testlet[heads] != NONE
    testlets_before = np.cumsum(in_testlet) - in_testlet
    rank = testlets_before - testlets_before[person_start[person[heads]]]
    return Entries(
        person_start=person_start,
        block_start=np.append(block_start, len(key)),
        block_gamma=gamma[page[heads]],
        block_lambda=lambda_[page[heads]],
        block_noise=np.where(in_testlet, 2 * rank, NONE),
        cell=joined(own, NONE, np.intp),
        item=joined(cells.item[own], len(test.items), np.uint32),
        page=page[order].astype(np.uint32),
        sign=joined(sign, 0, np.float32),
        log_chance=joined(np.fmax(log_chance, IMPOSSIBLE), 0, np.float32),
        timed=~np.isnan(log_time),
        log_time=np.nan_to_num(log_time),
        covariates=np.ascontiguousarray(joined(within, 0, np.float32)),
    )


def _effect_column(model: Model, name: str) -> NDArray:
    effect = model.testlet_effects.get(name)
    return effect.page_column if effect else np.full(len(model.test.pages), NONE)
