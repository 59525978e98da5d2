"""irt-rg simulate"""

import sys
from pathlib import Path
from typing import Any

import click

from irt_rg.cli import NOT_CONVERGED
from irt_rg.cli.options import FILE, output_options


@click.command("simulate", short_help="Run a replication study: generate, fit and summarise.")
@click.argument("study", type=FILE)
@click.option("--functions", type=FILE, help="Run this Python file, for the functions that the study names.")
@click.option("--replications", type=click.IntRange(1), metavar="N", help="In place of the study's number.")
@click.option("--condition", multiple=True, metavar="NAME", help="Do only this condition now. Repeatable.")
@click.option("--model", multiple=True, metavar="LABEL", help="Fit only this model now. Repeatable.")
@click.option("--engine", type=click.Choice(["jags", "native"]), help="In place of the study's engine.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Fits at once.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster.")
@click.option("--data-only", is_flag=True, help="Write the data sets, true values and configs; fit nothing.")
@click.option("--summary-only", is_flag=True, help="Summarise the fits saved so far; fit nothing.")
@click.option("--figures/--no-figures", default=True, help="Draw the figures, or only write the tables.")
@output_options("results/ and the study's name")
def command(study: Path, out: Path | None, functions: Path | None, **flags: Any) -> None:
    """Generate data as STUDY (a YAML file) describes, fit its models, and report their recovery.

    Each fit is saved when it ends, and the same command resumes. Exits 3 if a fit failed or did not converge.
    """
    from irt_rg.api.simulate import simulate

    default = Path("results") / (study.stem + ("-data" if flags["data_only"] else ""))
    result = simulate(study, out or default, functions=functions or (), **flags)
    if isinstance(result, Path):
        click.echo(f"The simulated data sets are in {result}")
        return
    click.echo(result)
    if not result.converged:
        sys.exit(NOT_CONVERGED)
