"""Ordinary edits to the code of a model, and to the table that it reads, in each of the usual frameworks."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.repos import dbt_files, pull_request

SETUPS = tomllib.loads(Path(__file__).with_name("ml_frameworks.toml").read_text())
TRIPS = {"models/trips.sql": "select id, city, km, fare, minutes, note, is_test from raw.trips"}
EDITS = [
    pytest.param(setup["files"], *edit, id=f"{name}-{number}")
    for name, setup in SETUPS.items()
    for number, edit in enumerate(setup["edits"])
]


@pytest.mark.parametrize(("files", "expected", "path", "old", "new"), EDITS)
def test_an_edit_names_the_model_only_if_it_reaches_it(files, expected, path, old, new):
    files = dbt_files(TRIPS | files)
    assert old in files[path]
    pull_request(".", files, {path: files[path].replace(old, new)})
    result = run("review", "--base", "main", "--format", "json")
    is_named = any(each["type"] == "mlModel" for each in json.loads(result.stdout)["impacts"])
    if expected == "named":
        assert is_named
    else:
        assert (is_named, result.exit_code) == {"fails": (True, 1), "nothing": (False, 0)}[expected]
