"""The short summary that ends a fit."""

import textwrap
from pathlib import Path

import pandas as pd

from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.config.model import ModelSettings
from irt_rg.model.parameters import parameters
from irt_rg.present.convergence_text import convergence_lines, row_name
from irt_rg.present.progress import duration
from irt_rg.results.cautions import prior_cautions
from irt_rg.results.result import Posterior

WIDTH = 100
MOST_LISTED = 4  # a parameter with more rows, unless it is a coefficient, is given as a range
COEFFICIENTS = ("eta", "delta", "effect_")


def describe_fit(posterior: Posterior, folder: Path | None = None) -> str:
    """What the reader must not miss comes first: no convergence, then a class that is not guessing."""
    convergence = convergence_lines(posterior, folder)
    guess_class = assess_guessing(posterior)
    guessing = guess_class.lines if guess_class else []
    doubted = posterior.converged and guess_class and guess_class.verdict != "guessing"
    findings = [guessing, convergence] if doubted else [convergence, guessing]
    warnings = [
        f"Warning: {text}" for text in (*prior_cautions(posterior), *posterior.run.get("warnings", ()))
    ]
    ending = [_dic_line(posterior), *([f"Results are in {folder}"] if folder else [])]
    blocks = [*map(wrapped, [_heading(posterior), *findings, warnings]), _estimates(posterior), ending]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def describe_model(settings: ModelSettings) -> str:
    """The preset's name, with any switch that departs from it."""
    preset = ModelSettings(name=settings.name, features=settings.features)
    changed = [
        f"{name}: {str(getattr(settings, name)).lower()}"
        for name in ("times", "testlets", "guessing", "discrimination")
        if getattr(settings, name) != getattr(preset, name)
    ]
    return f"{settings.name} ({', '.join(changed)})" if changed else settings.name


def _heading(posterior: Posterior) -> list[str]:
    model, run = posterior.model, posterior.run
    return [
        f"{describe_model(model.settings)}: {model.n_persons:,} persons, {len(model.test.items):,} items. "
        f"Engine {run['engine']}: {run['chains']} chains of {run['iterations']:,} iterations "
        f"in {duration(run['seconds'])}."
    ]


def _estimates(posterior: Posterior) -> list[str]:
    table, summary = parameters(posterior.model), posterior.summary
    rows: list[tuple[str, str, str]] = []
    for name in posterior.draws:
        own, meaning = summary[summary["parameter"] == name], table[name].meaning
        if name == "pi":
            timed = posterior.model.informed_items
            rows += _range(own[timed], "of the guessing class, on items with their own time")
            rows += _range(own[~timed], "from responses only")
        elif len(own) <= MOST_LISTED or name.startswith(COEFFICIENTS):
            rows += [(row_name(row), _interval(row), meaning) for _, row in own.iterrows()]
        else:
            rows += _range(own, meaning)
    rows.insert(0, ("", "mean (95% interval)", ""))
    first, second = (max(len(row[k]) for row in rows) for k in (0, 1))
    return [f"{name:{first}}  {value:{second}}  {meaning}".rstrip() for name, value, meaning in rows]


def _interval(row: pd.Series) -> str:
    return f"{row['mean']: .3f} ({row['q2.5']:.3f}, {row['q97.5']:.3f})"


def _range(rows: pd.DataFrame, meaning: str) -> list[tuple[str, str, str]]:
    if rows.empty:
        return []
    name, means = rows["parameter"].iloc[0], rows["mean"]
    return [(f"{name} ({len(rows)})", f"{means.min(): .3f} to {means.max():.3f}", meaning)]


def _dic_line(posterior: Posterior) -> str:
    dic = posterior.run["dic"]
    error = f", Monte Carlo error {dic['mcse']:.0f}" if dic["mcse"] else ""
    return f"DIC {dic['dic']:,.0f} (pD {dic['p_d']:,.0f}{error}), given the person parameters."


def wrapped(lines: list[str]) -> list[str]:
    return [textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines]
