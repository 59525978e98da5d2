"""`irt-rg render`."""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import FOLDER, config_argument, given, response_options, test_options
from irt_rg.errors import InputError


@click.command("render", short_help="Write a model for the stand-alone JAGS, or for R.")
@config_argument
@response_options
@test_options
@click.option("--model", metavar="NAME", help="mtm-rg (the default), tm-rt, mm-rg, no-rt, rasch or lltm.")
@click.option("--guessing", metavar="none|item|person|both", help="What the guessing rate varies by.")
@click.option("--chains", type=int, metavar="N", help="[default: 3]")
@click.option("--iterations", type=int, metavar="N", help="The iterations that the script keeps.")
@click.option("--burn-in", type=int, metavar="N", help="The iterations that it discards first.")
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--out", type=FOLDER, metavar="DIR", help="The output folder.  [default: print the model only]")
@click.option("--overwrite", is_flag=True, help="Replace an earlier result in that folder.")
def command(config: Path | None, out: Path | None, overwrite: bool, **flags: Any) -> None:
    """Write the JAGS model of CONFIG, with its data, starting values and a script that `jags` runs."""
    from irt_rg.api.inputs import read_settings

    if not config and not flags["responses"]:
        raise InputError(
            "give a config, as in `irt-rg render CONFIG.yaml`, or the data, with --responses FILE."
        )
    read_settings(config, **given(flags))  # so that a config error does not wait for the heavy imports

    from irt_rg.api.render import render

    code = render(config, out=out, overwrite=overwrite, **given(flags))
    if out:
        click.echo(f"The model, data and starting values are in {out}. In that folder, run: jags run.jags")
    else:
        click.echo(code, nl=False)
