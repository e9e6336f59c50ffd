"""A pull request's edits to dbt's semantic layer, as causes. People query metrics directly, so each is a finding."""

import dataclasses
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from downwind.checks.review.causes.steps import ReviewSteps
from downwind.lineage import Graph
from downwind.pipeline import Cause, Reach
from downwind.project.metrics import SemanticEdit, by_cause, definition_of, is_semantic_name, spoken
from downwind.project.nodes import Project, Revisions
from downwind.report import Location
from downwind.report.measure import Figures, MetricFigures
from downwind.sql.results import Analysis, Place
from downwind.support.words import count, listing

_MOST_METRICS, _MOST_PERIODS = 3, 3


def without_metric_edits(analysis: Analysis) -> Analysis:
    return replace(analysis, edits=tuple(edit for edit in analysis.edits if not is_semantic_name(edit.place.table)))


def metric_causes(analysis: Analysis, revisions: Revisions, scope: str, graph: Graph) -> Iterator[Cause]:
    base, head, tables = revisions.base, revisions.head, graph.project
    assert tables
    places: dict[str, list[Place]] = {}
    for each in (each for each in analysis.edits if is_semantic_name(each.place.table)):
        name = each.place.table
        if name in analysis.broken or not (each.kind == "added" or _only_moves(name, revisions)):
            places.setdefault(name, []).append(each.place)
    if not places:
        return
    effects = [effect for effect in analysis.effects if effect.source.table in places]
    walked = [*(place for own in places.values() for place in own), *(p for e in effects for p in (e.source, e.target))]
    tables.include(place.table for place in walked)
    steps = ReviewSteps(walked, replace(analysis, effects=tuple(effects)), tables, graph, queries={})
    broken = {place.table: why.reason for place in walked if (why := analysis.broken.get(place.table))}

    for edit in by_cause((name, definition_of(base, name).parts, definition_of(head, name).parts) for name in places):
        first = edit.names[0]
        node = head.node(first) or base.node(first)
        is_deleted = not head.node(first)
        yield Cause(
            rule="metric-deleted" if is_deleted else "metric-redefined",
            scope=scope,
            identity=[first],
            subject=first,
            title=f"The {spoken(first)} " + _happened(first, revisions, broken),
            location=Location(node.path) if node else None,
            before=edit.before or None,
            after=edit.after or None,
            details=list(_details(edit, definition_of(head, first).problem, broken)),
            advice=[
                "Move those who query it to another first."
                if is_deleted
                else "Past figures change too: tell those who read them, or give the new meaning a new name."
            ],
            starts=[steps.position(place) for name in edit.names for place in places[name]],
            datasets=tables.in_catalog(edit.names),
            incident_type="Definition drift",
            steps=steps,
            including=[tables[name] for name in edit.names],
            broken=[tables[name] for name in broken],
            meaning_changed=not is_deleted,
        )


def _only_moves(name: str, revisions: Revisions) -> bool:
    """Nobody asks for a semantic model by name, so renaming one changes neither it nor its saved queries."""
    old, new = revisions.base.node(name), revisions.head.node(name)
    if not old or old.kind == "metric":
        return False
    if new:
        return new.kind == "saved_query" and old.definition == new.definition

    def contents(project: Project, model: str) -> set[tuple[str, str]]:
        return {(label.owner and label.name, words) for label, words in definition_of(project, model).parts.items()}

    added = (other for other in revisions.edited if is_semantic_name(other) and not revisions.base.node(other))
    return old.kind == "semantic_model" and any(
        contents(revisions.base, name) <= contents(revisions.head, other) for other in added
    )


def _happened(name: str, revisions: Revisions, broken: dict[str, str]) -> str:
    if not revisions.head.node(name):
        return "is deleted"
    return "cannot be queried" if name in broken else "changes its meaning"


def _details(edit: SemanticEdit, problem: str, broken: dict[str, str]) -> Iterator[str]:
    first, *others = edit.names
    if first in broken:
        yield f"It cannot be queried: {broken[first].rstrip('.')}."
    if problem:
        yield f"It was compared as written, because {problem}."
    if others:
        yield f"The same edit alters {listing(others)}."


def with_figures(cause: Cause, reach: Reach, measured: Mapping[str, MetricFigures]) -> Cause:
    """The cause, with the latest figures that moved in the metrics that it reaches."""
    names = dict.fromkeys([cause.subject, *(impact.name for impact in reach.impacts)])
    found = [measured[name] for name in names if name in measured and measured[name].figures]
    found.sort(key=lambda each: not _moved(each))
    return dataclasses.replace(cause, details=[*cause.details, *map(_figures_line, found[:_MOST_METRICS])])


def _moved(metric: MetricFigures) -> list[Figures]:
    return [each for each in metric.figures if _shown(each.old) != _shown(each.new)]


def _figures_line(metric: MetricFigures) -> str:
    periods, moved = f"its last {count(len(metric.figures), metric.period)}", _moved(metric)
    if not moved:
        return f"{metric.metric} is the same in {periods}."
    latest = (f"{each.period[:7]}: {_shown(each.old)} → {_shown(each.new)}" for each in moved[-_MOST_PERIODS:])
    return f"{metric.metric} moves in {len(moved)} of {periods}. {'; '.join(latest)}."


def _shown(figure: float | None) -> str:
    return "none" if figure is None else f"{figure:,.9g}" if abs(figure) < 1e9 else f"{figure:,.0f}"
