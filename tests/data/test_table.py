"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from data_files import CLEAN, assert_same, read

from irt_rg.config.load import load_config
from irt_rg.data import limits
from irt_rg.data.load import load_dataset
from irt_rg.errors import InputError


def rows(text):
    return [line.split(",") for line in text.splitlines()]


def joined(table, separator=","):
    return "".join(separator.join(row) + "\n" for row in table)


def as_r_writes(text, separator=",", corner=('""',)):
    header, *body = rows(text)
    table = [[*corner, *(f'"{name}"' for name in header)]]
    table += [[f'"{n}"', f'"{row[0]}"', *(cell or "NA" for cell in row[1:])] for n, row in enumerate(body, 1)]
    return joined(table, separator)


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, text in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows(text):
            sheet.append([float(c) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", c) else c for c in row])
    book.save(file)
    return file.getvalue()


SAVED = {
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "cr": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Reading study, wave 1\n\n" + text,
    "padded title": lambda text: "Reading study" + "," * (len(rows(text)[0]) - 1) + "\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n", 2) + "  \n",
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "write.csv": as_r_writes,
    "write.table": lambda text: as_r_writes(text, " ", ()),
    "row names": lambda text: text[text.index(",") :],
    "dots": lambda text: joined([[cell or "." for cell in row] for row in rows(text)]),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xlsx": lambda text: workbook(about="Exported on Monday", data="A title\n" + text),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read(tmp_path_factory.mktemp("clean"), CLEAN)


def test_the_clean_files(clean):
    assert clean.persons == ("0007", "0010", "José")
    assert (clean.test.items, clean.test.pages) == (("q1", "q2", "café", "q4"), ("q1", "q2", "P"))
    assert clean.scores.tolist() == [[1, 0, 1, 1], [0, -1, 1, 0], [1, 1, 0, 0]]
    np.testing.assert_array_equal(clean.seconds, [[12.5, 40, 1234.25], [3.125, np.nan, 61], [20, 33.5, 48]])
    assert clean.test.options.tolist() == [4, np.inf, 4, 5]
    assert clean.features["b"]["length"].tolist() == [0.5, -1.25, 2, 3]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("role", CLEAN)
def test_another_way_of_saving_changes_nothing(tmp_path, clean, role, way):
    assert_same(read(tmp_path, CLEAN | {role: SAVED[way](CLEAN[role])}), clean)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("1.0", "0.0"), ("1.000e+00", "0E+00"), ("TRUE", "false"), ('"1,0"', '"0,00"'), ("\uff11", "0")],
)
def test_spellings_of_a_score(tmp_path, clean, right, wrong):
    table = [[{"1": right, "0": wrong}.get(cell, cell) for cell in row] for row in rows(CLEAN["responses"])]
    assert_same(read(tmp_path, CLEAN | {"responses": joined(table)}), clean)


def test_names_match_across_letter_case_and_unicode_forms(tmp_path, clean):
    files = {"times": CLEAN["times"].upper(), "responses": CLEAN["responses"].replace("café", "CAFE\u0301")}
    assert_same(read(tmp_path, CLEAN | files), clean)


def test_a_code_page_is_named_and_never_guessed(tmp_path, clean):
    files = {role: text.encode("cp1252") for role, text in CLEAN.items()}
    with pytest.raises(InputError, match=r"row 1: this is not utf-8 text.*`data.encoding: cp1252`"):
        read(tmp_path, files)
    assert_same(read(tmp_path, files, data={"encoding": "cp1252"}), clean)


@pytest.mark.parametrize(
    ("times", "decimal"),
    [
        ('id,a\n1,"37,151"\n2,902\n', "."),
        ("id;a\n1;37.151\n2;902\n", ","),
        ("id\ta\n1\t37.151\n2\t902\n", ","),
    ],
)
def test_a_mark_that_may_group_thousands_must_be_stated(tmp_path, times, decimal):
    files = {"responses": "id,a\n1,1\n2,0\n", "times": times}
    with pytest.raises(InputError, match=r"column 'a': with '37.151', it is unclear.*data.decimal"):
        read(tmp_path, files, data={"time_unit": "ms"})
    data = read(tmp_path, files, data={"time_unit": "ms", "decimal": decimal})
    assert data.seconds.ravel().tolist() == [37.151, 0.902]


