"""Whether the class is guessing, and where and whose the guesses are."""

from functools import partial

import pandas as pd

from irt_rg.analysis.guessing.check import FEWEST_MARKED, MOST_SLOW, GuessClass
from irt_rg.present import guessing_text as words
from irt_rg.present.report.blocks import Block, Chart, Finding, Section, Text, table
from irt_rg.present.report.evidence import Evidence
from irt_rg.present.report.plots.axes import MOST_LABELS
from irt_rg.present.report.plots.estimates import shares_along
from irt_rg.present.report.plots.persons import guess_shares
from irt_rg.present.report.words import estimates

HIGHEST_ITEMS = 15
BEHAVIOURS = {
    "guesses": "Rapid guesses",
    "skips": "Rapid skips",
    "disengaged": "Their sum: disengaged",
    "quick_solutions": "Quick solutions, which are engaged",
}


def class_finding(evidence: Evidence) -> Finding | None:
    found = evidence.guess_class
    if found is None or not evidence.posterior.converged:
        return None
    posterior = evidence.posterior
    detail = " ".join([*words.other_behaviours(posterior), words.grounds(found), words.next_step(posterior)])
    return Finding(
        "Guessing", "class", words.headline(found), detail, "good" if found.is_stated else "warning"
    )


def class_section(evidence: Evidence) -> Section | None:
    found = evidence.guess_class
    if found is None:
        return None
    blocks: list[Block] = [Text(words.headline(found), "" if found.is_stated else "warning")]
    if found.is_stated and len(shares := evidence.extent.test) > 2:
        shares = shares if "skips" in shares.index else shares.drop("disengaged")
        columns = {"Behaviour": shares.index.map(BEHAVIOURS), "Share|s": _with_intervals(shares)}
        blocks.append(table(f"Of {shares['responses'].iloc[0]:,} responses, with 95% intervals.", columns))
    if found.checked:
        blocks.append(
            Text(
                "A mixture finds a second class wherever one improves the fit, be it guessing or not. So "
                "responses are marked by their times, each with its own score hidden, and only then scored. "
                "Where fast solutions overlap with guesses, some are marked too; the class's own accuracy "
                "allows for them."
            )
        )
    if found.marked:
        blocks.append(_criteria(found))
    lines = (words.grounds(found) if found.missed or not found.marked else "", words.without_model(found))
    blocks += [
        Text(line) for line in (*lines, words.apart(found), words.next_step(evidence.posterior)) if line
    ]
    return Section("class", "Is the class really guessing?", blocks)


def extent_section(evidence: Evidence) -> Section | None:
    if not evidence.is_guessing:
        return None
    extent, name, timed = evidence.extent, evidence.class_name, evidence.model.informed_items
    label, items = f"Share of {name}", extent.items[timed]
    caption = f"Each item's share of {name}, with its 95% interval."
    if not timed.all():
        caption += " Items with no time of their own are left out."
    blocks: list[Block] = [Chart("items", caption, partial(shares_along, items, "Item", label))]
    if len(items) > MOST_LABELS:
        top = items.nlargest(HIGHEST_ITEMS, "lower").sort_values("share", ascending=False)
        columns = {"Item": top.index, "Responses|,d": top["responses"], f"{label}|s": _with_intervals(top)}
        blocks.append(table("The items whose intervals start highest.", columns))
    if evidence.positions_within:
        caption = (
            f"The same by position in {evidence.positions_within}. Where an item always comes at the same "
            "place, a rise may be due to the items as well as to tiring or haste."
        )
        blocks.append(Chart("positions", caption, partial(shares_along, extent.positions, "Position", label)))
    else:
        blocks.append(Text("For shares by position, name the column that gives it in `test.position`."))
    draw = partial(guess_shares, extent.by_person, evidence.posterior.persons["theta"].to_numpy(), label)
    blocks.append(Chart("persons", f"Each person's expected share of {name}, which is 1 - effort.", draw))
    return Section("extent", "Where, and by whom", blocks)


def _with_intervals(rows: pd.DataFrame) -> list[str]:
    return estimates(rows["share"], rows["lower"], rows["upper"], ".1%")


def _criteria(found: GuessClass) -> Block:
    marked = found.marked
    assert marked is not None
    accuracy = "{:.1%} (95% interval {:.1%} to {:.1%})".format(marked.class_accuracy, *marked.class_interval)
    rows = {
        "Responses marked": (f"{marked.count:,} of {found.checked:,}", f"at least {FEWEST_MARKED}"),
        "Their median time": (f"{marked.seconds:.1f} s", f"at most {marked.slowest_marked:.1f} s"),
        "The whole class's median time": (
            f"{marked.class_seconds:.1f} s",
            f"at most {marked.slowest_class:.1f} s",
        ),
        "The usual solution's time": (f"{marked.usual_seconds:.1f} s", ""),
        "Responses in the class that are slower": (
            f"{found.slow_share:.2%} of all",
            f"at most {MOST_SLOW:.2%}, unless the times fit",
        ),
        "Accuracy of the marked": (f"{marked.accuracy:.1%}", ""),
        "The class's own accuracy": (accuracy, "{:.1%} to {:.1%}".format(*found.chance_range)),
        "Chance": (f"{marked.chance:.1%}", ""),
    }
    measured, needed = zip(*rows.values(), strict=True)
    columns = {"Measure": list(rows), "Found": measured, "Needed to call it guessing": needed}
    return table("Chance is 1 / options, and 0 for an open item.", columns)
