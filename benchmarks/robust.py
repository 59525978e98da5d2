"""The default model on real data over several seeds, and its cost and coverage where the MTM-RG is true."""

import argparse
import time

from common import ROOT  # isort: skip

import numpy as np
import pandas as pd
from factories import simulate
from scipy.special import expit
from scipy.stats import mannwhitneyu

import irt_rg
from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.model.specification import build_model
from irt_rg.model.thresholds import effort, own_times, rapid_flags, thresholds_by

REAL = ("ravens", "pisa2015_block6", "mars_ib", "pisa2015")
LAYOUT = [(1,)] * 8 + [(1,) * 4] * 2 + [(4,)] * 2  # 16 items with a time of their own, and 8 without


def real_data(name, seeds, min_ess):
    rows = []
    for seed in range(1, seeds + 1):
        started = time.process_time()
        config = ROOT / "configs" / "real" / f"{name}.yaml"
        fit = irt_rg.fit(config, model="robust-rg", seed=seed, min_ess=min_ess, quiet=True)
        marked, shares = assess_guessing(fit.posterior).marked, fit.run["behaviours"]
        rows.append({"converged": fit.converged, **fit.run["guessing"]})
        rows[-1] |= (
            {"marked": marked.count, "right": marked.accuracy, "chance": marked.chance} if marked else {}
        )
        rows[-1] |= {kind: found["share"] for kind, found in shares.items()}
        rows[-1] |= {"iterations": fit.run["iterations"], "cpu_seconds": time.process_time() - started}
    print(f"\n{name}\n{pd.DataFrame(rows).to_string(float_format='%.4f')}\n")
    if name == "ravens":
        separation(fit)


def separation(fit):
    """How often someone who failed the authors' checks has less effort than someone who passed."""
    data = fit.posterior.model.data
    checks = pd.read_csv(fit.config.data.responses, dtype=str).groupby("id")["qc"].first()
    failed, times = checks[list(data.persons)].to_numpy() == "failed", own_times(data)
    efforts = {
        "robust-rg": fit.persons["effort"],
        "NT10": effort(rapid_flags(times, thresholds_by(data, "nt10").seconds)),
    }
    for method, values in efforts.items():
        pairs = mannwhitneyu(values[~failed], values[failed]).statistic
        print(f"AUC of effort by {method}: {pairs / failed.sum() / (~failed).sum():.3f}")


def where_the_paper_is_right(replications, spread, persons=600):
    """Guesses take 2 s, and the items' logits of guessing have the SD `spread`."""
    rows = []
    for seed in range(401, 401 + replications):
        rates = expit(np.random.default_rng([seed, 1]).normal(-2.3, spread, 24))
        simulated = simulate(persons, LAYOUT, seed=seed, truth={"pi": rates, "beta0": 0.7, "alpha0": 2.0})
        truth, untimed = simulated.truth, ~simulated.model.informed_items
        for name in ("mtm-rg", "robust-rg"):
            model = build_model(simulated.model.data, ModelSettings(name=name))
            posterior = sample(model, SamplerSettings(engine="native", chains=2, min_ess=100))
            draws = posterior.stacked()
            lower, upper = np.quantile(draws["pi"], [0.025, 0.975], axis=0)
            rows.append(
                {
                    "model": name,
                    "converged": posterior.converged,
                    "b": np.mean((draws["b"].mean(axis=0) - truth["b"]) ** 2),
                    "theta": np.mean((posterior.persons["theta"] - truth["theta"]) ** 2),
                    "untimed_pi_covered": np.mean(((lower < rates) & (rates < upper))[untimed]),
                    "largest_var_gamma": draws["var_gamma"].max(),
                }
            )
    fits = pd.DataFrame(rows).groupby("model")
    table = fits.mean().assign(largest_var_gamma=fits["largest_var_gamma"].max())
    table[["b", "theta"]] **= 0.5
    print(f"\nSD {spread}, {replications} data sets; RMSEs\n{table.to_string(float_format='%.3f')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", nargs="*", default=REAL, choices=REAL)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--min-ess", type=int, default=100)
    parser.add_argument("--replications", type=int, default=15)
    given = parser.parse_args()
    for name in given.real:
        real_data(name, given.seeds, given.min_ess)
    for spread in (0.4, 1.0) if given.replications else ():
        where_the_paper_is_right(given.replications, spread)
