import re

import numpy as np
import pandas as pd
import pytest
from study_factories import LLTM, quick_study

from irt_rg.config.study import load_study
from irt_rg.errors import InputError
from irt_rg.study.record import Record
from irt_rg.study.store import file_name, open_store

RECORD = Record(
    {"condition": "base", "model": "ml", "replication": 1},
    {"estimates": pd.DataFrame({"label": ["0007", "=読"], "estimate": [0.1, np.nan]})},
)


@pytest.fixture
def out(tmp_path):
    with open_store(tmp_path / "out", load_study(quick_study())) as store:
        store.save(RECORD)
    return store.folder


def saved(out, study, **options):
    with open_store(out, load_study(study), **options) as store:
        return store.load("base", "ml", 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"persons": 101}, "`conditions.base.persons` was 100 and is now 101"),
        ({"seed": 2}, "`seed` was 1"),
        ({"truth": {"eta": [0, 0.6], "var_theta": 1}}, "conditions.base.truth.eta"),
        ({"draw_items": "each"}, "draw_items"),
        ({"sampler": {"engine": "jags"}}, "sampler.engine"),
        ({"models": {"ml": LLTM}}, "models.ml.method"),
        ({"conditions": {"other": {}}}, "`conditions.base` is gone"),
    ],
)
def test_a_changed_design_is_refused_unless_told_to_discard_the_fits(out, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        saved(out, quick_study(**changes))
    assert saved(out, quick_study())
    (out / "notes.txt").write_text("mine")
    assert saved(out, quick_study(**changes), overwrite=True) is None
    assert (out / "notes.txt").exists()


def test_a_study_may_grow_and_change_what_has_no_fits(out):
    for persons in (50, 60):
        conditions = {"more": {"persons": persons}, "base": {}}
        models = quick_study()["models"] | {"rasch": None}
        record = saved(out, quick_study(title="New", replications=9, conditions=conditions, models=models))
        pd.testing.assert_frame_equal(record.tables["estimates"], RECORD.tables["estimates"])


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "out" / "fits").mkdir(parents=True)
    with pytest.raises(InputError, match="already holds files"):
        saved(tmp_path / "out", quick_study(), overwrite=True)
    assert (tmp_path / "out" / "fits").exists()


def test_a_damaged_or_pickled_fit_counts_as_not_done(out):
    path = out / "fits/base/ml/0001.npz"
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], whole[:100] + bytes(20) + whole[120:]):
        path.write_bytes(content)
        assert saved(out, quick_study()) is None
    np.savez(path, facts=np.array("{}", object))
    assert saved(out, quick_study()) is None


def test_labels_give_distinct_plain_file_names():
    labels = ["a", "A", "../a", "a/", "..", "読", "書", "x" * 300, "persons=150"]
    names = [file_name(label) for label in labels]
    assert len(set(names)) == len(labels)
    assert all(re.fullmatch(r"[a-z0-9_-]{1,70}", name) for name in names)
