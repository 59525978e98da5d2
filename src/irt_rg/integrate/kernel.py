"""The likelihood of a person's data given the traits, with the testlet effects integrated out.

Each trait holds LANES values at once (see `kernels.lanes`), and inside a testlet four times as many.
Testlet effects are in units of their SD, so that an effect that does not exist is one whose SD is 0.
`data` and `tables` are the `Entries` and `Tables` of tables.py, and `out` the `Weights` of batch.py.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.families import shaped
from irt_rg.kernels.fastmath import exp, exp_below, log, split_power
from irt_rg.kernels.lanes import fold_max, fold_sum, load, store
from irt_rg.model.maths import HALF, ONE, ZERO, Real, maximum, softplus, where
from irt_rg.model.times import LogNormal, log_between

LANES = 32
TRAITS = ("theta", "tau", "zeta", "xi")
UNTIMED, POINT, INTERVAL, CENSORED = range(4)

# For each lane a testlet gets three points around its mode, a third of a turn apart, and one from its prior.
# The last bounds the weights where the mode found is not the only one.
_TURNS = np.radians([0, 120, 240, 180])
_COS, _SIN, _AT_MODE = np.array([np.cos(_TURNS), np.sin(_TURNS), [1, 1, 1, 0]], np.float32).repeat(LANES, 1)
_WIDTH, _LOG_POINTS_AT_MODE = len(_COS), np.float32(np.log(3))
_SCRAMBLE = np.float32(256)
_LONGEST_LOGIT, _TINY = np.float32(40), np.float32(1e-30)  # these keep products finite and normal


def work_arrays(entries: int, behaviours: int, testlets: int) -> tuple[NDArray, NDArray]:
    """For one person: each entry's P(guess) and P(quick solution), and each testlet's points.

    A spare last testlet, whose effects are 0, serves for the entries outside any.
    """
    return np.zeros((entries, behaviours, _WIDTH), np.float32), np.zeros(
        (testlets + 1, 4, _WIDTH), np.float32
    )


@kernel
def weigh(
    data: Any, tables: Any, persons: Any, draws: Any, traits: Any, noise: Any, keep: bool, out: Any, work: Any
) -> None:
    """Add the log of an unbiased estimate of the likelihood to `out.log_weight`, and fill the rest of `out`.

    A set of points uses the draw in `draws` (persons x sets). `traits` is persons x sets x traits x points.
    `noise` is the same with two standard normals for each testlet, and repeats if it has fewer sets.
    With `keep`, a testlet's points under the first set are thinned to one, which serves the later sets.
    """
    held, placed = work
    for p in range(len(persons)):
        first, last = data.person_start[persons[p]], data.person_start[persons[p] + 1]
        for group in range(traits.shape[3] // LANES):
            start = group * LANES
            for s in range(draws.shape[1]):
                draw, person = draws[p, s], _load_traits(tables.trait_place, traits[p, s], start)
                total = load(out.log_weight[p, s, start:], LANES)
                count = variance = ZERO * total
                for block in range(first, last):
                    testlet = data.block_testlet[block]
                    sds = tables.sd[draw, data.block_gamma[block]], tables.sd[draw, data.block_lambda[block]]
                    own, points = held[data.block_start[block] - data.block_start[first] :], placed[testlet]
                    if out.newton.size or (testlet >= 0 and not (keep and s)):
                        slopes, information = _block_slopes(data, tables, draw, block, person, sds)
                        if out.newton.size:
                            _add_newton(tables.trait_place, slopes, information, sds, out.newton[p])
                            continue
                        normals = noise[p, s % noise.shape[1], 2 * testlet :]
                        pair = load(normals[0, start:], LANES), load(normals[1, start:], LANES)
                        effects = _place_points(pair, slopes, information, sds)
                        found, shares = _weigh_block(data, tables, draw, block, person, sds, effects, own)
                        if keep:
                            _keep_one(effects, shares, pair[0] + pair[1], points)
                    else:
                        kept = load(points[0], LANES), load(points[1], LANES), load(points[2], LANES)
                        found = _weigh_block(data, tables, draw, block, person, sds, kept, own)[0]
                    total, count, variance = total + found[0], count + found[1], variance + found[2]
                store(out.log_weight[p, s, start:], total)
                if len(held):
                    weight = exp(total - fold_max(total, 1))
                    weight /= fold_sum(weight, 1)
                    out.tally[p, s, group, 0] = fold_sum(weight * count, 1)
                    out.tally[p, s, group, 1] = fold_sum(weight * (variance + count * count), 1)
                    for entry in range(data.block_start[last] - data.block_start[first]):
                        for k in range(held.shape[1]):
                            out.shares[p, s, group, entry, k] = fold_sum(
                                weight * load(held[entry, k], LANES), 1
                            )


@inlined
def _load_traits(places: Any, traits: Any, start: int) -> tuple[Real, ...]:
    """theta and tau, and zeta and xi as factors of the odds."""
    theta = load(traits[0, start:], LANES)
    tau = load(traits[places[1], start:], LANES) if places[1] >= 0 else ZERO * theta
    zeta = load(traits[places[2], start:], LANES) if places[2] >= 0 else ZERO * theta
    xi = load(traits[places[3], start:], LANES) if places[3] >= 0 else ZERO * theta
    return theta, tau, exp_below(zeta, _LONGEST_LOGIT), exp_below(xi, _LONGEST_LOGIT)


@inlined
def _moved(person: Any, gamma: Real, lambda_: Real) -> tuple[Real, ...]:
    return person[0] + gamma, person[1] + lambda_, person[2], person[3]


@inlined
def _weigh_block(
    data: Any, tables: Any, draw: int, block: int, person: Any, sds: Any, effects: Any, held: Any
) -> Any:
    """Over a block's points: the log of the summed weight, with the mean and variance of the number of
    guesses; and each point's share. Unless it is empty, `held` gets each entry's mean probabilities."""
    person_there, log_weight = _moved(person, sds[0] * effects[0], sds[1] * effects[1]), effects[2]
    first, size = data.block_start[block], data.block_start[block + 1] - data.block_start[block]
    count = variance = ZERO * log_weight
    factor = count + ONE
    for k in range(size):
        likely = _score(data, tables, draw, first + k, person_there[0])[0]
        log_part, own, shares, _ = _mixture(data, tables, draw, first + k, person_there, likely, ONE)
        factor, log_rest = split_power(factor * own)
        log_weight += log_part + log_rest
        if len(held):
            guessed = data.counted[first + k] * shares[0]
            count, variance = count + guessed, variance + guessed * (ONE - guessed)
            store(held[k, 0], shares[0])
            if held.shape[1] > 1:
                store(held[k, 1], shares[1])
    top = fold_max(log_weight, LANES)
    weight = factor * exp(log_weight - top)
    total = fold_sum(weight, LANES)
    weight /= total
    for k in range(size if len(held) else 0):
        for behaviour in range(held.shape[1]):
            store(held[k, behaviour], fold_sum(weight * load(held[k, behaviour], weight), LANES))
    mean = fold_sum(weight * count, LANES)
    spread = fold_sum(weight * (variance + count * count), LANES) - mean * mean
    return (top + log(total), mean, spread), weight


@inlined
def _score(data: Any, tables: Any, draw: int, entry: int, ability: Real) -> tuple[Real, Real, Real]:
    """The probability of a solver's score, with its slope and information in ability."""
    score, item = data.score[entry], data.item[entry]
    against = first = second = ZERO * ability
    if score < 0:
        return against + ONE, first, second
    for other in range(data.max_score[entry] + 1):
        if other != score:
            rate = np.float32(other - score) * tables.a[draw, item]
            odds = exp(rate * ability + (tables.scores[draw, item, other] - tables.scores[draw, item, score]))
            against, first, second = against + odds, first + rate * odds, second + rate * rate * odds
    likely = ONE / (ONE + against)
    return likely, -first * likely, abs(second - first * likely * first) * likely