@pytest.mark.parametrize(
    ("separator", "first_rows"), [(";", "20.800;20.800"), (";", "902;902"), ("\t", "20,5\t902")]
)
def test_a_point_is_not_taken_as_decimal_where_commas_are(tmp_path, separator, first_rows):
    responses = "id,a,b\n" + "".join(f"{n},1,0\n" for n in range(1, 101))
    times = "id;a;b\n" + "".join(f"{n};{first_rows}\n" for n in range(1, 100)) + "100;2.800;1.531\n"
    files = {"responses": responses, "times": times.replace(";", separator)}
    with pytest.raises(InputError, match="unclear which mark"):
        read(tmp_path, files, data={"time_unit": "ms"})
    data = read(tmp_path, files, data={"time_unit": "ms", "decimal": ","})
    assert data.seconds[-1].tolist() == [2.8, 1.531]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path, clean):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["The items"], *rows(CLEAN["items"])]:
        book.active.append(row)
    for cells in ("A1:D1", "B4:B6", "C5:C6"):
        book.active.merge_cells(cells)
    book.save(file)
    assert_same(read(tmp_path, CLEAN | {"items": file.getvalue()}), clean)


def test_a_formula_with_no_saved_result_is_not_a_missing_value(tmp_path):
    with pytest.raises(InputError, match="cell C3: this formula was saved without its result"):
        read(tmp_path, {"responses": workbook(scores="id,a,b\n1,1,0\n2,0,=1-B3\n")})


def test_a_formula_with_a_placeholder_is_not_a_zero(tmp_path):
    def saved_with(result):
        original, file = (
            zipfile.ZipFile(io.BytesIO(workbook(scores="id,a,b\n1,1,0\n2,0,=1-B3\n"))),
            io.BytesIO(),
        )
        with zipfile.ZipFile(file, "w") as changed:
            for name in original.namelist():
                changed.writestr(
                    name, re.sub(rb"</f><v[^c]*</c>", b"</f><v>%d</v></c>" % result, original.read(name))
                )
        return {"responses": file.getvalue()}

    with pytest.raises(InputError, match="cell C3: this formula was saved without its result"):
        read(tmp_path, saved_with(0))
    assert read(tmp_path, saved_with(1)).scores.tolist() == [[1, 0], [0, 1]]


def test_a_far_formatted_cell_is_no_part_of_the_table(tmp_path, clean):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows(CLEAN["responses"]):
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.save(file)
    assert_same(read(tmp_path, CLEAN | {"responses": file.getvalue()}), clean)


def test_rows_are_skipped_kept_and_dropped(tmp_path):
    responses = "id,done,a,b\nID,Done,First,Second\n1,TRUE,1,0\n2,FALSE,0,0\n3,TRUE,0,1\n,TRUE,0.5,0.5\n"
    data = {"skip_rows": 1, "keep_rows": {"done": True}, "drop_rows": {"id": ""}}
    found = read(tmp_path, {"responses": responses}, data)
    assert (found.persons, found.scores.tolist()) == (("1", "3"), [[1, 0], [0, 1]])
    with pytest.raises(InputError, match=r"no column 'dome' \(see `data.keep_rows`"):
        read(tmp_path, {"responses": responses}, {"keep_rows": {"dome": True}})


def test_a_header_among_the_rows_is_no_person(tmp_path):
    with pytest.raises(InputError, match=r"row 3: this row repeats the header"):
        read(tmp_path, {"responses": "id,q1,q2\n1,A,B\nid,q1,q2\n2,B,A\n"}, data={"correct": "A"})
    data = read(tmp_path, {"responses": "id,q1,q2\n1,A,B\nid,B,A\n"}, data={"correct": "A"})
    assert data.persons == ("1", "id")


def test_sheets_of_one_workbook(tmp_path, clean):
    (book := tmp_path / "book.xlsx").write_bytes(workbook(**CLEAN))
    data = {"responses": book, "times": f"{book}#Times"}
    config = {"data": data, "test": {"items": f"{book}#items"}, "model": {"features": f"{book}#features"}}
    assert_same(load_dataset(load_config(config)), clean)


def frames():
    return {role: pd.read_csv(io.StringIO(text), dtype={"id": str}) for role, text in CLEAN.items()}


