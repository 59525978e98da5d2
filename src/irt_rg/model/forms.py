"""Forms of a test that different populations took, and so need their own means.

Randomly dealt booklets score alike on their common items. Forms that score unlike were either given to
different populations, or chosen by earlier answers. Routing must keep one population: its groups are slices
of it, not normal, and the likelihood already holds the answers that made them. Routing shows as a cut in the
score on the common items, where populations overlap smoothly.
"""

from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, log_expit, xlogy

from irt_rg.config.formula import formula_columns
from irt_rg.config.model import ModelSettings
from irt_rg.data.booklets import FORM, MOST, Forms, find_forms, with_forms
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.errors import InputError
from irt_rg.model.designs import person_design
from irt_rg.model.linking import features_link
from irt_rg.model.rank import dependence
from irt_rg.text import listing, quoted

LEVEL = 0.05  # a needless mean costs only a little precision
LEAST_SPREAD = 0.05  # logits; forms whose means have a smaller SD are alike for any purpose
LEAST_LINK = 10  # in responses; it leaves a gap with a standard error of about 0.7 logits
# The chance that a taker of the abler form outscores one of the other on their common items.
SMOOTH_UP_TO = 0.8  # populations 1.3 SD apart stay under it, however many the items
CUT_FROM, SHARP_FROM = 0.68, 0.995
SURE = 5.0  # standard errors
CUT_POSSIBLE, CUT_PLAIN = 2.0, 12.0  # the deviance by which a cut beats a smooth curve
MOST_COMPARED = 60  # forms
OTHERS = "other forms"

type Assignment = Literal["routed", "populations", "unclear"]


def with_form_means(data: Dataset, settings: ModelSettings) -> tuple[Dataset, ModelSettings]:
    """Add the form to the person covariates, where `settings.population` or the data call for it."""
    if FORM in formula_columns(settings.person_covariates):
        return data, settings
    data = replace(data, person_table=data.person_table.drop(columns=FORM, errors="ignore"))
    if settings.population == "one":
        return data, settings
    forms = find_forms(data)
    if len(forms.names) < 2:
        if settings.population == "by-form":
            raise InputError(
                "`model.population: by-form`: the items that persons met show only one form. Name the column "
                "that holds each person's form in `data.booklet`."
            )
        return data, settings
    # Where only features link the forms, no common item can show that they are alike.
    judged = _share_items(data, forms, settings) and settings.population == "auto"
    if judged and (reason := _why_one_population(data, forms)):
        note = f"The {len(forms.names)} forms of the test are taken to have one population: {reason}."
        return replace(data, notes=(*data.notes, note)), settings
    column = _column(data, forms, settings.person_covariates)
    if len(column.categories) < 2:
        return data, settings
    note = (
        f"The takers of each form ({listing(forms.names)}) have a mean of their own, the covariate `{FORM}`. "
        "If forms were dealt at random or by earlier answers, set `model.population: one`."
    )
    formula = f"{settings.person_covariates} + {FORM}" if settings.person_covariates else f"~ {FORM}"
    return (
        replace(with_forms(data, column), notes=(*data.notes, note)),
        settings.model_copy(update={"person_covariates": formula, "population": "by-form"}),
    )


def _share_items(data: Dataset, forms: Forms, settings: ModelSettings) -> bool:
    """Whether common items link the forms. Where features do not either, the data are refused."""
    counts = (forms.members @ csr_array(data.scores != MISSING, dtype=float)).toarray()
    # A difference between m and n responses is as precise as a mean of mn / (m + n).
    shared = np.array([(own * counts / np.maximum(own + counts, 1)).sum(axis=1) for own in counts])
    parts, part = connected_components(
        shared >= np.minimum(LEAST_LINK, shared.sum(axis=1, keepdims=True) / 8)
    )
    if parts == 1:
        return True
    home = np.where(counts.any(axis=0), part[counts.argmax(axis=0)], -1)
    if features_link(data, settings, home):
        return False
    first, second = (forms.names[int(np.argmax(part == k))] for k in (0, 1))
    crossing = int(counts[part[:, None] != home].sum())
    items = [listing(np.array(data.test.items, object)[home == k], 3) for k in (0, 1)]
    raise InputError(
        f"The forms {quoted(first)} ({items[0]}) and {quoted(second)} ({items[1]}) share no items"
        + (f" to speak of (responses that cross between them: {crossing})" if crossing else "")
        + ". Their difficulties cannot be told from their takers' abilities. Add the common items, check "
        "that these have one name in every form, or fit each form apart with `test.include`. If the forms "
        "were dealt at random, set `model.population: one`."
    )


def _why_one_population(data: Dataset, forms: Forms) -> str | None:
    p, spread = difference(data, forms)
    if p > LEVEL or spread < LEAST_SPREAD:
        return "their takers do about equally well on the common items"
    kind, pair = assignment(data, forms)
    if kind == "unclear":
        raise InputError(
            f"The takers of {listing(pair)} differ widely on their common items, and the data cannot show "
            "why. If earlier answers chose the form (a routed, multistage or adaptive test), set "
            "`model.population: one`. If the forms went to different groups, such as grades or years, set "
            "`model.population: by-form`."
        )
    return "earlier answers chose between them" if kind == "routed" else None


