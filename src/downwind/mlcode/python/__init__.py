"""Finds the models in Python code, and what they read, without running it.

`interpreter` follows the statements, on the `values` and `frames` that it can know. `library` answers for the calls
that leave the repository. `jobs` chooses where to start, and `models` makes records of what was seen.
"""

from collections.abc import Sequence

from downwind.mlcode.python.triggers import TRIGGERS
from downwind.mlcode.records import Code
from downwind.project.files import Files

__all__ = ["TRIGGERS", "read_python"]


def read_python(files: Files, candidates: Sequence[str], paths: Sequence[str]) -> Code:
    """Trace the `candidates`, which hold a trigger word. Imports, SQL and settings are looked for among `paths`."""
    if not candidates:
        return Code()
    # Most runs have no ML code, and should not pay for loading its reader.
    from downwind.mlcode.python.jobs import PythonJobs
    from downwind.mlcode.python.models import assemble
    from downwind.mlcode.python.repository import Codebase

    jobs = PythonJobs(Codebase(files, paths))
    unread = jobs.follow(sorted(candidates))
    return Code(tuple(assemble(jobs.fits, jobs.scorings)), tuple(unread))
