"""irt-rg report"""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import FOLDER


@click.command("report", short_help="Write an HTML report on a fit, with figures and time limits.")
@click.argument("fit", type=FOLDER, metavar="DIR")
@click.option(
    "--time-limit",
    type=float,
    multiple=True,
    metavar="MINUTES",
    help="Give the share who could finish with full effort within this limit. Repeatable.",
)
@click.option(
    "--share",
    type=float,
    multiple=True,
    metavar="P",
    help="Give the limit that this share needs. Repeatable.  [default: 0.5, 0.8, 0.9, 0.95, 0.99]",
)
@click.option(
    "--figures",
    type=click.Choice(["png", "pdf"]),
    multiple=True,
    help="The format of the figures' files.  [default: both]",
)
@click.option("--out", type=FOLDER, metavar="DIR", help="The report's folder.  [default: DIR/report]")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def command(fit: Path, out: Path | None, **flags: Any) -> None:
    """Report on the fit in DIR, with no refit: one self-contained page, and its figures and tables as files.

    An earlier report in the same place is replaced; nothing else ever is.
    """
    from irt_rg.api.report import report

    click.echo(report(fit, out, **flags))
