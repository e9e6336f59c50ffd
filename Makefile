PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
# dbt, MLflow, Feast and DataHub Actions pin what they depend on, so each gets an environment of its own.
ENVIRONMENTS := $(patsubst tests/environments/%.txt,.tools/%/.installed,$(wildcard tests/environments/*.txt))
ENGINES := .tools/engines/.installed .tools/trino/bin/trino-server
TOOLS := $(filter-out $(ENGINES),$(ENVIRONMENTS))

export DATAHUB_TELEMETRY_ENABLED := false
export DO_NOT_TRACK := 1

.PHONY: demo demo-live test lint check docs accuracy tools engines test-engines

demo: .venv/.installed
	$(BIN)/downwind demo

demo-live: .venv/.installed-dev
	bash .ci/demo-live

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --ignore tests/engines

# In one process, so that each server starts once.
test-engines: engines
	.tools/engines/bin/pytest tests/engines

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

docs: .venv/.installed-dev
	$(BIN)/python -m tests.support.docs

accuracy: .venv/.installed-dev
	$(BIN)/python -m benchmarks.accuracy

tools: $(TOOLS)

engines: $(ENGINES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@ .venv/.installed

# Little of it is ever imported.
.tools/engines/.installed: PIP_OPTIONS := --no-compile

.tools/%/.installed: tests/environments/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $(PIP_OPTIONS) --requirement $<
	touch $@

# Trino and Spark need Java 17, which comes along unless it is there.
.tools/trino/bin/trino-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/trino --channel conda-forge \
		$(shell java --version 2>/dev/null | grep -qE '^\w+ 17\b' && echo --no-deps) trino-server=434
