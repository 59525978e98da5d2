import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data_files import CLEAN, assert_same, read
from hypothesis import given
from hypothesis import strategies as st

from irt_rg.config.load import load_config
from irt_rg.data.load import load_dataset
from irt_rg.errors import InputError

REAL = Path(__file__).parents[2] / "configs" / "real"
LONG = {"long": {"time": "rt"}}


def changed(role, old, new):
    assert old in CLEAN[role]
    return CLEAN | {role: CLEAN[role].replace(old, new)}


def two_items(times):
    return {"responses": "id,a,b\n1,1,0\n2,0,1\n", "times": "id,a,b\n1,{},{}\n2,{},{}\n".format(*times)}


@st.composite
def ragged_tables(draw):
    """Wide scores and times, with missing cells, and their item table."""
    names = st.text("aB1 0=é-", min_size=1, max_size=4).map(str.strip).filter(bool)
    persons = draw(st.lists(names, min_size=2, max_size=8, unique_by=lambda name: "".join(name.split())))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    items = [f"q{j}" for j in range(draw(st.integers(3, 12)))]
    pages = ["P", "P", *items[2:]] if draw(st.booleans()) else items
    scores = pd.DataFrame(rng.choice([0, 1, np.nan], (len(persons), len(items))), columns=items)
    scores.iloc[0, 0] = 1
    times = pd.DataFrame({page: rng.uniform(20, 90, len(persons)) for page in pages})
    times = times.mask(rng.random(times.shape) < 0.2)
    table = pd.DataFrame({"item": items, "time": pages}) if pages != items else None
    return scores.assign(id=persons), times.assign(id=persons), table, rng


def shuffled(frame, rng):
    return frame.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng).to_csv(index=False)


@given(ragged_tables())
def test_shuffling_and_reshaping_never_change_the_data(tmp_path_factory, tables):
    scores, times, table, rng = tables
    folder, items = tmp_path_factory.mktemp("files"), None if table is None else table.to_csv(index=False)
    wide = read(
        folder, {"responses": scores.to_csv(index=False), "times": times.to_csv(index=False), "items": items}
    )
    rows = [list(scores["id"]).index(person) for person in wide.persons]
    np.testing.assert_array_equal(wide.scores, scores[list(wide.test.items)].fillna(-1).to_numpy()[rows])
    np.testing.assert_array_equal(wide.seconds, times[list(wide.test.pages)].to_numpy()[rows])

    assert_same(
        read(folder, {"responses": shuffled(scores, rng), "times": shuffled(times, rng), "items": items}),
        wide,
    )

    long, long_times = (
        scores.melt("id", var_name="item", value_name="response"),
        times.melt("id", var_name="item", value_name="rt"),
    )
    two_files = {"responses": shuffled(long, rng), "times": shuffled(long_times, rng), "items": items}
    assert_same(read(folder, two_files, LONG), wide)
    page = long["item"] if table is None else long["item"].map(table.set_index("item")["time"])
    long["rt"] = (
        long_times.set_index(["id", "item"]).loc[list(zip(long["id"], page, strict=True)), "rt"].to_numpy()
    )
    assert_same(read(folder, {"responses": shuffled(long, rng), "items": items}, LONG), wide)


def test_names_and_answers_that_look_like_numbers_stay_text(tmp_path):
    text = "id,item,response\n007,01,05\n7,01,5\n007,1.10,05\n7,1.1,05\n"
    data = read(tmp_path, {"responses": text}, {"long": {}, "correct": "05"})
    assert (data.persons, data.test.items) == (("007", "7"), ("01", "1.1", "1.10"))
    assert data.scores.tolist() == [[1, -1, 1], [0, 1, -1]]


def test_items_that_share_a_time_form_a_testlet_named_after_the_page(tmp_path):
    test = read(tmp_path, changed("items", ",T,", ",,")).test
    assert (test.testlets, test.item_testlet.tolist()) == (("P",), [-1, -1, 0, 0])


def test_listed_testlets_and_patterns_in_one_file(tmp_path):
    text = "ELO,R1,R2,R3,R10,RT1,RT2,RTB\n5,1,0,1,9,20,0,90\n6,0,0,1,1,30,10000,70\n"
    testlets = [{"name": "A", "items": [1, 2]}, {"name": "B", "format": "all/page", "items": [3, 10]}]
    test = {"patterns": {"response": "R{item}", "time": "RT{item}"}, "testlets": testlets}
    data = read(tmp_path, {"responses": text}, {"missing": {"responses": 9, "times": 10000}}, test)
    assert (data.persons, data.test.items, data.test.pages) == (
        ("1", "2"),
        ("1", "2", "3", "10"),
        ("1", "2", "B"),
    )
    assert data.scores.tolist() == [[1, 0, 1, -1], [0, 0, 1, 1]]
    np.testing.assert_array_equal(data.seconds, [[20, np.nan, 90], [30, np.nan, 70]])
    assert "1 time of 0 counted as unknown." in data.notes


