"""A table keeps its values, but not the order or the spelling of its columns, on which a model's code relies."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from downwind.checks.review import layouts
from downwind.checks.review.causes.edits import location_of
from downwind.checks.review.causes.steps import into_models, reads_of
from downwind.lineage import Graph, Position, Step
from downwind.lineage.links import By, Link
from downwind.mlcode import Read
from downwind.pipeline import Cause
from downwind.project.nodes import Revisions
from downwind.sql.results import Analysis, Layout


class _Reliance(NamedTuple):
    link: Link
    evidence: str


def layout_causes(analysis: Analysis, revisions: Revisions, scope: str, graph: Graph) -> Iterator[Cause]:
    if not (graph.project and analysis.layouts and any(model.code for model in graph.models)):
        return
    tables = graph.project
    tables.include(analysis.layouts)
    # Where a column goes, that is the finding, and it reaches code that takes its columns by place.
    losing = {place.table for place in analysis.gone}

    def cause(table: str, rule: str, subject: str, title: str, advice: str, by: By, relying: list[_Reliance]) -> Cause:
        start = Position(tables[table])
        steps = [Step(Position(link.downstream), by, link=replace(link, evidence=why)) for link, why in relying]
        return Cause(
            rule=rule,
            scope=scope,
            identity=[subject, "layout"],
            subject=subject,
            title=title,
            location=location_of(table, None, revisions),
            details=list(dict.fromkeys(f"{each.evidence}." for each in relying)),
            advice=[advice],
            starts=[start],
            incident_type="DATA_SCHEMA",
            steps=into_models(start, steps, graph),
        )

    for table, layout in analysis.layouts.items():
        reads = [(link, read) for link, read in reads_of(table, graph) if layouts.gets_all_columns(read)]
        if table not in losing and (relying := list(_by_place(reads, layout))):
            advice = "Keep the columns where they were, or have the code choose them by name."
            yield cause(table, "columns-moved", table, f"Columns of {table} change places", advice, "direct", relying)
        for old, new in layouts.respelled(layout).items():
            if relying := list(_by_spelling(reads, old, new, revisions)):
                title, advice = f"{table}.{old} is now spelled {new}", f"Keep the spelling {old}, or update the code."
                yield cause(table, "column-renamed", f"{table}.{old}", title, advice, "build", relying)


def _by_place(reads: list[tuple[Link, Read]], layout: Layout) -> Iterator[_Reliance]:
    for link, read in reads:
        if what := layouts.displaced(read, layout):
            yield _Reliance(link, f"{read.site} reads it, and the code {what}")
        elif read.needs_column_order and layouts.is_reordered(read, layout):
            yield _Reliance(link, f"{read.site} reads it, and a saved model takes the columns as they come")


def _by_spelling(reads: list[tuple[Link, Read]], old: str, new: str, revisions: Revisions) -> Iterator[_Reliance]:
    for link, read in reads:
        if revisions.checkout and (site := read.named.get(old.lower())):
            code = "\n".join(map(revisions.checkout.head.legible, {site.path, read.site.path}))
            if layouts.misspells(read, old, new, code):
                yield _Reliance(link, f"{site} asks for {old}, in just that letter case")