def difference(data: Dataset, forms: Forms) -> tuple[float, float]:
    """The p of a score test that forms do alike on common items; and about the SD of their mean logits."""
    person, item = np.nonzero((data.scores != MISSING) & forms.sure[:, None])
    credit = data.scores[person, item] / data.test.max_score[item]
    seen = csr_array((np.ones(len(item)), (person, item)), data.scores.shape)
    counts = (forms.members @ seen).toarray()
    share = counts / np.maximum(counts.sum(axis=0), 1)
    residual = credit - (np.bincount(item, credit) / np.maximum(np.bincount(item), 1))[item]
    residuals = csr_array((residual, (person, item)), data.scores.shape)
    scores = -(residuals @ share.T)
    scores[np.arange(len(scores)), forms.index] += residuals.sum(axis=1)
    total, df = scores.sum(axis=0), len(counts) - 1
    chi2 = total @ np.linalg.pinv(scores.T @ scores, 1e-9) @ total
    if chi2 <= df:
        return float(chdtrc(df, chi2)), 0.0
    means = np.linalg.pinv(np.diag(counts.sum(axis=1)) - counts @ share.T, 1e-9) @ total
    variance = np.cov(means, aweights=forms.members.sum(axis=1), ddof=0) * (1 - df / chi2)
    return float(chdtrc(df, chi2)), float(np.sqrt(variance) / residual.var())


def assignment(data: Dataset, forms: Forms) -> tuple[Assignment, list[str]]:
    """How forms whose takers differ came to them, and the pair of forms that shows it best."""
    scores = [data.scores[forms.sure & (forms.index == k)] for k in range(len(forms.names))]
    met = [(own != MISSING).mean(axis=0) for own in scores]
    usual = [share > share.max() / 10 for share in met]
    best: tuple[float, Assignment, list[str]] = (0.0, "populations", [])
    largest = np.argsort([-len(own) for own in scores], kind="stable")[:MOST_COMPARED]
    for one, other in combinations(largest, 2):
        if not (common := usual[one] & usual[other]).any():
            continue
        both = np.vstack([scores[one][:, common], scores[other][:, common]])
        seen, second = both != MISSING, np.arange(len(both)) >= len(scores[one])
        pair = [forms.names[one], forms.names[other]]
        # The routing items are the first of the common ones, and an omission there counts as wrong.
        for total in (
            np.maximum(both[:, (np.minimum(met[one], met[other]) > MOST)[common]], 0).cumsum(axis=1).T
        ):
            chance, z = _separation(_table(total, second))
            if chance >= SHARP_FROM and z >= SURE:
                return "routed", pair
        residual = np.where(seen, both - both.mean(axis=0, where=seen), 0).sum(axis=1)
        table = _table(residual.round(6), second)
        chance, z = _separation(table)
        if z > best[0]:
            cut = _cut_over_curve(table) if chance >= CUT_FROM else -np.inf
            unclear = (cut > CUT_POSSIBLE or chance > SMOOTH_UP_TO) and z >= SURE - 1
            best = z, "routed" if cut > CUT_PLAIN else "unclear" if unclear else "populations", pair
    return best[1:]


def _table(score: NDArray, second: NDArray) -> NDArray:
    """Rows: the distinct scores in order, and how many takers of either form have each."""
    values, which = np.unique(score, return_inverse=True)
    return np.array([values, np.bincount(which, ~second), np.bincount(which, second)])


def _separation(table: NDArray) -> tuple[float, float]:
    """The chance that a taker of the abler form outscores one of the other, and Mann and Whitney's z."""
    _, first, second = table
    m, n = first.sum(), second.sum()
    lead = abs(second @ (first.cumsum() - first / 2) / (m * n) - 0.5)
    return 0.5 + lead, lead * np.sqrt(12 * m * n / (m + n + 1))


def _cut_over_curve(table: NDArray) -> float:
    """How much better one cut in the score predicts the form than a logistic curve does, in deviance."""
    from scipy.optimize import minimize

    score, counts = table[0] / np.abs(table[0]).max(), table[1:]
    below = counts.cumsum(axis=1)[:, :-1]
    sides = np.array([below, counts.sum(axis=1, keepdims=True) - below])
    cut = xlogy(sides, sides / sides.sum(axis=1, keepdims=True)).sum(axis=(0, 1)).max()

    def loss(line: NDArray) -> float:
        logit = line[0] + line[1] * score
        return -(counts[0] @ log_expit(-logit) + counts[1] @ log_expit(logit))

    return float(2 * (cut + minimize(loss, np.zeros(2)).fun))


def _column(data: Dataset, forms: Forms, formula: str | None) -> pd.Categorical:
    """Each person's form. Forms whose means the other covariates already free are pooled with the first."""
    given = person_design(data, formula, data).matrix if formula else np.empty((len(data.persons), 0))
    dummies = forms.index[:, None] == np.arange(1, len(forms.names))
    dependent = dependence(np.column_stack([np.ones(len(given)), given, dummies]))
    names = np.array(forms.names, object)
    if dependent:
        names[[0, *(column - given.shape[1] for column, _ in dependent)]] = OTHERS
    return pd.Categorical(names[forms.index], list(dict.fromkeys(names)))
