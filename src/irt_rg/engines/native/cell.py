"""The likelihood of one cell in float32: the scalar form of `model.likelihood`, which tests hold it to.

A score is a sign: 1 right, -1 wrong, 0 missing. A weight of 0 drops a missing time.
"""

import numpy as np

from irt_rg.engines.native.compiler import inlined
from irt_rg.engines.native.fastmath import HALF, ONE, ZERO, Real, exp, exp_below, log
from irt_rg.model.likelihood import LOG_SQRT_2PI as _LOG_SQRT_2PI

LOG_SQRT_2PI = np.float32(_LOG_SQRT_2PI)
IMPOSSIBLE = np.float32(-1e30)  # stands for log 0, so that nothing is ever infinite

# Odds beyond these are as good as certain, and their products stay within float32.
_MAX_LOG_ODDS_WRONG = np.float32(25)
_MAX_LOG_ODDS_GUESS = np.float32(30)


@inlined
def log_chance(sign: Real, log_right: Real, log_wrong: Real) -> Real:
    """log P(score | guess)."""
    return log_right if sign > ZERO else (log_wrong if sign < ZERO else ZERO)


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
def score_slope(sign: Real, logit: Real) -> Real:
    """The derivative of log P(score) in the logit."""
    return sign / (ONE + exp(sign * logit))


@inlined
def mixture_weights(sign: Real, logit: Real, guess_log_odds: Real) -> tuple[Real, Real]:
    """P(solution | data), and the derivative of the mixture's log in the logit.

    `guess_log_odds` holds all the evidence except P(score | solution).
    """
    odds_against = abs(sign) * exp_below(-sign * logit, _MAX_LOG_ODDS_WRONG)
    inverse_score = ONE + odds_against
    guess_odds = exp_below(guess_log_odds, _MAX_LOG_ODDS_GUESS) * inverse_score
    shared = ONE / (inverse_score * (ONE + guess_odds))  # one division serves both
    return shared * inverse_score, shared * sign * odds_against
