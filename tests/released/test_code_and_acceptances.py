"""The record of ML code and the accepted definitions, as the commit that names their folder wrote them."""

import json
import lzma
import shutil
from pathlib import Path

import msgspec

from downwind.catalog import open_catalog
from downwind.config import Config
from downwind.importers.code import stored_code
from tests.support.cli import report
from tests.support.repos import git, write

RELEASE = Path(__file__).with_name("2f1365f")


def catalog():
    write(".", {"catalog.db": lzma.decompress((RELEASE / "code-catalog.db.xz").read_bytes())})
    return "catalog.db"


def test_every_field_of_the_code_is_read():
    with open_catalog(catalog(), Config()) as opened:
        found = json.loads(msgspec.json.encode(stored_code(opened)))
    assert found == json.loads((RELEASE / "code.json").read_text())


def test_the_stored_code_links_its_model():
    impacts = report("impact", "staging_trips", "--column", "distance", "--catalog", catalog())["impacts"]
    assert "quote" in [impact["name"] for impact in impacts]


def test_an_accepted_definition_stays_accepted():
    git(".", "clone", "--quiet", "--branch", "main", RELEASE / "shop.bundle", ".")
    assert [found["subject"] for found in report("drift", "--since", "2026-12-01")["findings"]] == ["orders.total"]
    shutil.copy(RELEASE / "downwind-accepted.json", ".")
    assert report("drift", "--since", "2026-12-01")["status"] == "clean"
