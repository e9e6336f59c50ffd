"""Two revisions of a dbt project or of SQL scripts, as tables and their SQL."""

from downwind.project.nodes import Exposure, Metric, Node, Project, RelationName, Revisions
from downwind.project.opening import nearby_project, open_project, open_revisions, project_folder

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
    "project_folder",
]
