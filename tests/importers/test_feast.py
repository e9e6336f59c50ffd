"""The Feast reader, on registries that Feast itself wrote."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.facts import DataSource, ViewFacts, read_facts
from downwind.config import Config
from downwind.errors import InputError
from downwind.importers.feast import read_feast
from tests.support.needs import tool


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feast")
    script = Path(__file__).parent / "stack" / "feast_repository.py"
    subprocess.run([tool("mlstack", "python"), script], cwd=folder, check=True, timeout=300)
    return folder


def views(path):
    with closing(EmbeddedCatalog(Path("catalog.db"), create=True)) as catalog:
        catalog.write(read_feast(path, Config()))
        found = read_facts(catalog, ViewFacts, catalog.search("mlFeatureTable"))
    return {urn.rpartition(",")[2][:-1]: facts for urn, facts in found.items()}


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_feast(Path(path), Config())
    return str(raised.value)


def test_real_registries(built):
    assert views(built / "file") == {
        "fleet.pace": ViewFacts(
            sources=(DataSource("file", path="data/courier_pace.parquet"),),
            columns={"speed": "avg_kmh", "stops": "stops"},
            keys=("as_of", "rider"),
            services={"eta_online": ("stops",)},
        ),
        "fleet.ratings": ViewFacts(
            (DataSource("snowflake", table="FLEET.MARTS.RATINGS"),), {"stars": "stars"}, ("AS_OF", "courier_id")
        ),
        "fleet.tips": ViewFacts(
            (DataSource("bigquery", query="select * from fleet.marts.tips"),), {"tip": "tip"}, ("as_of", "courier_id")
        ),
        "fleet.shifts": ViewFacts(
            (DataSource("oracle", table="fleet.marts.shifts"),), {"hours": "hours"}, ("as_of", "courier_id")
        ),
        "fleet.derived": ViewFacts(derived_from={"pace": ("speed",)}, services={"eta_online": ("minutes_per_km",)}),
        "fleet.risk": ViewFacts(
            sources=(DataSource("file", path="data/risk.parquet"),),
            columns={"risk": "risk"},
            keys=("as_of", "courier_id"),
            derived_from={"tips": ()},
            services={"swap": ("risk",)},
            served_as={"swap": ("giver:risk", "taker:risk")},
        ),
        "fleet.verdicts": ViewFacts(
            sources=(DataSource("file", path="data/verdicts.parquet"),),
            columns={"late": "late"},
            keys=("as_of", "courier_id"),
            services={"swap": ("late",)},
            holds_labels=True,
        ),
    }

    def read(name):
        return sorted(map(repr, read_feast(built / name, Config())))

    assert read("file") == read("sql") == read("dump.json") == read("file/feature_store.yaml")
    assert read("file/registry.db") == read("sql/registry.db")
    assert "another_project.elsewhere" in views(built / "file/registry.db")

    Path("windows.json").write_text((built / "dump.json").read_text(), encoding="utf-16")
    assert views(Path("windows.json"))["fleet.pace"].columns["speed"] == "avg_kmh"

    cut = shutil.copytree(built / "file", "cut") and Path("cut/registry.db")
    cut.write_bytes(cut.read_bytes()[:-7])
    assert "cut off" in refusal("cut")


def test_a_sql_registry_from_before_label_views(built):
    with closing(sqlite3.connect(shutil.copy(built / "sql/registry.db", "old.db"))) as database:
        database.execute("DROP TABLE label_views")
    assert "fleet.pace" in views(Path("old.db"))


def test_definitions_are_never_run():
    Path("feature_store.yaml").write_text("project: fleet\nregistry: data/registry.db\n")
    Path("features.py").write_text("open('ran', 'w')")
    assert "feast apply" in refusal(".")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("project: p\nregistry: s3://bucket/registry.pb", "feast registry-dump"),
        ("project: p\nregistry: {registry_type: remote, path: 'host:80'}", "feast registry-dump"),
        ("project: p\nregistry: {registry_type: sql, path: 'sqlite:///absent.db'}", "unable to open"),
        ("project: p\nregistry: {registry_type: sql, path: 'nosuchdb://me:hunter2hunter2@host/db'}", "me:***@"),
        ("registry: registry.db", "project"),
        ("project: [", "not a Feast configuration"),
    ],
)
def test_a_repository_that_cannot_be_read_says_why(settings, said):
    Path("feature_store.yaml").write_text(settings)
    assert said in refusal(".")
    assert [path.name for path in Path().iterdir()] == ["feature_store.yaml"]


@pytest.mark.parametrize("content", [b"", b"hello there", b"\xff" * 40, b'{"a": 1}', b'{"project": ' + b"[" * 200_000])
def test_a_file_that_is_no_registry_is_refused(content):
    Path("registry.db").write_bytes(content)
    assert "is not a Feast registry" in refusal("registry.db")
