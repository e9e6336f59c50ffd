"""A small dbt repository whose branch breaks a deployed model, with a catalog beside it."""

from contextlib import closing

from downwind.catalog.embedded import EmbeddedCatalog
from tests.support.catalogs import Builder
from tests.support.repos import dbt_files, git, pull_request

SOURCES = "sources:\n  - name: raw\n    tables:\n      - name: trips\n"


def trips(columns):
    return {"models/trips.sql": f"select {columns} from {{{{ source('raw', 'trips') }}}}\n"}


def shop(folder):
    """A branch that drops a column on which a deployed model was trained, and the path of the catalog."""
    files = dbt_files({"models/sources.yml": SOURCES, ".gitignore": ".downwind\n"} | trips("id, miles, fare"))
    pull_request(folder, files, trips("id, fare"))
    git(folder, "update-ref", "refs/remotes/origin/main", "main")
    return consumers().save(folder / ".downwind" / "catalog.db")


def consumers():
    build = Builder()
    table = build.table("warehouse.analytics.trips", "id miles fare", platform="duckdb")
    build.model("fare_model", trained_on=[table], deployed=True, owner="pricing")
    return build


def incidents(path):
    with closing(EmbeddedCatalog(path)) as catalog:
        found = catalog.read(catalog.search("incident"), ["incidentInfo"])
    return [aspects["incidentInfo"].value["status"]["state"] for aspects in found.values()]
