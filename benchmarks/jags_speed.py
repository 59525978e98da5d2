"""Our JAGS model against the MTM-RG as printed, on the same simulated 400 x 30 test, one chain each.

Prints bulk ESS per CPU-second of the sampling phase over the 115 item and population parameters, and fails
if the two posteriors differ by more than Monte Carlo error, or the median gains less than twofold.
"""

import argparse
import json
import time

from common import MONITORED, ess_per_second, simulation_1  # isort: skip

import numpy as np
from engines.monte_carlo import differences, disagreements
from jags_printed import CACHE, sample_printed

from irt_rg.engines import ENGINES
from irt_rg.model.specification import Model, Values

REQUIRED_GAIN = 2
RESULT = CACHE.with_name("jags_speed.json")


def sample_tuned(model: Model, burn_in: int, iterations: int, seed: int = 1) -> tuple[Values, float]:
    """As `sample_printed`, through our engine."""
    chain = ENGINES["jags"].prepare(model)(np.random.SeedSequence(seed), burn_in)
    chain.burn_in(burn_in)
    started = time.process_time()
    draws = chain.advance(iterations)
    return {name: draws[name] for name in MONITORED}, time.process_time() - started


def compare(persons: int, burn_in: int, iterations: int) -> dict:
    model = simulation_1(persons, seed=101).model
    runs = {
        "printed": sample_printed(model, burn_in, iterations),
        "tuned": sample_tuned(model, burn_in, iterations),
    }
    speeds = {name: ess_per_second(*run) for name, run in runs.items()}
    table = differences(*({name: draws[name][None] for name in MONITORED} for draws, _ in runs.values()))
    gains = {
        f"{kind}_gain": speeds["tuned"][f"{kind}_ess_per_second"]
        / speeds["printed"][f"{kind}_ess_per_second"]
        for kind in ("median", "least")
    }
    agreement = {
        "moments_compared": len(table),
        "moments_that_differ": len(disagreements(table)),
        "root_mean_square_z": np.sqrt(np.mean(table["z"] ** 2)),
    }
    return {"persons": persons, "iterations": iterations} | speeds | gains | agreement


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, default=400)
    parser.add_argument("--burn-in", type=int, default=200)
    parser.add_argument("--iterations", type=int, default=2000)
    result = compare(**vars(parser.parse_args()))
    text = json.dumps(result, indent=2)
    RESULT.parent.mkdir(parents=True, exist_ok=True)
    RESULT.write_text(text + "\n")
    print(text)
    if result["moments_that_differ"] or result["median_gain"] < REQUIRED_GAIN:
        raise SystemExit("The posteriors differ, or the gain is short of twofold.")


if __name__ == "__main__":
    main()
