"""The summary of a comparison of groups."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from irt_rg.analysis.groups.tables import GroupTables
from irt_rg.analysis.guessing.check import assess_guessing
from irt_rg.config.formula import formula_columns
from irt_rg.present.figures import short_label
from irt_rg.present.fit_text import describe_model, wrapped
from irt_rg.present.guessing_text import headline, moderation_lines, next_step
from irt_rg.present.screening_text import aligned
from irt_rg.results.result import Posterior
from irt_rg.text import counted, fold, listing, quoted

MOST_ROWS, MOST_GAPS = 40, 4


def describe_groups(posterior: Posterior, tables: GroupTables, record: Mapping[str, Any]) -> str:
    digits = 3 if record["scale"] is None else max(0, 4 - len(f"{record['scale'][1]:.0f}"))
    groups, gaps = tables.groups, tables.gaps
    heading = (
        f"{counted(len(groups), 'group')} by {quoted(record['by'])}, "
        f"under {describe_model(posterior.model.settings)}. {_design(record)}"
    )
    everyone = pd.DataFrame([{"group": "(everyone)", **tables.everyone}])
    rows = pd.concat([groups.head(MOST_ROWS), everyone], ignore_index=True)
    blocks = [wrapped([heading, *_notes(posterior, tables, record)])]
    about = {"group": list(map(short_label, rows["group"])), "persons": [f"{n:,}" for n in rows["persons"]]}
    blocks.append(aligned(about | _estimates(rows, digits)))
    if len(groups) > MOST_ROWS:
        blocks[-1].append(f"groups.csv has {len(groups) - MOST_ROWS:,} more.")
    if len(gaps):
        blocks.append(wrapped(_conclusions(gaps, digits)))
    if 0 < len(gaps) <= MOST_ROWS // 4:
        names = gaps["group"].map(short_label) + " - " + gaps["reference"].map(short_label)
        blocks.insert(-1, aligned({"gap": list(names)} | _estimates(gaps, digits)))
    blocks.append(_methods(tables, digits) if len(gaps) else [])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _design(record: Mapping[str, Any]) -> str:
    source = "persons drawn one by one"
    if record["cluster"]:
        source = f"{record['clusters']:,} clusters of {quoted(record['cluster'])}"
    if record["replicates"]:
        method = f", as for {record['replication']}" if record["replication"] else ""
        source = "{replicate_weights} replicate weights (factor {replicate_factor:.4g}".format_map(record)
        source += f"{method})"
    weighted = f"Weighted by {quoted(record['weight'])}. " if record["weight"] else ""
    unit = "in logits"
    if record["scale"]:
        unit = "on a scale with a mean of {:g} and an SD of {:g}".format(*record["scale"])
    return (
        f"{weighted}Means are {unit}. Standard errors, in brackets, are from measurement and from {source}."
    )


def _notes(posterior: Posterior, tables: GroupTables, record: Mapping[str, Any]) -> list[str]:
    model, check = posterior.model, assess_guessing(posterior)
    notes = moderation_lines(model)
    if check and not check.is_stated:
        notes.append(f"{headline(check)} So the model's adjusted means are left out. {next_step(posterior)}")
    if not check and not model.moderation:
        notes.append("This model takes every answer at face value, so its means allow for no disengagement.")
    if record["left_out"]:
        notes.append(f"Left out: {counted(record['left_out'], 'person')} with no group or a weight of 0.")
    if len(alone := tables.groups.query("unadjusted_se.isna()")):
        notes.append(f"No standard error for {listing(alone['group'])}: each is one person or one cluster.")
    known = map(fold, formula_columns(model.settings.person_covariates))
    if tables.took_other_items and fold(record["by"]) not in known and model.settings.population != "by-form":
        notes.append(
            "The groups took different items, whose difficulties the fit found by taking the groups to be "
            "alike. That is right for booklets given at random, and for adaptive tests. Otherwise it shrinks "
            f"the gaps: fit again with {quoted(record['by'])} in `model.person_covariates`."
        )
    return notes


def _conclusions(gaps: pd.DataFrame, digits: int) -> list[str]:
    def clear(name: str) -> str:
        return f"{(gaps[f'{name}_lower'] * gaps[f'{name}_upper'] > 0).sum():,} of {len(gaps):,}"

    line = f"Gaps whose 95% interval leaves out 0: {clear('unadjusted')} unadjusted"
    if gaps["adjustment"].isna().all():
        return [f"{line}."]
    most = gaps.iloc[int(gaps["adjustment"].abs().argmax())]
    return [
        f"{line}, and {clear('mean')} adjusted.",
        f"The adjustment moves the gap of {quoted(most['group'])} from {quoted(most['reference'])}"
        f"{' most,' * (len(gaps) > 1)} by {most['adjustment']:+.{digits}f} "
        f"(standard error {most['adjustment_se']:.{digits}f}).",
    ]


def _methods(tables: GroupTables, digits: int) -> list[str]:
    """The gaps from the reference by each method, for the groups that differ from it most."""
    rows = tables.methods[tables.methods["group"] != tables.reference]
    widest = rows["gap"].abs().groupby(rows["group"], sort=False).first().nlargest(MOST_GAPS).index
    columns = {"method": list((rows["method"] + " " + rows["threshold"]).unique())}
    for group, own in rows[rows["group"].isin(widest)].groupby("group", sort=False):
        columns[f"gap of {short_label(str(group), 16)}"] = _with_errors(own, "gap", f".{digits}f")
    which = "The gaps" if len(widest) == len(tables.groups) - 1 else "The widest gaps"
    return [f"{which} from {quoted(tables.reference)}, by method:", *aligned(columns)]


def _estimates(rows: pd.DataFrame, digits: int) -> dict[str, list[str]]:
    shares = ("guessing", "skips", "disengaged") if rows["skips"].notna().any() else ("guessing",)
    columns = {f"{name} %": (name, ".1f", 100) for name in shares}
    columns |= {name: (name, f".{digits}f", 1) for name in ("mean", "unadjusted")}
    return {title: _with_errors(rows, *how) for title, how in columns.items() if rows[how[0]].notna().any()}


def _with_errors(rows: pd.DataFrame, name: str, spec: str, times: int = 1) -> list[str]:
    pairs = zip(rows[name] * times, rows[f"{name}_se"] * times, strict=True)
    return [f"{value:{spec}} ({error:{spec}})".replace("nan", "-") for value, error in pairs]
