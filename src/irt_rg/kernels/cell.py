"""The likelihood of one cell in float32: the scalar form of `model.likelihood`, which tests hold it to.

A score is a sign: 1 right, -1 wrong, 0 missing. A weight of 0 drops a missing time.
"""

from irt_rg.kernels.compiler import inlined
from irt_rg.kernels.fastmath import exp_below, log
from irt_rg.model.maths import HALF, IMPOSSIBLE, LOG_SQRT_2PI, ONE, ZERO, Real  # noqa: F401


@inlined
def log_chance(sign: Real, log_right: Real, log_wrong: Real) -> Real:
    """log P(score | guess)."""
    return by_score(sign, log_right, log_wrong, ZERO)


@inlined
def time_log_density(residual: Real, log_alpha: Real) -> Real:
    """The density of a log time whose standardised residual is given."""
    return log_alpha - LOG_SQRT_2PI - HALF * residual * residual


@inlined
def log_mixture(sign: Real, logit: Real, solution: Real, guess: Real) -> Real:
    """log(exp(solution) P(score | logit) + exp(guess)). With guess = IMPOSSIBLE it is no mixture."""
    against = -sign * logit
    solution -= against if against > ZERO else ZERO
    share = ONE / (ONE + abs(sign) * exp_below(-abs(against), ZERO))
    lesser = exp_below(-abs(guess - solution), ZERO)
    if solution > guess:
        return solution + log(share + lesser)
    return guess + log(share * lesser + ONE)


@inlined
def score_probability(sign: Real, odds_wrong: Real) -> Real:
    """P(score | solution); 1 for a missing score."""
    right = ONE / (ONE + odds_wrong)
    return by_score(sign, right, right * odds_wrong, ONE)


@inlined
def by_score(sign: Real, right: Real, wrong: Real, missing: Real) -> Real:
    return right if sign > ZERO else (wrong if sign < ZERO else missing)
