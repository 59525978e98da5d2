BIN := .venv/bin
INSTALLED := .venv/.installed

.DEFAULT_GOAL := help
.PHONY: help install demo test test-slow test-lowest lint docs example

help:
	@echo "make install     create .venv, with .venv/bin/irt-rg (PYTHON=... names the interpreter)"
	@echo "make demo        fit the MTM-RG to the simulated example through JAGS"
	@echo "make test        the tests; make test-slow for the long statistical checks"
	@echo "make lint        ruff, mypy and the order of the packages"
	@echo "make docs        the manual as a site, in build/site"
	@echo "make test-lowest the tests, with every dependency at its lower bound (TESTS=... chooses some)"
	@echo "make papers      the papers' simulations; make papers-quick for a short version"
	@echo "make bench       the benchmarks"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || PYTHON="$(PYTHON)" sh scripts/create-venv.sh
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@

demo: install
	$(BIN)/irt-rg fit configs/demo.yaml --model mtm-rg --engine jags --out results/demo --overwrite

test test-slow test-lowest: export OPENBLAS_NUM_THREADS = 1

test: install
	$(BIN)/pytest -n 2

test-slow: install
	$(BIN)/pytest -n 2 -m slow

LOWEST ?= build/lowest
test-lowest: install
	$(BIN)/python -m venv --clear $(LOWEST)
	$(BIN)/python scripts/lowest-versions.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/constraints.txt --editable ".[test]"
	$(LOWEST)/bin/pytest $(or $(TESTS),-n 2)

docs: install
	$(BIN)/mkdocs build --strict

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

example: install
	$(BIN)/python configs/example/generate.py

-include configs/*.mk benchmarks/*.mk
