"""Which dialect SQL is read in, where no profile and no setting of downwind's says."""

import pytest

from downwind.project.dialects import dialect_of_tools
from downwind.repository.folders import Folder
from downwind.sql.parse.guessing import guess_dialect
from tests.support.repos import write

PATHS = "select payload:plan::string as plan, payload:seats::int as seats from {{ ref('signups') }}"


@pytest.mark.parametrize(
    ("texts", "dialect"),
    [
        ([PATHS], "snowflake"),
        (["-- Databricks notebook source\nselect 1"], "databricks"),
        ([PATHS, "select id as `Account Id` from accounts"], "databricks"),
        ([PATHS, "select 1 as one -- as `one`", "select `no` from from"], "snowflake"),
        (["# Copyright 2021\nselect 1"], "bigquery"),
    ],
)
def test_the_likeliest_dialect_gives_way_to_one_that_parses_more(texts, dialect):
    assert guess_dialect(texts) == dialect


@pytest.mark.parametrize(
    ("path", "text", "dialect"),
    [
        (".sqlfluff", "[sqlfluff]\ndialect = redshift", "redshift"),
        ("config.yaml", "model_defaults:\n  dialect: trino", "trino"),
        ("requirements.txt", "dbt-core==1.9\ndbt-athena", "athena"),
        ("requirements.txt", "dbt-duckdb\ndbt-snowflake", None),
        ("databricks.yml", "bundle: {name: jobs}", "databricks"),
        (
            "dags/daily.py",
            "from airflow.providers.google.cloud.operators.bigquery import Job\nJob('a.sql')",
            "bigquery",
        ),
        ("dags/daily.py", "from airflow.providers.postgres.hooks.postgres import PostgresHook", None),
    ],
)
def test_the_tools_around_the_sql_may_state_it(tmp_path, path, text, dialect):
    files = Folder(write(tmp_path, {path: text}), "")
    assert dialect_of_tools(files, files) == dialect
