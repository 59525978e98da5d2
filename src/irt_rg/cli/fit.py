"""`irt-rg fit`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irt_rg.cli import NOT_CONVERGED
from irt_rg.cli.options import (
    FOLDER,
    config_argument,
    given,
    output_options,
    response_options,
    test_options,
    threshold_options,
)
from irt_rg.errors import InputError

if TYPE_CHECKING:
    from irt_rg.api.fit import Fit


@click.command("fit", short_help="Fit a model, or several, by MCMC.")
@config_argument
@response_options
@test_options
@click.option(
    "--model",
    multiple=True,
    metavar="NAME",
    help="robust-rg (the default), mtm-rg, tm-rt, mm-rg, no-rt, rasch, lltm, effort-moderated or "
    "effort-filtered. Give several, as in robust-rg,tm-rt, to fit each into a folder of its name.",
)
@click.option("--guessing", metavar="none|item|person|both", help="What the guessing rate varies by.")
@threshold_options
@click.option(
    "--engine",
    metavar="jags|native",
    help="The sampler.  [default: jags for a paper's model on up to 10,000 responses, otherwise native]",
)
@click.option("--chains", type=int, metavar="N", help="[default: 3]")
@click.option("--iterations", type=int, metavar="N", help="Fix the kept iterations of each chain.")
@click.option("--burn-in", type=int, metavar="N", help="Iterations to discard first.")
@click.option("--seed", type=int, metavar="N", help="[default: 1]")
@click.option("--max-psrf", type=float, metavar="X", help="The limit for convergence.  [default: 1.05]")
@click.option("--min-ess", type=int, metavar="N", help="The target bulk ESS.  [default: 400]")
@click.option("--max-iterations", type=int, metavar="N", help="Give up at this length.  [default: 20000]")
@click.option("--workers", type=int, metavar="N", help="Chains that run at once.  [default: all]")
@click.option("--extend", type=FOLDER, metavar="DIR", help="Add draws to the fit in DIR, in place.")
@output_options("results/NAME-MODEL, after the config or the responses")
def command(
    config: Path | None,
    model: tuple[str, ...],
    extend: Path | None,
    out: Path | None,
    overwrite: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Fit a model to the data that CONFIG or --responses names. Flags override the config.

    Without --iterations, the chains run until every item and population parameter meets --max-psrf and
    --min-ess. A run that was cut short goes on from its checkpoint when the same command is given again.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the chains use the cores; NumPy is not loaded yet
    names = [name for listed in model for name in listed.split(",")]
    if extend:
        fits = [
            _extend(extend, given(flags | {"config": config, "model": names or None}), out, overwrite, quiet)
        ]
    else:
        fits = _fit(config, names, given(flags), out, overwrite, quiet)
    click.echo("\n\n".join(map(str, fits)))
    if not all(fit.converged for fit in fits):
        raise SystemExit(NOT_CONVERGED)


def _fit(
    config: Path | None,
    names: list[str],
    flags: dict[str, Any],
    out: Path | None,
    overwrite: bool,
    quiet: bool,
) -> list["Fit"]:
    from irt_rg.api.inputs import read_settings, settings_by_model

    source = config or flags.get("responses")
    if source is None:
        raise InputError("give a config, as in `irt-rg fit CONFIG.yaml`, or the data, with --responses FILE.")
    stem = source.name.partition(".")[0] or "fit"
    if len(names) > 1:
        parent = out or Path("results", f"{stem}-models")
        jobs = [(each, parent / name) for name, each in settings_by_model(config, names, **flags)[0].items()]
    else:
        settings, _ = read_settings(config, *names, **flags)
        jobs = [(settings, out or Path("results", f"{stem}-{settings.model.name}"))]

    from irt_rg.api.fit import fit_each

    return fit_each(jobs, config, {}, overwrite, quiet)


def _extend(folder: Path, flags: dict[str, Any], out: Path | None, overwrite: bool, quiet: bool) -> "Fit":
    from irt_rg.api.fit import extend_fit, load

    in_place = out is None or out.resolve() == folder.resolve()
    return extend_fit(load(folder), flags, out or folder, overwrite or in_place, quiet)
