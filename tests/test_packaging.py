import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

import irt_rg

ROOT = Path(__file__).parents[1]
SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "src", "jags_models")
PIP = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
QUICK_JAGS = [
    "--engine",
    "jags",
    "--chains",
    "2",
    "--workers",
    "1",
    "--burn-in",
    "10",
    "--iterations",
    "10",
    "--max-psrf",
    "99",
]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def wheel(checkout):
    """Built by way of the source distribution, as a release is."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)
    return next(checkout.glob("dist/*.whl"))


def git_url(checkout):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Sources"]):
        run(*git, *arguments, cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_fits_the_example_away_from_the_checkout(source, checkout, tmp_path, jags, needs):
    needs(shutil.which("git"), "git is not installed")
    site, work = tmp_path / "site", tmp_path / "work"
    run(*PIP, "--no-compile", "--target", site, source(checkout))
    shipped = {path.relative_to(checkout / "src") for path in (checkout / "src").rglob("*.*")}
    assert [path for path in shipped if not (site / path).exists()] == []
    shutil.rmtree(checkout)

    shutil.copytree(ROOT / "configs", work)
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import irt_rg; print(irt_rg.__file__)", **options).startswith(str(site))
    run(site / "bin" / "irt-rg", "fit", "demo.yaml", *QUICK_JAGS, "--out", "fit", **options)
    assert irt_rg.load(work / "fit").run["engine"] == "jags"


@pytest.mark.parametrize(
    ("system", "machine", "kernel", "python", "has_wheel"),
    [
        ("linux", "x86_64", "#1 SMP Debian 6.1.76-1", "3.14", True),
        ("linux", "aarch64", "#1 SMP", "3.12", True),
        ("linux", "ppc64le", "#1 SMP", "3.12", False),
        ("darwin", "arm64", "Darwin Kernel Version 23.0.0: Fri", "3.13", True),
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0: Wed", "3.13", False),
        ("darwin", "arm64", "Darwin Kernel Version 24.1.0: Thu", "3.14", False),
        ("darwin", "x86_64", "Darwin Kernel Version 24.1.0: Thu", "3.12", False),
        ("win32", "AMD64", "10.0.22631", "3.12", False),
    ],
)
def test_pyjags_is_required_only_where_it_has_a_wheel(system, machine, kernel, python, has_wheel):
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    there = dict(
        sys_platform=system, platform_machine=machine, platform_version=kernel, python_version=python
    )
    assert any(each.marker.evaluate(there) for each in listed if each.name == "pyjags") == has_wheel


def test_the_citation_has_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == irt_rg.__version__


def test_install_says_what_to_do_without_a_suitable_python(tmp_path):
    script = ROOT / "scripts" / "create-venv.sh"
    environment = os.environ | {"PYTHON": "false"}
    result = subprocess.run(["sh", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and "needs Python 3.12 or later" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_example_is_what_its_script_makes(tmp_path):
    example = ROOT / "configs" / "example"
    run(sys.executable, example / "generate.py", tmp_path)
    made, shipped = ({p.name: p.read_text() for p in folder.glob("*.csv")} for folder in (tmp_path, example))
    assert made == shipped