def test_row_numbers_count_rows_of_empty_cells_as_r_and_pandas_do(tmp_path):
    data = read(tmp_path, {"responses": "a,b\n1,0\n\n,\nNA,NA\n0,0\n,\n"})
    assert (data.persons, data.scores.tolist()) == (("1", "3", "4"), [[1, 0], [-1, -1], [0, 0]])


def test_keys_and_credit_codes(tmp_path):
    files = {
        "responses": "id,a,b,c,d\n1,B,10,New York,y\n2,b,11,York,N\n3,C,79,NA,N\n",
        "items": "item,correct\na,B\nb,10 11\nc,New York\nd,\n",
    }
    data = read(tmp_path, files, {"correct": "Y"})
    assert data.scores.tolist() == [[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, -1, 0]]
    assert data.notes[0].startswith("Scored 0, as not the key: 'N' (2), 'C' (1), '79' (1), 'York' (1).")


@pytest.mark.parametrize(("unit", "time", "seconds"), [("ms", 37151, 37.151), ("min", 0.5, 30), ("s", 2, 2)])
def test_time_units(tmp_path, unit, time, seconds):
    assert (read(tmp_path, two_items([time] * 4), {"time_unit": unit}).seconds == seconds).all()


@pytest.mark.parametrize(
    ("test", "items"),
    [
        ({"include": "T"}, ("q2", "café", "q4")),
        ({"exclude": "T"}, ("q1",)),
        ({"include": ["T"], "exclude": "q2"}, ("café", "q4")),
    ],
)
def test_include_and_exclude_take_items_or_testlets(tmp_path, test, items):
    data = read(tmp_path, CLEAN, test=test)
    assert (data.test.items, len(data.features["b"])) == (items, len(items))


def test_a_page_left_with_one_item_is_pointed_out(tmp_path):
    assert "also covers items that were left out" in read(tmp_path, CLEAN, test={"exclude": "q4"}).notes[0]


def test_an_item_table_may_list_more_items_than_the_data_hold(tmp_path):
    files = CLEAN | {"items": CLEAN["items"] + "q9,,,4\n"}
    with pytest.raises(InputError, match=r"items.csv, row 6: unknown item 'q9'.*test.skip_absent"):
        read(tmp_path, files)
    assert len(read(tmp_path, files, test={"skip_absent": True}).test.items) == 4


@pytest.mark.parametrize(
    ("test", "options"),
    [({}, np.nan), ({"options": 3}, 3), ({"options": 3, "blank_options": "open"}, np.inf)],
)
def test_an_empty_options_cell(tmp_path, test, options):
    np.testing.assert_equal(
        read(tmp_path, changed("items", "open", "NA"), test=test).test.options[1], options
    )


def test_a_header_that_nearly_names_a_role_is_pointed_out(tmp_path):
    assert (
        "'testlte' is not read as `testlet`"
        in read(tmp_path, changed("items", "testlet", "testlte")).notes[0]
    )


def test_other_spellings_of_testlets_and_of_none(tmp_path):
    items = "item,testlets\nq1,None\nq2,none\ncafé,T\nq4,T\n"
    assert read(tmp_path, {"responses": CLEAN["responses"], "items": items}).test.testlets == ("T",)


def test_covariates_are_found_at_their_own_level(tmp_path):
    files = {
        "responses": "id,item,response,trial,group,words\n"
        "2,a,1,1,y,5\n2,b,0,2,y,9\n1,b,1,1,x,9\n1,a,0,2,x,5\n",
        "persons": "id,age,name\n1,30,Ann\n3,50,Bo\n2,40,Cy\n",
    }
    model = {"guess_covariates": "~ trial + words + age", "person_covariates": "~ group"}
    data = read(tmp_path, files, {"long": {}}, model=model)
    assert data.person_table.to_dict("list") == {"age": [30, 40], "group": ["x", "y"]}
    assert data.item_table.to_dict("list") == {"words": [5, 9]}
    assert data.response_columns["trial"].tolist() == [[2, 1], [1, 2]]


