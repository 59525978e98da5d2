"""The native engine against NumPyro and JAGS on Simulation 1, and the cost of its gradient on sparse data."""

import argparse
import json
import subprocess
import sys
import time
from statistics import median

from common import MONITORED, ROOT, ess_per_second, header, row, simulation_1  # isort: skip

import numpy as np
from jags_printed import printed_baseline, sample_printed

from irt_rg.config.load import load_config
from irt_rg.data.load import load_dataset
from irt_rg.engines import ENGINES
from irt_rg.engines.native.adaptation import initial_tuning
from irt_rg.engines.native.target import Target, Walker
from irt_rg.engines.native.translate import write_values
from irt_rg.model.specification import build_model
from irt_rg.model.start import starting_values

SEEDS = (101, 102, 103)  # of the data; the engine was tuned on others
BATCH, BATCHES = 25, 60


def native(seed):
    engine = ENGINES["native"]
    chain = engine.prepare(simulation_1(seed=seed).model)(np.random.SeedSequence(seed), engine.burn_in)
    chain.burn_in(engine.burn_in)
    started = time.process_time()
    batches = [
        {name: x for name, x in chain.advance(BATCH).items() if name in MONITORED} for _ in range(BATCHES)
    ]
    seconds = time.process_time() - started
    return ess_per_second({name: np.concatenate([b[name] for b in batches]) for name in MONITORED}, seconds)


def numpyro(seed):
    command = [sys.executable, ROOT / "benchmarks" / "numpyro_baseline.py", str(seed)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def jags_as_printed(timed=30):
    """The mixing of one long run, which is kept, at the cost of an iteration now, beside the others."""
    draws, _ = printed_baseline()
    _, seconds = sample_printed(simulation_1(seed=101).model, burn_in=20, iterations=timed)
    return ess_per_second(draws, seconds * len(draws["b"]) / timed)


def against_peers(with_jags):
    ours, gains = {}, []
    for seed in SEEDS:
        ours[seed], theirs = native(seed), numpyro(seed)
        rates = [run["least_ess_per_second"] for run in (ours[seed], theirs)]
        gains.append(rates[0] / rates[1])
        costs = " and ".join(f"{run['ms_per_iteration']:.1f}" for run in (ours[seed], theirs))
        result = f"{rates[0]:.0f} and {rates[1]:.2f} ({costs} ms an iteration)"
        row(f"Least ESS per CPU-second on data {seed}, ours and NumPyro's", result)
        middles = " and ".join(f"{run['median_ess_per_second']:.0f}" for run in (ours[seed], theirs))
        row("The median parameter's; NumPyro's worst", f"{middles}; {theirs['worst_parameter']}")
    row("Gain over NumPyro, median of those", f"{median(gains):.0f}x", "80x, aim 200x", median(gains) >= 80)
    if not with_jags:
        return
    rates = [run["median_ess_per_second"] for run in (ours[101], jags_as_printed())]
    gain = rates[0] / rates[1]
    measure = "Median ESS per CPU-second against JAGS as printed"
    row(measure, f"{gain:,.0f}x: {rates[0]:.0f} against {rates[1]:.3f}", "2,000x, aim 5,000x", gain >= 2000)


def nanoseconds_per_response(model, gradients=500):
    walker = Walker(Target(model))
    write_values(
        walker.target.hierarchy, starting_values(model, np.random.default_rng(1)), walker.current.values
    )
    metric = initial_tuning(walker).metric
    momentum, still = np.zeros(walker.target.dimension, np.float32), np.zeros(gradients, np.float32)
    timings = []
    for _ in range(7):
        started = time.process_time()
        walker.travel(walker.current, walker.proposal, momentum, metric, still, still)
        timings.append(time.process_time() - started)
    return 1e9 * median(timings) / gradients / len(model.cells.item)


def sparse_gradients():
    complete = nanoseconds_per_response(simulation_1(seed=101).model)
    row("A gradient, per response: Simulation 1, complete", f"{complete:.2f} ns")
    for name in ("pisa2015", "mars_ib"):
        if not (ROOT.parent / "shared" / "data" / name).is_dir():
            row(f"The same on {name}", "not measured: the data are not in ../shared/data")
            continue
        config = load_config(ROOT / "configs" / "real" / f"{name}.yaml", None)
        cost = nanoseconds_per_response(build_model(load_dataset(config), config.model))
        row(
            f"The same on {name}",
            f"{cost / complete:.1f}x: {cost:.2f} ns",
            "3x, aim 1.5x",
            cost <= 3 * complete,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-peers", action="store_true")
    parser.add_argument("--skip-jags", action="store_true", help="leave out JAGS, whose first run is long")
    arguments = parser.parse_args()
    header()
    if not arguments.skip_peers:
        against_peers(not arguments.skip_jags)
    sparse_gradients()
