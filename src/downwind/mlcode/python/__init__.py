"""Finds the models in Python code, and what they read, without running it."""

from collections.abc import Sequence

from downwind.mlcode.python.triggers import TRIGGERS
from downwind.mlcode.records import Code
from downwind.project.files import Files

__all__ = ["TRIGGERS", "read_python"]


def read_python(files: Files, candidates: Sequence[str], paths: Sequence[str]) -> Code:
    """Trace the `candidates`, which hold a trigger word. Imports, SQL and settings are looked for among `paths`."""
    return Code()
