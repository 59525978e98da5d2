import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import blank_dataset, make_structure

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import NONE
from irt_rg.data.features import load_new_items
from irt_rg.errors import InputError
from irt_rg.model.cells import list_cells
from irt_rg.model.designs import guess_design, item_design, new_item_design, person_design, with_page_sizes

X = np.array([1.0, 2, 3, 5, 8, 13])
ITEMS = pd.DataFrame({"x": X, "kind": list("baabab"), "n words": X**2, "n.rules": X % 2, "double": 2 * X})
ITEMS = ITEMS.assign(sort=list("xyyxyx"), family=[10, 10, 9, 9, 200, 200])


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
        ("~ (x + kind)**9_9", "powers in a formula go up to"),
        ("~ " + " * ".join(f"x{k}" for k in range(24)), "more than 5,000 terms"),
        ("~ ((a + b + c + d + e)**4)**4", "more than 5,000 terms"),
        ("~ " + ":".join(f"C(x + {k})" for k in range(6)), "about 46,657 columns"),
        ("~ a:b:c:d:e:f:g", "joins at most 6 columns"),
        ("~ (x|kind)", "a random effect is a term of its own"),
        ("~ (1|kind/x)", "a random effect is a term of its own"),
        ("~ x:(1|kind)", "a random effect is a term of its own"),
        ("~ (1|x)", "a level of its own for every item. Set `model.residual: true`"),
        ("~ kind + (1|kind)", "nothing left to explain"),
        ("~ (1|kind) + (1|sort)", "the same groups as (1|kind)"),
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


@pytest.mark.parametrize("contrast", ["treatment", "sum", "helmert", "diff", "poly"])
def test_a_contrast_needs_no_parentheses(data, contrast):
    bare, called = (design(data, f"~ C(family, contr.{contrast}{end})") for end in ("", "()"))
    assert bare.matrix.shape == (6, 3)
    np.testing.assert_array_equal(bare.matrix, called.matrix)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("~ (1|family)", ("intercept",)),
        ("~ ( 1 | `family` ) + x", ("intercept", "x")),
        ("~ 0 + kind + (1|family)", ("kind[a]", "kind[b]")),
        ("~ (1|family) - 1 + kind", ("kind[a]", "kind[b]")),
    ],
)
def test_a_random_effect_takes_numbers_as_levels(data, formula, names):
    found = design(data, formula)
    (family,) = found.groupings
    assert (found.names, family.column, family.levels) == (names, "family", ("9", "10", "200"))
    assert family.index.tolist() == [1, 1, 0, 0, 2, 2]


def test_a_random_effect_on_time_is_by_page(data):
    (family,) = item_design(data, ModelSettings(time_features="~ (1|family)"), "beta").groupings
    assert family.index.tolist() == [1, 1, 0, 0, 2]
    with pytest.raises(InputError, match="share one 'kind'"):
        item_design(data, ModelSettings(time_features="~ (1|kind)"), "beta")


def test_random_effects_of_persons_run_over_persons(data):
    cells = list_cells(data, True, intervals=False, omitted_wrong=False)
    guessing = guess_design(data, cells, "~ (1|kind) + (1|family)", data)
    assert guessing.matrix.shape == (len(cells.person), 0)
    assert guessing.groupings[0].index.tolist() == [1, 0, 0, 1, 0, 1]
    assert person_design(data, "(1|kind)", data).matrix.shape == (6, 0)


def test_a_level_that_the_calibration_lacks_is_new(data):
    table = pd.DataFrame({"family": ["200", "A7"]})
    new = replace(data, persons=("p", "q"), person_table=table)
    assert person_design(new, "~ (1|family)", data).groupings[0].index.tolist() == [2, NONE]
    items = new_item_design(
        pd.DataFrame({"family": [9, 3, None]}), data, ModelSettings(features="~ (1|family)")
    )
    assert items.groupings[0].index.tolist() == [0, NONE, NONE]


@pytest.mark.parametrize("features", ["~ x", "~ 1", "q.csv"])
def test_time_features_allow_for_the_size_of_a_page(data, features):
    added = with_page_sizes(data, ModelSettings(time_features=features))
    found = item_design(*added, "beta")
    assert found.names[-1] == "log_items_on_page"
    np.testing.assert_allclose(found.matrix[:, -1], np.log([1, 1, 1, 1, 2]))
    assert with_page_sizes(*added) == added
    alike = replace(data, test=make_structure([(1,)] * 6))
    assert with_page_sizes(alike, ModelSettings(time_features=features))[0] is alike


def test_a_new_clone_finds_its_template_however_its_label_is_written(data, tmp_path):
    known = replace(data, item_table=pd.DataFrame({"item": ["01", "01", "1", "1", "6", "6"]}))
    (tmp_path / "new.csv").write_text("clone,item\na,01\nb,1\nc,6.0\nd,7\n")
    table = load_new_items(tmp_path / "new.csv", families=["item"])
    (template,) = new_item_design(table, known, ModelSettings(features="~ (1|item)")).groupings
    assert list(table.index) == list("abcd")
    assert [(*template.levels, None)[k] for k in template.index] == ["01", "1", "6", None]
