"""What the benchmarks share. Import it first: it sets the thread count, and finds the tests' helpers."""

import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

import numpy as np  # noqa: E402
from factories import simulation_1  # noqa: E402

from irt_rg.results.diagnostics import ess_bulk  # noqa: E402

__all__ = ["MONITORED", "ROOT", "ess_per_second", "header", "row", "simulation_1"]

SCALARS = ("beta0", "alpha0", "var_theta", "var_tau", "rho")
MONITORED = ("b", "pi", "beta", "alpha", "var_gamma", "var_lambda", *SCALARS)


def ess_per_second(draws, seconds):
    """Bulk ESS of one chain over the MTM-RG's item and population parameters."""
    ess = {name: ess_bulk(np.asarray(draws[name], float)[None]) for name in MONITORED}
    every = np.concatenate([np.ravel(values) for values in ess.values()])
    return {
        "ms_per_iteration": 1000 * seconds / len(draws["b"]),
        "median_ess_per_second": np.median(every) / seconds,
        "least_ess_per_second": every.min() / seconds,
        "least_ess": every.min(),
        "worst_parameter": min(ess, key=lambda name: ess[name].min()),
    }


def header():
    print("\n| Measure | Result | Target | Met |\n|---|---|---|---|")


def row(measure, value, target="", met=None):
    verdict = "" if met is None else "yes" if met else "NO"
    print(f"| {measure} | {value} | {target} | {verdict} |", flush=True)
