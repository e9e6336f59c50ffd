PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
# dbt, MLflow, Feast and DataHub Actions pin what they depend on, so each gets an environment of its own.
TOOLS := $(patsubst tests/environments/%.txt,.tools/%/.installed,$(wildcard tests/environments/*.txt))

export DATAHUB_TELEMETRY_ENABLED := false
export DO_NOT_TRACK := 1

.PHONY: demo demo-live test lint check docs tools

demo: .venv/.installed
	$(BIN)/downwind demo

demo-live: .venv/.installed-dev
	bash .ci/demo-live

test: .venv/.installed-dev
	$(BIN)/pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

docs: .venv/.installed-dev
	$(BIN)/python -m tests.support.docs

tools: $(TOOLS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@ .venv/.installed

.tools/%/.installed: tests/environments/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) --requirement $<
	touch $@
