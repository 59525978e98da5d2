"""Prints pip constraints that hold each dependency at its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["spss"], *extras["dask"]]:
    name, version = re.match(r"([\w-]+)[^>]*>=([\d.]+)", requirement).groups()
    print(f"{name}=={version}")
