"""Flags that several commands share, and how they override a config."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(path_type=Path)


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


config_argument = click.argument("config", type=FILE, required=False)

response_options = together(
    click.option("--responses", type=FILE, help="Scores: a row for each person, a column for each item."),
    click.option("--times", type=FILE, help="Response times, laid out as the scores are."),
)

test_options = together(
    click.option("--items", type=FILE, help="The item table: testlets, options, keys and columns."),
    click.option("--features", metavar="FILE|FORMULA", help="Item features that explain difficulty."),
    click.option("--options", metavar="K", help="The number of answer options of each item, or 'open'."),
)

threshold_options = together(
    click.option(
        "--threshold",
        metavar="RULE|SECONDS",
        help="For the effort methods: nt10, cump, mixture, or a fixed time.  [default: nt10]",
    ),
    click.option(
        "--min-effort", type=float, metavar="X", help="For effort-filtered: the least effort.  [default: 0.9]"
    ),
)


def output_options(default: str) -> Decorator:
    return together(
        click.option("--out", type=FOLDER, metavar="DIR", help=f"The output folder.  [default: {default}]"),
        click.option("--overwrite", is_flag=True, help="Replace an earlier result in that folder."),
        click.option("--quiet", "-q", is_flag=True, help="Show no progress."),
    )


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
