"""`irt-rg score`."""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import (
    FILE,
    FOLDER,
    config_argument,
    given,
    output_options,
    response_options,
    threshold_options,
)


@click.command("score", short_help="Score new persons on a calibrated test.")
@click.argument("fit", type=FOLDER, metavar="DIR")
@config_argument
@response_options
@click.option("--persons", type=FILE, help="The new persons' covariates, if the model has any.")
@click.option("--time-unit", type=click.Choice(["s", "ms", "min"]), help="[default: as in the fit's files]")
@click.option(
    "--form",
    type=click.Choice(["original", "cleaned"]),
    help="Laid out as the files that were fitted, or as DIR/data.  [default: either]",
)
@click.option(
    "--method",
    metavar="NAME",
    help="model, answers-only, unadjusted, effort-moderated or effort-filtered.  [default: model]",
)
@threshold_options
@click.option("--plausible-values", type=int, metavar="N", help="For each person.  [default: 5]")
@click.option(
    "--draws", type=int, metavar="N", help="Of the fit, for each person.  [default: 64; 12 for over 10,000]"
)
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--workers", type=int, metavar="N", help="Threads.  [default: all cores]")
@output_options("results/NAME-scores, after the new data or the fit")
def command(fit: Path, out: Path | None, overwrite: bool, quiet: bool, **flags: Any) -> None:
    """Score persons on the test calibrated in DIR, with no refit.

    Their files come from --responses and --times, or from the `data:` section of CONFIG. With neither, the
    calibration sample is scored.
    """
    from irt_rg.api.score import run_scoring

    new = flags["responses"] or flags["config"]
    name = new.name.partition(".")[0] if new else fit.resolve().name
    click.echo(run_scoring(fit, given(flags), out or Path("results", f"{name}-scores"), overwrite, quiet))
