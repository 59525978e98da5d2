"""`irt-rg groups`."""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import FILE, FOLDER, given, output_options, threshold_options


@click.command("groups", short_help="Compare groups' disengagement and means.")
@click.argument("fit", type=FOLDER, metavar="DIR")
@click.option("--by", required=True, metavar="COLUMN", help="Each person's group.")
@click.option("--persons", type=FILE, help="A file with the IDs and the columns, unless the model used them.")
@click.option("--reference", metavar="GROUP", help="Take every gap from this group.  [default: the first]")
@click.option("--weight", metavar="COLUMN", help="Sampling weights.")
@click.option("--cluster", metavar="COLUMN", help="The sampled units, such as schools.")
@click.option("--replicates", metavar="PATTERN", help="The columns of replicate weights, as in 'W_FSTURWT*'.")
@click.option(
    "--replicate-factor",
    type=float,
    metavar="X",
    help="Of their squared deviations.  [default: as the weights show, for BRR, Fay's method or a jackknife]",
)
@click.option("--scale", type=float, nargs=2, metavar="MEAN SD", help="A reporting scale, such as 500 100.")
@threshold_options
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@output_options("results/NAME-groups, after the fit")
def command(fit: Path, out: Path | None, **flags: Any) -> None:
    """For each group of the persons fitted in DIR, and each gap: the share of guesses and skips, the mean
    ability allowing for them, and the unadjusted mean. The fit need not have known the groups.
    """
    from irt_rg.api.groups import groups

    click.echo(groups(fit, out=out or Path("results", f"{fit.resolve().name}-groups"), **given(flags)))
