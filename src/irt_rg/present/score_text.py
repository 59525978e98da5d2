"""The short summary of a scoring run."""

from pathlib import Path

import pandas as pd

from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.model.specification import Model
from irt_rg.present.fit_text import describe_model, wrapped
from irt_rg.present.guessing_text import headline, moderation_lines
from irt_rg.results.result import Posterior
from irt_rg.text import counted


def describe_scores(
    calibration: Posterior, model: Model, method: str, persons: pd.DataFrame, folder: Path | None
) -> str:
    own = model.reference is None
    whom = "the calibration sample" if own else f"calibrated on {calibration.model.n_persons:,}"
    how = "with" if method == "model" else f"by the {method} method, on the items of"
    name = describe_model(calibration.model.settings)
    lines = [f"Scored {counted(len(persons), 'person')} {how} {name} ({whom})."]
    if not calibration.converged:
        lines.append("NOT CONVERGED: the calibration's chains disagree, so do not report these scores.")
    found = assess_guessing(calibration)
    if found and model.guesses and calibration.converged and not found.is_stated:
        lines.append(f"In the calibration: {headline(found)} Do not report effort.")
    lines += moderation_lines(model)
    lines += [] if own else [f"Note: {note}" for note in model.data.notes]
    if silent := int(((persons["responses"] == 0) & ~model.filtered).sum()):
        lines.append(
            f"No responses from {counted(silent, 'person')}: their theta rests on other information."
        )
    estimates = [
        _estimate(persons, name) for name in ("theta", "tau", "zeta", "pi") if f"{name}_mcse" in persons
    ]
    if "effort" in persons:
        estimates.append(f"effort mean {persons['effort'].mean():6.3f}")
    blocks = [wrapped(lines), estimates, [f"Results are in {folder}"] if folder else []]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _estimate(persons: pd.DataFrame, name: str) -> str:
    means, error, noise = persons[name], persons[f"{name}_sd"].mean(), persons[f"{name}_mcse"].mean()
    return (
        f"{name:6} mean {means.mean():6.3f}, from {means.min():6.3f} to {means.max():6.3f}; "
        f"mean standard error {error:.3f}, Monte Carlo error {noise:.3f}"
    )
