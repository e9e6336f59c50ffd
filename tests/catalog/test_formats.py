"""What a release stored opens whole in every later one. Never write these files again: add one for a new format.

format-1.db is the demo's catalog after each check has run with --write, and `drift --ack "Trip Count"`.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog import Proposal, relationships
from downwind.catalog.embedded import EmbeddedCatalog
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


@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_new_relationship_indexes_what_is_already_stored(tmp_path, monkeypatch, is_read_only):
    app, table = "urn:li:application:shop", "urn:li:dataset:(urn:li:dataPlatform:duckdb,t,PROD)"
    path = tmp_path / "catalog.db"
    with closing(EmbeddedCatalog(path, create=True)) as catalog:
        catalog.write([Proposal(app, "appReads", {"tables": [table]})])

    row = relationships.Relationship("appReads", "tables", "Reads", "upstream")
    monkeypatch.setattr(relationships, "RELATIONSHIPS", (*relationships.RELATIONSHIPS, row))
    monkeypatch.setitem(relationships._BY_ASPECT, "appReads", [row])
    if is_read_only:  # whatever the file's mode, which root would ignore
        connect = sqlite3.connect
        monkeypatch.setattr(sqlite3, "connect", lambda _, **more: connect(f"file:{path}?mode=ro", uri=True, **more))
    for _ in range(2):
        with closing(EmbeddedCatalog(path)) as catalog:
            assert catalog.incoming([table], ["Reads"]).edges == [(app, "Reads", table)]
