"""Metrics, semantic models and saved queries as tables of their project, named as dbt's selectors name them."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from downwind.errors import InputError
from downwind.project.metrics import METRIC_VALUE, is_semantic_name, kind_and_name
from downwind.project.nodes import Metric, MetricDefinition, Node, PartLabel, RelationName
from downwind.project.readers.dbt.jinja.relations import quote, written
from downwind.project.readers.dbt.semantic.facts import TIMELESS, label_of
from downwind.project.readers.dbt.semantic.queries import MetricQuery, query_of
from downwind.project.readers.dbt.semantic.records import Element, SavedQuery, SemanticModel, Semantics
from downwind.project.readers.dbt.semantic.spelling import enclosed
from downwind.report import Gap
from downwind.sql.revision import OPAQUE_PREFIX, Query, Table
from downwind.support.regexes import regex
from downwind.support.words import listing

# Each pair of neighbours in a path such as `order__customer__region`.
_ENTITY_AND_NAME = regex(r"(?=(?:\b|__)([^\W_]\w*?)__(\w+?)(?:__|\b))")


class SemanticLayer:
    """`read` is called when the layer is first needed. `relation_of` gives None for a model that does not exist."""

    def __init__(
        self,
        project: str,
        dialect: str,
        read: Callable[[], Semantics],
        relation_of: Callable[[str], RelationName | None],
    ) -> None:
        self._project, self._dialect, self._read, self._relation_of = project, dialect, read, relation_of
        self._queries: dict[str, MetricQuery] = {}

    @cached_property
    def semantics(self) -> Semantics:
        return self._read()

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return [Metric(each.name, each.description, each.path) for each in self.semantics.metrics.values()]

    @cached_property
    def names(self) -> Collection[str]:
        found = self.semantics
        kinds: dict[str, Collection[str]] = {
            "metric": found.metrics,
            "semantic_model": found.models,
            "saved_query": found.saved_queries,
        }
        return dict.fromkeys(f"{kind}:{name}" for kind, names in kinds.items() for name in names)

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return parts[0] if len(parts) == 1 and is_semantic_name(parts[0]) and parts[0] in self.names else None

    def called(self, identifier: str) -> list[str]:
        return [name for name in self.names if name.lower() == identifier] if is_semantic_name(identifier) else []

    def readers(self, name: str) -> Collection[str]:
        return self._readers.get(name, ())

    def node(self, name: str) -> Node | None:
        if name not in self.names:
            return None
        kind, own = kind_and_name(name)
        found = self.semantics
        metric = found.metrics[own] if kind == "metric" else None
        path = (metric or (found.models[own] if kind == "semantic_model" else found.saved_queries[own])).path
        relation = RelationName(None, self._project, name)
        node = Node(name, kind, path, relation, f"{kind}.{self._project}.{own}", materialized="ephemeral")
        if not metric:
            return replace(node, definition=MetricDefinition(self.parts(name)))
        definition = MetricDefinition(self.parts(name), self.query(own).problem, partial(self._by_period, own))
        return replace(
            node, definition=definition, description=metric.description, owners=metric.owners, tags=metric.tags
        )

    def _by_period(self, metric: str, period: str) -> str:
        query = query_of(metric, self.semantics, self._dialect, period)
        if query.problem:
            why = query.problem
        elif TIMELESS in query.template:
            why = "it names no time"
        elif OPAQUE_PREFIX in query.template and not self.semantics.spine:
            why = "the project has no time spine"
        else:
            return query.sql(self._written)
        raise InputError(f"{metric} has no query by {period}, because {why}.", "Try by day, or ask MetricFlow.")

    def table(self, name: str) -> Table | None:
        if name not in self.names:
            return None
        kind, own = kind_and_name(name)
        reads = self.reads(name)
        settings: dict[str, str] = {}
        if kind == "semantic_model":
            sql = self._elements_sql(self.semantics.models[own])
        elif kind == "saved_query":
            sql = self._saved_sql(self.semantics.saved_queries[own])
        elif (query := self.query(own)).problem:
            return Table(name, reads=reads, settings={str(label): words for label, words in query.parts.items()})
        else:
            sql, settings = query.sql(self._written), {"period_agg": query.period_aggs} if query.period_aggs else {}
        return Table(name, (Query(sql),), reads, settings=settings)

    def query(self, metric: str) -> MetricQuery:
        if metric not in self._queries:
            self._queries[metric] = query_of(metric, self.semantics, self._dialect)
        return self._queries[metric]

    def parts(self, name: str) -> dict[PartLabel, str]:
        """The words of all that it is made from, by label. Empty if there is no such thing."""
        if name not in self.names:
            return {}
        kind, own = kind_and_name(name)
        if kind == "metric":
            return self.query(own).parts
        if kind == "saved_query":
            saved = self.semantics.saved_queries[own]
            return {PartLabel("saved query", own): ", ".join((*sorted(saved.metrics), *saved.rows))}
        model = self.semantics.models[own]
        elements = {label_of(model, element): element.words for element in model.elements.values()}
        return {PartLabel("semantic model", own): model.model} | elements

    def reads(self, name: str) -> frozenset[str]:
        kind, own = kind_and_name(name)
        if kind == "metric":
            return self.query(own).models
        if kind == "semantic_model":
            return frozenset([self.semantics.models[own].model])
        saved = self.semantics.saved_queries[own]
        owners = (f"semantic_model:{owner.name}" for owner, _ in self._sliced_by(saved))
        return frozenset([*(f"metric:{metric}" for metric in saved.metrics), *owners])

    def edited_since(self, base: "SemanticLayer", tables: Collection[str]) -> frozenset[str]:
        """Those that may differ, given the project's other `tables` that may."""

        def may_differ(name: str) -> bool:
            if name not in base.names or name not in self.names or base.parts(name) != self.parts(name):
                return True
            return base.reads(name) != self.reads(name) or not self.reads(name).isdisjoint(tables)

        return frozenset(filter(may_differ, {*base.names, *self.names}))

    def export_doubts(self, name: str) -> Iterator[Gap]:
        """The gap that a change leaves if it gets to a saved query that writes tables."""
        kind, own = kind_and_name(name)
        if kind == "saved_query" and (saved := self.semantics.saved_queries.get(own)) and saved.exports:
            yield _export_gap(saved, saved.exports, "The change reaches its export")

    def lost_exports(self, base: "SemanticLayer") -> Iterator[Gap]:
        kept = {table for saved in self.semantics.saved_queries.values() for table in saved.exports}
        for saved in base.semantics.saved_queries.values():
            if lost := [table for table in saved.exports if table not in kept]:
                yield _export_gap(saved, lost, "It no longer exports")

    @cached_property
    def _readers(self) -> dict[str, list[str]]:
        readers: dict[str, list[str]] = {}
        for name in self.names:
            for read in self.reads(name):
                readers.setdefault(read, []).append(name)
        return readers

    def _written(self, model: str) -> str:
        return written(self._relation_of(model) or RelationName(None, None, model), self._dialect)

    def _elements_sql(self, model: SemanticModel) -> str:
        """A column for each dimension and entity. What else is said of one is the name of a function around it."""

        def column(element: Element) -> str:
            said = re.sub(r"\W+", "_", " ".join(filter(None, (element.type, element.grain, *element.marks))))
            value = (
                enclosed(element.expr) if said == "categorical" else f"{OPAQUE_PREFIX}{said}({enclosed(element.expr)})"
            )
            return f"{value} as {self._column(element.name)}"

        return (
            f"select {', '.join(map(column, model.elements.values())) or '1 as one'} from {self._written(model.model)}"
        )

    def _saved_sql(self, saved: SavedQuery) -> str:
        """It says only what the saved query depends on, and is never run."""

        def taken(table: str, column: str) -> str:
            return f"(select max({self._column(column)}) from {quote(table, self._dialect)})"

        columns = [f"{taken(f'metric:{name}', METRIC_VALUE)} as {self._column(name)}" for name in saved.metrics]
        stated = re.sub(r"['\"\\]", "", " ".join("; ".join(saved.rows).split()))
        slices = [taken(f"semantic_model:{owner.name}", name) for owner, name in self._sliced_by(saved)]
        rows = ", ".join([f"'{stated}'", *slices])
        return f"select {', '.join(columns) or '1 as one'} where {OPAQUE_PREFIX}sliced_by({rows})"

    def _column(self, name: str) -> str:
        return written(RelationName(None, None, name), self._dialect)

    def _sliced_by(self, saved: SavedQuery) -> Iterator[tuple[SemanticModel, str]]:
        """The dimensions that it names, each in the semantic models that its entity identifies."""
        for entity, name in sorted(set(_ENTITY_AND_NAME.findall(" ".join(saved.rows).lower()))):
            for owner in self.semantics.models.values():
                if name in owner.elements and owner.is_identified_by(entity):
                    yield owner, name


def _export_gap(saved: SavedQuery, tables: Sequence[str], what: str) -> Gap:
    reason = f"{what} {listing(tables)}, whose readers were not followed."
    return Gap(f"saved_query:{saved.name}", reason, f"See who they are with `downwind impact {tables[0]}`.")
