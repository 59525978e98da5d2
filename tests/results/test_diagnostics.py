import numpy as np
import pytest
from arviz_stats.base import array_stats

from irt_rg.results import diagnostics

ARVIZ = {
    diagnostics.psrf: lambda x: array_stats.rhat(x, 0, 1),
    diagnostics.classic_psrf: lambda x: array_stats.rhat(x, 0, 1, method="identity"),
    diagnostics.ess_bulk: lambda x: array_stats.ess(x, 0, 1),
    diagnostics.ess_tail: lambda x: array_stats.ess(x, 0, 1, method="tail", prob=(0.05, 0.95)),
    diagnostics.mcse: lambda x: array_stats.mcse(x, 0, 1),
}


def awkward_draws(chains, length):
    """Antithetic to sticky chains; then the same skewed, tied, with a stray chain, and with a wide one."""
    rng = np.random.default_rng([chains, length])
    memory = np.array([-0.9, -0.5, 0, 0.5, 0.9, 0.999])
    draws = rng.standard_normal((chains, length, len(memory)))
    for t in range(1, length):
        draws[:, t] += memory * draws[:, t - 1]
    first = (np.arange(chains) == 0)[:, None, None]
    return np.stack([draws, np.exp(draws / 3), draws.round(), draws + 4 * first, draws * (1 + 4 * first)], -1)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:arviz_stats")
@pytest.mark.parametrize("diagnostic", ARVIZ, ids=lambda f: f.__name__)
@pytest.mark.parametrize(("chains", "length"), [(2, 4), (3, 10), (2, 13), (4, 50), (3, 301), (3, 1200)])
def test_equals_arviz(diagnostic, chains, length):
    draws = awkward_draws(chains, length)
    np.testing.assert_allclose(diagnostic(draws), ARVIZ[diagnostic](draws), rtol=1e-9)


@pytest.mark.parametrize("diagnostic", ARVIZ, ids=lambda f: f.__name__)
def test_a_nan_spoils_its_own_parameter_only(diagnostic):
    draws = np.random.default_rng(0).standard_normal((3, 40, 3))
    clean = diagnostic(draws)
    draws[1, 7, 1] = np.nan
    np.testing.assert_allclose(diagnostic(draws), [clean[0], np.nan, clean[2]])


def test_chains_that_never_move_have_no_acceptable_psrf():
    stuck_apart = np.repeat([[0.0], [1.0], [2.0]], 40, axis=1)
    assert not diagnostics.psrf(stuck_apart) <= 100
    assert np.isnan(diagnostics.psrf(np.ones((3, 40))))
