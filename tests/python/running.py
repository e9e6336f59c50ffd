"""Runs the interpreter on one script."""

from downwind.python.execution import Shared
from downwind.python.source.codebase import Codebase
from downwind.python.tracing import Tracer
from downwind.python.translator import Translator
from downwind.repository.folders import Folder
from tests.support.repos import write


def events_of(code):
    tracer = Tracer(Codebase(Folder(write(".", {"job.py": code}), ""), ["job.py"]))
    assert tracer.follow(["job.py"]) == []
    return tracer.events


def columns(origins):
    """Such as `trips.km`, or `trips.*`."""
    return sorted(f"{table}.{each.column or '*'}" for each in origins for table in each.source.tables)


def writes_of(code, **files):
    """By their targets."""
    files = {"job.py": code} | {name.replace("_dot_", "."): text for name, text in files.items()}
    run = Translator(Shared(Codebase(Folder(write(".", files), ""), list(files)), lambda paths: None), "job.py")
    run.module("job.py", "__main__")
    return {each.table: each for each in run.events.writes}
