"""Runs the `sh` and `python` blocks of each page, in order, in a scratch copy."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BIN = Path(sys.executable).parent

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Setting up, and the long targets: the packaging tests and `make` itself cover these.
NOT_RUN = re.compile(
    r"^(git clone|cd irt-rg|(source|\.) \.venv|\S*pipx? install"
    r"|make (install|demo|test|lint|docs|bench|papers)).*$",
    re.MULTILINE,
)
DRIVER = """
import json, subprocess, sys
names = {"__name__": "__main__"}
for language, code in json.loads(sys.argv[1]):
    print(code, flush=True)
    if language == "sh":
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
    else:
        exec(code, names)
"""


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    kept = [(language, NOT_RUN.sub("", code) if language == "sh" else code) for language, code in found]
    return [(language, code) for language, code in kept if code.strip()]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, tmp_path, request):
    checkout = tmp_path / "irt-rg"
    for name in ("configs", "benchmarks"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Makefile", checkout)
    (checkout / ".venv").symlink_to(BIN.parent)
    if any(re.search("shared/data|configs/real", code) for _, code in blocks(page)):
        (tmp_path / "shared").symlink_to(request.getfixturevalue("real_data").parent)
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "MAKEFLAGS": "INSTALLED=",  # so that make installs nothing
        "MPLBACKEND": "agg",
    }
    command = [sys.executable, "-c", DRIVER, json.dumps(blocks(page))]
    result = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