@inlined
def _time(data: Any, entry: int, family: Any, timing: Any, speed: Real, narrowing: Real) -> Real:
    """The log density of a point, the log probability of an interval, and 0 where there is no time."""
    shift, alpha, seen = speed - timing[0], timing[1] * narrowing, data.log_time[entry]
    if data.timing[entry] == POINT:
        log_alpha = timing[2] if narrowing == ONE else log(alpha)
        return log_alpha + family.log_density(alpha * (seen[0] + shift))
    if data.timing[entry] == UNTIMED:
        return ZERO * speed
    return log_between(family, alpha * (seen[1] + shift), alpha * (seen[2] + shift))


@inlined
def _mixture(
    data: Any, tables: Any, draw: int, entry: int, person: Any, likely: Real, narrowing: Real
) -> Any:
    """An entry's likelihood, as a log part and a factor; its P(guess) and P(quick solution); and before its
    data are seen, P(rapid) and P(quick solution | rapid)."""
    kind, family = data.kind[entry], shaped(tables.family, tables.shape[draw])
    time = _time(data, entry, family, tables.times[draw, data.page[entry]], person[1], narrowing)
    if kind < 0:
        return time, likely, (ZERO * time, ZERO * time), (ZERO * person[2], ZERO * person[3])
    rapid_odds, quick_odds = tables.odds[draw, kind, 0], tables.odds[draw, kind, 1] * person[3]
    for k in range(tables.delta.shape[1]):
        rapid_odds *= exp(tables.delta[draw, k] * data.covariates[entry, k])
    solving, guessing = ONE / (ONE + rapid_odds * person[2]), ONE / (ONE + quick_odds)
    rapid, quick = rapid_odds * person[2] * solving, quick_odds * guessing

    # The densities of the two kinds of time are taken as shares of the greater.
    time += tables.fixed[draw, kind, 0]
    rapid_time = _time(data, entry, LogNormal(ZERO), tables.rapid_times[draw], ZERO, ONE)
    rapid_time += tables.fixed[draw, kind, 1]
    lesser = exp_below(-abs(time - rapid_time), ZERO)
    fast, slow = where(time > rapid_time, lesser, ONE), where(time > rapid_time, ONE, lesser)
    guessed, quickly = fast * (rapid * guessing * tables.chance[kind]), fast * (rapid * quick) * likely
    total = guessed + quickly + slow * solving * likely + _TINY
    return maximum(time, rapid_time), total, (guessed / total, quickly / total), (rapid, quick)


