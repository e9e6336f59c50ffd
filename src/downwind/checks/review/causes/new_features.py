"""A column that a pull request adds to a table becomes a feature of any model that takes "all but these" of it.

It is a `column-added` finding for each such model: at most medium for training, and at most high for scoring.
"""

from collections.abc import Iterator

from downwind.checks.review.causes.edits import location_of
from downwind.checks.review.causes.steps import into_models, reads_of
from downwind.lineage import Graph, Position, Step
from downwind.lineage.links import ANY_COLUMN
from downwind.mlcode import Code
from downwind.pipeline import Cause
from downwind.project.nodes import Revisions
from downwind.sql.results import Analysis, Place
from downwind.support.words import listing


def new_features(code: Code, analysis: Analysis, revisions: Revisions, scope: str, graph: Graph) -> Iterator[Cause]:
    if not (graph.project and any(read.takes_new for model in code.models for read in model.reads)):
        return
    renamed = {edit.to for edit in analysis.edits if edit.kind == "renamed"}  # which is a finding already
    added = [place for place in analysis.added if place.column not in renamed and revisions.base.node(place.table)]
    graph.project.include(place.table for place in added)
    lines = {edit.place: edit.line for edit in analysis.edits}
    for place in sorted(added, key=lambda each: (each.table, each.column or "")):
        table, column = graph.project[place.table], place.column or ""
        taking = [
            (link, read)
            for link, read in reads_of(place.table, graph)
            if read.takes_new and column.lower() not in read.excluded
            if link.columns is None or ANY_COLUMN in link.columns
        ]
        if taking:
            start = Position(table, table.column(column))
            yield Cause(
                rule="column-added",
                scope=scope,
                identity=[_subject(place), "feature"],
                subject=_subject(place),
                title=f"{_subject(place)} is added, and becomes a feature",
                location=location_of(place.table, lines.get(place), revisions),
                details=[f"{read.site} takes every column but those that it drops." for _, read in taking],
                advice=[f"Drop {column} in {listing(sorted({read.site.path for _, read in taking}))}, or retrain."],
                starts=[start],
                incident_type="DATA_SCHEMA",
                steps=into_models(
                    start, [Step(Position(link.downstream), "table", link=link) for link, _ in taking], graph
                ),
                # A fitted model refuses a column that it has not seen. A fit merely learns from it.
                at_most="high" if any(read.role == "serving" for _, read in taking) else "medium",
            )


def _subject(place: Place) -> str:
    return f"{place.table}.{place.column}"
