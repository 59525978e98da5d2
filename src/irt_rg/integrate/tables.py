"""The model and its data as the flat float32 arrays that the kernel reads.

Whatever does not depend on a person's traits is asked of `model.likelihood`, for a person whose traits are 0.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.integrate.kernel import CENSORED, INTERVAL, POINT, TRAITS, UNTIMED
from irt_rg.kernels.families import blank_family
from irt_rg.model import likelihood
from irt_rg.model.cells import ENDLESS, PageTimes
from irt_rg.model.maths import IMPOSSIBLE
from irt_rg.model.population import person_traits
from irt_rg.model.specification import Model, Values
from irt_rg.model.times import LogNormal, TimeFamily, Times

_LONGEST_LOGIT = 40.0  # a rate that was rounded to 1 must keep finite odds


class Tables(NamedTuple):
    """Draws first. A parameter that the model lacks has a value at which it does nothing.

    Cells of one kind have the same item and outcome.
    """

    scores: NDArray  # items x scores: their log probabilities at an ability of 0
    a: NDArray  # a score's log odds against the one below rise with ability at this rate
    times: NDArray  # pages x (location, alpha, log alpha)
    rapid_times: NDArray  # the same, for rapid responses on any page
    shape: NDArray  # of the solutions' time family
    odds: NDArray  # kinds x 2: of a rapid response, and of a quick solution among those
    delta: NDArray
    fixed: NDArray  # kinds x 2: log P(blank or not), for a solution and for a rapid response
    chance: NDArray  # for each kind, with no draws: P(score) of a guess
    sd: NDArray  # of each testlet's gamma, then lambda; a spare last one is 0
    family: TimeFamily
    trait_place: NDArray  # where each of TRAITS stands among the model's, or NONE
    newton_steps: int  # to a testlet's mode; one is exact for normal times


class Entries(NamedTuple):
    """Some persons' cells and shared times, in blocks: one for each testlet, and one for all else."""

    person_start: NDArray  # each person's first block, and the end of the last person's
    block_start: NDArray  # likewise, each block's first entry
    block_gamma: NDArray  # a column of `Tables.sd`
    block_lambda: NDArray
    block_testlet: NDArray  # its place among the person's testlets, or NONE
    cell: NDArray  # the index in `model.cells`; NONE for a shared time
    kind: NDArray  # NONE where the behaviour can only be a solution
    item: NDArray
    page: NDArray
    score: NDArray
    max_score: NDArray
    counted: NDArray  # 1 where a guess counts against the person's effort
    timing: NDArray
    log_time: NDArray  # entries x (a point, the lower bound, the upper bound)
    covariates: NDArray


def tabulate(model: Model, draws: Values) -> tuple[Tables, NDArray]:
    """The tables, and each cell's kind."""
    cells, test, n_draws, names = model.cells, model.test, len(draws["b"]), person_traits(model)
    values = draws | dict.fromkeys(TRAITS, np.zeros(model.n_persons))
    outcome = 4 * (cells.score.astype(np.intp) - MISSING) + 2 * cells.omitted + cells.timed
    example, kind = _examples(outcome * len(test.items) + cells.item)
    kinds = replace(model.on_cells(example), guess_covariates=None)

    odds, fixed, chance = *np.zeros((2, n_draws, len(example), 2), np.float32), np.zeros(len(example))
    if model.guesses:
        chance = np.exp(kinds.log_chance)
        for k, behaviour in enumerate(model.behaviours):
            odds[..., k] = np.exp(np.minimum(likelihood.propensity(kinds, values, behaviour), _LONGEST_LOGIT))
        odds[..., 1] *= ~(kinds.cells.omitted & kinds.may_be_skipped)
        fixed[..., 1] = IMPOSSIBLE * (chance + odds[..., 1] == 0)
    for rapid in (False, True) if model.has_skips else ():
        fixed[..., int(rapid)] += likelihood.omission_log_probability(kinds, values, rapid)

    given = model.on_cells(_examples(cells.item)[0])
    scores = np.ones((n_draws, len(test.items), test.max_score.max() + 1))
    scores[:, given.cells.item] = likelihood.solution_scores(given, values).probabilities()
    times, shape = np.zeros((n_draws, len(test.pages), 3)), np.zeros((n_draws, 3))
    if model.settings.times:
        pages = np.arange(len(test.pages))
        solutions = likelihood.solution_times(model, values, 0 * pages, pages)
        times, shape[:, : len(solutions.family)] = _timing(solutions), np.column_stack(solutions.family)
    rapid_times = _timing(likelihood.rapid_times(values))[:, 0] if model.has_guess_times else times[:, 0]
    variances = [draws[f"var_{name}"] for name in model.testlet_effects]
    tables = {
        "scores": np.log(np.maximum(scores, np.finfo(float).tiny)),
        "a": draws.get("a", np.ones_like(draws["b"])),
        "times": times,
        "rapid_times": rapid_times,
        "shape": shape,
        "odds": odds,
        "delta": draws.get("delta", np.zeros((n_draws, 0))),
        "fixed": fixed,
        "chance": chance,
        "sd": np.sqrt(np.column_stack([*variances, np.zeros(n_draws)])),
    }
    return Tables(
        **{name: np.array(table, np.float32, order="C") for name, table in tables.items()},
        family=blank_family(model.time_family),
        trait_place=np.array([names.index(name) if name in names else NONE for name in TRAITS]),
        newton_steps=2 if model.guesses or model.time_family is not LogNormal else 1,
    ), kind


