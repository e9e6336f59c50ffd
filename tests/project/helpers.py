import tempfile
from pathlib import Path

import sqlglot

from downwind.config.settings import ReviewSettings
from downwind.project import open_project, open_revisions
from tests.support.repos import dbt_files, two_folders, write

SOURCES = "sources:\n  - name: raw\n    tables:\n      - name: orders\n      - name: users\n"


def scratch():
    return Path(tempfile.mkdtemp(dir="."))


def project(files, *, settings="", adapter="duckdb", **review):
    folder = write(scratch(), dbt_files(files, settings=settings, adapter=adapter))
    return open_project(folder, ReviewSettings(**review))


def compared(files, changes, **review):
    base, head = two_folders(scratch(), files, changes)
    return open_revisions(head, str(base), None, ReviewSettings(**review))


def model(code, files=None, **options):
    """The table that this code makes, in a project that has the model `orders`."""
    return project({"models/orders.sql": "select 1 as id", "models/m.sql": code} | (files or {}), **options).table("m")


def flat(sql):
    return " ".join(sql.split())


def sql_of(code, files=None, **options):
    table = model(code, files, **options)
    assert table.problem is None
    return flat(table.queries[0].sql)


def columns_in(sql, dialect="duckdb"):
    return {column.name.lower() for column in sqlglot.parse_one(sql, dialect=dialect).find_all(sqlglot.exp.Column)}
