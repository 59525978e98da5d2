"""`irt-rg lltm`."""

import os
from pathlib import Path
from typing import Any

import click

from irt_rg.cli import NOT_CONVERGED
from irt_rg.cli.options import FILE, given, output_options, response_options, test_options
from irt_rg.errors import InputError


@click.command("lltm", short_help="Find which item features make items hard, and predict new items.")
@click.argument("config", type=click.Path(path_type=Path), required=False)
@response_options
@test_options
@click.option("--residual", is_flag=True, help="Also fit the Bayesian model with an item residual.")
@click.option("--new-items", type=FILE, help="Predict these items from their features, with that model.")
@click.option("--engine", metavar="jags|native", help="That model's sampler.  [default: native]")
@click.option("--chains", type=int, metavar="N", help="[default: 3]")
@click.option("--iterations", type=int, metavar="N", help="Fix the kept iterations of each chain.")
@click.option("--burn-in", type=int, metavar="N", help="Iterations to discard first.")
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--workers", type=int, metavar="N", help="Chains that run at once.  [default: all]")
@output_options("results/NAME-difficulty, after the config or the responses")
def command(
    config: Path | None,
    residual: bool,
    new_items: Path | None,
    out: Path | None,
    overwrite: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Fit the null model, the LLTM and the Rasch model by marginal maximum likelihood, and compare them.

    CONFIG is a config as for `fit`, or the folder of a fit that has features. Effects are on the difficulty
    scale: positive is harder.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are too small to gain from threads
    source = config or flags["responses"]
    if source is None:
        raise InputError("give a config, as in `irt-rg lltm CONFIG.yaml`, or --responses and --features.")
    if not source.is_dir():
        from irt_rg.api.inputs import read_settings

        read_settings(config, "lltm", **flags)  # a fault in the config is reported before the slow imports

    from irt_rg.api.lltm import run_lltm
    from irt_rg.api.lltm_job import read_job

    out = out or Path("results", f"{source.resolve().name.partition('.')[0]}-difficulty")
    result = run_lltm(read_job(config, new_items, residual, given(flags)), out, overwrite, quiet)
    click.echo(result)
    if not result.converged:
        raise SystemExit(NOT_CONVERGED)
