import re
import shutil

import pytest
from click.testing import CliRunner

import irt_rg
from irt_rg.cli import main
from irt_rg.data.spreadsheet import read_csv

pytestmark = pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")


def run(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def fit_demo(pytestconfig):
    config = pytestconfig.rootpath / "configs" / "demo.yaml"
    brief = {"engine": "native", "burn_in": 60, "iterations": 40, "max_psrf": 9, "workers": 1, "quiet": True}
    return lambda **changes: irt_rg.fit(config, **(brief | changes))


@pytest.fixture(scope="module")
def saved(fit_demo, tmp_path_factory):
    return fit_demo(out=tmp_path_factory.mktemp("fits") / "demo").folder


@pytest.fixture(scope="module")
def rasch(fit_demo):
    return fit_demo(model="rasch")


def test_a_moved_folder_gives_a_report_and_stays_as_it_was(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "moved")
    result = run(folder, "--time-limit", 12, "--time-limit", 9, "--share", 0.75, "--figures", "pdf")
    assert result.exit_code == 0 and str(folder / "report" / "report.html") in result.stdout
    assert {path: data for path, data in contents(folder).items() if path.parts[0] != "report"} == contents(
        saved
    )

    limits = read_csv(folder / "report" / "time_limits.csv")
    assert list(limits["minutes"][:2]) == [9, 12] and limits["share"][2] == 0.75
    page = (folder / "report" / "report.html").read_text(encoding="utf-8")
    assert f"{limits['share'][0]:.1%} of test-takers could finish with full effort within 9 minutes" in page
    named = {f"{name}.pdf" for name in re.findall(r"figures/([\w-]+)", page)}
    assert named | {"overview.pdf"} == {path.name for path in (folder / "report" / "figures").iterdir()}


def test_a_second_report_is_the_same_and_keeps_the_users_files(rasch, tmp_path):
    first = irt_rg.report(rasch, tmp_path / "out", figures="png", quiet=True)
    (tmp_path / "out" / "notes.txt").write_text("mine")
    before = contents(tmp_path / "out")
    second = irt_rg.report(rasch, tmp_path / "out", figures="png", quiet=True)
    assert contents(tmp_path / "out") == before
    assert second.path.is_file() and second.tables["item_fit"].equals(first.tables["item_fit"])


@pytest.mark.parametrize("out", [".", "..", "data", "summary.csv"])
def test_nothing_but_a_report_is_replaced(saved, out):
    before = contents(saved)
    assert run(saved, "--out", saved / out).exit_code == 2
    assert contents(saved) == before


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--share", 95], "write 95% as 0.95"),
        (["--time-limit", 0], "minutes"),
        (["--time-limit", "nan"], "time_limit"),
    ],
)
def test_bad_flags(saved, flags, said):
    result = run(saved, *flags)
    assert result.exit_code == 2 and said in result.stderr


def test_a_folder_that_is_no_fit_is_left_empty(tmp_path):
    result = run(tmp_path)
    assert result.exit_code == 2 and str(tmp_path) in result.stderr and not list(tmp_path.iterdir())


def test_what_a_fit_cannot_give_is_refused(rasch, tmp_path):
    with pytest.raises(irt_rg.InputError, match="need a model with times"):
        irt_rg.report(rasch, tmp_path / "out", time_limit=30)
    with pytest.raises(irt_rg.InputError, match="give `out`"):
        irt_rg.report(rasch)


@pytest.mark.slow
def test_a_jags_fit(jags, fit_demo, tmp_path):
    fit_demo(engine="jags", out=tmp_path / "fit")
    page = irt_rg.report(tmp_path / "fit", quiet=True).path.read_text(encoding="utf-8")
    assert "JAGS (Plummer, 2003)" in page and "are rapid guesses" in page
