"""The tables of groups, gaps and methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.analysis.draws import joint_draws, population_draws
from irt_rg.analysis.groups.population import GroupPopulation, group_population
from irt_rg.analysis.groups.sampling import Estimate, Sample
from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.analysis.guessing.extent import DRAWS, NEGLIGIBLE, rated_cells
from irt_rg.analysis.score_methods import by_method, other_methods
from irt_rg.analysis.scoring import WeightedTraits, weighted_traits
from irt_rg.config.groups import GroupSettings
from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError
from irt_rg.model.behaviours import GUESS
from irt_rg.model.likelihood import behaviour_probabilities
from irt_rg.model.population import person_means, person_traits
from irt_rg.model.specification import Model, Values
from irt_rg.model.thresholds import METHODS, UNKNOWN
from irt_rg.results.result import Posterior
from irt_rg.results.tables import scored_cells

SHARES = ("guessing", "skips", "disengaged")
EVERY_PAIR_UP_TO = 10  # groups
MANY_PERSONS = 20_000  # each then needs fewer points
OTHER_ITEMS = 0.25  # of a group's responses would have to move for it to have taken everyone's items


@dataclass(frozen=True, eq=False)
class GroupTables:
    groups: pd.DataFrame
    gaps: pd.DataFrame
    methods: pd.DataFrame
    everyone: dict[str, float]  # as a row of `groups`
    reference: str
    scale: tuple[float, float]  # a mean is theta times the first, plus the second
    took_other_items: bool


@dataclass(frozen=True, eq=False)
class _Ability:
    """The persons' abilities by one method."""

    population: GroupPopulation
    unshrunk: NDArray
    square: NDArray  # the posterior mean of theta squared


def group_tables(
    posterior: Posterior, sample: Sample, settings: GroupSettings, advance: Callable[[int, int], None]
) -> GroupTables:
    model, check = posterior.model, assess_guessing(posterior)
    is_trusted = check is None or check.is_stated
    scorings = _scorings(posterior, settings, is_trusted)
    points, abilities = 256 if model.n_persons <= MANY_PERSONS else 64, {}
    for key, (own, draws) in scorings.items():
        traits = weighted_traits(own, draws, points, settings.seed)
        abilities[key] = _ability(sample.without(own.filtered), traits)
        advance(len(abilities), len(scorings) + 1)
    main, plain = ("model", ""), ("unadjusted", "") if ("unadjusted", "") in scorings else ("model", "")
    calibration = _calibration_covariance(scorings[plain][0], posterior, sample, settings.seed)
    scale = _scale(abilities.get(main, abilities[plain]), settings.scale)
    counts = {key: _flag_counts(own) for key, (own, _) in scorings.items() if own.moderation}
    doubt: dict[str, float] = {}
    if model.guesses and is_trusted:
        counts[main], doubt = _model_counts(posterior, abilities[main].population)

    def mean(key: tuple[str, str], among: Sample) -> Estimate:
        found = among.without(scorings[key][0].filtered).estimate(abilities[key].unshrunk)
        return replace(found, calibration=calibration if among is sample else 0.0).scaled(*scale)

    def share(key: tuple[str, str], name: str, among: Sample) -> Estimate | None:
        if name not in counts.get(key, ()):
            return None
        found = among.estimate(counts[key][name], counts[key]["responses"])
        common = doubt.get(name, 0) * (key == main) * np.nan_to_num(np.outer(found.value, found.value))
        return replace(found, value=found.value.clip(0, 1), calibration=common)

    def columns(among: Sample, pairs: NDArray | None = None) -> dict[str, NDArray]:
        adjusted, unadjusted = mean(main, among) if is_trusted else None, mean(plain, among)
        estimates = {name: share(main, name, among) for name in SHARES}
        estimates |= {"mean": adjusted, "unadjusted": unadjusted}
        estimates["adjustment"] = adjusted - unadjusted if adjusted and plain != main else None
        blank = unadjusted.scaled(np.nan)
        table: dict[str, NDArray] = {}
        for name, found in estimates.items():
            table |= (found or blank).columns(name, pairs, interval=name not in SHARES)
        return table

    names, everyone = np.array(sample.names, object), np.arange(len(sample.names))
    reference = sample.names.index(settings.reference) if settings.reference else 0
    to_reference = np.array([everyone, np.full(len(names), reference)])
    pairs = to_reference[:, everyone != reference]
    if not settings.reference and len(names) <= EVERY_PAIR_UP_TO:
        pairs = np.array(list(combinations(everyone, 2)), np.intp).reshape(-1, 2).T[::-1]
    methods = []
    for key, (own, _) in scorings.items():
        found, disengaged = mean(key, sample), share(key, "disengaged", sample)
        about: dict[str, object] = {
            "method": key[0],
            "threshold": key[1],
            "group": names,
            "persons": sample.without(own.filtered).sizes,
        }
        gaps = pd.DataFrame(found.columns("gap", to_reference, interval=True)).drop(reference)
        about["disengaged"] = disengaged.value if disengaged else np.nan
        methods.append(pd.DataFrame(about | found.columns("mean")).join(gaps))
    whole = sample.whole()
    return GroupTables(
        pd.DataFrame({"group": names, "persons": sample.sizes} | columns(sample)),
        pd.DataFrame({"group": names[pairs[0]], "reference": names[pairs[1]]} | columns(sample, pairs)),
        pd.concat(methods, ignore_index=True),
        {"persons": int(whole.sizes[0])} | {name: float(x[0]) for name, x in columns(whole).items()},
        sample.names[reference],
        scale,
        _took_other_items(model, sample),
    )


