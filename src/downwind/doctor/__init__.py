"""Says what downwind can see: which connections work, and how each model is linked."""

from downwind.doctor.brief import as_brief
from downwind.doctor.diagnosis import Diagnosis, examination
from downwind.doctor.text import as_text
from downwind.lineage import Graph
from downwind.render.json import to_json

__all__ = ["Diagnosis", "examination", "render"]


def render(diagnosis: Diagnosis, graph: Graph | None, format: str) -> str:
    match format:
        case "json":
            return to_json(diagnosis)
        case "brief":
            return as_brief(diagnosis)
        case "html":
            from downwind.doctor.map import as_map

            return as_map(diagnosis, graph)
    return as_text(diagnosis)
