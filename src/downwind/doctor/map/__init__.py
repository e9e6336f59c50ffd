"""Which tables feed which models, as one HTML page. Its script follows the columns, so that the page stays small."""

from downwind.doctor import text
from downwind.doctor.coverage import Coverage, LinkedSource
from downwind.doctor.diagnosis import Diagnosis
from downwind.doctor.map.feeds import Feeds
from downwind.lineage import Graph
from downwind.render.brief import gap_lines
from downwind.render.html.page import page
from downwind.support.words import listing


def as_map(diagnosis: Diagnosis, graph: Graph | None) -> str:
    models = [model for model in diagnosis.models if not model.ignored]
    known = {
        "diagnosis": diagnosis,
        "models": models,
        "feeds": Feeds(graph, models) if graph and models else None,
        "tables_of": _tables_of,
        "text": text,
        "gap_lines": gap_lines,
        "listing": listing,
    }
    return page(__name__, "map", known)


def _tables_of(model: Coverage) -> list[LinkedSource]:
    """A registry and the code may both know a link, and the code knows its lines."""
    tables = sorted(filter(text.is_table, model.sources), key=lambda source: bool(source.lines))
    return list({(table.urn, table.role, table.columns): table for table in tables}.values())
