"""irt-rg check"""

from pathlib import Path
from typing import Any

import click

from irt_rg.cli.options import FOLDER, config_argument, given, response_options, test_options
from irt_rg.errors import InputError

CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


@click.command("check", short_help="Look at the data before a fit, or draft a config.")
@config_argument
@response_options
@test_options
@click.option("--model", metavar="NAME", help="Check the data for this model, in place of the config's.")
@click.option("--guessing", metavar="KIND", help="none, item, person or both.")
@click.option("--threshold", type=float, metavar="SECONDS", help="The fixed threshold.  [default: 3]")
@click.option("--encoding", metavar="NAME", help="The text encoding of the files, such as cp1252.")
@click.option(
    "--write-config",
    "draft",
    is_flag=False,
    flag_value="",
    metavar="[FILE|DIR]",
    help="Draft a config and an item table from the data file.  [default: in --out, or here]",
)
@click.option("--out", type=FOLDER, metavar="DIR", help="Also write the tables by item and person there.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier draft or result.")
def command(
    config: Path | None,
    draft: str | None,
    threshold: float | None,
    encoding: str | None,
    out: Path | None,
    overwrite: bool,
    **flags: Any,
) -> None:
    """Show how the files are read, the test's structure, missing data, times, and anything suspect.

    CONFIG is a config, or a bare data file. Exits 2 if `fit` would refuse the data.
    """
    from irt_rg.api.inputs import read_settings
    from irt_rg.config.load import load_config

    if not config and not flags["responses"] and draft and _is_data(Path(draft)):
        config, draft = Path(draft), ""  # as in `check --write-config data.csv`
    if config and not flags["responses"] and _is_data(config):
        config, flags["responses"] = None, config
    settings = load_config(read_settings(config, **given(flags))[0], {"data": {"encoding": encoding}})
    if draft is None:
        _show(settings, threshold, out, overwrite)
        return

    from irt_rg.data.draft import write_draft

    written, to_do = write_draft(settings, Path(draft or out or "."), overwrite)
    try:
        _show(written[0], threshold, out if draft else None, overwrite)
    except InputError as error:  # a draft may lack what only its owner knows, such as the keys
        click.echo(f"As it stands, the draft cannot be fitted: {error}")
    click.echo(f"\nDrafted {' and '.join(map(str, written))}.")
    for task in to_do:
        click.echo(f"  To do: {task}.")


def _is_data(path: Path) -> bool:
    return path.suffix.lower() not in CONFIG_SUFFIXES and path.is_file()


def _show(config: Any, threshold: float | None, out: Path | None, overwrite: bool) -> None:
    from irt_rg.api.check import check

    result = check(config, out=out, overwrite=overwrite, **given({"threshold": threshold}))
    click.echo(result)
    if out:
        click.echo(f"\nThe tables are in {out}")
    if result.refusal:
        raise InputError(result.refusal)