def test_covariates_of_a_wide_file_are_no_items(tmp_path):
    (path := tmp_path / "y.csv").write_text("id,girl,a,b,pos_a,pos_b\n1,1,1,0,2,1\n2,0,0,1,1,2\n")
    test = {"patterns": {"covariates": {"position": "pos_{item}"}}}
    config = {"data": {"responses": path}, "test": test, "model": {"guess_covariates": "~ girl + position"}}
    data = load_dataset(load_config(config))
    assert (data.test.items, data.response_columns["position"].tolist()) == (("a", "b"), [[2, 1], [1, 2]])
    assert load_dataset(load_config(config, {"model": {"name": "rasch"}})).test.items == ("a", "b")


LONG_TEXT = "id,item,response,rt\n1,a,1,20\n1,b,0,30\n2,a,0,40\n"
NUMBERED = "student,a\n" + "".join(f"s{n},Y\n" for n in range(20))
FAULTS = [
    (
        changed("responses", "José,1,1", "José,1,2"),
        {},
        "responses.csv, row 4, column 'q2': '2' is not a score of 0 or 1",
    ),
    (changed("times", "33.5", "-9"), {}, "times.csv, row 4, column 'q2': the time -9 is negative"),
    (changed("times", "33.5", "1:05"), {}, "row 4, column 'q2': '1:05' is not a number"),
    (changed("times", "33.5", "inf"), {}, "row 4, column 'q2': 'inf' is not a number"),
    (
        changed("responses", "José", "0007"),
        {},
        "row 4, column 'id': duplicate ID '0007', which is also in row 2",
    ),
    (changed("responses", "José", ""), {}, "row 4, column 'id': the ID is not named"),
    (changed("times", "0007", "7"), {}, "'0007' and '7' are different text"),
    (
        CLEAN | {"times": CLEAN["times"] + "Zoe,20,20,20\n"},
        {},
        "responses.csv: unmatched IDs. It lacks 1 person",
    ),
    (changed("times", "id,", "code,"), {}, "times.csv: no column is named id or person"),
    ({"responses": ",a\n1,1\n2,0\n", "times": ",a\n1,20\n2,30\n"}, {}, "never by position"),
    (changed("times", ",P", ",PP"), {}, "there is no time column 'P'. Did you mean 'PP'?"),
    ({"responses": "id,a\n1,1\n", "times": "id,a,b\n1,20,30\n"}, {}, "times.csv: unknown item 'b'"),
    (changed("items", "q4,T", "q4,U"), {}, "share the time 'P' but not a testlet"),
    (changed("items", "q2,T", "q2,t"), {}, "differ only in letter case"),
    (changed("items", "q4,", "q1,"), {}, "items.csv, row 5, column 'item': duplicate item 'q1'"),
    (changed("items", "open", "1"), {}, "items.csv, row 3, column 'options': the number of options"),
    (changed("features", "q4", "q5"), {}, "no row for the item 'q4'. It has the unknown 'q5'"),
    (changed("features", "-1.25", ""), {}, "row 3, column 'length': item 'q2' has no value"),
    (CLEAN | {"features": ",x\n1,1\n2,1\n3,1\n4,1\n"}, {}, "never matched by row number"),
    (CLEAN, {"test": {"exclude": "q11"}}, "unknown item or testlet 'q11'. Did you mean 'q1'?"),
    (CLEAN, {"test": {"columns": {"testlet": "unit"}}}, "no column 'unit' (see `test.columns.testlet`)"),
    (CLEAN, {"test": {"testlets": {"U": ["q1", "q2"]}}}, "'q2' is already in testlet 'T'"),
    (CLEAN, {"model": {"person_covariates": "~ age"}}, "a formula names 'age'"),
    (two_items([37151, 902, 14887, 60200]), {}, "look like milliseconds"),
    (two_items([3.2, 4.1, 2.5, 5.0]), {}, "look like logs"),
    (two_items([10.2, 11.1, 9.5, 12.0]), {}, "look like logs"),
    (two_items([-0.2, 4.1, -1.5, 5.0]), {}, "look like log times"),
    (
        {"responses": "id,a\n1,Y\n2,M\n"},
        {"data": {"correct": "Y", "incorrect": "N"}},
        "row 3, column 'a': 'M' is neither",
    ),
    ({"responses": "id,a\n1,7\n2,3\n"}, {"data": {"correct": "07"}}, "'07' and '7' are different text"),
    ({"responses": NUMBERED}, {"data": {"correct": "Y"}}, "Name it in `data.person`"),
    ({"responses": NUMBERED}, {"data": {"correct": "yes", "person": "student"}}, "no answer matches its key"),
    ({"responses": "id,a\n1,NA\n"}, {}, "every response is missing"),
    ({"responses": LONG_TEXT}, {}, "name its columns in `data.long`"),
    (
        {"responses": LONG_TEXT + "1,b,1,30\n"},
        {"data": LONG},
        "row 5: duplicate response to 'b' by person '1', after row 3",
    ),
    (
        {"responses": LONG_TEXT, "items": "item\na\n"},
        {"data": LONG},
        "row 3, column 'item': unknown item 'b'",
    ),
    (
        {"responses": LONG_TEXT, "items": "item,time\na,P\nb,P\n"},
        {"data": LONG},
        "row 3: a second, different time for 'P'",
    ),
    ({"responses": LONG_TEXT}, {"data": LONG, "model": {"features": "~ rt"}}, "it varies within items"),
    (
        {"responses": "id,a,age\n1,1,20\n2,0,21\n3,1,22\n4,0,2O\n"},
        {"model": {"person_covariates": "~ age"}},
        "'age' holds numbers, but also '2O'",
    ),
]


