"""Two revisions of a dbt project or of SQL scripts, as tables and their SQL."""

from importlib import import_module
from typing import TYPE_CHECKING

from downwind.project.nodes import Exposure, Metric, Node, Project, RelationName, Revisions

if TYPE_CHECKING:
    from downwind.project.opening import nearby_project, open_project, open_revisions, open_step

__all__ = [
    "Exposure",
    "Metric",
    "Node",
    "Project",
    "RelationName",
    "Revisions",
    "nearby_project",
    "open_project",
    "open_revisions",
    "open_step",
]


def __getattr__(name: str) -> object:
    """The readers load Jinja and sqlglot, which a check that asks only a catalog should not pay for."""
    if name not in __all__:
        raise AttributeError(f"module 'downwind.project' has no attribute {name!r}")
    return getattr(import_module("downwind.project.opening"), name)
