import re
import subprocess
import sys

import pytest

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.errors import InputError


def test_paths_follow_the_config_and_flags_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    config = tmp_path / "study" / "fit.yaml"
    config.write_text("data: {responses: raw\\y.csv, times: t.csv}\nmodel:\n  features: ~ a + b\nsampler:\n")
    monkeypatch.chdir(tmp_path)
    loaded = load_config(config, {"data": {"times": "other.csv", "responses": None}})
    assert loaded.data.responses == str(tmp_path / "study" / "raw" / "y.csv")
    assert loaded.data.times == str(tmp_path / "other.csv")
    assert loaded.model.features == "~ a + b"


def test_letter_case_does_not_matter_in_keys_and_choices():
    config = load_config({"Data": {"Time_Unit": "MS", "long": {"Item": "Q"}}, "model": "TM-RT"})
    assert (config.data.time_unit, config.data.long.item, config.model.guessing) == ("ms", "Q", "none")


def test_a_preset_in_capitals_is_that_preset_wherever_it_stands():
    assert ModelSettings.model_validate({"Name": "TM-RT"}) == ModelSettings(name="tm-rt")


def test_testlets_can_be_listed_or_keyed_by_name():
    listed = [{"name": "A", "items": [1, 2]}, {"name": "B", "format": "all/page", "items": [3, 4]}]
    keyed = {"A": [1, 2], "B": {"format": "all_page", "items": [3, 4]}}
    assert load_config({"test": {"testlets": listed}}) == load_config({"test": {"testlets": keyed}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": {"respones": "a"}}, "unknown key `data.respones`. Did you mean 'responses'?"),
        ({"sampeler": {}}, "Did you mean 'sampler'?"),
        ({"data": {"options": 4}}, "It belongs under `test:`"),
        ({"model": {"priors": {"b": {"normal": {"varience": 1}}}}}, "Did you mean 'variance'?"),
        ({"model": {"priors": {"pi": {"betta": [1, 1]}}}}, "Did you mean 'beta'?"),
        (
            {"test": {"testlets": [{"name": "A", "item": [1]}]}},
            "`test.testlets[1].item`. Did you mean 'items'?",
        ),
        ({"model": {"name": "mtm_rg"}}, "Did you mean 'mtm-rg'?"),
        ({"sampler": {"chains": 1}}, "`sampler.chains` should be greater than or equal to 2, not '1'"),
        ({"test": {"options": 1}}, "from 2 up, or `open`"),
        ({"test": {"patterns": {"time": "RT"}}}, "holds {item} once"),
        ({"data": {"correct": [1], "missing": {"responses": 1}}}, "'1' is in two of"),
        ({"data": {"encoding": "ansi-ish"}}, "is not an encoding"),
        ({"data": "x.csv"}, "`data` takes `key: value` pairs"),
    ],
)
def test_errors_name_the_setting_and_the_fix(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_config(settings)


def test_a_config_error_needs_no_numerical_library():
    code = (
        "import sys\nfrom irt_rg.config.load import load_config\n"
        "try: load_config({'data': {'respones': 'a'}})\n"
        "except ValueError: print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  missing:\n    times: 998, 999", "'998, 999' is not one code"),
        ("data: {missing: {responses: [8 9]}}", "'8 9' is not one code"),
        ("data: {missing: {times: ['99,9']}}", "'99,9' is not one code"),
        ("data:\n  correct: 1, 2", "'1, 2' is not one code"),
        ("test: {items: [{item: a, correct: 10,11}]}", "the key `11` has no value"),
        (
            "test: {items: [{item: a, testlet: T}, {item: b, testlte: T}]}",
            "`testlte`. Did you mean `testlet`",
        ),
        (
            "test: {items: [{item: a, options: 2}, {item: b, Options: 2}]}",
            "`Options`. Did you mean `options`",
        ),
    ],
)
def test_slips_that_yaml_accepts_are_not_ignored(tmp_path, text, message):
    (config := tmp_path / "fit.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load_config(config)


def test_codes_may_hold_spaces_and_rows_may_hold_other_columns():
    rows = [{"item": "a", "time": "P", "timed": "1"}, {"item": "b", "timed": "0", "steps": "2"}]
    config = load_config({"data": {"missing": {"responses": ["not reached", -9.5]}}, "test": {"items": rows}})
    assert config.data.missing.responses == ("not reached", "-9.5")
    assert list(config.test.items) == rows