@pytest.mark.parametrize(("files", "settings", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_bad_input_names_the_place_and_the_fault(tmp_path, files, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, files, **settings)


def real(name):
    return load_dataset(load_config(REAL / f"{name}.yaml"))


@pytest.mark.parametrize(
    ("name", "persons", "items", "pages"),
    [
        ("pisa2015", 2425, 87, 86),
        ("pisa2015_block6", 738, 16, 16),
        ("timss2019", 583, 32, 24),
        ("verbagg", 316, 24, 24),
        ("mars_ib", 1584, 384, 384),
        ("mars_ib_lltm", 1501, 384, 384),
        ("chess", 259, 40, 40),
        ("sim1", 2000, 30, 22),
    ],
)
def test_real_files_as_they_are(real_data, name, persons, items, pages):
    data = real(name)
    assert (*data.scores.shape, len(data.test.pages)) == (persons, items, pages)


def test_real_answers_are_scored_as_their_item_table_says(real_data):
    raw = pd.read_csv(real_data / "pisa2015" / "reading.csv").sort_values("CNTSTUID")
    table, data = pd.read_csv(real_data / "pisa2015" / "reading_items.csv", dtype=str), real("pisa2015")
    for j, item in enumerate(table.itertuples()):
        answers = raw[item.score_col]
        expected = (
            answers.isin(list(map(int, item.full_credit_codes.split()))).astype(int).mask(answers.isna(), -1)
        )
        np.testing.assert_array_equal(data.scores[:, j], expected)
        np.testing.assert_array_equal(
            data.seconds[:, data.test.item_page[j]], raw[item.time_col].replace(0, np.nan) / 1000
        )


def test_real_wide_and_long_files_agree(real_data):
    assert_same(real("pisa2018_wide"), real("pisa2018_long"))


def test_testlets_that_differ_only_in_spacing_are_refused(tmp_path):
    items = "item,testlet\nq1,Unit 1\nq2,Unit\N{NO-BREAK SPACE}1\n"
    with pytest.raises(InputError, match="differ only in letter case or spacing"):
        read(tmp_path, {"responses": CLEAN["responses"], "items": items})


@pytest.mark.parametrize(
    ("testlets", "note"),
    [
        (("0", "0", "1", "1"), "'0' is read as a testlet of 2 items"),
        (("A", "", "B", ""), "No testlet has a second item: 'A', 'B'"),
    ],
)
def test_testlets_that_look_like_slips_are_noted(tmp_path, testlets, note):
    items = "item,testlet\nq1,{}\nq2,{}\ncafé,{}\nq4,{}\n".format(*testlets)
    [found] = read(tmp_path, {"responses": CLEAN["responses"], "items": items}).notes
    assert found.startswith(note)


def test_a_measurement_with_many_odd_cells_does_not_become_categories(tmp_path):
    responses = "id,a,ses\n" + "".join(f"{n},{n % 2},{f'(0.{n})' if n % 2 else n / 10}\n" for n in range(40))
    with pytest.raises(InputError, match=re.escape("'ses' holds numbers, but also '(0.1)'")):
        read(tmp_path, {"responses": responses}, model={"person_covariates": "~ ses"})