def pack_entries(model: Model, kind: NDArray, counted: NDArray, persons: range) -> Entries:
    """`kind` and `counted` are for each of `model.cells`."""
    test = model.test
    bounds = np.array([persons.start, persons.stop], model.cells.person.dtype)
    own, other = (
        np.arange(*np.searchsorted(part.person, bounds)) for part in (model.cells, model.shared_times)
    )
    cells, shared = model.cells[own], model.shared_times[other]
    person = np.concatenate([cells.person, shared.person]) - persons.start
    page = np.concatenate([cells.page, shared.page])
    gamma, lambda_ = _effect_columns(model)
    testlet = np.where((gamma == NONE) & (lambda_ == NONE), NONE, test.page_testlet)[page]
    key = person.astype(np.int64) * (len(test.testlets) + 1) + testlet - NONE
    order = np.argsort(key, kind="stable")

    def joined(of_cells: NDArray, of_shared: NDArray | float, dtype: type) -> NDArray:
        rest = np.broadcast_to(of_shared, (len(other), *of_cells.shape[1:]))
        return np.ascontiguousarray(np.concatenate([of_cells, rest])[order], dtype)

    within = model.guess_covariates.within[own] if model.guess_covariates else np.empty((len(own), 0))
    timing, log_time = zip(_recorded(cells), _recorded(shared), strict=True)
    block_start = np.flatnonzero(np.diff(key[order], prepend=-1))
    heads = order[block_start]
    person_start = np.searchsorted(person[heads], np.arange(len(persons) + 1))
    in_testlet = testlet[heads] != NONE
    testlets_before = np.cumsum(in_testlet) - in_testlet
    return Entries(
        person_start=person_start,
        block_start=np.append(block_start, len(key)),
        block_gamma=gamma[page[heads]],
        block_lambda=lambda_[page[heads]],
        block_testlet=np.where(
            in_testlet, testlets_before - testlets_before[person_start[person[heads]]], NONE
        ),
        cell=joined(own, NONE, np.intp),
        kind=joined(kind[own] if model.guesses else np.full(len(own), NONE), NONE, np.intp),
        item=joined(cells.item, 0, np.uint32),
        page=page[order].astype(np.uint32),
        score=joined(cells.score, MISSING, np.intp),
        max_score=joined(test.max_score[cells.item], 0, np.intp),
        counted=joined(counted[own], 0, np.float32),
        timing=joined(timing[0], timing[1], np.int8),
        log_time=joined(log_time[0], log_time[1], np.float32),
        covariates=joined(within, 0, np.float32),
    )


def _examples(codes: NDArray) -> tuple[NDArray, NDArray]:
    """Where each distinct code is found once, and which of them each is. `np.unique` would sort them all."""
    example = np.full(codes.max(initial=0) + 1, NONE)
    example[codes] = np.arange(len(codes))
    return example[example != NONE], (np.cumsum(example != NONE, dtype=np.int32) - 1)[codes]


def _timing(times: Times) -> NDArray:
    return np.stack(np.broadcast_arrays(times.location, times.alpha, np.log(times.alpha)), axis=-1)


def _recorded(times: PageTimes) -> tuple[NDArray, NDArray]:
    bounds = np.zeros((len(times.page), 2)) if times.bounds is None else times.bounds
    kinds = [bounds[:, 1] == ENDLESS, times.is_interval, times.timed], [CENSORED, INTERVAL, POINT]
    return np.select(*kinds, UNTIMED), np.nan_to_num(np.column_stack([times.log_time, bounds]))


def _effect_columns(model: Model) -> NDArray:
    """For gamma and for lambda, each page's column of `Tables.sd`."""
    columns, start = np.full((2, len(model.test.pages)), NONE), 0
    for name, effect in model.testlet_effects.items():
        columns[int(name == "lambda")] = np.where(
            effect.page_column == NONE, NONE, effect.page_column + start
        )
        start += len(effect.testlets)
    return columns
