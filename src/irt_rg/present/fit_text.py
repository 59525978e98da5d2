"""The short summary that ends a fit."""

import math
import textwrap
from pathlib import Path

import pandas as pd

from irt_rg.analysis.convergence import HUGE_VARIANCE, borrows_too_tightly, unbounded_testlets
from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.model.parameters import parameters
from irt_rg.model.specification import Model
from irt_rg.present.convergence_text import convergence_lines, row_name
from irt_rg.present.guessing_text import guessing_lines
from irt_rg.present.progress import duration
from irt_rg.results.result import Posterior
from irt_rg.results.tables import item_table
from irt_rg.text import listing

WIDTH = 100
MOST_LISTED = 4  # a parameter with more rows, unless it is a coefficient, is given as a range
COEFFICIENTS = ("eta", "delta", "effect_", "icc_")


def describe_fit(posterior: Posterior, folder: Path | None = None) -> str:
    """What the reader must not miss comes first: no convergence, then a class that is not guessing."""
    findings = [convergence_lines(posterior, folder), guessing_lines(posterior)]
    if posterior.converged and (found := assess_guessing(posterior)) and not found.is_stated:
        findings.reverse()
    warnings = [f"Warning: {text}" for text in fit_warnings(posterior)]
    ending = [_dic_line(posterior), *([f"Results are in {folder}"] if folder else [])]
    estimates = [*_estimates(posterior), *wrapped(exact_features_note(posterior.model))]
    blocks = [*map(wrapped, [_heading(posterior), *findings, warnings]), estimates, ending]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def fit_warnings(posterior: Posterior) -> list[str]:
    """Where a prior decides an estimate, then what was found in the data and the model before sampling."""
    warnings = []
    if testlets := unbounded_testlets(posterior):
        warnings.append(
            f"The data hardly bound var_gamma of {listing(testlets)}: its draws run past {HUGE_VARIANCE:g}, "
            "into the prior's tail, which no chain explores in full. That variance and the testlet's "
            "difficulties are unreliable, whatever the PSRF. Fit `--model robust-rg`, or give it a lighter "
            "tail, such as `model.priors.var_gamma: {inverse_gamma: {shape: 2, scale: 1}}`."
        )
    if borrows_too_tightly(posterior):
        warnings.append(
            f"The logit of pi has an SD of {posterior.draws['sd_pi'].mean():.1f} among the timed items, but "
            f"the prior holds untimed ones to {posterior.model.priors.widest_untimed:g}. If those vary as "
            "much, their intervals for pi and b are too narrow. Fit `--model robust-rg`, or raise "
            "`model.priors.untimed_pi_sd`; pi may then absorb low discrimination."
        )
    return warnings + list(posterior.run.get("warnings", ()))


def exact_features_note(model: Model) -> list[str]:
    return [
        f"The intervals of {regression.coefficients} are about these very items, and assume that the "
        f"features fix {target} exactly. For conclusions about other items they are too narrow: set "
        f"`model.{FEATURE_SETTINGS[target][1]}: true`."
        for target, regression in model.regressions.items()
        if not regression.residual_sd
    ]


def describe_model(settings: ModelSettings) -> str:
    """The preset's name, with any switch that departs from it."""
    preset = ModelSettings(name=settings.name, features=settings.features)
    changed = [
        f"{name}: {str(value).lower()}"
        for name, value in settings
        if value != getattr(preset, name)
        and not name.endswith(("features", "covariates", "residual", "priors"))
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
            timed, meaning = posterior.model.informed_items, "of the guessing class"
            if posterior.model.guesses_by_person:  # a typical person's rate can be far below an item's
                own = own.assign(parameter="guessed", mean=item_table(posterior)["guessed"].to_numpy())
                meaning = "share of responses taken for guesses"
            rows += _range(own[timed], f"{meaning}, on items with their own time")
            rows += _range(own[~timed], "from responses only")
        elif len(own) <= MOST_LISTED or name.startswith(COEFFICIENTS):
            rows += [(row_name(row), _interval(row), meaning) for _, row in own.iterrows()]
        else:
            rows += _range(own, meaning)
    rows.insert(0, ("", "mean (95% interval)", ""))
    first, second = (max(len(row[k]) for row in rows) for k in (0, 1))
    return [f"{name:{first}}  {value:{second}}  {meaning}".rstrip() for name, value, meaning in rows]


def estimate(mean: float, lower: float, upper: float, decimals: int = 3, between: str = ", ") -> str:
    """A mean and its interval, with more decimals where the interval needs them for two digits."""
    if 0 < (width := upper - lower or abs(mean)) < math.inf:
        decimals = max(decimals, 1 - math.floor(math.log10(width)))
    spec = f".{decimals}f" if decimals <= 7 else ".2e"
    return f"{mean:{spec}} ({lower:{spec}}{between}{upper:{spec}})"


def _interval(row: pd.Series) -> str:
    return " " * bool(row["mean"] >= 0) + estimate(row["mean"], row["q2.5"], row["q97.5"])


def _range(rows: pd.DataFrame, meaning: str) -> list[tuple[str, str, str]]:
    if rows.empty:
        return []
    name, means = rows["parameter"].iloc[0], rows["mean"]
    spec = ".3f" if means.abs().max() >= 0.01 else ".2g"
    return [(f"{name} ({len(rows)})", f"{means.min(): {spec}} to {means.max():{spec}}", meaning)]


def _dic_line(posterior: Posterior) -> str:
    dic = posterior.run["dic"]
    error = f", Monte Carlo error {dic['mcse']:.0f}" if dic["mcse"] else ""
    line = f"DIC {dic['dic']:,.0f} (pD {dic['p_d']:,.0f}{error}), given the person parameters."
    if dic.get("dic_v_mcse"):
        line += "\nWith var(D)/2 for pD, {dic_v:,.0f} (Monte Carlo error {dic_v_mcse:,.0f}).".format_map(dic)
    return line


def wrapped(lines: list[str]) -> list[str]:
    return [textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines]
