"""A load that is killed, runs out of disk or meets another: nothing is lost or doubled."""

import random
import resource
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from tests.support.catalogs import Builder
from tests.support.cli import run

# A small page cache makes the load spill to disk early, as a large one does.
STOPPED_LOAD = """
import os, sys
from downwind.catalog.embedded.writer import Writer
from downwind.cli import main

left, apply = int(sys.argv[1]), Writer.apply

def stopping(writer, proposal):
    global left
    writer._db.execute("PRAGMA cache_size = 5")
    if (left := left - 1) < 0:
        os.kill(os.getpid(), int(sys.argv[2]))
    apply(writer, proposal)

Writer.apply = stopping
main(["catalog", "load", "second.json", "--catalog", "catalog.db"])
"""
LOAD = [sys.executable, "-m", "downwind", "catalog", "load", "--catalog", "catalog.db"]


def chain(name, length):
    built = Builder()
    table = built.table(f"{name}0", "a b")
    for n in range(1, length):
        table = built.table(f"{name}{n}", "a b", lineage={"a": [(table, "a")]})
    return built.save_json(f"{name}.json")


def contents(path="catalog.db"):
    with closing(EmbeddedCatalog(Path(path))) as catalog:
        return [(urn, name, aspect.version, aspect.value) for urn, name, aspect in catalog.every_version()]


@pytest.fixture
def states():
    """The catalog before and after a load of second.json. It is left as before."""
    run("catalog", "load", chain("first", 5), chain("second", 300), "--catalog", "whole.db")
    run("catalog", "load", "first.json", "--catalog", "catalog.db")
    return contents(), contents("whole.db")


@pytest.mark.parametrize("after", random.Random(0).sample(range(890), 4))
def test_a_killed_load_leaves_the_catalog_as_it_was(states, after):
    killed = subprocess.run([sys.executable, "-c", STOPPED_LOAD, str(after), str(signal.SIGKILL.value)])
    assert (killed.returncode, contents()) == (-signal.SIGKILL, states[0])
    run("catalog", "load", "second.json", "--catalog", "catalog.db")
    assert contents() == states[1]


def test_ctrl_c_ends_a_load_in_one_line(states):
    command = [sys.executable, "-c", STOPPED_LOAD, "500", str(signal.SIGINT.value)]
    stopped = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert (stopped.returncode, stopped.stderr) == (130, "Interrupted, so there is no verdict.\n")
    assert contents() == states[0]


def test_a_full_disk_is_said_and_changes_nothing(states):
    room = Path("catalog.db").stat().st_size + 50_000
    full = subprocess.run(
        [*LOAD, "second.json"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert full.returncode == 2
    assert "Nothing was changed" in full.stderr
    assert contents() == states[0]


def test_processes_that_create_one_catalog_at_once_all_land(states):
    Path("catalog.db").unlink()
    loads = [subprocess.Popen([*LOAD, name]) for name in ("first.json", "second.json", "second.json")]
    assert [load.wait() for load in loads] == [0, 0, 0]
    assert contents() == states[1]
