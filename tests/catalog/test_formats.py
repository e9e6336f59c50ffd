"""What a release stored opens whole in every later one. Never write these files again: add one for a new format.

format-1.db is the demo's catalog after each check has run with --write, and `drift --ack "Trip Count"`.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import report, run


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.db")), ids=lambda path: path.stem)
def catalog(request):
    return ["--catalog", shutil.copyfile(request.param, "catalog.db")]


def test_lineage(catalog):
    impacts = report("impact", "staging_trips", "--column", "distance", *catalog)["impacts"]
    assert [(i["name"], i["usage"]) for i in impacts[:2]] == [("fare_model", "trained"), ("eta_model", "inference")]


def test_history_and_acknowledgements(catalog):
    terms = report("drift", *catalog)["terms"]
    assert [(term["name"], term["actor"]) for term in terms] == [("Trip Revenue", "urn:li:corpuser:finance-steward")]


def test_what_was_written_back_is_still_known_and_can_be_resolved(catalog):
    assert "Raise" not in run("drift", "--write", *catalog).stderr
    assert "Resolve" in run("drift", "--ack", "Trip Revenue", *catalog).stderr
