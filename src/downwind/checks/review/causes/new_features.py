"""A column that a pull request adds to a table becomes a feature of any model that takes "all but these" of it."""

from collections.abc import Collection, Iterator
from functools import partial

from downwind.checks.review.causes.edits import location_of
from downwind.lineage import Asset, Graph, Position, Step
from downwind.lineage.links import ANY_COLUMN, Link
from downwind.lineage.walk import Stepper, Untraced
from downwind.mlcode import Code, Read
from downwind.pipeline import Cause
from downwind.project.nodes import Revisions
from downwind.sql.results import Analysis, Place
from downwind.support.dotted_names import tail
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
        taking = list(_taking(graph, {table, *graph.project.unpaired(table)}, column.lower()))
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
                steps=partial(_steps, start, [link for link, _ in taking], Stepper(graph)),
                # A fitted model refuses a column that it has not seen. A fit merely learns from it.
                at_most="high" if any(read.role == "serving" for _, read in taking) else "medium",
            )


def _subject(place: Place) -> str:
    return f"{place.table}.{place.column}"


def _taking(graph: Graph, tables: Collection[Asset], column: str) -> Iterator[tuple[Link, Read]]:
    for model in graph.models:
        reads = [read for code in model.code for read in code.reads if read.takes_new and read.is_current]
        for link in model.links:
            if link.upstream in tables and (link.columns is None or ANY_COLUMN in link.columns):
                name = tail(link.upstream.name)
                its = (
                    read
                    for read in reads
                    if read.role == link.role and name in (read.table or read.query or "").lower()
                )
                yield from ((link, read) for read in its if column not in read.excluded)


def _steps(
    start: Position, links: list[Link], beyond: Stepper, positions: Collection[Position]
) -> dict[Position, list[Step | Untraced]]:
    """No other reader of the table knows of the column yet."""
    onward = dict(beyond([at for at in positions if at != start]))
    if start in positions:
        onward[start] = [Step(Position(link.downstream), "table", link=link) for link in links]
    return onward
