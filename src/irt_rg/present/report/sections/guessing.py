"""Whether the class is guessing, where it is and whose, and what the threshold methods make of it."""

from functools import partial

import numpy as np

from irt_rg.analysis.guessing.check import Marked, fewest_marked
from irt_rg.present.report.blocks import Block, Chart, Finding, Section, Text, Tone, table
from irt_rg.present.report.evidence import FREQUENT, Evidence
from irt_rg.present.report.plots.axes import MOST_LABELS
from irt_rg.present.report.plots.estimates import forests, item_rates
from irt_rg.present.report.plots.persons import guess_shares
from irt_rg.present.report.words import listed, named
from irt_rg.text import counted

HIGHEST_ITEMS = 15


def class_finding(evidence: Evidence) -> Finding:
    found = evidence.guess_class
    if found is None:
        detail = (
            "Any rapid guesses count as real answers. To look for them, fit a model with guessing and times."
        )
        return Finding("Guessing", "methods", "This model has no guessing class.", detail)
    headline = found.headline
    if evidence.is_guessing:
        lower, upper = evidence.extent.interval
        headline = f"{headline.removesuffix('.')} (95% interval {lower:.1%} to {upper:.1%})."
    tone: Tone = "plain" if found.verdict in ("guessing", "empty") else "warning"
    return Finding("Guessing", "class", headline, " ".join(found.lines[1:]), tone)


def where_finding(evidence: Evidence) -> Finding | None:
    if not evidence.is_guessing:
        return None
    share = evidence.extent.by_item
    order = np.argsort(-share)[: np.isfinite(share).sum()]
    top = listed(f"{named([evidence.model.test.items[item]])} ({share[item]:.1%})" for item in order[:3])
    detail = f"The median item has {np.nanmedian(share):.1%}, and the lowest {np.nanmin(share):.1%}."
    return Finding("Where", "extent", f"The items with the most guessing are {top}.", detail)


def who_finding(evidence: Evidence) -> Finding | None:
    if not evidence.is_guessing:
        return None
    extent, present = evidence.extent, np.isfinite(evidence.extent.by_person)
    frequent, theta = extent.by_person[present] >= FREQUENT, evidence.posterior.persons["theta"][present]
    headline = (
        f"{counted(int(frequent.sum()), 'person')} ({frequent.mean():.0%}) are estimated to have guessed on "
        f"{FREQUENT:.0%} or more of their items."
    )
    detail = f"The tenth of test-takers who guessed most gave {extent.top_tenth:.0%} of the guesses."
    if frequent.any() and not frequent.all():
        detail += (
            f" The mean ability estimate is {theta[frequent].mean():.2f} for the frequent guessers and "
            f"{theta[~frequent].mean():.2f} for the others."
        )
    return Finding("By whom", "extent", headline, detail)


def class_section(evidence: Evidence) -> Section | None:
    found = evidence.guess_class
    if found is None:
        return None
    blocks: list[Block] = [Text(found.headline, "" if found.verdict in ("guessing", "empty") else "warning")]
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
        blocks.append(_criteria(found.marked, found.checked))
    lines = ("" if found.marked else found.evidence, found.without_model, found.apart)
    blocks += [Text(line) for line in lines if line]
    return Section("class", "Is the class really guessing?", blocks)


def extent_section(evidence: Evidence) -> Section | None:
    model = evidence.model
    if not model.guesses:
        return None
    blocks: list[Block] = []
    if not evidence.is_guessing:
        blocks.append(Text("These are shares of the fitted class, and not guessing rates.", "warning"))
    if model.guesses_by_item:
        blocks += _item_charts(evidence)
    theta = evidence.posterior.persons["theta"].to_numpy()
    label = f"Share of {evidence.class_name}"
    scope = (
        "the items with their own time" if model.informed_items.any() else "all items, from responses only"
    )
    draw = partial(guess_shares, evidence.extent.by_person, theta, label)
    blocks.append(
        Chart("persons", f"Each person's expected share of {evidence.class_name}, over {scope}.", draw)
    )
    return Section("extent", "Where, and by whom", blocks)


def _criteria(marked: Marked, checked: int) -> Block:
    accuracy = "{:.1%} (95% interval {:.1%} to {:.1%})".format(marked.class_accuracy, *marked.class_interval)
    rows = {
        "Responses marked": (f"{marked.count:,} of {checked:,}", f"at least {fewest_marked(checked):,}"),
        "Their median time": (f"{marked.seconds:.1f} s", f"at most {marked.slowest_marked:.1f} s"),
        "The whole class's median time": (
            f"{marked.class_seconds:.1f} s",
            f"at most {marked.slowest_class:.1f} s",
        ),
        "The usual time on these items": (f"{marked.usual_seconds:.1f} s", ""),
        "Accuracy of the marked": (f"{marked.accuracy:.1%}", ""),
        "The class's own accuracy": (accuracy, "{:.1%} to {:.1%}".format(*marked.chance_range)),
        "Chance": (f"{marked.chance:.1%}", ""),
    }
    found, needed = zip(*rows.values(), strict=True)
    columns = {"Measure": list(rows), "Found": found, "Needed to call it guessing": needed}
    return table("Chance is 1 / options, and 0 for an open item.", columns)


def _item_charts(evidence: Evidence) -> list[Block]:
    model, rows = evidence.model, evidence.rows("pi")
    typical = " for a typical person" if model.guesses_by_person else ""
    caption = f"Each item's probability pi of a response in the class{typical}, with its 95% interval."
    if model.borrowing_items.any():
        caption += " Where no time informs it, the prior holds pi near that of the timed items."
    elif not model.informed_items.all():
        caption += " Where no time informs it, pi also absorbs low discrimination."
    charts: list[Block] = [Chart("pi", caption, partial(item_rates, rows, model.informed_items))]
    if len(rows) > MOST_LABELS:
        kinds = {
            "pi, from times and responses": model.informed_items,
            "pi, from responses only": ~model.informed_items,
        }
        top = {name: rows[kind].nlargest(HIGHEST_ITEMS, "mean") for name, kind in kinds.items() if kind.any()}
        caption = "The items with the highest pi. The table of parameters has them all."
        charts.append(Chart("pi-highest", caption, partial(forests, top)))
    return charts