def _scorings(
    posterior: Posterior, settings: GroupSettings, is_trusted: bool
) -> dict[tuple[str, str], tuple[Model, Values]]:
    """By method and threshold: the model, with the posterior means as its one draw."""
    model, means = posterior.model, {name: x[None] for name, x in posterior.means().items()}
    own = ["model", *other_methods(model)] if is_trusted else ["unadjusted"]
    scorings = {(method, ""): by_method(model, means, method) for method in own}
    first = settings.threshold or model.settings.threshold
    rules = [first] if settings.threshold else list(dict.fromkeys([first, *METHODS]))
    for method, rule in [*(("effort-moderated", rule) for rule in rules), ("effort-filtered", first)]:
        try:
            choice = settings.model_copy(update={"threshold": rule})
            name = rule if isinstance(rule, str) else f"{rule:g}"
            scorings[method, name] = by_method(model, means, method, choice)
        except InputError:
            if settings.threshold or (settings.min_effort and method == "effort-filtered"):
                raise  # a rule that nobody asked for is just left out
    return scorings


def _ability(sample: Sample, found: WeightedTraits, draw: int = 0) -> _Ability:
    traits, weight = found.traits[:, draw], found.weight[:, draw]
    points = traits - found.prior.mean[:, draw]
    population = group_population(sample, points, weight, found.prior[0, draw].covariance)
    theta, weight = traits[:, 0], population.reweigh(points, weight)
    return _Ability(population, population.unshrunk(theta, points, weight), (weight * theta**2).sum(axis=-1))


def _calibration_covariance(model: Model, posterior: Posterior, sample: Sample, seed: int) -> NDArray:
    """How the groups' means move with the item parameters. The origin is a convention, and is held."""
    n_draws, points = (24, 32) if model.n_persons <= MANY_PERSONS else (8, 16)
    draws = list(population_draws(posterior, n_draws))
    found = weighted_traits(
        model, {name: np.stack([d[name] for d in draws]) for name in draws[0]}, points, seed
    )
    values = np.column_stack([_ability(sample, found, k).unshrunk for k in range(len(draws))])
    return np.atleast_2d(np.cov(sample.average(values) - sample.whole().average(values)))


def _scale(ability: _Ability, wanted: tuple[float, float] | None) -> tuple[float, float]:
    if wanted is None:
        return 1.0, 0.0
    mean, square = ability.population.sample.whole().average(
        np.column_stack([ability.unshrunk, ability.square])
    )[0]
    factor = wanted[1] / np.sqrt(square - mean**2)
    return float(factor), float(wanted[0] - factor * mean)


def _flag_counts(model: Model) -> Values:
    """For each person, the responses that a threshold judges, and those that it flags."""
    assert model.moderation
    flags, answered = model.moderation.flags, model.recorded.scores != MISSING
    kinds = {"responses": flags != UNKNOWN, "disengaged": flags == 1, "guessing": (flags == 1) & answered}
    kinds |= {} if model.recorded.omitted is None else {"skips": (flags == 1) & ~answered}
    return {name: cells.sum(axis=1) for name, cells in kinds.items()}


def _model_counts(posterior: Posterior, population: GroupPopulation) -> tuple[Values, dict[str, float]]:
    """The same by the model, and the relative variance that the class's parameters give each count.

    The run's own averages are corrected by what the groups' population changes in the joint draws.
    """
    model, probability = posterior.model, posterior.guess_probability
    assert probability is not None
    cells, rated, size = model.cells, rated_cells(model), model.n_persons
    skipped = ~scored_cells(model)
    kinds = {"guessing": rated & ~skipped} | ({"skips": rated & skipped} if model.has_skips else {})
    active = rated & (probability > NEGLIGIBLE)
    part, residuals, drawn = model.on_cells(active), [], []
    for values in joint_draws(posterior, DRAWS):
        guess = behaviour_probabilities(part, values)[GUESS.name]
        drawn.append([np.bincount(part.cells.person, guess * own[active], size) for own in kinds.values()])
        traits = np.column_stack([values[name] for name in person_traits(model)])
        residuals.append((traits - person_means(model, values, np.arange(size))).astype(np.float32))
    points = np.stack(residuals, axis=-1)
    weight, by_draw = population.reweigh(points), dict(zip(kinds, np.stack(drawn, axis=-1), strict=True))
    counts = {
        name: np.bincount(cells.person, probability * kinds[name], size)
        + population.unshrunk(x, points, weight)
        - x.mean(axis=1)
        for name, x in by_draw.items()
    }
    counts["disengaged"], by_draw["disengaged"] = sum(counts.values()), sum(by_draw.values())
    doubt = {  # the persons' own doubts are in the sampling error already
        name: max(x.sum(axis=0).var() - x.var(axis=1).sum(), 0) / max(x.sum(axis=0).mean(), 1e-9) ** 2
        for name, x in by_draw.items()
    }
    return counts | {"responses": np.bincount(cells.person[rated], minlength=size)}, doubt


def _took_other_items(model: Model, sample: Sample) -> bool:
    """Whether some group's items differ from the others' beyond what chance would give."""
    met = sample.members @ (model.recorded.scores != MISSING)
    totals = met.sum(axis=1, keepdims=True)
    expected = totals * met.sum(axis=0) / totals.sum()
    return bool(
        ((expected - met - 2 * np.sqrt(expected)).clip(0).sum(axis=1) > OTHER_ITEMS * totals[:, 0]).any()
    )
