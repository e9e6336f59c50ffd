PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
# dbt, MLflow, Feast and DataHub Actions pin what they depend on, so each gets an environment of its own.
ENVIRONMENTS := $(patsubst tests/environments/%.txt,.tools/%/.installed,$(wildcard tests/environments/*.txt))
ENGINES := .tools/engines/.installed .tools/emulators/.installed .tools/trino/bin/trino-server
TOOLS := $(filter-out $(ENGINES),$(ENVIRONMENTS))
NEWEST_PYTHON := 3.15
UV := .tools/runners/bin/uv --quiet
# They need no server, and have the tests of the reader of Python.
QUICK := tests/python tests/mlcode/test_python.py tests/sql/test_cases.py tests/measure/test_guards.py

export DATAHUB_TELEMETRY_ENABLED := false
export DO_NOT_TRACK := 1

.PHONY: demo demo-live test test-quick lint check docs accuracy tools engines test-engines runners test-runners versions test-versions

demo: .venv/.installed
	$(BIN)/downwind demo

demo-live: .venv/.installed-dev
	bash .ci/demo-live

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --ignore tests/engines --ignore tests/publish/test_runners.py

test-quick: .venv/.installed-dev
	$(BIN)/pytest -n auto $(QUICK) tests/test_docs.py

# In one process, so that each server starts once.
test-engines: engines
	.tools/engines/bin/pytest tests/engines

test-runners: .venv/.installed-dev runners
	$(BIN)/pytest tests/publish/test_runners.py

# DuckDB 1.2 cannot run the case that has a lambda.
test-versions: versions
	.tools/newest/bin/pytest -n auto $(QUICK)
	.tools/lowest/bin/pytest -n auto $(QUICK) tests/engines/test_drivers.py -k 'not lambda'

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

versions: .tools/newest/.installed .tools/lowest/.installed

runners: .tools/runners/.installed .tools/newest/.installed .tools/wheels/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@ .venv/.installed

# Little of it is ever imported.
.tools/engines/.installed .tools/emulators/.installed: PIP_OPTIONS := --no-compile

.tools/%/.installed: tests/environments/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) $(PIP_OPTIONS) --requirement $<
	touch $@

# Trino and Spark need Java 17, which comes along unless it is there.
.tools/trino/bin/trino-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/trino --channel conda-forge \
		$(shell java --version 2>/dev/null | grep -qE '^\w+ 17\b' && echo --no-deps) trino-server=434

.tools/runners/.installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge \
		act=0.2.87 nodejs=22.22 python=$(NEWEST_PYTHON).1 rsync uv=0.12.21
	PATH="$(CURDIR)/$(@D)/bin:$$PATH" npm install --global --prefix $(@D) --silent --no-audit --ignore-scripts gitlab-ci-local@4.75.1
	touch $@

# What the runners' jobs install downwind from, since they run with no network.
.tools/wheels/.installed: pyproject.toml .tools/runners/.installed
	.tools/runners/bin/python -m pip wheel --quiet --wheel-dir $(@D) . hatchling setuptools
	rm $(@D)/downwind-*.whl
	touch $@

.tools/newest/.installed: pyproject.toml .tools/runners/.installed
	$(UV) venv --clear --python .tools/runners/bin/python $(@D)
	$(UV) pip install --python $(@D) --editable '.[duckdb]' hypothesis pre-commit==4.7.0 pytest pytest-xdist
	touch $@

# The lowest version that pyproject.toml allows of each library that it names, on the oldest Python.
.tools/lowest/.installed: pyproject.toml .tools/runners/.installed
	$(UV) venv --clear --python $(PYTHON) $(@D)
	$(UV) pip install --python $(@D) --resolution lowest-direct --only-binary :all: --requirement pyproject.toml \
		$(addprefix --extra=,athena bigquery clickhouse databricks datahub duckdb holidays llm ml mysql postgres redshift snowflake trino)
	$(UV) pip install --python $(@D) --editable . hypothesis pytest pytest-xdist
	touch $@
