import numba
import numpy as np
import pytest

from irt_rg.kernels import fastmath


def applied(function, x):
    @numba.njit
    def loop(x, out):
        for k in range(len(x)):
            out[k] = function(x[k])

    out = np.empty_like(x)
    loop(x, out)
    return out


def test_exp_is_as_exact_as_its_argument():
    x = np.linspace(-50, 50, 20_001, dtype=np.float32)
    error = applied(fastmath.exp, x) / np.exp(x.astype(float)) - 1
    assert (np.abs(error) < np.finfo(np.float32).eps * (4 + np.abs(x))).all()


def test_exp_stays_finite_and_positive():
    result = applied(fastmath.exp, np.array([-1e30, 1e30], np.float32))
    assert np.log(result) == pytest.approx([-50, 50])


def test_log():
    x = np.geomspace(1e-30, 1e30, 20_001).astype(np.float32)
    np.testing.assert_allclose(applied(fastmath.log, x), np.log(x.astype(float)), rtol=3e-7, atol=2e-7)
