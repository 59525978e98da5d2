"""The speed of `irt-rg lltm`: its three fits against lme4's glmer, and the whole command on a large test.

python benchmarks/lltm_speed.py [--repeats N] [--skip-glmer]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import header, row  # isort: skip

import numpy as np
import pandas as pd
from scipy.special import expit

from irt_rg.analysis.difficulty.estimation import fit_three_models
from irt_rg.config.load import load_config
from irt_rg.data.load import load_dataset

HERE = Path(__file__).parent
PERSONS, ITEMS = 100_000, 40
LEAST_RATIO, MOST_SECONDS = 10, 5
RATIO = "Three fits on verbagg, against glmer (CPU time)"


def has_lme4():
    probe = ["Rscript", "-e", "library(lme4)"]
    return shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0


def against_glmer(repeats):
    config = load_config(HERE.parent / "configs" / "real" / "verbagg.yaml")
    folder = Path(config.data.responses).parent
    if not folder.is_dir():
        return row(RATIO, "not run: the verbagg data are absent (see docs/data.md)", f"{LEAST_RATIO}x")
    if not has_lme4():
        return row(RATIO, "not run: R with lme4 is absent (Debian: r-cran-lme4)", f"{LEAST_RATIO}x")

    data, seconds = load_dataset(config), []
    for _ in range(repeats):
        began = time.process_time()
        fits = fit_three_models(data.scores, data.features["b"].to_numpy())
        seconds.append(time.process_time() - began)
    script = ["Rscript", HERE / "lltm_glmer.R", folder]
    printed = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    _, times, deviances = zip(*map(str.split, printed.splitlines()), strict=True)
    ours, theirs = median(seconds), sum(map(float, times))
    ratio = theirs / ours
    row(RATIO, f"{ratio:,.0f}x: {ours:.3f} s against {theirs:.1f} s", f"{LEAST_RATIO}x", ratio >= LEAST_RATIO)
    exact = ", ".join(f"{fit.deviance:.2f}" for fit in fits.by_name().values())
    return row("Their deviances: ours; glmer's (Laplace)", f"{exact}; {', '.join(deviances)}")


def write_test(folder, missing):
    """Simulated scores on items with four features and a residual."""
    rng = np.random.default_rng(2020)
    items = pd.Index([f"i{j + 1}" for j in range(ITEMS)], name="item")
    features = pd.DataFrame(rng.normal(size=(ITEMS, 4)), items, list("abcd")).assign(intercept=1)
    b = features.to_numpy() @ [0.6, 0.4, -0.3, 0, 0] + rng.normal(0, 0.4, ITEMS)
    right = rng.random((PERSONS, ITEMS)) < expit(rng.normal(size=(PERSONS, 1)) - b)
    cells = np.where(rng.random(right.shape) < missing, "", np.where(right, "1", "0"))
    pd.DataFrame(cells, columns=items).to_csv(folder / "responses.csv", index_label="person")
    features.to_csv(folder / "features.csv")


def whole_command(label, missing, repeats):
    with tempfile.TemporaryDirectory() as scratch:
        write_test(Path(scratch), missing)
        flags = ["--responses", "responses.csv", "--features", "features.csv", "--out", "out", "--overwrite"]
        walls, cpus = [], []
        for _ in range(repeats):
            began, used = time.perf_counter(), sum(os.times()[2:4])
            command = [sys.executable, "-m", "irt_rg", "lltm", *flags]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            walls.append(time.perf_counter() - began)
            cpus.append(sum(os.times()[2:4]) - used)
    measure = f"`irt-rg lltm`, files to figure, {PERSONS:,} x {ITEMS} simulated, {label}"
    wall = median(walls)
    row(measure, f"{wall:.1f} s ({median(cpus):.1f} s of CPU)", f"{MOST_SECONDS} s", wall <= MOST_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="our times are medians of so many runs")
    parser.add_argument("--skip-glmer", action="store_true")
    arguments = parser.parse_args()
    header()
    if not arguments.skip_glmer:
        against_glmer(arguments.repeats)
    whole_command("complete", 0.0, arguments.repeats)
    whole_command("20% missing at random", 0.2, arguments.repeats)


if __name__ == "__main__":
    main()