def test_spss(tmp_path, clean):
    import pyreadstat

    pyreadstat.write_sav(frames()["responses"], str(path := tmp_path / "y.sav"))
    assert_same(read(tmp_path, CLEAN | {"responses": path.read_bytes()}), clean)


def test_spss_gives_only_the_needed_columns_and_stated_codes_win(tmp_path, monkeypatch):
    import pyreadstat

    table = pd.DataFrame({"id": ["1", "2", "3"], "Ya": [1, 9, 8], "Ta": [20, 9, 30], "other": [1, 2, 3]})
    ranges = {name: [{"lo": 5, "hi": 9}] for name in ("Ya", "Ta")}
    pyreadstat.write_sav(table, str(path := tmp_path / "y.sav"), missing_ranges=ranges)
    columns, read_sav = set(), pyreadstat.read_sav

    def recording(*arguments, **options):
        frame, about = read_sav(*arguments, **options)
        columns.update(frame.columns if len(frame) else ())
        return frame, about

    monkeypatch.setattr(pyreadstat, "read_sav", recording)
    test = {"patterns": {"response": "Y{item}", "time": "T{item}"}}
    data = read(tmp_path, {"responses": path.read_bytes()}, {"correct": 1, "incorrect": [0, 9]}, test)
    assert (data.scores.ravel().tolist(), columns) == ([1, 0, -1], {"id", "Ya", "Ta"})
    np.testing.assert_array_equal(data.seconds.ravel(), [20, np.nan, 30])


def test_frames_with_names_in_a_column_or_the_index(clean):
    given = frames()
    assert_same(load_dataset(load_config(), given), clean)
    named = {role: frame.set_index(frame.columns[0]) for role, frame in given.items()}
    assert_same(load_dataset(load_config(), named), clean)
    renamed = {role: frame.rename_axis("code") for role, frame in named.items()}
    assert_same(load_dataset(load_config(), renamed), clean)
    unnamed = {role: frame.rename_axis(None) for role, frame in named.items()}
    assert_same(load_dataset(load_config(), unnamed), clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,a,b\n", "no rows below the header"),
        (
            "Title\n\nid,a,b\n1,1,0\n\n2,1\n3,0,0\n",
            "row 6: this row has 2 cells, and the header in row 3 has 3",
        ),
        ("id,a,b\n1,1,0\n2,1,0,1\n3,0,0\n", "row 3: this row has 4 cells"),
        ('id,a,b\n1,1,0\n2,0,0\n3,1,"0\n4,1,1\n', "unclosed quotation mark"),
        ("id,a,a\n1,1,0\n", "more than one column is headed 'a'"),
        ("1,0,1\n0,0,1\n", "needs a header row"),
        ("id,a,,b\n1,1,0,1\n", "column 3 holds values but has no header"),
        (gzip.compress(b"id,a\n1,1\n", mtime=0)[:-6], "gzip file is damaged"),
        (b"PK\x03\x04 cut short", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx or CSV"),
        (b"$FL2 cut short", "not a readable SPSS file"),
    ],
)
def test_damage_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"responses\.csv.*{message}"):
        read(tmp_path, {"responses": content})


def test_a_file_over_the_limit_is_refused_while_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**6)
    with pytest.raises(
        InputError, match="2 MB of data is over the limit of 1 MB, and would need about 12 MB"
    ):
        read(tmp_path, {"responses": gzip.compress(b"0" * 2 * 10**6)})


def test_a_gzip_of_too_many_rows_is_refused_before_it_is_held(tmp_path):
    packed = gzip.compress(b"id,a\n") + 150 * gzip.compress(b"1,1\n" * 10**6)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="rows are over the limits"):
            read(tmp_path, {"responses": packed})
        assert tracemalloc.get_traced_memory()[1] < 100e6  # of 600 MB
    finally:
        tracemalloc.stop()


def test_too_many_cells_are_refused_before_they_are_held(tmp_path):
    text = "id,item,response\n" + "".join(f"{n},{n % 20000},1\n" for n in range(60000))
    with pytest.raises(InputError, match=r"60,000 persons x 20,000 items is over the limits.*24.0 GB"):
        read(tmp_path, {"responses": text}, data={"long": {}})


def test_more_memory_than_is_free_is_refused():
    with pytest.raises(InputError, match=r"sampling needs about 1,000,000.0 GB of memory"):
        limits.require_memory(1e15, "sampling")
