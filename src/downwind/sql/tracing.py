"""Column lineage of one query: where each value comes from, and what decides the rows."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace
from sqlglot import exp

from downwind.errors import InputError
from downwind.sql.bind.forms import Evidence, SchemaView, declared, scanned
from downwind.sql.bind.queries import Form, canonical
from downwind.sql.bind.tables import BoundTables
from downwind.sql.form.explain import expression_of
from downwind.sql.form.relations import Relation
from downwind.sql.form.rows.uniqueness import no_keys
from downwind.sql.form.terms import ANY, REST, Term, walk
from downwind.sql.parse.dialects import DialectRules, language
from downwind.sql.parse.parser import UnreadableSqlError, parser_for
from downwind.sql.results import Output, Place, Trace
from downwind.sql.revision import Column, Query, Revision, Table
from downwind.sql.text import OPEN

_HINT = "Check the SQL, and that the dialect is right."


def trace(sql: str, dialect: str, columns_of: Callable[[tuple[str, ...]], Sequence[str] | None]) -> Trace:
    """Trace a SELECT, a CREATE ... AS or an INSERT. Tables go by their dotted names as written."""
    parser = parser_for(dialect)
    relations: dict[str, Relation] = {}

    def resolve(parts: tuple[str, ...]) -> str:
        name = ".".join(parts)
        if name not in relations:
            columns = [Column(each) for each in columns_of(parts) or ()]
            relations[name] = scanned(name, declared(name, columns, True, parser.language))
        return name

    reading = SchemaView(resolve, relations.__getitem__, no_keys)
    try:
        query, names = _query_in(parser.parse(sql))
        form = _settled(lambda evidence: canonical(query, parser.language, reading, evidence))
    except UnreadableSqlError as error:
        raise InputError(f"The SQL {error.reason}.", _HINT) from None
    traced = _traced(form, parser.language, relations.__getitem__)
    if not names:
        return traced
    if traced.stars or len(names) != len(traced.outputs):
        raise InputError("The SQL lists columns that cannot be matched with those of its query.", _HINT)
    return replace(traced, outputs=tuple(replace(o, name=n) for o, n in zip(traced.outputs, names, strict=True)))


class Tracer:
    """Traces the tables of one revision, and parses each of them once."""

    def __init__(self, revision: Revision) -> None:
        self._project = BoundTables(cache(revision.table), revision.resolve)

    def trace(self, name: str) -> Trace:
        project = self._project
        table = project.table(name)
        if table is None:
            raise InputError(f"The project has no table called {name}.", "Check the spelling.")
        try:
            form = _settled(lambda evidence: project.form(table, evidence, project.reading_with_keys))
        except UnreadableSqlError as error:
            raise InputError(f"The SQL of {name} {error.reason}." if error.rendered else error.reason, _HINT) from None
        return _traced(form, language(table.dialect), project.relation)

    def mentioned(self, sql: str, dialect: str, links: Mapping[tuple[str, ...], str]) -> frozenset[Place]:
        """The columns that a query names; none if it cannot run. `links` are the tables behind its names."""
        try:
            statement, _ = _query_in(parser_for(dialect).parse(sql))
            reading = replace(self._project.reading, links=links)
            form = _settled(lambda evidence: canonical(statement, language(dialect), reading, evidence))
        except UnreadableSqlError:
            return frozenset()
        if any(fault.is_certain and fault.key != OPEN for fault in form.faults):
            return frozenset()
        return _traced(form, language(dialect), self._project.relation).mentioned

    def faults(self, sql: str, dialect: str) -> list[str]:
        """Why a query over the revision's tables surely cannot run. Of SQL that is not understood, nothing is sure."""
        try:
            form = _settled(lambda evidence: self._project.form(Table("", (Query(sql),), dialect=dialect), evidence))
        except UnreadableSqlError:
            return []
        return [fault.reason for fault in form.faults if fault.is_certain]


def _settled(bind: Callable[[Evidence], Form]) -> Form:
    evidence: Evidence = set()
    form = bind(evidence)
    return bind(evidence) if form.guessed else form


def _query_in(statement: exp.Expr) -> tuple[exp.Expr, list[str]]:
    """The query of a statement, and the names that the statement gives to its columns."""
    if not isinstance(statement, exp.Create | exp.Insert):
        return statement, []
    query = statement.expression
    if query is None:
        raise UnreadableSqlError("is not a query")
    if clause := statement.args.get("with_"):
        query = exp.Subquery(this=query.copy(), with_=clause.copy())
    listed = statement.this.expressions if isinstance(statement.this, exp.Schema) else []
    return query, [each.name for each in listed if isinstance(each, exp.Identifier | exp.ColumnDef)]


def _traced(form: Form, language: DialectRules, relation_of: Callable[[str], Relation]) -> Trace:
    def spelled(places: Iterable[Place]) -> frozenset[Place]:
        found = set()
        for table, key in places:
            if key is None or key in (ANY, REST):
                found.add(Place(table, None))
            columns = relation_of(table).columns if key == ANY else relation_of(table).named(key or "")[:1]
            found |= {Place(table, column.name) for column in columns if not column.is_star}
            if key not in (None, ANY, REST) and not columns:
                found.add(Place(table, key))
        return frozenset(found)

    relation = form.relation
    shared = row_parts(relation)
    choosers = [arg for part in walk(each.term for each in relation.columns) for arg in _row_choosers(part)]
    outputs, stars = [], set()
    deciding = set(relation.rows.term.reads).union(*(term.reads for term in choosers))
    for column in relation.columns:
        inputs = value_inputs(column.term, shared, choosing=False)
        if column.is_star:
            stars |= {place.table for place in inputs if place.column == REST}
            deciding |= {place for place in inputs if place.column != REST}
        else:
            named = {place for place in inputs if place.column} or inputs
            outputs.append(Output(column.name, spelled(named), expression_of(column, language), column.term.type))
    mentioned = spelled(place for term in form.mentioned for place in term.reads if place.column)
    traced = Trace(tuple(outputs), spelled(p for p in deciding if p.column), frozenset(stars), mentioned)
    if relation.order is None:
        return traced
    return replace(
        traced, order=relation.order.digest, sort_inputs=spelled(p for p in relation.order.reads if p.column)
    )


def _row_choosers(term: Term) -> Sequence[Term]:
    """In `array_agg(x order by y limit 1)`, y picks a row and gives no value."""
    return term.args[0].args[1:] if term.op == "top" and term.args[0].op == "sorted" else ()


def value_inputs(term: Term, shared: Collection[Term], *, choosing: bool = True) -> set[Place]:
    """What a column reads, leaving out what it has in common with the rows of the whole query."""
    places: set[Place] = set()
    skipped: set[Term] = set()

    def enter(part: Term) -> bool:
        if not choosing:
            skipped.update(_row_choosers(part))
        return part not in shared and part not in skipped and part.op != "column"

    for part in walk([term], enter):
        if part.op == "column" or (part.op == "scan" and part not in shared):
            places |= part.reads
    return places


def row_parts(relation: Relation) -> set[Term]:
    """The rows of a query and their members, at any depth."""
    parts = [part for part in walk([relation.rows.term]) if part.op == "rows"]
    return {*parts, *(member for part in parts for member in part.args[0].args)}
