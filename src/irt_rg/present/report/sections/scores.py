"""What guessing does to the scores, and how the threshold methods compare."""

from functools import partial

import numpy as np

from irt_rg.model.thresholds import FIXED_SECONDS, METHODS
from irt_rg.present.report.blocks import Block, Chart, Finding, Section, Text, table
from irt_rg.present.report.evidence import FREQUENT, Evidence
from irt_rg.present.report.plots.persons import score_shifts
from irt_rg.text import counted

BANDS = {"Under 10%": (0, 0.1), "10% to 25%": (0.1, 0.25), "25% to 50%": (0.25, 0.5), "50% or more": (0.5, 2)}
LARGE_SHIFT = 0.25  # logits


def effect_finding(evidence: Evidence) -> Finding | None:
    if not evidence.model.guesses:
        return None
    extent, shift = evidence.extent, evidence.score_effect["shift"]
    frequent, moved = extent.by_person >= FREQUENT, int((shift.abs() > LARGE_SHIFT).sum())
    headline = (
        f"Taking the {evidence.class_name} as real answers would move ability estimates by "
        f"{shift[np.isfinite(extent.by_person)].mean():+.2f} logits on average."
    )
    detail = f"It would move {counted(moved, 'person')} by more than {LARGE_SHIFT}"
    if evidence.is_guessing and frequent.any():
        detail += f", and the frequent guessers by {shift[frequent].mean():+.2f} on average"
    detail += "."
    return Finding("Scores", "scores", headline, detail)


def effect_section(evidence: Evidence) -> Section | None:
    if not evidence.is_guessing:
        return None
    effect, share, name = evidence.score_effect, evidence.extent.by_person, evidence.class_name
    text = (
        f"Each person is scored twice on the fitted items: with the {name} set aside, and with every "
        "response taken as a real answer. The shift is the second less the first. The items stay fixed: "
        "a model without the class would make them harder and centre ability again, which hides the average "
        "shift but not the differences between persons."
    )
    members = {band: (share >= low) & (share < high) for band, (low, high) in BANDS.items()}
    bands = {band: effect[rows] for band, rows in members.items() if rows.any()}
    columns = {
        f"Share of {name}": list(bands),
        "Persons|,d": map(len, bands.values()),
        "Mean theta, set aside|.2f": [rows["theta_guesses_aside"].mean() for rows in bands.values()],
        "Mean theta, as answers|.2f": [rows["theta_guesses_as_answers"].mean() for rows in bands.values()],
        "Mean shift|+.2f": [rows["shift"].mean() for rows in bands.values()],
        "Standard error in the fit|.2f": [
            evidence.posterior.persons["theta_sd"][members[b]].mean() for b in bands
        ],
    }
    theta, shift = effect["theta_guesses_aside"].to_numpy(), effect["shift"].to_numpy()
    caption = f"How far each person's estimate moves when the {name} are taken as answers."
    blocks: list[Block] = [
        Text(text),
        Chart("score-shifts", caption, partial(score_shifts, theta, shift, share, f"Share of {name}")),
        table("score_effect.csv has a row for each person.", columns),
    ]
    return Section("scores", "What it does to the scores", blocks)


def agreement_section(evidence: Evidence) -> Section | None:
    if not evidence.model.has_guess_times:
        return None
    rows = evidence.agreement
    columns = {
        "Method": rows["method"].replace({METHODS["fixed"]: f"fixed at {FIXED_SECONDS:g} s"}),
        "Items with a threshold|,.0f": rows["items"],
        "Flagged by the method|.1%": rows["method_share"],
        "Flagged by the model|.1%": rows["model_share"],
        "Model's flags that it shares|.0%": rows["model_flags_shared"],
        "Its flags that the model shares|.0%": rows["method_flags_shared"],
        "Kappa|.2f": rows["kappa"],
        "Its flags that are right|.0%": rows["accuracy"],
    }
    text = (
        f"The threshold methods flag every response faster than a limit for its item. The model flags one "
        f"whose probability of being in the class is over a half. Each row covers the items, of "
        f"{evidence.model.informed_items.sum():,} with their own time, for which the method has a threshold."
    )
    caption = "Kappa is agreement beyond chance. An empty cell has no threshold or no flags to go on."
    return Section(
        "thresholds", "Agreement with the threshold methods", [Text(text), table(caption, columns)]
    )
