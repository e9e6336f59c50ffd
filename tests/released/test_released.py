"""What a release stored, which every later one must open.

Each folder here was written by the commit that it is named after. Never write one again.
"""

import json
import lzma
from pathlib import Path

import pytest

from tests.support.cli import report, run
from tests.support.repos import git, repository, write

RELEASE = Path(__file__).with_name("a8d07ba")
COMMANDS = {
    "review": ("review", "--base", "main"),
    "freshness": ("freshness", "--as-of", "2026-12-01T12:00"),
    "drift": ("drift",),
}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpack(name, to):
    write(".", {to: lzma.decompress((RELEASE / name).read_bytes())})


@pytest.fixture(autouse=True)
def company(isolated):
    repository(".", files(RELEASE / "project") | {".gitignore": ".downwind\nwarehouse.db\n"})
    git(".", "switch", "--quiet", "--create", "distance-in-miles")
    write(".", files(RELEASE / "pull_request"))
    unpack("warehouse.db.xz", "warehouse.db")


@pytest.mark.parametrize("check", COMMANDS)
def test_what_the_release_wrote_is_recognised(check):
    unpack("written-catalog.db.xz", ".downwind/catalog.db")
    assert run(*COMMANDS[check], "--write").stderr.endswith("is up to date.\n")


def test_what_the_release_wrote_is_listed():
    unpack("written-catalog.db.xz", ".downwind/catalog.db")
    pinned = [found for check in COMMANDS for found in json.loads((RELEASE / f"{check}.json").read_text())["findings"]]
    listed = report("findings")["findings"]
    assert sorted(one["id"] for one in listed) == sorted(found["id"] for found in pinned)
    assert all(one["first_seen"] and one["title"] for one in listed)


def test_what_the_release_opened_is_resolved_when_it_is_over():
    unpack("written-catalog.db.xz", ".downwind/catalog.db")
    write(".", files(RELEASE / "project"))
    assert "Resolve the incident" in run(*COMMANDS["review"], "--write").stderr
