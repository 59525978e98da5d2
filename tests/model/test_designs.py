import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import blank_dataset, make_structure

from irt_rg.config.model import ModelSettings
from irt_rg.errors import InputError
from irt_rg.model.designs import item_design, new_item_design, person_design

X = np.array([1.0, 2, 3, 5, 8, 13])
ITEMS = pd.DataFrame({"x": X, "kind": list("baabab"), "n words": X**2, "n.rules": X % 2, "double": 2 * X})


@pytest.fixture(scope="module")
def data():
    blank = blank_dataset(make_structure([(1,)] * 4 + [(2,)]), 6, np.random.default_rng(0))
    return replace(blank, item_table=ITEMS, person_table=ITEMS)


def design(data, features, **settings):
    return item_design(data, ModelSettings(features=features, **settings), "b")


def test_categories_and_interactions(data):
    found, b = design(data, "~ kind * x"), (ITEMS["kind"] == "b").to_numpy()
    assert found.names == ("intercept", "kind[T.b]", "x", "kind[T.b]:x")
    np.testing.assert_array_equal(found.matrix, np.column_stack([np.ones(6), b, X, b * X]))


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("`n words`", X**2),
        ("n.rules", X % 2),
        ("log(`n words`)", 2 * np.log(X)),
        ("I(x**2 / 10)", X**2 / 10),
        ("I(x > 3)", X > 3),
        ("center(x)", X - X.mean()),
        ("C(kind, contr.treatment(base='b'))", ITEMS["kind"] == "a"),
    ],
)
def test_allowed_terms(data, term, column):
    np.testing.assert_allclose(design(data, f"~ {term}").matrix[:, 1], column)


@pytest.mark.parametrize(
    "term",
    [
        "open(PATH, 'w')",
        "{x.to_csv(PATH)}",
        "np.save(PATH, x)",
        "I(x.shape)",
        "I([x][0])",
        "I(lambda: 1)",
        "I('a' * 9)",
    ],
)
def test_a_formula_cannot_run_code(data, tmp_path, term):
    with pytest.raises(InputError, match="is not allowed in a formula"):
        design(data, "~ x + " + term.replace("PATH", repr(str(tmp_path / "written"))))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ x + kind + double", "'double' is a combination of 'x'."),
        ("~ x + I(x - x)", "is 0 throughout"),
        ("~ 0 + x", "no combination of the features is constant"),
        ("~ knid", "no column 'knid'. Did you mean 'kind'?"),
        ("~ x +* 2", "is not a formula"),
        ("~ x | kind", "one side and one part"),
        ("~ (x + kind)**99", "powers in a formula go up to"),
        ("~ log(x - 1)", "is not a finite number for item 'i01'"),
        ("~ log(kind)", "cannot be computed"),
    ],
)
def test_faults_are_named(data, formula, message):
    with pytest.raises(InputError, match=re.escape(message)):
        design(data, formula)


@pytest.mark.parametrize("key", ["features", "time_features", "discrimination_features"])
def test_a_matrix_must_span_the_constant_unless_that_is_meant(data, key):
    parameter = {"features": "b", "time_features": "beta", "discrimination_features": "a"}[key]
    bare = replace(data, features={parameter: ITEMS[["x"]]})
    with pytest.raises(InputError, match=r"model\.intercept: false"):
        item_design(bare, ModelSettings(**{key: "q.csv"}), parameter)
    found = item_design(bare, ModelSettings(**{key: "q.csv"}, intercept=False), parameter)
    assert found.matrix.ravel().tolist() == ([1, 2, 3, 5, 10.5] if parameter == "beta" else X.tolist())


def test_dummies_for_every_level_span_the_constant(data):
    assert design(data, "~ 0 + kind").names == ("kind[a]", "kind[b]")


def test_new_rows_are_coded_as_the_calibration(data):
    new = replace(data, persons=("p",), person_table=pd.DataFrame({"kind": ["b"], "x": [4.0]}))
    expected = [1, (4 - X.mean()) / X.std(ddof=1)]
    np.testing.assert_allclose(person_design(new, "~ kind + scale(x)", data).matrix, [expected])
    items = new_item_design(new.person_table, data, ModelSettings(features="~ kind + scale(x)"))
    np.testing.assert_allclose(items.matrix, [[1, *expected]])
    by_name = new_item_design(pd.DataFrame({"Length": [2.5]}), data, ModelSettings(features="q.csv"))
    assert by_name.matrix.tolist() == [[1, 2.5]]


@pytest.mark.parametrize(
    ("kind", "message"),
    [("c", "'kind' is 'c' for person 'p', but"), (None, "'kind' is missing for person 'p'")],
)
def test_unseen_and_missing_values_are_refused(data, kind, message):
    new = replace(data, persons=("p",), person_table=pd.DataFrame({"kind": [kind]}))
    with pytest.raises(InputError, match=message):
        person_design(new, "~ kind", data)


def test_a_covariate_that_does_not_vary_is_refused(data):
    with pytest.raises(InputError, match="'x' is a combination of 'intercept'"):
        person_design(constant := replace(data, person_table=ITEMS.assign(x=3.0)), "~ x", constant)
