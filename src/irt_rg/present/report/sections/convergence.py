"""Did the chains converge?"""

from functools import partial

import numpy as np
import pandas as pd

from irt_rg.present.guessing_text import next_step
from irt_rg.present.report.blocks import Block, Chart, Finding, Section, table
from irt_rg.present.report.evidence import Evidence
from irt_rg.present.report.plots.estimates import traces
from irt_rg.present.report.words import listed, parameter_name
from irt_rg.results.result import Posterior
from irt_rg.results.summary import as_columns, is_fixed

TRACES = 6


def finding(evidence: Evidence) -> Finding:
    run, judged = evidence.posterior.run, _judged(evidence.posterior)
    psrf, ess = judged["psrf"].max(), judged["ess_bulk"].min()
    detail = (
        f"The largest PSRF is {psrf:.3f} (limit {run['max_psrf']:g}), and the least effective sample size "
        f"is {ess:,.0f} (target {run['min_ess']:,})."
    )
    if divergences := run["statistics"]["divergences"]:
        detail += f" Divergent trajectories, which can bias the estimates: {divergences:,}."
    if not evidence.posterior.converged:
        worst = listed(judged.nlargest(3, "psrf")["name"])
        headline = "The chains did not converge, so this report gives no estimates."
        detail += (
            f" The worst are {worst}. Run longer, with `irt-rg fit --extend`. {next_step(evidence.posterior)}"
        )
        return Finding("Convergence", "convergence", headline, detail, "warning")
    if ess < run["min_ess"]:
        headline = "The chains converged, but are short: the ends of intervals are rough."
        return Finding("Convergence", "convergence", headline, detail)
    return Finding("Convergence", "convergence", "The chains converged.", detail, "good")


def section(evidence: Evidence) -> Section:
    posterior, judged = evidence.posterior, _judged(evidence.posterior)
    by_psrf, by_ess = judged.nlargest(TRACES // 2, "psrf"), judged.nsmallest(TRACES, "ess_bulk")
    worst = judged.loc[by_psrf.index.union(by_ess.index, sort=False)[:TRACES]]
    columns = as_columns(posterior.draws)
    draws = {
        f"{name}\nPSRF {psrf:.3f}, ESS {ess:,.0f}": columns[:, :, row]
        for row, name, psrf, ess in zip(
            worst.index, worst["name"], worst["psrf"], worst["ess_bulk"], strict=True
        )
    }
    caption = (
        "The parameters with the largest PSRF and the least effective sample size, with a colour for each "
        "chain. Chains that agree overlap, and show no drift."
    )
    diagnostics = {
        "Parameter": worst["name"],
        "Mean|.3f": worst["mean"],
        "Monte Carlo error|.3f": worst["mcse"],
        "PSRF|.3f": worst["psrf"],
        "Bulk ESS|,.0f": worst["ess_bulk"],
        "Tail ESS|,.0f": worst["ess_tail"],
    }
    blocks: list[Block] = [
        Chart("traces", caption, partial(traces, draws)),
        table("The fit's summary.csv has these for every parameter.", diagnostics),
    ]
    return Section("convergence", "Convergence", blocks)


def _judged(posterior: Posterior) -> pd.DataFrame:
    """The summary's rows that are not constants, by position. One that never moved counts as the worst."""
    rows = posterior.summary.reset_index(drop=True)[~is_fixed(posterior.model, posterior.draws)]
    names = list(map(parameter_name, rows["parameter"], rows["label"]))
    return rows.fillna({"psrf": np.inf, "ess_bulk": 0}).assign(name=names)
