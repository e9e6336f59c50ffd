"""A feature that the change makes from a model's label. The model then looks better than ever, and is useless.

Features leak if between them they are made from all that the label is, in the same row: `minutes / km` for the label
`minutes`, or both ends of a label that is a difference. So does a `lead` of the label, or a moving total that takes in
the current row or a later one. A lag, the total of a whole group, another join of the same table and a filter do not. A
leak is missed if it passes through a macro that is not expanded, a Spark or Polars expression, or two separate reads. A
declared model needs its `label` and `columns`.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from downwind.checks.review.causes.edits import location_of
from downwind.checks.review.code import CodeChange
from downwind.lineage import Graph, Position
from downwind.lineage.ml.models import Model
from downwind.mlcode import Code, Site
from downwind.mlcode.records import ColumnRoles
from downwind.pipeline import Cause
from downwind.project.nodes import Project, Revisions
from downwind.report import Impact, Location, rank
from downwind.sql.compare.revision_pair import HeadTables, RevisionPair
from downwind.sql.leakage import Leakage
from downwind.sql.results import Analysis
from downwind.support import dotted_names
from downwind.support.words import listing

LEAK = "label-leak"


class _TrainingSet(NamedTuple):
    """A table or a query, and what its columns are to a model."""

    table: str | None
    query: str | None
    dialect: str | None
    roles: ColumnRoles
    site: Site | None = None

    def without_site(self) -> "_TrainingSet":
        return self._replace(site=None)


def leaks(code: CodeChange, analysis: Analysis, sides: RevisionPair, scope: str, graph: Graph) -> Iterator[Cause]:
    if not analysis.differing and code.base is code.head:
        return
    revisions = code.revisions
    base = _Side(revisions.base, code.base, graph, Leakage(sides.base))
    head = _Side(revisions.head, code.head, graph, Leakage(HeadTables(sides)))
    for model in (model for model in graph.models if not model.ignored):
        before, after = list(base.training_sets(model)), list(head.training_sets(model))
        if not before:
            continue  # of a new model, nothing is known to have worked
        is_edited = [each.without_site() for each in before] != [each.without_site() for each in after]
        tables = _tables_of(model, graph)
        if not is_edited and analysis.differing.isdisjoint(tables.values()):
            continue
        found = {name: each for each in after for name in head.leaking(each, tables)}
        if not found:
            continue
        known = {name for each in before for name in base.leaking(each, tables)}
        if new := sorted(found.keys() - known):
            yield _cause(model, new, found[new[0]], analysis, revisions, scope)


def as_leaking(impact: Impact) -> Impact:
    if rank(impact.severity) >= rank("high"):
        return impact
    return replace(impact, severity="high", reasons=(*impact.reasons, "a feature gives its label away: high"))


def with_verdict(impact: Impact) -> Impact:
    """For a leaking model that was run. Good figures do not clear it, as a leak only flatters them."""
    if impact.effect and impact.effect.verdict not in (None, "fails"):
        return as_leaking(replace(impact, effect=replace(impact.effect, verdict="leak")))
    return impact


def _tables_of(model: Model, graph: Graph) -> dict[str, str]:
    """The project's tables that it is linked to, by the last part of their names in the warehouse."""
    nodes = (node for link in model.links if graph.project for node in graph.project.nodes_of(link.upstream))
    return {node.relation.identifier.lower(): node.name for node in nodes}


class _Side(Struct):
    project: Project
    code: Code
    graph: Graph
    leakage: Leakage

    def training_sets(self, model: Model) -> Iterator[_TrainingSet]:
        names = {each.name for each in model.code}
        own = [each for each in self.code.models if each.name in names]
        for fitted in own:
            for read in (read for read in fitted.reads if read.role == "training"):
                if roles := read.roles or _plain_roles(fitted.label, read.columns, read.excluded):
                    yield _TrainingSet(read.table, read.query, read.dialect, roles, read.site)
        if names or len(model.label) != 1 or not self.graph.project:
            return
        for link in (link for link in model.links if link.role == "training" and link.columns):
            for node in self.graph.project.nodes_of(link.upstream):
                if roles := _plain_roles(model.label[0], link.columns, ()):
                    yield _TrainingSet(node.name, None, None, roles)

    def leaking(self, data: _TrainingSet, tables: Mapping[str, str]) -> Collection[str]:
        label, features, all_but = data.roles.label, set(data.roles.features), data.roles.all_but
        if data.query:
            rows = self.leakage.of_query(data.query, data.dialect or self.project.dialect, tables)
        else:
            name = data.table or ""
            rows = self.leakage.of_table(tables.get(dotted_names.tail(name), name))
        if rows and all_but is not None:
            features |= {each.name.lower() for each in rows.columns if not each.is_star} - {*all_but, *label}
        return self.leakage.giving_away(rows, label, features) if rows else ()


def _plain_roles(label: str | None, columns: Collection[str] | None, excluded: Collection[str]) -> ColumnRoles | None:
    """Where only the label's name is known, every other column is taken for a feature."""
    if not label:
        return None
    features = tuple(sorted({each.lower() for each in columns or ()} - {label.lower()}))
    return ColumnRoles((label.lower(),), features, tuple(excluded) if columns is None else None)


def _cause(
    model: Model, features: list[str], data: _TrainingSet, analysis: Analysis, revisions: Revisions, scope: str
) -> Cause:
    name, label = model.asset.name, listing(data.roles.label)
    columns = (*features, *data.roles.label)
    edit = next(
        (edit for column in columns for edit in analysis.edits if (edit.place.column or "").lower() == column), None
    )
    in_code = Location(data.site.path, data.site.line) if data.site else None
    is_label = set(features) <= set(data.roles.label)
    return Cause(
        rule=LEAK,
        scope=scope,
        identity=[name],
        subject=name,
        title=f"{name} is given its own label" + ("" if is_label else f", through {listing(features)}"),
        location=location_of(edit.place.table, edit.line, revisions) if edit else in_code,
        before=edit.before if edit else None,
        after=edit.after if edit else None,
        details=[f"Its features are now made from the same values as its label, {label}, in the same row."],
        explanation="Once retrained it will score well, on values that are not known when it has to predict.",
        advice=["Do not retrain on this. Make the feature from what is known beforehand, such as a lag of the label."],
        starts=[Position(model.asset)],
        incident_type="SQL",
        including=[model.asset],
    )