@inlined
def _block_slopes(data: Any, tables: Any, draw: int, block: int, person: Any, sds: Any) -> Any:
    """The traits' slopes and information, near the mode of the testlet effects, with the slopes carried back
    to effects of 0. They guide the choice of points and enter no result, so they may be rough."""
    zero = ZERO * person[0]
    slopes = information = zero, zero, zero, zero
    for step in range(tables.newton_steps if sds[1] > ZERO else 1):
        gamma, lambda_ = _modes(slopes, information, sds)
        moved, unknown = _moved(person, sds[0] * gamma, sds[1] * lambda_), sds[1] if step == 0 else ZERO
        slopes = information = zero, zero, zero, zero
        for entry in range(data.block_start[block], data.block_start[block + 1]):
            own = _entry_slopes(data, tables, draw, entry, moved, unknown)
            slopes, information = _sum(slopes, own[0]), _sum(information, own[1])
        slopes = _moved(slopes, information[0] * sds[0] * gamma, information[1] * sds[1] * lambda_)
    return slopes, information


@inlined
def _entry_slopes(data: Any, tables: Any, draw: int, entry: int, person: Any, speed_sd: Real) -> Any:
    """`speed_sd` widens the solution times, lest an unknown lambda make them all look like guesses."""
    location, alpha = tables.times[draw, data.page[entry], 0], tables.times[draw, data.page[entry], 1]
    likely, by_ability, on_ability = _score(data, tables, draw, entry, person[0])
    narrowing = ONE / np.sqrt(ONE + alpha * alpha * speed_sd * speed_sd)
    (guessed, quickly), (rapid, quick) = _mixture(data, tables, draw, entry, person, likely, narrowing)[2:]
    r = alpha * (data.log_time[entry, 0] - location + person[1])
    r, solved = where(abs(r) > _TINY, r, _TINY), ONE - guessed
    slow = abs(solved - quickly) * (ZERO if data.timing[entry] == UNTIMED else alpha)
    if data.timing[entry] == CENSORED:
        slow *= r > ZERO
    by_speed = slow * shaped(tables.family, tables.shape[draw]).slopes(r)[0]
    by_xi = quickly - (guessed + quickly) * quick
    return (
        (solved * by_ability, by_speed, guessed + quickly - rapid, by_xi),
        (solved * on_ability, -alpha * by_speed / r, rapid * (ONE - rapid), by_xi * by_xi),
    )


