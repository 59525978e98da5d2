"""Whether the data can identify a model, before any sampling."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.formula import formula_columns
from irt_rg.config.model import DEFAULT_MODEL, FEATURE_SETTINGS
from irt_rg.data.dataset import MISSING
from irt_rg.data.names import Names
from irt_rg.errors import InputError
from irt_rg.model.completion import has_own_times
from irt_rg.model.linking import check_linking
from irt_rg.model.rank import spans_constant, spans_groups
from irt_rg.model.specification import Model
from irt_rg.text import counted, listing, quoted

CONFOUNDED = 0.8  # share of a covariate's variance; its standard error is then more than doubled
FEW_RESPONSES = 20
FEWEST_FAMILIES = 4


def check_model(model: Model) -> list[str]:
    """Warnings about `model`. Raises InputError if the data cannot identify it."""
    _require_times(model)
    _require_options(model)
    if len(model.test.items) < 2 or model.n_persons < 2:
        shape = f"{counted(model.n_persons, 'person')} and {counted(len(model.test.items), 'item')}"
        raise InputError(f"The data hold {shape}: a model needs at least two of each.")
    checks = (check_linking, _left_to_priors, _switch_warnings, ignored_families, _confounding)
    return [warning for check in checks for warning in check(model)]


def ignored_families(model: Model) -> list[str]:
    """Features that are constant within the levels of an item column that their formula does not use.

    Such a feature is measured on as many cases as there are levels, and not on every item.
    """
    test, warnings = model.test, []
    for parameter, regression in model.regressions.items():
        design, key = regression.design, FEATURE_SETTINGS[parameter][0]
        rows = test.item_page if parameter == "beta" else np.arange(len(test.items))
        matrix, candidates = design.matrix[rows], []
        groups = [0 * rows, *(each.index[rows] for each in design.groupings)]
        allowed_for = np.any([_constant_within(matrix, group) for group in groups], axis=0)
        used = Names([*design.names, *formula_columns(getattr(model.settings, key))])
        for name, column in model.data.item_table.items():
            family, levels = pd.factorize(column)
            measured = column.dtype == float and (levels != np.round(levels)).any()
            if measured or family.min() < 0 or not FEWEST_FAMILIES <= len(levels) <= (rows.max() + 1) / 2:
                continue
            fixed = _constant_within(matrix, family) & ~allowed_for
            if str(name) not in used and fixed.any() and not spans_groups(matrix, family):
                candidates.append((fixed.sum(), len(levels), str(name), fixed))
        if candidates:
            _, count, name, fixed = max(candidates, key=lambda candidate: candidate[:2])
            warnings.append(
                f"Items with the same {quoted(name)} have the same {_chosen(design.names, fixed)}, which "
                f"leaves {count} cases and not {len(test.items)}. If these are families of items, the "
                f"intervals are too narrow: write `model.{key}` as a formula with `(1|{name})`."
            )
    return warnings


def _constant_within(values: NDArray, group: NDArray) -> NDArray[np.bool_]:
    """For each column; `group` numbers its levels from 0."""
    return (values == values[np.unique(group, return_index=True)[1]][group]).all(axis=0)


def _left_to_priors(model: Model) -> list[str]:
    data, test = model.data, model.test
    counts = np.array([(data.scores == score).sum(axis=0) for score in range(test.max_score.max() + 1)])
    answered, right = counts.sum(axis=0), counts[test.max_score, np.arange(len(test.items))]
    unused = (counts == 0) & (np.arange(len(counts))[:, None] <= test.max_score)
    extreme = (right == answered) | (counts[0] == answered)
    prior = "" if "b" in model.regressions else "; the prior sets that difficulty"
    faults = [
        (f"Nobody answered {{}}{prior}.", test.items, answered == 0),
        (f"Everyone got {{}} right{prior}.", test.items, (answered > 0) & (right == answered)),
        (f"Nobody got {{}} right{prior}.", test.items, (answered > 0) & (counts[0] == answered)),
        (
            "One of the possible scores of {} never occurs; the prior sets its step.",
            test.items,
            unused.any(axis=0) & ~extreme,
        ),
        (
            f"Fewer than {FEW_RESPONSES} persons answered {{}}.",
            test.items,
            (answered > 0) & (answered < FEW_RESPONSES),
        ),
        (
            "No answers from the persons {}; their ability rests on the population.",
            data.persons,
            (data.scores == MISSING).all(axis=1) & ~model.filtered,
        ),
    ]
    if model.settings.times and data.seconds is not None:
        faults.append(
            ("There is no time for {}; the prior sets its time parameters.", test.pages, ~data.timed_pages)
        )
    return [text.format(_chosen(names, which)) for text, names, which in faults if which.any()]


def share_explained(values: NDArray, group: NDArray) -> float:
    """The share of the variance of `values` that lies between groups, less what chance would put there.

    This is the adjusted R^2 of a one-way analysis of variance.
    """
    size = np.bincount(group)
    means = np.bincount(group, values) / np.maximum(size, 1)
    free = len(values) - np.count_nonzero(size)
    if free < 1 or not values.var():
        return 1.0
    return float(1 - ((values - means[group]) ** 2).sum() / free / values.var(ddof=1))


def _chosen(names: tuple[str, ...], which: NDArray[np.bool_]) -> str:
    return listing(names[position] for position in np.flatnonzero(which))


def _require_times(model: Model) -> None:
    seconds = model.data.seconds
    if model.settings.times and (seconds is None or not np.isfinite(seconds).any()):
        raise InputError(
            f"The model {model.settings.name} needs response times, and "
            f"{'none were found' if seconds is None else 'all are missing'}. Give a times file (--times or "
            "`data.times`), or name the time columns in the item table, `test.patterns.time` or "
            "`data.long.time`; or fit a model without times: no-rt, rasch or lltm."
        )


def _require_options(model: Model) -> None:
    if model.guesses and (unknown := np.isnan(model.test.options)).any():
        raise InputError(
            f"A guessing model needs the number of options of every item, and there is none for "
            f"{_chosen(model.test.items, unknown)}. Give --options or `test.options`, or the item table's "
            "column `options`; if its empty cells mean open items, set `test.blank_options: open`."
        )


def _switch_warnings(model: Model) -> list[str]:
    settings, test, warnings = model.settings, model.test, []
    if settings.testlets and not model.testlet_effects and settings.name != DEFAULT_MODEL:
        warnings.append("The test has no testlets, so the model has no testlet effects.")
    gamma = model.testlet_effects.get("gamma")
    if gamma and (gamma.item_column == 0).all():
        warnings.append("One testlet holds every item, so only the priors separate its effect from ability.")
    if model.guesses and settings.times and not test.has_own_page.any():
        warnings.append("No item has a time of its own, so guessing is inferred from the responses only.")
    if settings.rapid and not has_own_times(model.data, settings):
        warnings.append(
            "No item has a time of its own, so rapid guesses cannot be seen, and every answer counts as a "
            "solution. To infer guessing from the responses only, use `--model mtm-rg` or `no-rt`."
        )
    if not settings.intercept and all(spans_constant(r.design.matrix) for r in model.regressions.values()):
        warnings.append(
            "`model.intercept: false` changes nothing here. To drop a formula's intercept, write `~ 0 + ...`."
        )
    return warnings


def _confounding(model: Model) -> list[str]:
    """Guess covariates that the item fixes or nearly fixes, or that the person nearly fixes."""
    if not (covariates := model.guess_covariates):
        return []
    cells = model.cells
    unit = cells.person if model.settings.guessing == "person" else cells.item
    warnings = []
    for position, name in enumerate(covariates.names):
        values = covariates.within[:, position] + covariates.between[unit, position]
        for kind, group in (("item", cells.item), ("person", cells.person)):
            share = share_explained(values, group)
            # A group or an age plainly compares persons. A position that is the same for all is less plain.
            if share >= CONFOUNDED and not (kind == "person" and share > 1 - 1e-9):
                warnings.append(
                    f"The guess covariate {quoted(name)} is confounded with the {kind}: the {kind} explains "
                    f"{share:.0%} of its variance. Its effect rests on comparing different {kind}s, and can "
                    "take up whatever else differs between them."
                )
    return warnings
