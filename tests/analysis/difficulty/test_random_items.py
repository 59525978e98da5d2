from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lltm_data import rasch_scores
from scipy import stats

from irt_rg.analysis.difficulty.estimation import fit_three_models
from irt_rg.analysis.difficulty.random_items import fit_random_items
from irt_rg.errors import InputError
from irt_rg.model.designs import Design, Grouping

NAMES = ("intercept", "of_template", "of_clone", "useless")
ETA = np.array([-0.3, 0.6, 0.4, 0])
TEMPLATE_SD, CLONE_SD = 0.5, 0.3


def families(seed, templates=12, clones=4):
    """A design, and simulated difficulties."""
    rng, family = np.random.default_rng([seed, 15]), np.repeat(np.arange(templates), clones)
    shared, own = rng.normal(size=(3, templates))[:, family], rng.normal(size=(2, len(family)))
    matrix = np.column_stack([np.ones(len(family)), shared[0], own[0], shared[1]])
    design = Design(NAMES, matrix, (Grouping("template", tuple(map(str, range(templates))), family),))
    return design, matrix @ ETA + TEMPLATE_SD * shared[2] + CLONE_SD * own[1]


def fitted(design, scores):
    return fit_random_items(fit_three_models(scores, design.matrix), design)


def covered(found):
    return (found.effects["lower"] < ETA) & (found.effects["upper"] > ETA)


def test_with_exact_difficulties_it_is_least_squares():
    design, b = families(0)
    scores, matrix = rasch_scores(b, 40_000), design.matrix
    b = fit_three_models(scores, matrix).rasch.b
    found = fitted(Design(NAMES, matrix), scores)
    effects, (squares,) = np.linalg.lstsq(matrix, b)[:2]
    se = np.sqrt(squares / 44 * np.linalg.inv(matrix.T @ matrix).diagonal())
    # A difficulty's own variance is 0.0002 here, against a residual variance near 0.3.
    np.testing.assert_allclose(found.effects["lower"], effects - stats.t.ppf(0.975, 44) * se, atol=1e-3)
    sets = found.feature_sets.set_index("features")
    assert sets["p"]["with useless"] == pytest.approx(2 * stats.t.sf(abs(effects[3] / se[3]), 44), rel=0.02)
    assert sets["f"]["all but of_clone"] == pytest.approx((effects[2] / se[2]) ** 2, rel=0.02)

    family = design.groupings[0].index
    by_family = fitted(design, scores).feature_sets.set_index("features").loc["none"]
    for column, group, row in (
        ("rmse", np.arange(48), sets.loc["none"]),
        ("rmse_by_template", family, by_family),
    ):
        errors = [b[j] - b[group != group[j]].mean() for j in range(48)]
        assert row[column] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.005)
    assert by_family["sd_b"] ** 2 == pytest.approx(b.reshape(12, 4).var(axis=1, ddof=1).mean(), rel=0.01)


@pytest.mark.parametrize(
    ("runs", "templates", "clones", "persons", "missing"),
    [
        (40, 12, 4, 300, 0.5),
        pytest.param(1000, 12, 4, 300, 0.5, marks=pytest.mark.slow),
        pytest.param(400, 20, 6, 40, 0.85, marks=pytest.mark.slow),  # six responses to a clone
    ],
)
def test_intervals_cover_and_held_out_errors_are_those_of_new_families(
    runs, templates, clones, persons, missing
):
    hits, ignoring, excess = [], [], []
    for seed in range(runs):
        design, b = families(seed, templates, clones)
        fits = fit_three_models(rasch_scores(b, persons, missing=missing, seed=seed), design.matrix)
        found = fit_random_items(fits, design)
        hits.append(covered(found))
        ignoring.append(covered(fit_random_items(fits, Design(NAMES, design.matrix)))[1])
        true = TEMPLATE_SD**2 + CLONE_SD**2 + np.sum((found.effects["estimate"] - ETA) ** 2)
        excess.append((found.feature_sets["rmse_by_template"][3] ** 2, true))
    error, (estimated, true) = np.sqrt(0.95 * 0.05 / runs), np.transpose(excess)
    print(f"coverage {np.mean(hits, axis=0)} ({error:.3f}), without the template {np.mean(ignoring):.3f}")
    print(f"rmse {np.sqrt(estimated.mean()):.3f} for a true {np.sqrt(true.mean()):.3f}")
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.95, atol=3 * error)
    assert np.mean(ignoring) < np.mean(hits, axis=0)[1]
    # Holding a family out leaves fewer to learn from, which adds under 1 / templates to the squared error.
    allowed = 3 * np.std(estimated - true) / np.sqrt(runs) + true.mean() / templates
    assert abs(np.mean(estimated - true)) < allowed


@settings(max_examples=15, deadline=None)
@given(st.floats(-6, 6), st.floats(-1e5, 1e5))
def test_the_unit_and_origin_of_a_feature_change_only_its_effect(power, origin):
    design, b = families(1)
    scores, unit = rasch_scores(b, 100), 10**power
    moved = Design(NAMES, (design.matrix + np.array([0, origin, 0, 0])) * [1, unit, 1, 1], design.groupings)
    plain, other = fitted(design, scores), fitted(moved, scores)
    expected = plain.effects.iloc[1:, 1:].to_numpy() / [[unit], [1], [1]]
    np.testing.assert_allclose(other.effects.iloc[1:, 1:], expected, rtol=1e-4)
    np.testing.assert_allclose(other.feature_sets.iloc[:, 1:], plain.feature_sets.iloc[:, 1:], atol=2e-3)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.integers(4, 40), st.integers(4, 7), st.sampled_from([0, 0.5, 1, 3]))
def test_tiny_data_give_ordered_intervals_or_a_message(seed, persons, templates, sd):
    design, b = families(seed, templates, 2)
    with suppress(InputError):
        if found := fitted(design, rasch_scores(b, persons, sd, missing=0.2, seed=seed)):
            assert not (found.effects["lower"] >= found.effects["upper"]).any()
