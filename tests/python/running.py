"""Runs the interpreter on one script."""

from downwind.python.source.codebase import Codebase
from downwind.python.tracing import Tracer
from downwind.repository.folders import Folder
from tests.support.repos import write


def events_of(code):
    tracer = Tracer(Codebase(Folder(write(".", {"job.py": code}), ""), ["job.py"]))
    assert tracer.follow(["job.py"]) == []
    return tracer.events


def columns(origins):
    """Such as `trips.km`, or `trips.*`."""
    return sorted(f"{table}.{each.column or '*'}" for each in origins for table in each.source.tables)
