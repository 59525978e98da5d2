"""`irt-rg compare`."""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import FOLDER, given, output_options


@click.command("compare", short_help="Compare fits by LOO and DIC, and their estimates.")
@click.argument("fits", type=FOLDER, nargs=-1, required=True, metavar="DIR...")
@click.option("--draws", type=int, metavar="N", help="Draws of each fit for LOO.  [default: 300 to 1000]")
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--workers", type=int, metavar="N", help="Threads.  [default: all cores]")
@output_options("none, and only the summary is printed")
def command(fits: tuple[Path, ...], out: Path | None, overwrite: bool, quiet: bool, **flags: Any) -> None:
    """Compare the fits in each DIR, or in its subfolders, with no refit.

    Fits of the same data are ranked by PSIS-LOO by person, with DIC beside it. The estimates of every fit
    are set against those of the first.
    """
    from irt_rg.api.compare import run_comparison

    click.echo(run_comparison(fits, out, overwrite, quiet, given(flags)))
