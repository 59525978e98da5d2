import errno
from unittest.mock import Mock

import pytest

from irt_rg.errors import InputError, RunError
from irt_rg.store.folder import sibling, staged_folder


def write(out, text="new", overwrite=False, **options):
    with staged_folder(out, overwrite, **options) as scratch:
        (scratch / "data").mkdir()
        (scratch / "data" / "table.csv").write_text(text)


def content(out):
    return (out / "data" / "table.csv").read_text()


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "old")
    return tmp_path / "out"


def test_nothing_shows_until_the_end_and_nothing_is_left(tmp_path):
    with staged_folder(tmp_path / "a" / "out") as scratch:
        (scratch / "file").write_text("x")
        assert not (tmp_path / "a" / "out").exists()
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["out"]
    assert (tmp_path / "a" / "out" / "file").read_text() == "x"


def test_an_empty_folder_is_taken(tmp_path):
    write(tmp_path)
    assert content(tmp_path) == "new"


def test_a_result_is_replaced_only_when_asked(out):
    with pytest.raises(InputError, match="--overwrite"):
        write(out)
    assert content(out) == "old"
    write(out, overwrite=True)
    assert content(out) == "new"


def test_overwrite_spares_other_folders_other_kinds_and_inputs(out, tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "run.json").write_text("{}")
    with pytest.raises(InputError, match="leaves them alone"):
        write(tmp_path / "thesis", overwrite=True)
    with pytest.raises(InputError, match="leaves them alone"):
        write(out, overwrite=True, kind="score")
    with pytest.raises(InputError, match="an input of this run"):
        write(out, overwrite=True, inputs=[out / "data" / "table.csv"])
    with pytest.raises(InputError, match="is a file"):
        write(tmp_path / "thesis" / "run.json", overwrite=True)
    assert content(out) == "old"


def test_a_place_that_cannot_be_written_is_named_with_the_reason(tmp_path, monkeypatch):
    (tmp_path / "notes").touch()
    for out in ("notes/out", "notes/a/out"):
        with pytest.raises(InputError, match="notes is not a folder"):
            write(tmp_path / out)
    for code in (errno.ENOENT, errno.EROFS):  # a virtual file system answers a new file with the first
        monkeypatch.setattr("os.open", Mock(side_effect=OSError(code, "")))
        with pytest.raises(InputError, match="does not allow new files"):
            write(tmp_path / "out")
    monkeypatch.undo()


def test_the_working_directory_is_never_replaced(out, monkeypatch):
    monkeypatch.chdir(out / "data")
    with pytest.raises(InputError, match="in use"):
        write(out, overwrite=True)


def test_added_files_and_results_stay_and_reports_go(out):
    (out / "data" / "notes.txt").write_text("mine")
    write(out / "scores", "scored", kind="score")
    write(out / "report", kind="report")
    write(out, overwrite=True)
    assert (out / "data" / "notes.txt").read_text() == "mine"
    assert content(out / "scores") == "scored"
    assert not (out / "report").exists()
    write(out, overwrite=True)
    assert (out / "data" / "notes.txt").exists()


def test_a_link_to_a_result_stays_a_link(out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    write(tmp_path / "link", overwrite=True)
    assert (tmp_path / "link").is_symlink() and content(out) == "new"


@pytest.mark.parametrize(
    ("raised", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, ""), RunError)]
)
def test_a_failure_keeps_the_old_result(out, raised, seen):
    with pytest.raises(seen), staged_folder(out, overwrite=True) as scratch:
        (scratch / "half").write_text("x")
        raise raised
    assert content(out) == "old"
    assert list(out.parent.iterdir()) == [out]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with staged_folder(tmp_path / "out") as scratch:
        with pytest.raises(InputError, match="another run"):
            write(tmp_path / "out", overwrite=True)
        assert scratch.exists()


def test_a_kill_between_the_two_renames_loses_nothing(out):
    out.rename(sibling(out, "replaced"))
    sibling(out, "partial").mkdir()
    with pytest.raises(InputError, match="already holds results"):
        write(out)
    assert content(out) == "old"
    assert list(out.parent.iterdir()) == [out]