@inlined
def _sum(first: Any, second: Any) -> tuple[Real, ...]:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2], first[3] + second[3]


@inlined
def _modes(slopes: Any, information: Any, sds: Any) -> tuple[Real, Real]:
    gamma = sds[0] * slopes[0] / (ONE + sds[0] * sds[0] * information[0])
    return gamma, sds[1] * slopes[1] / (ONE + sds[1] * sds[1] * information[1])


@inlined
def _add_newton(places: Any, slopes: Any, information: Any, sds: Any, out: Any) -> None:
    for k in range(len(places)):
        if places[k] >= 0:
            sd, by, on = sds[k] if k < len(sds) else ZERO, out[0, places[k]], out[1, places[k]]
            shrink = ONE / (ONE + sd * sd * information[k])
            store(by, load(by, LANES) + shrink * slopes[k])
            store(on, load(on, LANES) + shrink * information[k])


@inlined
def _place_points(normals: Any, slopes: Any, information: Any, sds: Any) -> tuple[Real, Real, Real]:
    """From two standard normals in each lane, a testlet's gamma, lambda and log weight at each point."""
    modes, cos, sin, at_mode = (
        _modes(slopes, information, sds),
        load(_COS, _WIDTH),
        load(_SIN, _WIDTH),
        load(_AT_MODE, _WIDTH),
    )
    sharp = np.sqrt(ONE + sds[0] * sds[0] * information[0]), np.sqrt(ONE + sds[1] * sds[1] * information[1])
    x, y = cos * normals[0] - sin * normals[1], sin * normals[0] + cos * normals[1]
    gamma, lambda_ = where(at_mode, modes[0] + x / sharp[0], x), where(at_mode, modes[1] + y / sharp[1], y)
    x, y = (gamma - modes[0]) * sharp[0], (lambda_ - modes[1]) * sharp[1]
    over_prior = log(sharp[0] * sharp[1]) + HALF * (gamma * gamma + lambda_ * lambda_ - x * x - y * y)
    return gamma, lambda_, -softplus(_LOG_POINTS_AT_MODE + over_prior)


@inlined
def _keep_one(effects: Any, shares: Real, noise: Real, kept: Any) -> None:
    """Draw one of each lane's points by its share, and give it the weight of them all."""
    for k, values in enumerate((effects[0], effects[1], effects[2] - log(shares), shares)):
        store(kept[k], values)
    left = _SCRAMBLE * noise - np.rint(_SCRAMBLE * noise) + HALF  # uniform, and unrelated to the points
    for start in range(LANES, _WIDTH, LANES):
        left -= load(kept[3, start - LANES :], LANES)
        for k in range(3):
            store(kept[k], where(left > ZERO, load(kept[k, start:], LANES), load(kept[k], LANES)))
