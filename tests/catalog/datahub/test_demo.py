"""The demo company on a server, through the command line."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from datahub.ingestion.source.file import read_metadata_file

from downwind.catalog.datahub import connect
from downwind.demo import generate
from tests.support.cli import run
from tests.support.datahub import datahub

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
CHECKS = {
    "review": ["review", "--base", "main"],
    "freshness": ["freshness", "--as-of", NOW.isoformat()],
    "drift": ["drift"],
}


@pytest.fixture(autouse=True)
def demo():
    generate(Path(), NOW)


def load(hub):
    result = run("catalog", "load", "datapack", "--catalog", hub.url)
    assert (result.exit_code, "Skipping" in result.stderr) == (0, False), result.stderr


def incidents(hub):
    with closing(connect(hub.url)) as catalog:
        held = catalog.read(catalog.search("incident"))
    return [aspects["incidentInfo"].value for aspects in held.values()]


def test_the_official_client_reads_the_datapack():
    files = [file for file in Path("datapack").iterdir() if file.name != "index.json"]
    records = [record for file in files for record in read_metadata_file(file)]
    assert all(record.validate() for record in records)
    assert {"dataset", "mlModel", "mlFeature", "glossaryTerm"} <= {record.entityType for record in records}


def test_each_check_gives_the_same_bytes_from_a_pulled_copy(hub):
    load(hub)
    run("catalog", "pull", hub.url, "--catalog", "copy.db")
    for check in CHECKS.values():
        live, copied = (run(*check, "--format", "json", "--catalog", catalog) for catalog in (hub.url, "copy.db"))
        assert live.exit_code == 1, live.stderr
        assert live.stdout_bytes == copied.stdout_bytes


@pytest.mark.parametrize("version", ["1.3.0", "1.7.0"])
def test_each_check_writes_once_and_its_report_does_not_change(version):
    with datahub(version) as hub:
        load(hub)
        for check in CHECKS.values():
            hub.requests.clear()
            dry = run(*check, "--catalog", hub.url, "--dry-run")
            assert (dry.exit_code, hub.writes) == (1, []), dry.stderr
            first = run(*check, "--catalog", hub.url, "--write")
            assert first.stderr == dry.stderr.replace("Would write to", "Written to")
            hub.requests.clear()
            second = run(*check, "--catalog", hub.url, "--write")
            assert (hub.writes, second.stdout) == ([], first.stdout)
        assert {incident["type"] for incident in incidents(hub)} == {"FIELD", "FRESHNESS", "CUSTOM"}


def test_a_later_run_on_one_model_takes_nothing_from_the_others(hub):
    load(hub)
    run(*CHECKS["freshness"], "--catalog", hub.url, "--write")
    hub.requests.clear()
    tomorrow = (NOW + timedelta(days=1)).isoformat()
    for model in ("eta_model", "tip_model"):
        assert run("freshness", model, "--as-of", tomorrow, "--catalog", hub.url, "--write").exit_code == 1
    assert hub.writes == []


def test_closing_the_pull_request_resolves_its_incident(hub):
    load(hub)
    run(*CHECKS["review"], "--catalog", hub.url, "--write")
    assert {incident["status"]["state"] for incident in incidents(hub)} == {"ACTIVE"}
    assert run("review", "--closed", "--catalog", hub.url, "--write").exit_code == 0
    assert {incident["status"]["state"] for incident in incidents(hub)} == {"RESOLVED"}


def test_a_refused_write_does_not_lose_the_report(hub):
    load(hub)
    hub.unwritable = {"incident"}
    result = run("drift", "--catalog", hub.url, "--write")
    assert result.stdout == run("drift", "--catalog", hub.url).stdout
    assert "403" in result.stderr
