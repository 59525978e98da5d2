"""In plain words: whether the chains converged, where they did not, and what to try."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from irt_rg.analysis.convergence import Disagreement, find_disagreement
from irt_rg.results.result import Posterior
from irt_rg.results.summary import is_fixed
from irt_rg.text import listing

SHOWN = 5
MANY_DIVERGENCES = 0.01  # as a share of the kept iterations


def convergence_lines(posterior: Posterior, folder: Path | None) -> list[str]:
    run = posterior.run
    judged = posterior.summary[~is_fixed(posterior.model, posterior.draws)]
    by_psrf = judged.sort_values("psrf", ascending=False, na_position="first")
    slowest = judged.sort_values("ess_bulk", na_position="first").iloc[0]
    ess = f"least bulk ESS {slowest['ess_bulk']:.0f} ({row_name(slowest)})"
    extend = f"`irt-rg fit --extend {shlex.quote(str(folder))}`" if folder else "`.extend()`"
    if posterior.converged:
        worst = by_psrf.iloc[0]
        lines = [f"Converged: worst PSRF {worst['psrf']:.3f} ({row_name(worst)}), {ess}."]
        if not run["enough_ess"]:
            lines.append(
                f"The ESS is short of its target of {run['min_ess']}, so the estimates carry more Monte "
                f"Carlo error (mcse in summary.csv). {extend} adds draws."
            )
    else:
        failed = by_psrf[~(by_psrf["psrf"] <= run["max_psrf"])]
        worst_few = ", ".join(f"{row_name(row)} {row['psrf']:.4g}" for _, row in failed[:SHOWN].iterrows())
        lines = [
            f"NOT CONVERGED: {len(failed)} of {len(judged)} parameters have a PSRF above "
            f"{run['max_psrf']:g}, so do not report these estimates. Worst: {worst_few}; {ess}."
        ]
        lines += _stopped_lines(posterior)
        disagreement = find_disagreement(posterior)
        lines += _disagreement_lines(posterior, disagreement) if disagreement else []
        lines.append(_advice(posterior, extend, apart=disagreement is not None))
    return lines + _divergence_lines(posterior)


def row_name(row: pd.Series) -> str:
    label = row["label"] if row["label"].isprintable() else repr(row["label"])
    return f"{row['parameter']}[{label}]" if label else row["parameter"]


def _stopped_lines(posterior: Posterior) -> list[str]:
    if not (stop := posterior.run.get("stopped_early")):
        return []
    where = listing(stop["parameters"], SHOWN)
    if stop["reason"] == "frozen":
        why = f"{_chains(stop['chains'])} stopped moving in {where}"
    elif stop["reason"] == "separate modes":
        why = f"the chains have settled in separate modes of {where}, and are coming no nearer"
    else:
        why = f"at their pace in {where}, the chains would need {stop['forecast']:,} iterations or more"
    return [f"The run stopped early, after {posterior.run['iterations']:,} iterations: {why}."]


def _chains(numbers: list[int]) -> str:
    return f"chain{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _disagreement_lines(posterior: Posterior, found: Disagreement) -> list[str]:
    names = [_chains([k + 1 for k in group]) for group in found.groups]
    deviance = np.array(posterior.run["dic"]["mean_deviance_by_chain"])
    first, second = (deviance[list(group)].mean() for group in found.groups)
    return [
        f"The chains disagree, and the results average over them. Means of {names[0]} against {names[1]}:",
        *(
            f"  {row_name(posterior.summary.iloc[row])}: {one:.3g} against {other:.3g}"
            for row, (one, other) in zip(found.rows[:SHOWN], found.means, strict=False)
        ),
        f"  deviance: {first:,.0f} against {second:,.0f}",
    ]


def _advice(posterior: Posterior, extend: str, apart: bool) -> str:
    stopped = posterior.run.get("stopped_early")
    steps = [
        "`irt-rg check`, to find data that the model cannot explain"
        if stopped
        else f"{extend}, which goes on from here"
    ]
    if posterior.run["engine"] == "jags":
        steps.append("`--engine native`, which mixes far better")
    steps.append(f"a longer `--burn-in` than {posterior.run['burn_in']}")
    advice = f"Try {'; or '.join(steps)}."
    if apart:
        simpler = " (without guessing, say)" if posterior.model.guesses else ""
        advice += (
            " If the chains stay apart, the posterior has several modes: look at each chain in posterior.nc, "
            f"and choose with tighter priors or a simpler model{simpler}."
        )
    return advice


def _divergence_lines(posterior: Posterior) -> list[str]:
    run = posterior.run
    count, total = run["statistics"]["divergences"], run["chains"] * run["iterations"]
    if not count:
        return []
    line = f"Divergences: {count:,} of {total:,} iterations."
    if count > MANY_DIVERGENCES * total:
        line += (
            " So many can bias the estimates: try a longer `--burn-in` or tighter priors, and check "
            "against `--engine jags`."
        )
    return [line]
